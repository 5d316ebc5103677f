/* The debugging transport: what it prints, and the faults that it makes. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "peers.h"

enum { MESSAGES = 200, REGION = 5 << 20 };

/* Two endpoints in this process, of which the client has the tap. */
typedef struct pair {
    weir_endpoint_t *server, *client;
    weir_connection_t *connection;
    weir_region_t *region;
    bool arrived[MESSAGES];
    int arrivals, last, calls, losses;
} pair_t;

static void on_event(const weir_event_t *event, void *context)
{
    pair_t *pair = context;
    pair->losses += event->kind == WEIR_EVENT_LOST;
    if (event->kind != WEIR_EVENT_MESSAGE)
        return;
    int number = *(const int *)event->data.data;
    REQUIRE(number > pair->last && number < MESSAGES);
    pair->last = number;
    pair->arrived[number] = true;
    pair->arrivals++;
}

static weir_status_t echo(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    ((pair_t *)context)->calls++;
    return weir_reply(call, arguments.data, arguments.size);
}

static void open_pair(pair_t *pair, const char *tap, double server_timeout)
{
    *pair = (pair_t){.last = -1};
    weir_endpoint_options_t options = test_options();
    options.tap = tap;
    pair->client = open_endpoint(&options);
    options.tap = "off";
    options.timeout = server_timeout;
    options.on_event = on_event;
    options.context = pair;
    pair->server = open_endpoint(&options);
    REQUIRE_OK(weir_rpc_register(pair->server, "echo", echo, pair));
    REQUIRE_OK(weir_region_allocate(pair->server, REGION,
                                    WEIR_REMOTE_READ | WEIR_REMOTE_WRITE | WEIR_REMOTE_ATOMIC,
                                    &pair->region));
    REQUIRE_OK(weir_connect_wait(pair->client, weir_endpoint_address(pair->server),
                                 weir_endpoint_secret(pair->server), PATIENCE, &pair->connection));
}

static void close_pair(pair_t *pair)
{
    weir_endpoint_close(pair->client, 0.1);
    weir_endpoint_close(pair->server, 0.1);
}

static weir_status_t call_echo(pair_t *pair, double timeout)
{
    return weir_rpc_call(pair->connection, "echo", "hush", 4, timeout, NULL);
}

static weir_status_t transfer(pair_t *pair, bool write, void *local, size_t size)
{
    weir_rma_piece_t piece = {weir_region_key(pair->region), 0, local, size};
    weir_request_t *request;
    REQUIRE_OK(
        (write ? weir_rma_write : weir_rma_read)(pair->connection, &piece, 1, NULL, &request));
    weir_status_t status = weir_request_wait(request, PATIENCE);
    weir_request_free(request);
    return status;
}

static int count_in_log(const char *text)
{
    char *log = read_whole_file("tap.log", NULL);
    int count = 0;
    for (const char *at = log; (at = strcasestr(at, text)); at++)
        count++;
    free(log);
    return count;
}

static bool has_lost(void *context)
{
    return ((pair_t *)context)->losses > 0;
}

static bool has_beaten(void *context)
{
    (void)context;
    return count_in_log("> heartbeat\n") > 0;
}

static void every_message_is_printed_decoded_and_no_secret(void **state)
{
    (void)state;
    pair_t pair;
    open_pair(&pair, "log=tap.log", 2);
    for (int i = 0; i < MESSAGES; i++)
        REQUIRE_OK(weir_send(pair.connection, &i, sizeof i));
    for (int i = 0; i < 20; i++)
        REQUIRE_OK(call_echo(&pair, PATIENCE));
    REQUIRE_STATUS(weir_rpc_call(pair.connection, "two\nlines", NULL, 0, PATIENCE, NULL),
                   WEIR_UNSUPPORTED);
    char bytes[100] = "";
    REQUIRE_OK(transfer(&pair, true, bytes, sizeof bytes));
    REQUIRE_OK(transfer(&pair, false, bytes, sizeof bytes));
    weir_request_t *request;
    REQUIRE_OK(weir_rma_compare_swap_u32(pair.connection, weir_region_key(pair.region), 12, 0,
                                         UINT32_MAX, NULL, NULL, &request));
    REQUIRE_OK(weir_request_wait(request, PATIENCE));
    REQUIRE_OK(weir_endpoint_wait(pair.client, has_beaten, NULL, PATIENCE));
    char secret[9];
    const unsigned char *digits = weir_endpoint_secret(pair.server)->bytes;
    snprintf(secret, sizeof secret, "%02x%02x%02x%02x", digits[0], digits[1], digits[2], digits[3]);
    close_pair(&pair);

    assert_int_equal(count_in_log("#1 > message size=4\n"), MESSAGES);
    assert_int_equal(count_in_log("> call:echo id="), 20);
    assert_int_equal(count_in_log(" timeout=60 size=4\n"), 20);
    assert_int_equal(count_in_log("< reply:echo id="), 20);
    assert_int_equal(count_in_log("< reply:two?lines id="), 1);
    assert_int_equal(count_in_log("status=WEIR_UNSUPPORTED error='"), 1);
    assert_int_equal(count_in_log("> write pieces=1 key="), 1);
    assert_int_equal(count_in_log("< read-data size=100\n"), 1);
    assert_int_equal(count_in_log(" offset=12 size=4 expected=0 desired=4294967295\n"), 1);
    assert_int_equal(count_in_log("< done status=WEIR_OK"), 3);
    assert_int_equal(count_in_log(" proof size=32\n"), 2);
    assert_int_equal(count_in_log("< accept timeout=2 "), 1);
    assert_int_equal(count_in_log(secret) + count_in_log("hush") + count_in_log("68757368"), 0);
}

static void the_environment_switches_it_on_unless_an_option_says_otherwise(void **state)
{
    (void)state;
    pair_t pair;
    setenv("WEIR_TAP", " Log = tap.log & bytes=3 ", 1);
    open_pair(&pair, NULL, PATIENCE);
    unsetenv("WEIR_TAP");
    REQUIRE_OK(call_echo(&pair, PATIENCE));
    close_pair(&pair);
    assert_int_equal(count_in_log("size=4 bytes=687573\n"), 2);
    assert_int_equal(count_in_log("< call:echo"), 0);
}

static void send_through(pair_t *pair, const char *tap)
{
    open_pair(pair, tap, PATIENCE);
    for (int i = 0; i < MESSAGES; i++)
        REQUIRE_OK(weir_send(pair->connection, &i, sizeof i));
    REQUIRE_OK(call_echo(pair, PATIENCE));
    close_pair(pair);
}

static void a_seed_fixes_which_messages_are_dropped(void **state)
{
    (void)state;
    pair_t first, again, other;
    send_through(&first, "log=tap.log&match=message&drop=25%&seed=7");
    send_through(&again, "log=off&match=message&drop=0.25&seed=7");
    send_through(&other, "log=off&match=message&drop=0.25&seed=8");
    assert_in_range(first.arrivals, 125, 175);
    assert_int_equal(count_in_log(" DROPPED\n"), MESSAGES - first.arrivals);
    assert_memory_equal(first.arrived, again.arrived, sizeof first.arrived);
    assert_memory_not_equal(first.arrived, other.arrived, sizeof first.arrived);
}

static void one_named_reply_can_be_lost(void **state)
{
    (void)state;
    pair_t pair;
    open_pair(&pair, "log=tap.log&match=reply:ec*&drop=1&after=1&faults=1", PATIENCE);
    REQUIRE_OK(call_echo(&pair, PATIENCE));
    REQUIRE_STATUS(call_echo(&pair, 0.1), WEIR_TIMEOUT);
    REQUIRE_OK(call_echo(&pair, PATIENCE));
    close_pair(&pair);
    assert_int_equal(count_in_log(" DROPPED\n"), 1);
    assert_int_equal(count_in_log("> cancel:"), 1);
    assert_int_equal(pair.calls, 3);
}

static void a_delay_holds_a_frame_each_way(void **state)
{
    (void)state;
    pair_t pair;
    open_pair(&pair, "log=tap.log&delay=50ms", PATIENCE);
    double start = clock_now();
    REQUIRE_OK(call_echo(&pair, PATIENCE));
    assert_true(clock_now() - start >= 0.1);
    close_pair(&pair);
    assert_int_equal(count_in_log(" DELAYED\n"), 2);
}

static void delays_keep_the_order_and_rma_is_never_dropped(void **state)
{
    (void)state;
    pair_t pair;
    send_through(&pair, "log=off&delay=1ms&delay_chance=0.2");
    assert_int_equal(pair.arrivals, MESSAGES);

    open_pair(&pair, "log=off&delay=1ms&drop=1", PATIENCE);
    char *bytes = malloc(REGION);
    fill_pattern(bytes, REGION, 1, 0);
    REQUIRE_OK(transfer(&pair, true, bytes, REGION));
    memset(bytes, 0, REGION);
    REQUIRE_OK(transfer(&pair, false, bytes, REGION));
    assert_true(has_pattern(bytes, REGION, 1, 0));
    close_pair(&pair);
    free(bytes);
}

static void a_cut_comes_after_exactly_the_frames_that_were_spared(void **state)
{
    (void)state;
    pair_t pair;
    open_pair(&pair, "log=off&direction=out&after=5&cut=1", PATIENCE);
    for (int i = 0; i < 6; i++)
        REQUIRE_OK(weir_send(pair.connection, &i, sizeof i));
    REQUIRE_STATUS(call_echo(&pair, PATIENCE), WEIR_PEER_LOST);
    REQUIRE_OK(weir_endpoint_wait(pair.server, has_lost, &pair, PATIENCE));
    close_pair(&pair);
    assert_int_equal(pair.arrivals, 5);
}

static void a_cut_during_a_transfer_fails_it_on_both_sides(void **state)
{
    (void)state;
    pair_t pair;
    char *bytes = malloc(REGION);
    open_pair(&pair, "log=off&match=read-data&after=1&cut=1", PATIENCE);
    REQUIRE_ERROR(transfer(&pair, false, bytes, REGION), WEIR_PEER_LOST, "the tap cut");
    REQUIRE_OK(weir_endpoint_wait(pair.server, has_lost, &pair, PATIENCE));
    close_pair(&pair);
    free(bytes);
}

static void a_delay_without_end_is_silence(void **state)
{
    (void)state;
    pair_t pair;
    open_pair(&pair, "log=off&direction=out&delay=never", 1);
    REQUIRE_STATUS(call_echo(&pair, PATIENCE), WEIR_PEER_LOST);
    close_pair(&pair);
    assert_int_equal(pair.calls, 0);
}

static void wrong_settings_are_refused_by_name(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"maybe", "expected on, off"},
        {"dorp=1", "the nearest here is 'drop'"},
        {"drop=2", "a chance from 0 to 1"},
        {"cut=0,5", "a chance from 0 to 1"},
        {"delay_chance=1", "needs a delay"},
        {"bytes=257", "at most 256"},
        {"log=no/folder", "log='no/folder': No such file"},
    };
    weir_endpoint_options_t options = test_options();
    weir_endpoint_t *endpoint;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        options.tap = cases[i][0];
        REQUIRE_ERROR(weir_endpoint_open(&endpoint, &options), WEIR_INVALID, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_message_is_printed_decoded_and_no_secret),
        TEST(the_environment_switches_it_on_unless_an_option_says_otherwise),
        TEST(a_seed_fixes_which_messages_are_dropped),
        TEST(one_named_reply_can_be_lost),
        TEST(a_delay_holds_a_frame_each_way),
        TEST(delays_keep_the_order_and_rma_is_never_dropped),
        TEST(a_cut_comes_after_exactly_the_frames_that_were_spared),
        TEST(a_cut_during_a_transfer_fails_it_on_both_sides),
        TEST(a_delay_without_end_is_silence),
        TEST(wrong_settings_are_refused_by_name),
    };
    return run_on_each_transport(tests, sizeof tests / sizeof *tests);
}
