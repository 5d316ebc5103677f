#include "turns.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <ucontext.h>

#include "limit.h"

enum { STACK_SIZE = 256 << 10 };

typedef struct message {
    TAILQ_ENTRY(message) node;
    int from;
    size_t size;
    char data[];
} message_t;

typedef struct player {
    ucontext_t context;
    TAILQ_HEAD(, message) inbox;
    bool has_ended;
} player_t;

static ucontext_t scheduler;
static player_t *players;
static int player_count, current;
static void (*program)(weir_group_t group, int rank, int ranks);

static weir_status_t duplicate(uint64_t handle, uint64_t *copy, int *rank, int *ranks)
{
    *copy = handle;
    *rank = current;
    *ranks = player_count;
    return WEIR_OK;
}

static void release(uint64_t copy)
{
    (void)copy;
}

static weir_status_t send_to(uint64_t copy, int to, const void *data, size_t size)
{
    (void)copy;
    message_t *message = malloc(sizeof *message + size);
    REQUIRE(message);
    *message = (message_t){.from = current, .size = size};
    memcpy(message->data, data, size);
    TAILQ_INSERT_TAIL(&players[to].inbox, message, node);
    return WEIR_OK;
}

static message_t *first_from(int from)
{
    message_t *message = TAILQ_FIRST(&players[current].inbox);
    while (message && message->from != from)
        message = TAILQ_NEXT(message, node);
    return message;
}

static weir_status_t receive_from(uint64_t copy, int from, void *data, size_t size)
{
    (void)copy;
    message_t *message;
    while (!(message = first_from(from)))
        swapcontext(&players[current].context, &scheduler);
    REQUIRE_EQUAL(message->size, size);
    memcpy(data, message->data, size);
    TAILQ_REMOVE(&players[current].inbox, message, node);
    free(message);
    return WEIR_OK;
}

/* This and the next pass along the line of ranks. */
static weir_status_t broadcast(uint64_t copy, void *data, size_t size)
{
    if (current > 0)
        TRY(receive_from(copy, current - 1, data, size));
    return current + 1 < player_count ? send_to(copy, current + 1, data, size) : WEIR_OK;
}

static weir_status_t minimum(uint64_t copy, int64_t *value)
{
    int64_t theirs = *value;
    if (current > 0)
        TRY(receive_from(copy, current - 1, &theirs, sizeof theirs));
    *value = MIN(*value, theirs);
    TRY(send_to(copy, (current + 1) % player_count, value, sizeof *value));
    if (current == 0)
        TRY(receive_from(copy, player_count - 1, value, sizeof *value));
    return broadcast(copy, value, sizeof *value);
}

static void play(void)
{
    static const weir_collectives_t collectives = {
        sizeof collectives, duplicate, release, broadcast, minimum, send_to, receive_from};
    program((weir_group_t){&collectives, 0}, current, player_count);
    players[current].has_ended = true;
}

static void seat(player_t *player, void *stack)
{
    TAILQ_INIT(&player->inbox);
    getcontext(&player->context);
    player->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    player->context.uc_link = &scheduler;
    makecontext(&player->context, play, 0);
}

/* Whether any rank had a turn. */
static bool go_round(void)
{
    bool has_played = false;
    for (current = 0; current < player_count; current++) {
        if (!players[current].has_ended) {
            has_played = true;
            swapcontext(&scheduler, &players[current].context);
        }
    }
    return has_played;
}

void run_in_turns(int ranks, void (*run)(weir_group_t group, int rank, int ranks))
{
    size_t size = (size_t)ranks * STACK_SIZE;
    char *stacks = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    players = calloc((size_t)ranks, sizeof *players);
    REQUIRE(stacks != MAP_FAILED && players);
    madvise(stacks, size, MADV_NOHUGEPAGE);
    player_count = ranks;
    program = run;
    for (int rank = 0; rank < ranks; rank++)
        seat(&players[rank], stacks + (size_t)rank * STACK_SIZE);
    while (go_round())
        continue;
    free(players);
    munmap(stacks, size);
}
