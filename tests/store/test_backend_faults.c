/* A program's own backend: the folder, made slow or full at will, or a made-up set of keys. */
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "store/common.h"
#include "store/persist/backend.h"
#include "values.h"

static atomic_bool stalled, full, fictional;
static atomic_int flushes_begun;

static weir_status_t flush_in_time(void *state)
{
    flushes_begun++;
    AWAIT(!stalled);
    return folder_backend.flush(state);
}

static weir_status_t store_if_room(void *state, const weir_stored_key_t *key, weir_bytes_t value)
{
    if (!full)
        return folder_backend.store(state, key, value);
    folder_backend.cancel(state);
    return weir_fail(WEIR_FULL, "the disk is full");
}

enum { FICTIONAL_KEYS = 3000 };

/* 3 MB of keys. */
static weir_status_t list_fiction(void *state, const bool *shards, weir_stored_fn *visit,
                                  void *context)
{
    static const char name[1000];
    for (unsigned shard = 0; fictional && shard < FICTIONAL_KEYS; shard++)
        if (shards[shard])
            TRY(visit(&(weir_stored_key_t){shard, .row = {name, sizeof name}}, 1, context));
    return folder_backend.enumerate(state, shards, visit, context);
}

static weir_server_t *serve(uint64_t memory, bool behind)
{
    weir_backend_t backend = folder_backend;
    backend.flush = flush_in_time;
    backend.store = store_if_room;
    backend.enumerate = list_fiction;
    weir_server_options_t options = WEIR_SERVER_OPTIONS_INIT;
    options.memory = memory;
    weir_serve_options_t serving = {sizeof serving, 1, WEIR_ANY_SEAT, "kept", behind, &backend, 0};
    weir_server_t *server;
    REQUIRE_OK(weir_server_open(&server, &options));
    REQUIRE_OK(weir_server_join(server, TEST_POOL, &serving));
    return server;
}

static weir_status_t remove_when_told(void *state, const weir_stored_key_t *key)
{
    tell_parent("removing");
    await_parent("go on");
    return folder_backend.remove(state, key);
}

static void cancel_aloud(void *state)
{
    folder_backend.cancel(state);
    tell_parent("cancelled");
}

static void serve_aloud(void *speaks)
{
    weir_backend_t backend = folder_backend;
    if (speaks) {
        backend.remove = remove_when_told;
        backend.cancel = cancel_aloud;
    }
    weir_server_options_t options = WEIR_SERVER_OPTIONS_INIT;
    options.lease = speaks ? 2 : 60;
    weir_serve_options_t serving = {sizeof serving, 1, WEIR_ANY_SEAT, "kept", false, &backend, 0};
    weir_server_t *server;
    REQUIRE_OK(weir_server_open(&server, &options));
    REQUIRE_OK(weir_server_join(server, TEST_POOL, &serving));
    tell_parent("serving");
    for (;;)
        pause();
}

/* A backend may make a long batch's changes before the flush, as Ceph's does. */
static void a_replaced_member_goes_no_further_than_its_batchs_first_change(void **state)
{
    (void)state;
    child_t servers[2];
    for (int seat = 0; seat < 2; seat++) {
        servers[seat] = spawn(serve_aloud, seat ? &seat : NULL);
        wait_for_line(&servers[seat], "serving");
    }
    weir_pool_t *pool = test_pool(NULL);
    await_members(pool, 2);
    uint64_t row = 0;
    while (primary_of(pool, weir_key_bytes(&row, sizeof row, NULL, 0)) != 1)
        row++;
    for (char column = 0; column < 2; column++)
        REQUIRE_OK(put_pattern(pool, weir_key_bytes(&row, sizeof row, &column, 1), 10, 1));
    weir_request_t *drop;
    REQUIRE_OK(weir_drop_row_start(pool, weir_key_bytes(&row, sizeof row, NULL, 0), NULL, &drop));
    wait_for_line(&servers[1], "removing");
    signal_child(&servers[1], SIGSTOP);
    REQUIRE_OK(weir_request_wait(drop, 60));
    signal_child(&servers[1], SIGCONT);
    tell_child(&servers[1], "go on");
    REQUIRE_TEXT(next_line(&servers[1]), "cancelled");
    weir_pool_close(pool);
}

static void writing_through_acknowledges_only_after_the_flush(void **state)
{
    (void)state;
    weir_server_t *server = serve(0, false);
    weir_pool_t *pool = test_pool(NULL);
    stalled = true;
    flushes_begun = 0;
    weir_request_t *request;
    REQUIRE_OK(weir_put_start(pool, numbered(0), "a", 1, 0, NULL, &request));
    AWAIT(flushes_begun == 1);
    REQUIRE_STATUS(weir_get(pool, numbered(1), NULL, 0, NULL), WEIR_NOT_FOUND);
    REQUIRE(!weir_request_done(request));
    stalled = false;
    REQUIRE_OK(weir_request_wait(request, 60));
    weir_pool_close(pool);
    weir_server_close(server);
}

static void what_is_not_persisted_is_not_evicted(void **state)
{
    (void)state;
    enum { SIZE = 1 << 20, FITTING = 3 };
    static char data[SIZE];
    weir_server_t *server = serve(4 * MIB, true);
    weir_pool_t *pool = test_pool(NULL);
    stalled = true;
    put_numbered(pool, FITTING, SIZE);
    weir_request_t *request;
    REQUIRE_OK(weir_put_start(pool, numbered(FITTING), data, SIZE, 0, NULL, &request));
    require_numbered(pool, FITTING, SIZE);
    REQUIRE(!weir_request_done(request));
    REQUIRE_ERROR(weir_server_drain(server, NULL, 0.05), WEIR_TIMEOUT, "remain to be persisted");
    stalled = false;
    REQUIRE_OK(weir_server_drain(server, NULL, 60));
    weir_pool_close(pool);
    weir_server_close(server);

    server = serve(4 * MIB, true);
    pool = test_pool(NULL);
    require_numbered(pool, FITTING, SIZE);
    weir_pool_close(pool);
    weir_server_close(server);
}

static bool put_waits_after(uint64_t memory, uint64_t unsaved)
{
    enum { SIZE = 8000, BOOKKEEPING = 128 };
    static char data[SIZE];
    enter_subfolder();
    weir_server_t *server = serve(memory, true);
    weir_pool_t *pool = test_pool(NULL);
    stalled = true;
    for (uint64_t left = unsaved, count = unsaved / SIZE; count > 0; count--) {
        uint64_t share = left / count;
        REQUIRE_OK(weir_put(pool, weir_key_bytes(&count, sizeof count, NULL, 0), data,
                            share - BOOKKEEPING - sizeof count));
        left -= share;
    }
    weir_request_t *request;
    REQUIRE_OK(weir_put_start(pool, numbered(1), "", 0, 0, NULL, &request));
    REQUIRE_STATUS(weir_get(pool, numbered(0), NULL, 0, NULL), WEIR_NOT_FOUND);
    bool waits = !weir_request_done(request);
    stalled = false;
    REQUIRE_OK(weir_request_wait(request, 60));
    weir_request_free(request);
    weir_pool_close(pool);
    weir_server_close(server);
    return waits;
}

static void writers_wait_while_too_much_is_unsaved(void **state)
{
    (void)state;
    REQUIRE(!put_waits_after(256 * MIB, 4 * MIB - 1));
    REQUIRE(put_waits_after(256 * MIB, 4 * MIB));
    REQUIRE(!put_waits_after(32 * MIB, MIB - 1));
    REQUIRE(put_waits_after(32 * MIB, MIB));
}

static void a_full_backend_is_reported_and_outlasted(void **state)
{
    (void)state;
    weir_server_t *server = serve(0, false);
    weir_pool_t *pool = test_pool(NULL);
    put_numbered(pool, 2, 10);
    full = true;
    REQUIRE_ERROR(put_pattern(pool, numbered(2), 10, 2), WEIR_TIMEOUT, "not yet persisted");
    REQUIRE_ERROR(put_pattern(pool, numbered(3), 10, 3), WEIR_FULL, "the disk is full");
    require_numbered(pool, 3, 10);
    REQUIRE_EQUAL(pool_totals(pool).unpersisted, 1);
    REQUIRE_OK(weir_drop(pool, numbered(0)));
    full = false;
    AWAIT(put_pattern(pool, numbered(0), 10, 0) == WEIR_OK);
    AWAIT(pool_totals(pool).unpersisted == 0);
    weir_pool_close(pool);
    weir_server_close(server);

    server = serve(0, false);
    pool = test_pool(NULL);
    require_numbered(pool, 3, 10);
    REQUIRE_EQUAL(pool_totals(pool).values, 3);
    weir_pool_close(pool);
    weir_server_close(server);
}

static void keys_that_overfill_the_first_member_wait_for_the_next(void **state)
{
    (void)state;
    fictional = true;
    weir_server_t *first = serve(5 * MIB / 2, false);
    weir_pool_t *pool = test_pool(NULL);
    REQUIRE_ERROR(put_pattern(pool, numbered(0), 10, 0), WEIR_FULL, "keys alone do not fit");
    weir_server_t *second = serve(5 * MIB / 2, false);
    await_members(pool, 2);
    AWAIT(pool_totals(pool).values == FICTIONAL_KEYS);
    put_numbered(pool, 10, 10);
    weir_pool_close(pool);
    weir_server_close(first);
    weir_server_close(second);
    fictional = false;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_replaced_member_goes_no_further_than_its_batchs_first_change),
        TEST(writing_through_acknowledges_only_after_the_flush),
        TEST(what_is_not_persisted_is_not_evicted),
        TEST(writers_wait_while_too_much_is_unsaved),
        TEST(a_full_backend_is_reported_and_outlasted),
        TEST(keys_that_overfill_the_first_member_wait_for_the_next),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
