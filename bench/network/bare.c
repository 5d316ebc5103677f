/* The machine's limits. Prints the seconds that one operation takes, after a warm-up.
 *
 *   network-bare memcpy|ping-pong|flood poll|block SIZE COUNT CPU CPU */
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "loopback.h"

typedef struct side {
    int socket, flags;
    bool server;
    size_t size;
    uint64_t *out, *in; /* the first word of each is the operation's number */
} side_t;

static void give(side_t *side, uint64_t operation, size_t size)
{
    side->out[0] = operation;
    transmit(side->socket, side->out, size, true, side->flags);
}

static void take(side_t *side, uint64_t operation, size_t size)
{
    transmit(side->socket, side->in, size, false, side->flags);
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
    int listener = loopback_listen();
    side->server = checked(fork(), "fork") == 0;
    side->socket = loopback_join(listener, side->server);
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
