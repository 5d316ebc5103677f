#include "storm.h"

#include <pthread.h>
#include <stdatomic.h>

#include <weir/tuples.h>

#include "support/hosts.h"

enum { WRITERS = 2, KEYS = 600, BURST = 24, LARGEST = 50000, FEWEST = 3, MOST = 5 };

typedef struct writer {
    pthread_t thread;
    weir_pool_t *pool;
    uint64_t random;
    uint64_t versions[KEYS]; /* acknowledged; 0 if absent */
    uint64_t next_version, counted, queued, tuples;
    atomic_uint_fast64_t rounds;
    atomic_bool stop;
    char buffers[BURST][LARGEST + 8];
    char trouble[1200];
} writer_t;

static size_t size_of(uint64_t version)
{
    return version % 16 == 0 ? LARGEST : version % 300;
}

static bool complain(writer_t *writer, const char *what)
{
    snprintf(writer->trouble, sizeof writer->trouble, "%s (%s)", what, weir_last_error());
    return false;
}

/* Several changes are under way at once, also to the same key, whose order must hold. */
static bool write_burst(writer_t *writer)
{
    weir_request_t *requests[BURST];
    weir_status_t expected[BURST];
    uint64_t key = 0;
    for (int i = 0; i < BURST; i++) {
        if (i % 3 != 2)
            key = random_below(&writer->random, KEYS);
        uint64_t *version = &writer->versions[key];
        uint64_t choice = random_below(&writer->random, 8);
        uint64_t next = choice == 0 ? 0 : ++writer->next_version;
        expected[i] = choice == 0 && !*version  ? WEIR_NOT_FOUND
                      : choice == 1 && *version ? WEIR_BUSY
                                                : WEIR_OK;
        fill_pattern(writer->buffers[i], size_of(next), next);
        if ((choice == 0 ? weir_drop_start(writer->pool, numbered(key), NULL, &requests[i])
                         : weir_put_start(writer->pool, numbered(key), writer->buffers[i],
                                          size_of(next), choice == 1, NULL, &requests[i])))
            return complain(writer, "a change did not start");
        if (expected[i] == WEIR_OK)
            *version = next;
    }
    for (int i = 0; i < BURST; i++) {
        if (weir_request_wait(requests[i], WEIR_FOREVER) != expected[i])
            return complain(writer, "a change had the wrong outcome");
        weir_request_free(requests[i]);
    }
    return true;
}

static bool check_key(writer_t *writer, uint64_t key)
{
    uint64_t version = writer->versions[key];
    size_t size;
    weir_status_t status =
        weir_get(writer->pool, numbered(key), writer->buffers[0], LARGEST, &size);
    if (version ? status == WEIR_OK && size == size_of(version) &&
                      has_pattern(writer->buffers[0], size, version)
                : status == WEIR_NOT_FOUND)
        return true;
    return complain(writer, "a get did not give what was last acknowledged");
}

static bool replies_with(writer_t *writer, weir_request_t *request, weir_value_t *const *reply,
                         uint64_t expected)
{
    if (weir_request_wait(request, WEIR_FOREVER) != WEIR_OK)
        return complain(writer, "an operator failed");
    bool right = *(const uint64_t *)weir_value_data(*reply) == expected;
    weir_value_release(*reply);
    weir_request_free(request);
    return right || complain(writer, "an operator ran twice, or its change was lost");
}

/* Counters and queues are spread over many rows, so that each fault hits some. */
static bool operate(writer_t *writer)
{
    enum { ROWS = 16 };
    weir_request_t *counts[ROWS];
    weir_request_t *takes[ROWS];
    weir_value_t *sums[ROWS];
    weir_value_t *items[ROWS];
    for (uint64_t i = 0; i < ROWS; i++)
        if (weir_operate_start(writer->pool, "count", numbered(KEYS + i), NULL, 0, 0, &sums[i],
                               NULL, &counts[i]) ||
            weir_operate_start(writer->pool, "take", numbered(KEYS + ROWS + i), NULL, 0,
                               WEIR_FOREVER, &items[i], NULL, &takes[i]))
            return complain(writer, "an operator did not start");
    writer->counted++;
    uint64_t numbers[ROWS];
    for (uint64_t i = 0; i < ROWS; i++) {
        numbers[i] = ++writer->queued;
        weir_key_t key = numbered(KEYS + ROWS + i);
        key.column = (weir_bytes_t){&numbers[i], sizeof numbers[i]};
        if (weir_put_start(writer->pool, key, &numbers[i], sizeof numbers[i], 0, NULL, NULL))
            return complain(writer, "a put did not start");
    }
    for (uint64_t i = 0; i < ROWS; i++)
        if (!replies_with(writer, counts[i], &sums[i], writer->counted) ||
            !replies_with(writer, takes[i], &items[i], numbers[i]))
            return false;
    /* The puts' answers come before this one's. */
    for (uint64_t i = 0; i < ROWS; i++)
        if (weir_drop_row(writer->pool, numbered(KEYS + ROWS + i)) != WEIR_NOT_FOUND)
            return complain(writer, "an item was left in its queue");
    return true;
}

/* Each tag keeps a tuple from round to round, so that faults find some waiting. A tuple that was
 * taken twice, lost or put twice would show as one with another number. */
static bool pass_tuples(writer_t *writer)
{
    enum { TAGS = 4 };
    for (int i = 0; i < TAGS; i++) {
        uint64_t number = writer->tuples++, oldest = number - TAGS;
        const char tag[] = {(char)('a' + i), 0};
        int seat = i % 2 ? i : WEIR_ANY_SEAT;
        fill_pattern(writer->buffers[0], size_of(number) + 8, number);
        if (weir_tuple_put(writer->pool, seat, tag, writer->buffers[0], size_of(number) + 8,
                           number % 3 ? 0 : WEIR_TUPLE_STRIPED))
            return complain(writer, "a tuple was not put");
        weir_value_t *tuple;
        if (number < TAGS)
            continue;
        if (weir_tuple_take(writer->pool, seat, tag, 0, &tuple))
            return complain(writer, "a tuple was lost");
        bool right = weir_value_size(tuple) == size_of(oldest) + 8 &&
                     has_pattern(weir_value_data(tuple), weir_value_size(tuple), oldest);
        weir_value_release(tuple);
        if (!right)
            return complain(writer, "a tuple was taken twice, or out of turn");
    }
    return true;
}

static void *write_until_stopped(void *context)
{
    writer_t *writer = context;
    while (!writer->stop && write_burst(writer) && operate(writer) && pass_tuples(writer) &&
           check_key(writer, random_below(&writer->random, KEYS)))
        writer->rounds++;
    for (uint64_t key = 0; key < KEYS && !writer->trouble[0]; key++)
        check_key(writer, key);
    writer->rounds = UINT64_MAX;
    return NULL;
}

/* ---- Faults ---- */

typedef struct fleet {
    storm_t storm;
    uint64_t random;
    weir_pool_t *pool;
    child_t servers[MOST + 1];
    size_t count;
} fleet_t;

static void add_server(fleet_t *fleet)
{
    if (fleet->storm.two_hosts)
        go_to(random_next(&fleet->random) % 2 ? FAR : NEAR);
    fleet->servers[fleet->count++] =
        server_start("--replicas 2 " WITH_PROBES " %s", fleet->storm.flags);
    if (fleet->storm.two_hosts)
        go_to(NEAR);
}

static child_t *choose_victim(fleet_t *fleet)
{
    size_t first = fleet->storm.spare_the_first;
    return &fleet->servers[first + random_below(&fleet->random, fleet->count - first)];
}

static void remove_server(fleet_t *fleet, bool gently)
{
    child_t *victim = choose_victim(fleet);
    if (gently)
        server_terminate(victim);
    else
        signal_child(victim, SIGKILL);
    *victim = fleet->servers[--fleet->count];
}

static void inflict(fleet_t *fleet, fault_t fault)
{
    if (fault == FAULT_ADD || fault == FAULT_KILL_IN_MOVE)
        add_server(fleet);
    if (fault != FAULT_ADD && fault != FAULT_STOP)
        remove_server(fleet, fault == FAULT_DRAIN);
    if (fault == FAULT_RESTART)
        add_server(fleet);
    if (fault == FAULT_STOP) {
        child_t *victim = choose_victim(fleet);
        signal_child(victim, SIGSTOP);
        await_members(fleet->pool, fleet->count - 1);
        signal_child(victim, SIGCONT);
    }
    await_members(fleet->pool, fleet->count);
}

static fault_t choose_fault(fleet_t *fleet)
{
    fault_t fault = (fault_t)random_below(&fleet->random, FAULT_KINDS);
    if (fleet->count == FEWEST && (fault == FAULT_DRAIN || fault == FAULT_KILL))
        return FAULT_ADD;
    return fleet->count == MOST && fault == FAULT_ADD ? FAULT_KILL : fault;
}

/* Says whether they are all still well. */
static bool await_progress(writer_t *writers)
{
    for (int i = 0; i < WRITERS; i++) {
        uint64_t before = writers[i].rounds;
        AWAIT(writers[i].rounds > before + 1 || writers[i].rounds == UINT64_MAX);
        if (writers[i].rounds == UINT64_MAX)
            return false;
    }
    return true;
}

void weather(storm_t storm)
{
    const char *seed = getenv("WEIR_TEST_SEED");
    fleet_t fleet = {storm, seed ? strtoull(seed, NULL, 10) : storm.seed, NULL, {{0}}, 0};
    while (fleet.count < FEWEST)
        add_server(&fleet);
    fleet.pool = test_pool(NULL);
    await_members(fleet.pool, FEWEST);
    writer_t *writers = calloc(WRITERS, sizeof *writers);
    REQUIRE(writers);
    for (int i = 0; i < WRITERS; i++) {
        writers[i].pool =
            test_pool(POOL_OPTIONS(.bucket = i ? "tcp" : "fastest", .transport = i ? "tcp" : NULL));
        writers[i].random = random_next(&fleet.random);
        REQUIRE(pthread_create(&writers[i].thread, NULL, write_until_stopped, &writers[i]) == 0);
    }
    for (int i = 0; await_progress(writers) && i < storm.faults; i++)
        inflict(&fleet, storm.script ? storm.script[i] : choose_fault(&fleet));

    for (int i = 0; i < WRITERS; i++) {
        writers[i].stop = true;
        pthread_join(writers[i].thread, NULL);
        weir_pool_close(writers[i].pool);
    }
    for (int i = 0; i < WRITERS; i++)
        REQUIRE_TEXT(writers[i].trouble, "");
    weir_member_t totals = pool_totals(fleet.pool);
    REQUIRE(totals.values > KEYS / 2);
    REQUIRE_EQUAL(totals.replica_values, totals.values);
    REQUIRE_EQUAL(totals.replica_bytes, totals.bytes);
    weir_pool_close(fleet.pool);
    while (fleet.count > 0)
        server_terminate(&fleet.servers[--fleet.count]);
    free(writers);
}
