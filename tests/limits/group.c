/* The ranks of a group over a pool, simulated: each rank holds a list of all, so one machine cannot
 * hold them together. Those on the way from the root to the last rank join for real, and the others
 * only sign in. Then every rank makes each collective call for real, one after another. */
#include <pthread.h>
#include <stdlib.h>

#include "limit.h"
#include "store/compute/group.h"

enum { MOST_DEPTH = 17 };

typedef struct joiner {
    int rank;
    pthread_t thread;
    weir_group_t group;
    failure_t failure;
} joiner_t;

static weir_pool_t *pool;
static int ranks;

static void *join(void *argument)
{
    joiner_t *joiner = argument;
    failure_keep(&joiner->failure,
                 weir_group_join(&joiner->group, pool, "g", joiner->rank, ranks, PATIENCE));
    return NULL;
}

static void start_joining(joiner_t *joiner)
{
    REQUIRE(pthread_create(&joiner->thread, NULL, join, joiner) == 0);
}

static void sign_in(int rank)
{
    const uint64_t signature[] = {pool->client, (uint64_t)rank, (uint64_t)ranks};
    column_t column = COLUMN('r', (uint64_t)rank);
    weir_key_t key = {{"group:g", strlen("group:g")}, column_name(&column)};
    REQUIRE_OK(weir_put(pool, key, signature, sizeof signature));
}

static const team_t *team_of(const joiner_t *joiner)
{
    return ((const context_t *)(uintptr_t)joiner->group.handle)->team;
}

/* They share one context, in which a rank has counts only for those that differ from it by a bit.
 */
static weir_group_t become(context_t *context, int rank)
{
    context->team->rank = rank;
    for (int bit = 1; bit < ranks; bit *= 2)
        memset(&context->counts[rank ^ bit], 0, sizeof *context->counts);
    return (weir_group_t){&pool_collectives, (uintptr_t)context};
}

/* A send does not wait, so it is enough that senders come before their receivers. */
static void take_turns(team_t team)
{
    context_t *context;
    int *all = calloc((size_t)ranks, sizeof *all);
    REQUIRE_OK(context_create(&team, &context));
    for (int rank = ranks - 1; rank >= 0; rank--)
        REQUIRE_OK(weir_gather(become(context, rank), 0, &rank, sizeof rank, all));
    for (int rank = 0; rank < ranks; rank++) {
        int word = rank == 0 ? 42 : 0;
        REQUIRE_OK(weir_broadcast(become(context, rank), 0, &word, sizeof word));
        REQUIRE(word == 42 && all[rank] == rank);
    }
    free(context);
    free(all);
}

static weir_status_t form_and_use(void)
{
    joiner_t joiners[MOST_DEPTH] = {{0}};
    size_t count = 1;
    for (int rank = ranks - 1; rank > 0; rank = tree_parent(rank))
        joiners[count++].rank = rank;
    start_joining(joiners);
    for (int rank = ranks - 1, real = rank; rank > 0; rank--) {
        if (rank == real)
            real = tree_parent(rank);
        else
            sign_in(rank);
    }
    for (size_t i = 1; i < count; i++)
        start_joining(&joiners[i]);
    for (size_t i = 0; i < count; i++)
        pthread_join(joiners[i].thread, NULL);
    for (size_t i = 0; i < count; i++)
        TRY(failure_raise(&joiners[i].failure));

    const team_t *last = team_of(&joiners[1]);
    REQUIRE(memcmp(last->mates, team_of(joiners)->mates, (size_t)ranks * sizeof(mate_t)) == 0);
    take_turns(*last);
    for (size_t i = 0; i < count; i++)
        weir_group_leave(joiners[i].group);
    return WEIR_OK;
}

static weir_status_t simulated_ranks(uint64_t count)
{
    weir_server_t *server;
    failure_t failure = {0};
    ranks = (int)count;
    enter_subfolder();
    REQUIRE_OK(weir_server_open(&server, NULL));
    REQUIRE_OK(weir_server_join(server, "/p", NULL));
    REQUIRE_OK(weir_pool_open(&pool, "/p", NULL));
    failure_keep(&failure, form_and_use());
    weir_pool_close(pool);
    weir_server_close(server);
    return failure_raise(&failure);
}

const limit_t costly_group_limits[] = {
    {"simulated ranks of a group", simulated_ranks, 65536, .words = "at most 65536",
     .space = 16 * GIB},
    {0},
};
