/* The machine's limits. Prints the seconds that one operation takes, after a warm-up.
 *
 *   network-bare memcpy|ping-pong|flood poll|block SIZE COUNT CPU CPU */
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

typedef struct side {
    int socket, flags;
    bool server;
    size_t size;
    uint64_t *out, *in; /* the first word of each is the operation's number */
} side_t;

static void transmit(const side_t *side, void *data, size_t size, bool sending)
{
    for (char *next = data; size > 0;) {
        ssize_t moved = sending ? send(side->socket, next, size, side->flags)
                                : recv(side->socket, next, size, side->flags);
        if (moved < 0 && errno == EAGAIN)
            continue;
        if (checked(moved, "the socket") == 0)
            errx(1, "the other side has gone");
        next += moved;
        size -= (size_t)moved;
    }
}

static void give(side_t *side, uint64_t operation, size_t size)
{
    side->out[0] = operation;
    transmit(side, side->out, size, true);
}

static void take(side_t *side, uint64_t operation, size_t size)
{
    transmit(side, side->in, size, false);
    expect(side->in[0], operation);
}

static void copy(side_t *side, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++) {
        side->out[0] = i;
        memcpy(side->in, side->out, side->size);
        __asm__ volatile("" : : : "memory"); /* so that no copy is optimised away */
        expect(side->in[0], i);
    }
}

static void ping_pong(side_t *side, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++) {
        (side->server ? take : give)(side, i, side->size);
        (side->server ? give : take)(side, i, side->size);
    }
}

static void flood(side_t *side, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        (side->server ? take : give)(side, i, side->size);
    (side->server ? give : take)(side, count, sizeof count);
}

static void fork_and_connect(side_t *side)
{
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr *any = (struct sockaddr *)&address;
    socklen_t size = sizeof address;
    int listener = (int)checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
    checked(bind(listener, any, size), "bind");
    checked(listen(listener, 1), "listen");
    checked(getsockname(listener, any, &size), "getsockname");
    side->server = checked(fork(), "fork") == 0;
    side->socket = side->server ? accept(listener, NULL, NULL) : socket(AF_INET, SOCK_STREAM, 0);
    checked(side->socket, "accept or socket");
    if (!side->server)
        checked(connect(side->socket, any, size), "connect");
    checked(setsockopt(side->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)),
            "TCP_NODELAY");
}

static uint64_t *filled(size_t size, uint64_t step)
{
    const size_t page = 4096;
    uint64_t *words = aligned_alloc(page, (size + page - 1) / page * page);
    if (!words)
        err(1, "aligned_alloc");
    for (size_t i = 0; i < size / sizeof *words; i++)
        words[i] = i * step;
    return words;
}

int main(int argc, char **argv)
{
    if (argc != 7)
        errx(2, "usage: memcpy|ping-pong|flood poll|block SIZE COUNT CPU CPU");
    void (*run)(side_t *, uint64_t) = strcmp(argv[1], "memcpy") == 0  ? copy
                                      : strcmp(argv[1], "flood") == 0 ? flood
                                                                      : ping_pong;
    side_t side = {.flags = strcmp(argv[2], "poll") == 0 ? MSG_DONTWAIT : MSG_WAITALL,
                   .size = number(argv[3])};
    uint64_t count = number(argv[4]);
    if (run != copy)
        fork_and_connect(&side);
    pin(argv[5 + side.server]);
    side.out = filled(side.size, 7);
    side.in = filled(side.size, 1);

    run(&side, count / 4);
    double start = now();
    run(&side, count);
    double each = (now() - start) / (double)count;

    for (size_t i = 1; (run != flood || side.server) && i < side.size / sizeof *side.in; i++)
        expect(side.in[i], side.out[i]);
    int status = 0;
    if (!side.server && run != copy)
        checked(wait(&status), "wait");
    if (!side.server)
        printf("%g\n", each);
    free(side.out);
    free(side.in);
    return status != 0;
}
