/* The limit over TCP: one request at a time, to an array of values. The way is "poll" or "block".
 */
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "contender.h"

typedef struct header {
    uint32_t index, putting;
} header_t;

static int listener, line, flags;
static struct sockaddr_in address;

static void prepare(void)
{
    flags = way_is("poll") ? MSG_DONTWAIT : MSG_WAITALL;
    address = (struct sockaddr_in){AF_INET, htons(PORT), {htonl(INADDR_LOOPBACK)}, {0}};
    listener = (int)checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
    checked(bind(listener, (struct sockaddr *)&address, sizeof address), "bind");
    checked(listen(listener, 1), "listen");
}

static void adopt(int descriptor)
{
    line = (int)checked(descriptor, "accept or socket");
    checked(setsockopt(line, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), "TCP_NODELAY");
}

static void transmit(void *data, size_t size, bool sending, int more)
{
    for (char *next = data; size > 0;) {
        ssize_t moved =
            sending ? send(line, next, size, flags | more) : recv(line, next, size, flags);
        if (moved < 0 && errno == EAGAIN)
            continue;
        if (checked(moved, "the socket") == 0)
            errx(1, "the other side has gone");
        next += moved;
        size -= (size_t)moved;
    }
}

static void serve(void)
{
    char *values = own_memory(job.keys * job.bytes);
    adopt(accept(listener, NULL, NULL));
    for (header_t header;;) {
        transmit(&header, sizeof header, false, 0);
        transmit(values + header.index * job.bytes, job.bytes, !header.putting, 0);
        if (header.putting)
            transmit(&header, sizeof header, true, 0);
    }
}

static void open_connection(void)
{
    adopt(socket(AF_INET, SOCK_STREAM, 0));
    checked(connect(line, (struct sockaddr *)&address, sizeof address), "connect");
}

static void put(const item_t *items, size_t count)
{
    header_t header;
    for (size_t i = 0; i < count; i++) {
        header = (header_t){(uint32_t)items[i].index, true};
        transmit(&header, sizeof header, true, MSG_MORE);
        transmit(items[i].data, job.bytes, true, i + 1 < count ? MSG_MORE : 0);
    }
    for (size_t i = 0; i < count; i++)
        transmit(&header, sizeof header, false, 0);
}

static void get(item_t *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        transmit(&(header_t){(uint32_t)items[i].index, false}, sizeof(header_t), true, 0);
        transmit(items[i].data, job.bytes, false, 0);
    }
}

const contender_t contender = {prepare, serve, open_connection, put, get, NULL, NULL};
