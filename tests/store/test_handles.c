/* Requests, values and threads on a pool's handle, and its misuse. */
#include <pthread.h>

#include "values.h"

enum { LARGE = 5 << 20 };

static void bad_input_gets_a_clear_error(void **state)
{
    (void)state;
    weir_pool_t *pool;
    REQUIRE_ERROR(weir_pool_open(&pool, "/missing", NULL), WEIR_NOT_FOUND, "weir serve");
    server_start(" ");
    REQUIRE_ERROR(weir_pool_open(&pool, "/missing", POOL_OPTIONS(.wait = 0.02)), WEIR_NOT_FOUND,
                  "'/missing'");
    REQUIRE_STATUS(weir_pool_open(&pool, "no/slash", NULL), WEIR_INVALID);
    REQUIRE_STATUS(weir_pool_open(&pool, TEST_POOL, POOL_OPTIONS(.transport = "pigeon")),
                   WEIR_UNSUPPORTED);
    REQUIRE_ERROR(weir_pool_open(&pool, TEST_POOL, &(weir_pool_options_t){.bucket = "unsized"}),
                  WEIR_INVALID, "WEIR_POOL_OPTIONS_INIT");
    weir_server_t *server;
    REQUIRE_ERROR(weir_server_open(&server, &(weir_server_options_t){.lease = 1}), WEIR_INVALID,
                  "WEIR_SERVER_OPTIONS_INIT");
    static char name[WEIR_KEY_MAX + 2];
    memset(name, 'k', WEIR_KEY_MAX + 1);
    REQUIRE_ERROR(weir_pool_open(&pool, TEST_POOL, POOL_OPTIONS(.bucket = name)), WEIR_INVALID,
                  "255");
    REQUIRE(!pool);

    pool = test_pool(POOL_OPTIONS(.bucket = name + WEIR_KEY_MAX + 1 - WEIR_BUCKET_MAX));
    weir_key_t longest = weir_key(name + 1, name + 1);
    weir_key_t binary = weir_key_bytes("\0\n", 2, "\0", 1);
    REQUIRE_OK(put_pattern(pool, longest, 8192, 1));
    REQUIRE_OK(put_pattern(pool, weir_key(name + 1, NULL), 8192, 2));
    REQUIRE_OK(put_pattern(pool, binary, 3, 3));
    REQUIRE_ERROR(weir_put(pool, weir_key(name, NULL), "", 0), WEIR_INVALID, "limit is 1024");
    REQUIRE_ERROR(weir_put(pool, weir_key("r", name), "", 0), WEIR_INVALID, "column has 1025");
    REQUIRE_ERROR(weir_put(pool, weir_key("", "c"), "", 0), WEIR_INVALID, "empty");
    REQUIRE_STATUS(weir_put(pool, binary, NULL, 1), WEIR_INVALID);
    REQUIRE_STATUS(weir_put_start(pool, binary, "", 0, 2, NULL, NULL), WEIR_INVALID);
    REQUIRE_STATUS(weir_operate(pool, "", binary, NULL, 0, 0, NULL), WEIR_INVALID);
    REQUIRE_ERROR(weir_pool_wait(pool, 2, 0.01), WEIR_TIMEOUT, "1 of the 2");
    require_pattern(pool, longest, 8192, 1);
    require_pattern(pool, binary, 3, 3);
    weir_pool_close(pool);
}

static void a_value_is_put_and_its_row_dropped_without_waiting(void **state)
{
    (void)state;
    server_start(" ");
    weir_pool_t *pool = test_pool(NULL);
    weir_value_t *value;
    void *data;
    weir_request_t *requests[4];
    REQUIRE_OK(weir_value_reserve(pool, weir_key("row", "a"), LARGE, &value, &data));
    fill_pattern(data, LARGE, 1);
    REQUIRE_OK(weir_put_value_start(pool, weir_key("row", "a"), value, 0, NULL, &requests[0]));
    REQUIRE_OK(weir_put_value_start(pool, weir_key("row", "b"), value, 0, NULL, &requests[1]));
    REQUIRE_OK(weir_drop_row_start(pool, weir_key("row", "ignored"), NULL, &requests[2]));
    REQUIRE_OK(weir_put_value_start(pool, weir_key("row", "c"), value, 0, NULL, &requests[3]));
    weir_value_release(value);
    REQUIRE_OK(weir_request_wait_all(requests, COUNT_OF(requests), 60));
    REQUIRE_EQUAL(pool_totals(pool).values, 1);
    require_pattern(pool, weir_key("row", "c"), LARGE, 1);
    REQUIRE(weir_key_is_near(pool, weir_key("row", "c")));
    weir_pool_close(pool);
}

static void pages_of_rows_add_up_to_the_whole_list(void **state)
{
    (void)state;
    enum { ROWS = 1000, PAGE = 37 };
    weir_pool_t *pool;
    REQUIRE_OK(weir_pool_open(&pool, NULL, NULL));
    char name[16];
    for (int i = 0; i < ROWS; i++) {
        snprintf(name, sizeof name, "%04d", i);
        REQUIRE_OK(weir_put(pool, weir_key(name, i % 3 ? "column" : NULL), "", 0));
    }
    weir_range_t range = {.limit = PAGE};
    for (int listed = 0; listed < ROWS; range.after = (weir_bytes_t){name, 4}) {
        weir_cells_t *page;
        REQUIRE_OK(weir_list_rows(pool, &range, &page));
        REQUIRE_EQUAL(page->count, ROWS - listed < PAGE ? ROWS - listed : PAGE);
        for (size_t i = 0; i < page->count; i++) {
            snprintf(name, sizeof name, "%04d", listed++);
            REQUIRE_TEXT(page->items[i].name.data, name);
        }
        weir_cells_free(page);
    }
    weir_pool_close(pool);
}

static void free_requests_early(const char *transport)
{
    weir_pool_t *pool = test_pool(POOL_OPTIONS(.transport = transport));
    weir_key_t key = weir_key("raced", NULL);
    REQUIRE_OK(put_pattern(pool, key, LARGE, 1));
    for (int round = 0; round < 48; round++) {
        char *data = malloc(LARGE);
        weir_value_t *value = NULL;
        weir_cells_t *cells = NULL;
        weir_request_t *request;
        if (round % 4 == 0)
            fill_pattern(data, LARGE, 1);
        REQUIRE_OK(round % 4 == 0 ? weir_put_start(pool, key, data, LARGE, 0, NULL, &request)
                   : round % 4 == 1
                       ? weir_get_start(pool, key, 0, data, LARGE, NULL, NULL, &request)
                   : round % 4 == 2 ? weir_get_value_start(pool, key, 0, &value, NULL, &request)
                                    : weir_get_row_start(pool, key, NULL, &cells, NULL, &request));
        weir_request_wait(request, 2e-6 * round * round / 4);
        weir_request_free(request);
        memset(data, 0xee, LARGE);
        free(data);
        weir_value_release(value);
        weir_cells_free(cells);
    }
    require_pattern(pool, key, LARGE, 1);
    REQUIRE_OK(weir_drop(pool, key));
    AWAIT(pool_totals(pool).memory_used < LARGE);
    weir_pool_close(pool);
}

static void requests_can_be_freed_at_any_time(void **state)
{
    (void)state;
    server_start(" ");
    free_requests_early("shm");
    free_requests_early("tcp");
}

typedef struct chain {
    weir_pool_t *pool;
    uint64_t left;
    weir_status_t blocking, last;
} chain_t;

static void put_next(weir_request_t *request, weir_status_t status, void *context)
{
    (void)request;
    chain_t *chain = context;
    chain->last = status;
    chain->blocking = weir_put(chain->pool, weir_key("from a callback", NULL), "", 0);
    if (status == WEIR_OK && --chain->left > 0)
        weir_put_start(chain->pool, numbered(chain->left), "", 0, 0,
                       WEIR_REQUEST(.done = put_next, .context = chain), NULL);
}

static bool chain_has_ended(void *chain)
{
    return ((chain_t *)chain)->left == 0;
}

static void callbacks_deadlines_and_closing(void **state)
{
    (void)state;
    server_start(" ");
    chain_t chain = {test_pool(NULL), 100, WEIR_OK, WEIR_OK};
    weir_pool_t *pool = chain.pool;
    const weir_request_options_t *chained = WEIR_REQUEST(.done = put_next, .context = &chain);
    REQUIRE_OK(weir_put_start(pool, numbered(0), "", 0, 0, chained, NULL));
    REQUIRE_OK(weir_endpoint_wait(weir_pool_endpoint(pool), chain_has_ended, &chain, 60));
    REQUIRE_STATUS(chain.blocking, WEIR_INVALID);
    REQUIRE_EQUAL(pool_totals(pool).values, 100);

    weir_request_t *request;
    weir_key_t never = weir_key("never", NULL);
    REQUIRE_OK(weir_get_start(pool, never, WEIR_FOREVER, NULL, 0, NULL,
                              WEIR_REQUEST(.deadline = 0.01), &request));
    REQUIRE_ERROR(weir_request_wait(request, 60), WEIR_TIMEOUT, "deadline");
    REQUIRE_OK(weir_get_start(pool, never, WEIR_FOREVER, NULL, 0, NULL, chained, NULL));
    weir_pool_close(pool);
    REQUIRE_STATUS(chain.last, WEIR_CANCELLED);
}

static void more_starts_than_slots_wait_their_turn(void **state)
{
    (void)state;
    server_start(" ");
    weir_pool_t *pool = test_pool(NULL);
    put_numbered(pool, WEIR_OPERATIONS_MAX + 5000, 8);
    require_numbered(pool, WEIR_OPERATIONS_MAX + 5000, 8);
    weir_pool_close(pool);
}

static void values_are_shared_and_outlive_everything(void **state)
{
    (void)state;
    child_t server = server_start("--memory 8MiB");
    weir_pool_t *pool = test_pool(NULL);
    weir_value_t *made;
    weir_value_t *got;
    void *data;
    REQUIRE_OK(weir_value_reserve(pool, numbered(1), LARGE, &made, &data));
    fill_pattern(data, LARGE, 1);
    /* The budget has no room for a second copy. */
    REQUIRE_OK(weir_put_value(pool, numbered(1), made));
    weir_value_release(made);
    REQUIRE_OK(weir_get_value(pool, numbered(1), 0, &got));
    REQUIRE_OK(weir_put_value(pool, numbered(2), got));
    REQUIRE_OK(put_pattern(pool, numbered(1), 10, 2));
    REQUIRE_OK(weir_drop(pool, numbered(2)));
    REQUIRE_STATUS(put_pattern(pool, numbered(3), LARGE, 3), WEIR_FULL);
    weir_value_release(weir_value_retain(got));
    REQUIRE(has_pattern(weir_value_data(got), LARGE, 1));
    weir_value_release(got);

    REQUIRE_OK(put_pattern(pool, numbered(3), LARGE, 3));
    REQUIRE_OK(weir_get_value(pool, numbered(3), 0, &got));
    weir_pool_close(pool);
    pool = test_pool(NULL);
    AWAIT(pool_totals(pool).clients == 1);
    REQUIRE_OK(weir_drop(pool, numbered(3)));
    REQUIRE_OK(put_pattern(pool, numbered(4), LARGE, 4));
    weir_pool_close(pool);
    server_terminate(&server);
    REQUIRE(has_pattern(weir_value_data(got), LARGE, 3));
    weir_value_release(got);
}

static void *count_and_claim(void *pool)
{
    uintptr_t claimed = 0;
    for (uint64_t i = 0; i < 300; i++) {
        if (weir_operate(pool, "count", weir_key("counter", NULL), NULL, 0, 0, NULL) == WEIR_OK)
            claimed += weir_put_if_absent(pool, numbered(i), "", 0) == WEIR_OK;
    }
    return (void *)claimed;
}

static void threads_share_a_handle(void **state)
{
    (void)state;
    child_t servers[2];
    servers_start(servers, 2, WITH_PROBES);
    weir_pool_t *pool = test_pool(NULL);
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        REQUIRE(pthread_create(&threads[i], NULL, count_and_claim, pool) == 0);
    uintptr_t claimed = 0;
    for (size_t i = 0; i < 4; i++) {
        void *own;
        pthread_join(threads[i], &own);
        claimed += (uintptr_t)own;
    }
    REQUIRE_EQUAL(claimed, 300);
    REQUIRE_EQUAL(operate_for_number(pool, "count", weir_key("counter", NULL)), 1201);
    weir_pool_close(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(bad_input_gets_a_clear_error),
        TEST(a_value_is_put_and_its_row_dropped_without_waiting),
        TEST(pages_of_rows_add_up_to_the_whole_list),
        TEST(requests_can_be_freed_at_any_time),
        TEST(callbacks_deadlines_and_closing),
        TEST(more_starts_than_slots_wait_their_turn),
        TEST(values_are_shared_and_outlive_everything),
        TEST(threads_share_a_handle),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
