/* What arrives, and what each side hears, when a connection or an endpoint closes. */
#include "pair.h"

enum { SIZE = 16 << 10, BACKLOG = 512 << 10 };

static void a_close_delivers_the_backlog_first(void **state)
{
    (void)state;
    pair_t pair = open_pair(NULL, NULL);
    uint64_t count = build_backlog(pair.dialled, SIZE, BACKLOG);
    weir_connection_close(pair.dialled);
    for (uint64_t i = 0; i < count; i++) {
        expect_numbered(pair.server, i, SIZE);
        (void)weir_send(pair.accepted, "unread", 6); /* must not reset the connection */
    }
    const weir_event_t *event = expect_event(pair.server, WEIR_EVENT_CLOSED);
    REQUIRE_EQUAL(event->status, WEIR_END);
    REQUIRE_STATUS(weir_connection_status(pair.accepted), WEIR_PEER_LOST);
    expect_no_event(pair.client);
    AWAIT(connection_count(pair.client) == 0);
    close_pair(&pair);
}

static void a_close_delivers_what_was_sent_before_the_connection_was_established(void **state)
{
    (void)state;
    weir_endpoint_t *server = open_queue(8);
    weir_endpoint_t *client = open_queue(8);
    weir_request_t *request;
    weir_endpoint_lock(client);
    weir_connection_t *connection = start_dialling(client, server, NULL, &request);
    send_text(connection, "in passing");
    weir_connection_retain(connection);
    weir_connection_close(connection);
    REQUIRE_STATUS(weir_request_status(request), WEIR_CANCELLED);
    REQUIRE_STATUS(weir_send(connection, "late", 4), WEIR_CANCELLED);
    weir_connection_release(connection);
    weir_endpoint_unlock(client);
    weir_endpoint_close(client, PATIENCE);
    skip_event(server, WEIR_EVENT_ACCEPTED);
    expect_text(server, "in passing");
    skip_event(server, WEIR_EVENT_CLOSED);
    weir_endpoint_close(server, 0);
}

static void answer_and_close(const weir_event_t *event, void *context)
{
    (void)context;
    REQUIRE_EQUAL(event->kind, WEIR_EVENT_KNOCK);
    REQUIRE_OK(weir_accept(event->connection));
    send_text(event->connection, "the answer");
    weir_connection_close(event->connection);
}

static void a_close_straight_after_accepting_is_no_rejection(void **state)
{
    (void)state;
    weir_endpoint_options_t options = test_options();
    options.screen = true;
    options.on_event = answer_and_close;
    weir_endpoint_t *server = open_endpoint(&options);
    weir_endpoint_t *client = open_queue(8);
    start_dialling(client, server, NULL, NULL);
    skip_event(client, WEIR_EVENT_CONNECTED);
    expect_text(client, "the answer");
    skip_event(client, WEIR_EVENT_CLOSED);
    AWAIT(connection_count(server) == 0);
    weir_endpoint_close(client, 0);
    weir_endpoint_close(server, 0);
}

static void an_abort_discards_the_backlog(void **state)
{
    (void)state;
    pair_t pair = open_pair(NULL, NULL);
    weir_endpoint_lock(pair.client);
    uint64_t count = build_backlog(pair.dialled, SIZE, BACKLOG);
    weir_connection_abort(pair.dialled);
    weir_endpoint_unlock(pair.client);
    const weir_event_t *event;
    uint64_t arrived = 0;
    for (;; weir_event_release(event)) {
        REQUIRE_OK(weir_event_next(pair.server, PATIENCE, &event));
        if (event->kind != WEIR_EVENT_MESSAGE)
            break;
        REQUIRE(is_numbered(event->data, arrived++, SIZE));
    }
    REQUIRE(event->kind == WEIR_EVENT_LOST && arrived < count);
    close_pair(&pair);
}

static void a_closed_connection_brings_no_more_events(void **state)
{
    (void)state;
    pair_t pair = open_pair(NULL, NULL);
    for (int i = 0; i < 4; i++)
        send_text(pair.dialled, "queued");
    expect_text(pair.server, "queued");
    weir_connection_close(pair.accepted);
    weir_connection_close(pair.accepted);
    weir_connection_abort(pair.accepted);
    weir_connection_close(NULL);
    REQUIRE_STATUS(weir_send(pair.accepted, "", 0), WEIR_CANCELLED);
    skip_event(pair.client, WEIR_EVENT_CLOSED);
    expect_no_event(pair.server);
    close_pair(&pair);
}

static void two_sides_that_close_with_backlogs_both_finish(void **state)
{
    (void)state;
    pair_t pair = open_pair(NULL, NULL);
    build_backlog(pair.dialled, SIZE, BACKLOG);
    build_backlog(pair.accepted, SIZE, BACKLOG);
    int descriptors = open_descriptor_count();
    weir_connection_close(pair.dialled);
    weir_connection_close(pair.accepted);
    AWAIT(open_descriptor_count() <= descriptors - 2);
    close_pair(&pair);
}

static void an_endpoint_waits_for_its_backlog_no_longer_than_it_is_told(void **state)
{
    (void)state;
    pair_t pair = open_pair(NULL, NULL);
    weir_endpoint_lock(pair.server);
    build_backlog(pair.dialled, SIZE, 16 << 20);
    REQUIRE_STATUS(weir_connection_flush(pair.dialled, 0.02), WEIR_TIMEOUT);
    double start = seconds_now();
    weir_fail(WEIR_IO, "the reason for closing");
    weir_endpoint_close(pair.client, 0.1);
    REQUIRE(seconds_now() - start >= 0.1);
    REQUIRE_AT_MOST(seconds_now() - start, PATIENCE / 2);
    REQUIRE_TEXT(weir_last_error(), "the reason for closing");
    weir_endpoint_unlock(pair.server);
    weir_endpoint_close(pair.server, 0);
}

static void a_sender_learns_of_a_loss_while_it_holds_that_peer_back(void **state)
{
    (void)state;
    weir_endpoint_options_t options = queue_options(2);
    pair_t pair = open_pair(&options, NULL);
    send_text(pair.dialled, "held");
    send_text(pair.dialled, "behind");
    const weir_event_t *held = expect_event(pair.server, WEIR_EVENT_MESSAGE);
    expect_no_event(pair.server);
    weir_connection_abort(pair.dialled);
    AWAIT(weir_send(pair.accepted, "anyone?", 7) == WEIR_PEER_LOST);
    REQUIRE_STATUS(weir_connection_flush(pair.accepted, PATIENCE), WEIR_PEER_LOST);
    weir_event_release(held);
    expect_text(pair.server, "behind");
    skip_event(pair.server, WEIR_EVENT_LOST);
    close_pair(&pair);
}

static void use_and_leave_everything_open(void)
{
    pair_t pair = open_pair(NULL, NULL);
    weir_region_t *region;
    REQUIRE_OK(weir_region_allocate(pair.server, SIZE, WEIR_REMOTE_READ, &region));
    for (int i = 0; i < 20; i++) {
        send_text(pair.dialled, "for a ring");
        expect_text(pair.server, "for a ring");
    }
    send_text(pair.dialled, "never released");
    expect_event(pair.server, WEIR_EVENT_MESSAGE);
    start_dialling(pair.client, pair.server, NULL, NULL);
    close_pair(&pair);
}

static void closing_an_endpoint_frees_all_that_it_has(void **state)
{
    (void)state;
    use_and_leave_everything_open(); /* a library may keep something from its first use */
    int descriptors = open_descriptor_count();
    int threads = entries_in("/proc/self/task");
    use_and_leave_everything_open();
    REQUIRE_EQUAL(open_descriptor_count(), descriptors);
    REQUIRE_EQUAL(mapping_count("memfd:weir"), 0);
    AWAIT(entries_in("/proc/self/task") <= threads);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(closing_an_endpoint_frees_all_that_it_has),
        TEST(a_close_delivers_the_backlog_first),
        TEST(a_close_delivers_what_was_sent_before_the_connection_was_established),
        TEST(a_close_straight_after_accepting_is_no_rejection),
        TEST(an_abort_discards_the_backlog),
        TEST(a_closed_connection_brings_no_more_events),
        TEST(two_sides_that_close_with_backlogs_both_finish),
        TEST(an_endpoint_waits_for_its_backlog_no_longer_than_it_is_told),
        TEST(a_sender_learns_of_a_loss_while_it_holds_that_peer_back),
    };
    return run_on_each_transport(tests, COUNT_OF(tests));
}
