/* The limit over TCP: one request at a time, to an array of values. The way is "poll" or "block".
 */
#include "../network/loopback.h"
#include "contender.h"

typedef struct header {
    uint32_t index, putting;
} header_t;

static int listener, line, flags;

static void prepare(void)
{
    flags = way_is("poll") ? MSG_DONTWAIT : MSG_WAITALL;
    listener = loopback_listen();
}

static void serve(void)
{
    char *values = own_memory(job.keys * job.bytes);
    line = loopback_join(listener, true);
    for (header_t header;;) {
        transmit(line, &header, sizeof header, false, flags);
        transmit(line, values + header.index * job.bytes, job.bytes, !header.putting, flags);
        if (header.putting)
            transmit(line, &header, sizeof header, true, flags);
    }
}

static void open_connection(void)
{
    line = loopback_join(listener, false);
}

static void put(const item_t *items, size_t count)
{
    header_t header;
    for (size_t i = 0; i < count; i++) {
        header = (header_t){(uint32_t)items[i].index, true};
        transmit(line, &header, sizeof header, true, flags | MSG_MORE);
        transmit(line, items[i].data, job.bytes, true, flags | (i + 1 < count ? MSG_MORE : 0));
    }
    for (size_t i = 0; i < count; i++)
        transmit(line, &header, sizeof header, false, flags);
}

static void get(item_t *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        transmit(line, &(header_t){(uint32_t)items[i].index, false}, sizeof(header_t), true, flags);
        transmit(line, items[i].data, job.bytes, false, flags);
    }
}

const contender_t contender = {prepare, serve, open_connection, put, get, NULL, NULL};
