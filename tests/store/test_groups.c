/* Collectives over a pool. */
#include <unistd.h>

#include <weir/compute.h>

#include "values.h"

enum { MOST = 7 };

/* Children inherit these. */
static int rank, ranks;
static weir_pool_t *pool;
static weir_group_t group;

static void be_a_rank(void *work)
{
    pool = test_pool(POOL_OPTIONS(.transport = rank % 2 ? "tcp" : NULL));
    REQUIRE_OK(weir_group_join(&group, pool, "ranks", rank, ranks, 60));
    (*(void (**)(void))work)();
    weir_group_leave(group);
    weir_pool_close(pool);
}

static void start_ranks(child_t *children, int count, void (*work)(void))
{
    for (ranks = count, rank = 0; rank < count; rank++)
        children[rank] = spawn(be_a_rank, (void *)&work);
}

static void use_each_collective(void)
{
    for (int root = 0; root < ranks; root++) {
        int64_t word = rank == root ? 100 + root : 0, mine[] = {rank, root}, all[MOST][2] = {0};
        REQUIRE_OK(weir_broadcast(group, root, &word, sizeof word));
        REQUIRE_EQUAL(word, 100 + root);
        REQUIRE_OK(weir_gather(group, root, mine, sizeof mine, rank == root ? all : NULL));
        for (int other = 0; rank == root && other < ranks; other++)
            REQUIRE(all[other][0] == other && all[other][1] == root);
    }
    double sum[] = {1, rank}, most = -rank;
    REQUIRE_OK(weir_allreduce(group, WEIR_SUM, WEIR_F64, sum, 2));
    REQUIRE_OK(weir_allreduce(group, WEIR_MAX, WEIR_F64, &most, 1));
    REQUIRE(sum[0] == ranks && 2 * sum[1] == ranks * (ranks - 1) && most == 0);

    /* Nobody leaves the barrier before the last has come to it. */
    if (rank == ranks - 1) {
        usleep(20000);
        REQUIRE_OK(weir_put(pool, numbered((uint64_t)ranks), "", 0));
    }
    REQUIRE_OK(weir_barrier(group));
    REQUIRE_OK(weir_get(pool, numbered((uint64_t)ranks), NULL, 0, NULL));
    REQUIRE_ERROR(weir_broadcast(group, ranks, sum, 1), WEIR_INVALID, "root");
}

static void groups_of_each_size_agree(void **state)
{
    (void)state;
    child_t servers[2], children[MOST];
    servers_start(servers, 2, "");
    for (int count = 1; count <= MOST; count++) {
        start_ranks(children, count, use_each_collective);
        join_children(children, count);
    }
    pool = test_pool(NULL);
    REQUIRE_EQUAL(pool_totals(pool).values, MOST);
    weir_pool_close(pool);
}

static void broadcast_much(void)
{
    size_t size = (32 << 20) + 5;
    void *data = calloc(size, 1);
    REQUIRE(data);
    if (rank == 1)
        fill_pattern(data, size, 1);
    REQUIRE_OK(weir_broadcast(group, 1, data, size));
    REQUIRE(has_pattern(data, size, 1));
    free(data);
}

static void a_long_message_arrives_whole(void **state)
{
    (void)state;
    child_t children[3];
    server_start(" ");
    start_ranks(children, 3, broadcast_much);
    join_children(children, 3);
}

/* The survivors stay alive, so none learns of the failure from another's exit. */
static void reduce_until_it_fails(void)
{
    tell_parent("joined");
    while (weir_barrier(group) == WEIR_OK)
        continue;
    REQUIRE_ERROR(weir_barrier(group), WEIR_PEER_LOST, "rank");
    tell_parent("failed");
    await_parent("end");
}

static void a_killed_rank_fails_all_the_others(void **state)
{
    (void)state;
    child_t servers[2], children[5];
    servers_start(servers, 2, "");
    for (int victim = 0; victim < 5; victim += 3) {
        start_ranks(children, 5, reduce_until_it_fails);
        for (int i = 0; i < 5; i++)
            wait_for_line(&children[i], "joined");
        signal_child(&children[victim], SIGKILL);
        for (int i = 0; i < 5; i++)
            if (i != victim)
                wait_for_line(&children[i], "failed");
        for (int i = 0; i < 5; i++)
            if (i != victim) {
                tell_child(&children[i], "end");
                join_child(&children[i]);
            }
    }
}

static void sum_through_a_failover(void)
{
    tell_parent("joined");
    for (int64_t words[] = {0, 0}; words[1] == 0;) {
        words[0] = 1;
        words[1] = access("enough", F_OK) == 0;
        REQUIRE_OK(weir_allreduce(group, WEIR_SUM, WEIR_I64, words, 2));
        REQUIRE_EQUAL(words[0], ranks);
    }
}

static void a_group_rides_out_changes_of_servers(void **state)
{
    (void)state;
    child_t servers[3], children[4];
    servers_start(servers, 3, "--replicas 2");
    start_ranks(children, 4, sum_through_a_failover);
    for (int i = 0; i < 4; i++)
        wait_for_line(&children[i], "joined");
    signal_child(&servers[1], SIGKILL);
    server_start("--replicas 2");
    server_terminate(&servers[2]);
    write_text_file("enough", "");
    join_children(children, 4);
}

static void nothing(void)
{
}

static void join_as_the_second(void *count)
{
    pool = test_pool(NULL);
    REQUIRE_OK(weir_group_join(&group, pool, "ranks", 1, *(int *)count, WEIR_FOREVER));
}

static void a_failed_join_does_not_spoil_the_next(void **state)
{
    (void)state;
    server_start(" ");
    child_t children[2], other = spawn(join_as_the_second, &(int){3});
    pool = test_pool(NULL);
    AWAIT(pool_totals(pool).values == 1);
    REQUIRE_ERROR(weir_group_join(&group, pool, "ranks", 0, 2, 60), WEIR_INVALID,
                  "expects 3 ranks");
    REQUIRE_ERROR(weir_group_join(&group, pool, "ranks", 0, 3, 0.01), WEIR_TIMEOUT, "2 of 3 ranks");
    REQUIRE_ERROR(weir_group_join(&group, pool, "ranks", 2, 3, 0.01), WEIR_TIMEOUT, "3 ranks");
    REQUIRE_ERROR(weir_group_join(&group, pool, "ranks", 3, 3, 0), WEIR_INVALID, "no rank 3 of 3");
    REQUIRE_ERROR(weir_barrier(group), WEIR_INVALID, "weir_group_join");
    signal_child(&other, SIGKILL);
    AWAIT(pool_totals(pool).clients == 1);
    weir_pool_close(pool);
    start_ranks(children, 2, nothing);
    join_children(children, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(groups_of_each_size_agree),
        TEST(a_long_message_arrives_whole),
        TEST(a_killed_rank_fails_all_the_others),
        TEST(a_group_rides_out_changes_of_servers),
        TEST(a_failed_join_does_not_spoil_the_next),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
