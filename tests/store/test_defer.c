/* A producer of references that makes distant gets wait. */
#include <math.h>

#include "store/client/pool.h"
#include "store/server/server.h"
#undef COUNT_OF
#include "values.h"

enum { SIZE = 100 };

typedef struct get {
    weir_request_t *request;
    weir_value_t *value;
} get_t;

static size_t deferred_by(weir_pool_t *producer)
{
    HOLDING(producer->endpoint);
    return TAILQ_FIRST(&producer->server->members)->parked.count;
}

static void start_deferred(weir_pool_t *producer, weir_pool_t *far, uint64_t number, get_t *get)
{
    size_t before = deferred_by(producer);
    REQUIRE_OK(weir_get_value_start(far, numbered(number), 0, &get->value, NULL, &get->request));
    AWAIT(deferred_by(producer) > before);
}

static void require_got(get_t *get, uint64_t seed)
{
    AWAIT(weir_request_done(get->request));
    REQUIRE_OK(weir_request_status(get->request));
    REQUIRE(has_pattern(weir_value_data(get->value), SIZE, seed));
    weir_request_free(get->request);
    weir_value_release(get->value);
}

static weir_pool_t *deferring_producer(uint64_t values)
{
    server_start(" ");
    weir_pool_t *producer = test_pool(POOL_OPTIONS(.reference = true));
    put_numbered(producer, values, SIZE);
    REQUIRE_OK(weir_pool_defer(producer, WEIR_FOREVER));
    return producer;
}

static void only_distant_gets_wait_and_only_until_the_latest_setting_ends(void **state)
{
    (void)state;
    weir_pool_t *producer = deferring_producer(1);
    weir_pool_t *near = test_pool(NULL), *far = test_pool(POOL_OPTIONS(.transport = "tcp"));
    for (int ends_by_itself = 0; ends_by_itself < 2; ends_by_itself++) {
        get_t get;
        start_deferred(producer, far, 0, &get);
        require_pattern(near, numbered(0), SIZE, 0);
        require_pattern(producer, numbered(0), SIZE, 0);
        REQUIRE(!weir_request_done(get.request));
        REQUIRE_OK(weir_pool_defer(producer, ends_by_itself ? 0.01 : 0));
        require_got(&get, 0);
        REQUIRE_OK(weir_pool_defer(producer, WEIR_FOREVER));
    }
    weir_pool_close(far);
    weir_pool_close(near);
    weir_pool_close(producer);
}

static void a_get_waits_no_longer_than_the_producer_has_its_value(void **state)
{
    (void)state;
    weir_pool_t *producer = deferring_producer(3);
    weir_pool_t *far = test_pool(POOL_OPTIONS(.transport = "tcp"));
    get_t gets[3];
    for (size_t i = 0; i < COUNT_OF(gets); i++)
        start_deferred(producer, far, i, &gets[i]);

    REQUIRE_OK(put_pattern(far, numbered(0), SIZE, 7));
    require_got(&gets[0], 7);
    REQUIRE_OK(weir_drop(far, numbered(1)));
    AWAIT(weir_request_done(gets[1].request));
    REQUIRE_STATUS(weir_request_status(gets[1].request), WEIR_NOT_FOUND);
    weir_request_free(gets[1].request);

    REQUIRE_EQUAL(deferred_by(producer), 1);
    weir_pool_close(producer);
    AWAIT(weir_request_done(gets[2].request));
    REQUIRE_STATUS(weir_request_status(gets[2].request), WEIR_PEER_LOST);
    weir_request_free(gets[2].request);
    weir_pool_close(far);
}

static void what_cannot_be_deferred_is_refused(void **state)
{
    (void)state;
    weir_pool_t *producer = deferring_producer(0), *plain = test_pool(NULL), *local;
    REQUIRE_OK(weir_pool_open(&local, NULL, POOL_OPTIONS(.reference = true)));
    REQUIRE_ERROR(weir_pool_defer(producer, NAN), WEIR_INVALID, "not a number");
    REQUIRE_ERROR(weir_pool_defer(plain, 1), WEIR_INVALID, "with `reference`");
    REQUIRE_ERROR(weir_pool_defer(local, 1), WEIR_INVALID, "with a path");
    weir_pool_close(local);
    weir_pool_close(plain);
    weir_pool_close(producer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(only_distant_gets_wait_and_only_until_the_latest_setting_ends),
        TEST(a_get_waits_no_longer_than_the_producer_has_its_value),
        TEST(what_cannot_be_deferred_is_refused),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
