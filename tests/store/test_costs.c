/* Work that must grow no faster than the job. The servers run in this process, where the linker
 * puts a counter in front of some of their functions. */
#include <stdatomic.h>

#include <weir/compute.h>

#include "store/server/relay.h"
#undef COUNT_OF
#include "values.h"

static _Atomic uint64_t rows_seen, operators_run, shards_placed, epochs_entered, sweeps;

/* NOLINTBEGIN(*reserved-identifier,cert-dcl*) */
__typeof__(shelf_slot) __real_shelf_slot, __wrap_shelf_slot;
__typeof__(run_operate) __real_run_operate, __wrap_run_operate;
__typeof__(layout_holders) __real_layout_holders, __wrap_layout_holders;
__typeof__(member_adopt) __real_member_adopt, __wrap_member_adopt;
__typeof__(primary_reach_out) __real_primary_reach_out, __wrap_primary_reach_out;

item_t *__wrap_shelf_slot(const shelf_t *shelf, size_t slot)
{
    item_t *item = __real_shelf_slot(shelf, slot);
    rows_seen += item != NULL;
    return item;
}

verdict_t __wrap_run_operate(job_t *job)
{
    operators_run++;
    return __real_run_operate(job);
}

size_t __wrap_layout_holders(const layout_t *layout, unsigned shard, uint16_t *members,
                             bool *orphaned)
{
    shards_placed++;
    return __real_layout_holders(layout, shard, members, orphaned);
}

weir_status_t __wrap_member_adopt(member_t *member, const layout_t *layout)
{
    epochs_entered++;
    return __real_member_adopt(member, layout);
}

void __wrap_primary_reach_out(member_t *member)
{
    sweeps++;
    __real_primary_reach_out(member);
}
/* NOLINTEND(*reserved-identifier,cert-dcl*) */

static weir_server_t *serve_with(uint64_t memory, const weir_serve_options_t *serving)
{
    weir_server_options_t options = WEIR_SERVER_OPTIONS_INIT;
    options.memory = memory;
    options.lease = 600; /* so that no grace ends, which would run operators again */
    weir_server_t *server;
    REQUIRE_OK(weir_server_open(&server, &options));
    REQUIRE_OK(weir_server_load(server, PROBE_PLUGIN));
    REQUIRE_OK(weir_server_join(server, TEST_POOL, serving));
    return server;
}

static weir_server_t *serve(uint64_t memory)
{
    return serve_with(memory, NULL);
}

/* ---- Listing rows ---- */

enum { NAMES = 1000, SPACES = 3 };

typedef struct name {
    char s[16];
} name_t;

static name_t name_of(size_t number, int digits)
{
    name_t name;
    snprintf(name.s, sizeof name.s, "%0*u", digits, (unsigned)number);
    return name;
}

typedef struct lister {
    size_t space, limit;
    size_t next; /* the first name that it has not passed */
    char prefix[2];
} lister_t;

static lister_t random_lister(uint64_t *seed)
{
    lister_t lister = {.space = random_below(seed, SPACES)};
    lister.limit = 1 + random_below(seed, 12);
    lister.next = random_below(seed, 2) ? 0 : random_below(seed, NAMES);
    if (random_below(seed, 3) == 0)
        lister.prefix[0] = (char)('0' + random_below(seed, 10));
    return lister;
}

/* `columns` has a bit for each column of each row. False after the last page. */
static bool check_page(weir_pool_t *pool, const uint8_t *columns, lister_t *lister)
{
    name_t after = name_of(lister->next - 1, 3);
    weir_range_t range = {{lister->prefix, strlen(lister->prefix)},
                          {lister->next ? after.s : NULL, 3},
                          lister->limit};
    weir_cells_t *page;
    REQUIRE_OK(weir_list_rows(pool, &range, &page));
    size_t count = 0;
    for (; lister->next < NAMES && count < lister->limit; lister->next++) {
        name_t name = name_of(lister->next, 3);
        if (!columns[lister->next] || (*lister->prefix && *lister->prefix != *name.s))
            continue;
        REQUIRE(count < page->count);
        REQUIRE_TEXT(page->items[count].name.data, name.s);
        REQUIRE_EQUAL(page->items[count++].size, __builtin_popcount(columns[lister->next]));
    }
    REQUIRE_EQUAL(page->count, count);
    weir_cells_free(page);
    return count == lister->limit;
}

static void change_at_random(weir_pool_t *pool, uint8_t *columns, size_t row, uint64_t *seed)
{
    name_t name = name_of(row, 3);
    size_t column = random_below(seed, 3);
    weir_key_t key = weir_key(name.s, (const char *[]){NULL, "a", "b"}[column]);
    uint64_t choice = random_below(seed, 8);
    if (choice == 0) {
        REQUIRE_STATUS(weir_operate(pool, "wreck", key, NULL, 0, 0, NULL), WEIR_INVALID);
    } else if (choice == 1) {
        REQUIRE_STATUS(weir_drop_row(pool, key), columns[row] ? WEIR_OK : WEIR_NOT_FOUND);
        columns[row] = 0;
    } else if (choice < 4) {
        REQUIRE_STATUS(weir_drop(pool, key), columns[row] >> column & 1 ? WEIR_OK : WEIR_NOT_FOUND);
        columns[row] &= (uint8_t) ~(1u << column);
    } else {
        REQUIRE_OK(weir_put(pool, key, "", 0));
        columns[row] |= (uint8_t)(1u << column);
    }
}

static void pages_are_those_of_a_naive_model_while_rows_and_members_change(void **state)
{
    (void)state;
    uint64_t seed = 1;
    weir_server_t *servers[2] = {serve(0)};
    weir_pool_t *pools[SPACES] = {
        test_pool(POOL_OPTIONS(.bucket = "b")), test_pool(POOL_OPTIONS(.bucket = "b1")),
        test_pool(POOL_OPTIONS(.bucket = "b", .seats = (int[]){0}, .seat_count = 1))};
    static uint8_t columns[SPACES][NAMES];
    lister_t listers[5];
    for (size_t i = 0; i < COUNT_OF(listers); i++)
        listers[i] = random_lister(&seed);
    for (int round = 0; round < 3000; round++) {
        if (round == 1500)
            servers[1] = serve(0);
        if (round == 2500)
            REQUIRE_OK(weir_server_drain(servers[1], NULL, 60));
        lister_t *lister = &listers[random_below(&seed, COUNT_OF(listers))];
        for (int i = 0; i < 2; i++) {
            size_t space = random_below(&seed, SPACES);
            size_t row = (lister->next + random_below(&seed, i ? NAMES : 40)) % NAMES;
            change_at_random(pools[space], columns[space], row, &seed);
        }
        if (!check_page(pools[lister->space], columns[lister->space], lister))
            *lister = random_lister(&seed);
    }
    for (size_t i = 0; i < SPACES; i++)
        weir_pool_close(pools[i]);
    weir_server_close(servers[1]);
    weir_server_close(servers[0]);
}

/* Two listers, half the rows apart, and each page is followed by a put just beyond it. */
static void a_listing_in_pages_looks_at_each_row_a_few_times(void **state)
{
    (void)state;
    enum { ROWS = 8000, PAGE = 10 };
    weir_server_t *servers[] = {serve(0), serve(0)};
    weir_pool_t *pools[] = {test_pool(NULL), test_pool(NULL)};
    await_members(pools[0], 2);
    for (size_t i = 0; i < ROWS; i++)
        if (i % PAGE != 0)
            REQUIRE_OK(weir_put(pools[0], weir_key(name_of(i, 4).s, NULL), "", 0));
    rows_seen = 0;
    for (size_t done = 0; done < ROWS / 2; done += PAGE) {
        for (size_t i = 0; i < 2; i++) {
            size_t first = done + i * ROWS / 2;
            name_t after = name_of(first - 1, 4);
            REQUIRE_OK(weir_put(pools[i], weir_key(name_of(first, 4).s, NULL), "", 0));
            weir_range_t range = {.after = {first ? after.s : NULL, 4}, .limit = PAGE};
            weir_cells_t *page;
            REQUIRE_OK(weir_list_rows(pools[i], &range, &page));
            REQUIRE_EQUAL(page->count, PAGE);
            for (size_t j = 0; j < PAGE; j++)
                REQUIRE_TEXT(page->items[j].name.data, name_of(first + j, 4).s);
            weir_cells_free(page);
        }
    }
    REQUIRE(rows_seen >= ROWS);
    REQUIRE_AT_MOST(rows_seen, 30 * ROWS);
    for (size_t i = 0; i < 2; i++)
        weir_pool_close(pools[i]);
    weir_server_close(servers[1]);
    weir_server_close(servers[0]);
}

static uint64_t kept_for_listings(weir_server_t *server)
{
    HOLDING(server->endpoint);
    return heap_in_use(&server->stretch_heap);
}

static size_t list_page(weir_pool_t *pool, weir_bytes_t prefix, uint64_t limit)
{
    weir_cells_t *page;
    REQUIRE_OK(weir_list_rows(pool, &(weir_range_t){prefix, {"", 0}, limit}, &page));
    size_t count = page->count;
    weir_cells_free(page);
    return count;
}

static void abandoned_listings_keep_little_and_none_of_the_budget(void **state)
{
    (void)state;
    weir_server_t *server = serve(16 * MIB);
    weir_pool_t *pool = test_pool(NULL);
    char name[WEIR_KEY_MAX + 1];
    memset(name, 'n', sizeof name);
    REQUIRE_EQUAL(list_page(pool, (weir_bytes_t){0}, 1), 0);
    uint64_t most = 0;
    weir_status_t status = WEIR_OK;
    for (unsigned row = 0; status == WEIR_OK; row++) {
        snprintf(name + WEIR_KEY_MAX - 10, 11, "%010u", row);
        status = weir_put(pool, weir_key(name, NULL), "", 0);
        most = MAX(most, kept_for_listings(server));
    }
    REQUIRE_STATUS(status, WEIR_FULL);
    uint64_t used = pool_totals(pool).memory_used;
    for (size_t size = 1; size <= 40; size++) {
        REQUIRE_EQUAL(list_page(pool, (weir_bytes_t){name, size}, 100), 100);
        most = MAX(most, kept_for_listings(server));
    }
    REQUIRE(kept_for_listings(server) > 2 * MIB);
    REQUIRE_AT_MOST(most, 4 * MIB);
    REQUIRE_EQUAL(pool_totals(pool).memory_used, used);
    weir_pool_close(pool);
    weir_server_close(server);
}

/* ---- Departures ---- */

/* A client that operators may ask about. */
static weir_pool_t *attached_pool(void)
{
    weir_pool_t *pool = test_pool(NULL);
    operate_for_number(pool, "count", weir_key("counter", NULL));
    return pool;
}

/* Afterwards, the server has run all that the departure and `pool` have given it to run. */
static void depart(weir_pool_t *leaver, weir_pool_t *pool)
{
    uint64_t clients = pool_totals(pool).clients;
    weir_pool_close(leaver);
    AWAIT(pool_totals(pool).clients < clients);
}

static weir_request_t *start(weir_pool_t *pool, const char *name, const char *row,
                             const uint64_t *numbers, size_t count)
{
    weir_request_t *request;
    REQUIRE_OK(weir_operate_start(pool, name, weir_key(row, NULL), numbers, count * sizeof *numbers,
                                  WEIR_FOREVER, NULL, NULL, &request));
    return request;
}

static weir_request_t *start_taking(weir_pool_t *pool, const char *row)
{
    static const uint64_t patient = true;
    return start(pool, "weir.queue.take", row, &patient, 1);
}

static void a_departure_runs_only_the_calls_that_it_may_concern(void **state)
{
    (void)state;
    enum { CLIENTS = 8, CALLS = 200 };
    uint64_t seed = 2;
    weir_server_t *server = serve(0);
    weir_pool_t *pool = test_pool(NULL), *clients[CLIENTS];
    for (size_t i = 0; i < CLIENTS; i++)
        clients[i] = attached_pool();
    struct {
        uint64_t ids[2];
        size_t first, count; /* the first of its clients to go, and how many it names */
        weir_request_t *outlive, *take, *idle;
    } calls[CALLS];
    for (size_t i = 0; i < CALLS; i++) {
        calls[i].count = i % 10 ? 1 : 2;
        calls[i].first = CLIENTS;
        for (size_t j = 0; j < calls[i].count; j++) {
            size_t client = random_below(&seed, CLIENTS);
            calls[i].ids[j] = weir_pool_client(clients[client]);
            calls[i].first = MIN(calls[i].first, client);
        }
        char queue[32];
        snprintf(queue, sizeof queue, "queue:%zu", i);
        REQUIRE_OK(weir_queue_add(pool, queue + 6, "", 0));
        REQUIRE_OK(weir_request_wait(calls[i].idle = start_taking(pool, queue), 60));
        weir_request_free(calls[i].idle);
        REQUIRE_OK(weir_queue_finish(pool, queue + 6, 0));
        calls[i].idle = start_taking(pool, queue);
        calls[i].take = start(pool, "take", "empty", NULL, 0);
        calls[i].outlive = start(pool, "outlive", "row", calls[i].ids, calls[i].count);
    }
    pool_totals(pool);
    for (size_t gone = 0; gone < CLIENTS; gone++) {
        operators_run = 0;
        depart(clients[gone], pool);
        size_t concerned = 0;
        for (size_t i = 0; i < CALLS; i++) {
            REQUIRE_EQUAL(weir_request_done(calls[i].outlive), calls[i].first <= gone);
            concerned += calls[i].first == gone || (calls[i].first > gone && calls[i].count > 1);
        }
        REQUIRE_AT_MOST(operators_run, concerned);
    }
    for (size_t i = 0; i < CALLS; i++) {
        REQUIRE_OK(weir_request_status(calls[i].outlive));
        weir_request_free(calls[i].outlive);
        weir_request_free(calls[i].take);
        weir_request_free(calls[i].idle);
    }
    weir_pool_close(pool);
    weir_server_close(server);
}

static void of_a_queues_takers_a_departure_runs_only_the_first(void **state)
{
    (void)state;
    enum { TAKERS = 100 };
    weir_server_t *server = serve(0);
    weir_pool_t *pool = test_pool(NULL), *holder = test_pool(NULL);
    for (int i = 0; i < 2; i++) {
        weir_work_t work;
        REQUIRE_OK(weir_queue_add(holder, "jobs", "", 0));
        REQUIRE_OK(weir_queue_take(holder, "jobs", 0, &work));
        weir_value_release(work.item);
    }
    weir_request_t *takers[TAKERS];
    for (size_t i = 0; i < TAKERS; i++)
        takers[i] = start_taking(pool, "queue:jobs");
    pool_totals(pool);
    weir_pool_t *bystander = attached_pool();
    operators_run = 0;
    depart(bystander, pool);
    REQUIRE_AT_MOST(operators_run, 2); /* the first notes that the holder lives: a change */

    for (size_t i = 0; i < 3; i++)
        weir_request_free(takers[i]);
    depart(holder, pool);
    for (size_t i = 3; i < TAKERS; i++)
        REQUIRE_EQUAL(weir_request_done(takers[i]), i < 5);
    for (size_t i = 3; i < TAKERS; i++)
        weir_request_free(takers[i]);
    weir_pool_close(pool);
    weir_server_close(server);
}

/* ---- Joining ---- */

static weir_server_t *serve_replicas(void)
{
    weir_serve_options_t serving = WEIR_SERVE_OPTIONS_INIT;
    serving.replicas = 2;
    return serve_with(0, &serving);
}

/* A join takes two epochs. In each, only its primary ranks a shard's holders, and a member goes
 * through its shards a few times, not once for each member that answers it. */
static void a_join_places_each_shard_once_in_each_epoch(void **state)
{
    (void)state;
    enum { MEMBERS = 12 };
    weir_server_t *servers[MEMBERS];
    for (size_t i = 0; i < MEMBERS - 1; i++)
        servers[i] = serve_replicas();
    weir_pool_t *pool = test_pool(NULL);
    await_members(pool, MEMBERS - 1);
    pool_totals(pool);
    shards_placed = epochs_entered = sweeps = 0;
    servers[MEMBERS - 1] = serve_replicas();
    await_members(pool, MEMBERS);
    put_numbered(pool, 200, 1);
    REQUIRE(shards_placed >= SHARDS);
    REQUIRE_AT_MOST(shards_placed, 3 * SHARDS);
    REQUIRE_AT_MOST(sweeps, 6 * epochs_entered);
    weir_pool_close(pool);
    for (size_t i = MEMBERS; i--;)
        weir_server_close(servers[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(pages_are_those_of_a_naive_model_while_rows_and_members_change),
        TEST(a_listing_in_pages_looks_at_each_row_a_few_times),
        TEST(abandoned_listings_keep_little_and_none_of_the_budget),
        TEST(a_departure_runs_only_the_calls_that_it_may_concern),
        TEST(of_a_queues_takers_a_departure_runs_only_the_first),
        TEST(a_join_places_each_shard_once_in_each_epoch),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
