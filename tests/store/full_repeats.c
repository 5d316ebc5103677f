/* The time for which a client repeats a change. */
#include <unistd.h>

#include "values.h"

/* A stopped replica leaves both puts unanswered, until a newcomer makes the client send them again.
 */
static void a_change_is_repeated_for_five_minutes(void **state)
{
    (void)state;
    const char *flags = "--replicas 2 --lease 1h --timeout 1h";
    child_t servers[2];
    servers_start(servers, 2, flags);
    weir_pool_options_t options = WEIR_POOL_OPTIONS_INIT;
    options.timeout = WEIR_FOREVER;
    weir_pool_t *pool = test_pool(&options);
    signal_child(&servers[1], SIGSTOP);
    weir_request_t *older, *younger;
    REQUIRE_OK(weir_put_start(pool, numbered(1), "old", 4, 0, NULL, &older));
    sleep(31);
    REQUIRE_OK(weir_put_start(pool, numbered(2), "new", 4, 0, NULL, &younger));
    sleep(270);
    REQUIRE(!weir_request_done(older) && !weir_request_done(younger));

    server_start("%s", flags);
    REQUIRE_ERROR(weir_request_wait(older, 20), WEIR_TIMEOUT, "too long to be made again");
    signal_child(&servers[1], SIGCONT);
    REQUIRE_OK(weir_request_wait(younger, 60));
    char text[4];
    REQUIRE_OK(weir_get(pool, numbered(2), text, sizeof text, NULL));
    REQUIRE_TEXT(text, "new");
    weir_pool_close(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(a_change_is_repeated_for_five_minutes)};
    return run_chosen_tests(tests, COUNT_OF(tests));
}
