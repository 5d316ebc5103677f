/* Servers that persist are killed, stopped, drained and added while a client changes more than they
 * can hold. What it reads is checked against a model, and again once all have been killed. */
#include <pthread.h>
#include <stdatomic.h>

#include "values.h"

enum { KEYS = 120, SERVERS = 3, ROUNDS = 12, CHANGES_A_ROUND = 40 };

typedef struct trial {
    weir_pool_t *pool;
    bool replicated;
    uint64_t random;
    struct {
        uint64_t seed; /* 0 if the key is absent */
        size_t size;
    } model[KEYS];
    atomic_int changes;
    atomic_bool over;
} trial_t;

static weir_key_t key_at(size_t index)
{
    weir_key_t key = numbered(index / 3);
    key.column = (weir_bytes_t){"xy", index % 3};
    return key;
}

static void check_key(trial_t *trial, size_t i)
{
    if (trial->model[i].seed)
        require_pattern(trial->pool, key_at(i), trial->model[i].size, trial->model[i].seed);
    else
        REQUIRE_STATUS(weir_get(trial->pool, key_at(i), NULL, 0, NULL), WEIR_NOT_FOUND);
}

static void *change_keys(void *context)
{
    static const size_t sizes[] = {10, 5000, 20000, 300000, 300000};
    trial_t *trial = context;
    for (; !trial->over; trial->changes++) {
        size_t i = random_below(&trial->random, KEYS);
        if (trial->model[i].seed && random_below(&trial->random, 6) == 0) {
            trial->model[i].seed = 0;
            weir_status_t status = weir_drop(trial->pool, key_at(i));
            /* With no replica, a member's death takes the memory of its last changes with it. */
            if (trial->replicated || status != WEIR_NOT_FOUND)
                REQUIRE_OK(status);
        } else {
            trial->model[i].seed = random_next(&trial->random);
            trial->model[i].size = sizes[random_below(&trial->random, COUNT_OF(sizes))];
            REQUIRE_OK(
                put_pattern(trial->pool, key_at(i), trial->model[i].size, trial->model[i].seed));
        }
        check_key(trial, random_below(&trial->random, KEYS));
    }
    return NULL;
}

static void disturb(weir_pool_t *pool, child_t *server, uint64_t how, const char *flags)
{
    if (how == 0)
        server_terminate(server);
    else
        signal_child(server, how == 1 ? SIGKILL : SIGSTOP);
    await_members(pool, SERVERS - 1);
    if (how == 2)
        signal_child(server, SIGCONT);
    else
        *server = server_start("%s", flags);
    await_members(pool, SERVERS);
}

static void run_trial(const char *mode, int last_signal, uint64_t random)
{
    char flags[128];
    snprintf(flags, sizeof flags, "--persist kept --memory 3MiB --lease 2s %s", mode);
    child_t servers[SERVERS];
    servers_start(servers, SERVERS, flags);
    trial_t trial = {test_pool(NULL), strstr(mode, "--replicas"), .random = random};
    weir_pool_t *observer = test_pool(NULL);
    pthread_t writer;
    REQUIRE(pthread_create(&writer, NULL, change_keys, &trial) == 0);
    for (int round = 0; round < ROUNDS; round++) {
        int enough = trial.changes + CHANGES_A_ROUND;
        AWAIT(trial.changes > enough);
        disturb(observer, &servers[random_below(&random, SERVERS)], round % 3, flags);
    }
    trial.over = true;
    pthread_join(writer, NULL);
    for (int i = 0; i < SERVERS; i++)
        signal_child(&servers[i], last_signal);
    if (last_signal == SIGTERM)
        join_children(servers, SERVERS);
    weir_pool_close(observer);
    weir_pool_close(trial.pool);

    servers_start(servers, 2, flags);
    trial.pool = test_pool(NULL);
    for (size_t i = 0; i < KEYS; i++)
        check_key(&trial, i);
    weir_pool_close(trial.pool);
}

static void writing_through_needs_no_replica(void **state)
{
    (void)state;
    run_trial("", SIGKILL, 1);
}

static void writing_through_with_replicas(void **state)
{
    (void)state;
    run_trial("--replicas 2", SIGKILL, 2);
}

static void writing_behind_with_replicas(void **state)
{
    (void)state;
    run_trial("--replicas 2 --write-behind", SIGTERM, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(writing_through_needs_no_replica),
        TEST(writing_through_with_replicas),
        TEST(writing_behind_with_replicas),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
