/* Making connections and keeping them alive, on every transport. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "pair.h"

static weir_endpoint_t *open_screening(void)
{
    weir_endpoint_options_t options = queue_options(8);
    options.screen = true;
    return open_endpoint(&options);
}

static weir_connection_t *take_knock(weir_endpoint_t *server, const char *greeting)
{
    const weir_event_t *event = expect_event(server, WEIR_EVENT_KNOCK);
    weir_connection_t *connection = event->connection;
    REQUIRE(bytes_are(event->data, greeting));
    weir_connection_retain(connection);
    weir_event_release(event);
    return connection;
}

static void a_connection_describes_itself(void **state)
{
    (void)state;
    pair_t pair = open_pair(NULL, NULL);
    char pid[32];
    snprintf(pid, sizeof pid, "[%d] on ", (int)getpid());
    weir_connection_t *ends[] = {pair.accepted, pair.dialled};
    for (int i = 0; i < 2; i++) {
        REQUIRE_OK(weir_connection_status(ends[i]));
        REQUIRE_TEXT(weir_connection_transport(ends[i]), transport);
        REQUIRE(strstr(weir_connection_peer(ends[i]), pid));
        REQUIRE(weir_connection_endpoint(ends[i]) == (i ? pair.client : pair.server));
        REQUIRE(!weir_connection_data(ends[i]));
        weir_connection_set_data(ends[i], pid);
        REQUIRE(weir_connection_data(ends[i]) == pid);
    }
    close_pair(&pair);
}

static void a_screened_peer_waits_to_be_accepted(void **state)
{
    (void)state;
    weir_endpoint_t *server = open_screening();
    weir_endpoint_t *client = open_queue(8);
    weir_request_t *request;
    weir_connection_t *dialled = start_dialling(
        client, server, WEIR_CONNECT(.greeting = {"hello", 5}, .data = &request), &request);
    REQUIRE(weir_connection_data(dialled) == &request);
    send_text(dialled, "early");
    weir_connection_t *accepted = take_knock(server, "hello");
    expect_no_event(server);
    REQUIRE_STATUS(weir_request_status(request), WEIR_BUSY);

    REQUIRE_OK(weir_accept(accepted));
    send_text(accepted, "welcome");
    const weir_event_t *event = expect_event(server, WEIR_EVENT_ACCEPTED);
    REQUIRE(event->connection == accepted && bytes_are(event->data, "hello"));
    REQUIRE_ERROR(weir_accept(accepted), WEIR_INVALID, "not waiting");
    REQUIRE_OK(weir_request_wait(request, PATIENCE));
    expect_text(server, "early");
    skip_event(client, WEIR_EVENT_CONNECTED);
    expect_text(client, "welcome");
    weir_endpoint_close(client, 0);
    weir_endpoint_close(server, 0);
}

static void a_rejected_peer_learns_why_and_delivers_nothing(void **state)
{
    (void)state;
    weir_endpoint_t *server = open_screening();
    weir_endpoint_t *client = open_queue(8);
    weir_request_t *request;
    weir_connection_t *dialled = start_dialling(client, server, NULL, &request);
    send_text(dialled, "early");
    weir_reject(take_knock(server, ""), "full until %s noon");
    REQUIRE_ERROR(weir_request_wait(request, PATIENCE), WEIR_DENIED, "full until %s noon");
    expect_loss(client, WEIR_DENIED, "rejected");
    REQUIRE_STATUS(weir_send(dialled, "", 0), WEIR_DENIED);
    expect_no_event(server);
    weir_endpoint_close(client, 0);
    weir_endpoint_close(server, 0);
}

static void an_attempt_ends_at_its_deadline_or_when_cancelled(void **state)
{
    (void)state;
    weir_endpoint_t *server = open_screening();
    weir_endpoint_t *client = open_queue(8);
    weir_request_t *request;
    start_dialling(client, server, NULL, &request);
    weir_connection_t *knocking = take_knock(server, "");
    weir_request_cancel(request);
    REQUIRE_STATUS(weir_request_status(request), WEIR_CANCELLED);
    expect_loss(client, WEIR_CANCELLED, "given up");
    expect_loss(server, WEIR_PEER_LOST, "dropped");
    REQUIRE_STATUS(weir_accept(knocking), WEIR_PEER_LOST);

    start_dialling(client, server, WEIR_CONNECT(.request = WEIR_REQUEST(.deadline = 0.05)),
                   &request);
    REQUIRE_ERROR(weir_request_wait(request, WEIR_FOREVER), WEIR_TIMEOUT, "deadline");
    skip_event(client, WEIR_EVENT_LOST);

    weir_connection_t *connection;
    REQUIRE_STATUS(weir_connect_wait(client, weir_endpoint_address(server),
                                     weir_endpoint_secret(server), 0.05, &connection),
                   WEIR_TIMEOUT);
    REQUIRE(!connection);
    weir_endpoint_close(client, 0);
    weir_endpoint_close(server, 0);
}

static void a_greeting_has_a_limit(void **state)
{
    (void)state;
    static char greeting[WEIR_GREETING_MAX + 1];
    memset(greeting, 'g', WEIR_GREETING_MAX);
    weir_endpoint_t *server = open_screening();
    weir_endpoint_t *client = open_endpoint(NULL);
    start_dialling(client, server, WEIR_CONNECT(.greeting = {greeting, WEIR_GREETING_MAX}), NULL);
    take_knock(server, greeting);
    weir_connection_t *connection;
    REQUIRE_ERROR(weir_connect(client, weir_endpoint_address(server), NULL,
                               WEIR_CONNECT(.greeting = {greeting, sizeof greeting}), &connection,
                               NULL),
                  WEIR_INVALID, "4096");
    weir_endpoint_close(client, 0);
    weir_endpoint_close(server, 0);
}

static void a_failed_attempt_names_its_cause(void **state)
{
    (void)state;
    weir_endpoint_t *server = open_queue(8);
    weir_endpoint_t *client = open_endpoint(NULL);
    weir_connection_t *connection;
    char *address = strdup(weir_endpoint_address(server));
    REQUIRE_ERROR(weir_connect_wait(client, "node17", NULL, PATIENCE, &connection), WEIR_INVALID,
                  "not an address");
    REQUIRE_ERROR(weir_connect_wait(client, "pigeon=loft", NULL, PATIENCE, &connection),
                  WEIR_UNSUPPORTED, "does not listen");
    REQUIRE_ERROR(weir_connect_wait(client, address, NULL, PATIENCE, &connection), WEIR_DENIED,
                  "different secrets");

    /* What a stale contact file holds, once another endpoint has the port. */
    char *id = strstr(address, "id=") + 3;
    *id = *id == '1' ? '2' : '1';
    REQUIRE_ERROR(
        weir_connect_wait(client, address, weir_endpoint_secret(server), PATIENCE, &connection),
        WEIR_NOT_FOUND, "earlier endpoint");
    expect_no_event(server);
    weir_endpoint_close(server, 0);
    REQUIRE_STATUS(weir_connect_wait(client, address, NULL, PATIENCE, &connection), WEIR_NOT_FOUND);
    AWAIT(connection_count(client) == 0);
    weir_endpoint_close(client, 0);
    free(address);
}

static void connections_to_one_peer_are_independent(void **state)
{
    (void)state;
    pair_t pair = open_pair(NULL, NULL);
    weir_connection_t *second = dial(pair.client, pair.server);
    skip_event(pair.client, WEIR_EVENT_CONNECTED);
    skip_event(pair.server, WEIR_EVENT_ACCEPTED);
    send_text(pair.dialled, "one");
    REQUIRE(expect_text(pair.server, "one") == pair.accepted);
    send_text(second, "two");
    weir_connection_t *other = expect_text(pair.server, "two");
    REQUIRE(other != pair.accepted);

    weir_connection_abort(pair.dialled);
    expect_loss(pair.server, WEIR_PEER_LOST, "dropped");
    send_text(other, "still here");
    REQUIRE(expect_text(pair.client, "still here") == second);
    close_pair(&pair);
}

/* Neither has a thread, so each must serve the other's call while it waits for its own. */
static void dial_the_other(void *argument)
{
    const char *own = argument;
    const char *other = *own == 'a' ? "b" : "a";
    weir_endpoint_options_t options = queue_options(8);
    options.thread = false;
    weir_endpoint_t *endpoint = open_endpoint(&options);
    REQUIRE_OK(weir_contact_publish(endpoint, own));
    tell_parent("ready");
    await_parent("go");
    weir_contact_t contact;
    weir_connection_t *connection;
    REQUIRE_OK(weir_contact_read(other, &contact));
    REQUIRE_OK(
        weir_connect_wait(endpoint, contact.address, &contact.secret, PATIENCE, &connection));
    send_text(connection, own);
    for (bool heard = false; !heard;) {
        const weir_event_t *event;
        REQUIRE_OK(weir_event_next(endpoint, PATIENCE, &event));
        heard = event->kind == WEIR_EVENT_MESSAGE;
        REQUIRE(!heard || (bytes_are(event->data, other) && event->connection != connection));
        weir_event_release(event);
    }
    weir_endpoint_close(endpoint, PATIENCE);
}

static void peers_that_dial_each_other_at_once_both_succeed(void **state)
{
    (void)state;
    child_t peers[] = {spawn_server(dial_the_other, "a"), spawn_server(dial_the_other, "b")};
    tell_child(&peers[0], "go");
    tell_child(&peers[1], "go");
    join_children(peers, 2);
}

static void an_endpoint_can_dial_itself(void **state)
{
    (void)state;
    weir_endpoint_options_t options = queue_options(8);
    options.thread = false;
    weir_endpoint_t *endpoint = open_endpoint(&options);
    send_text(dial(endpoint, endpoint), "me");
    skip_event(endpoint, WEIR_EVENT_ACCEPTED);
    skip_event(endpoint, WEIR_EVENT_CONNECTED);
    expect_text(endpoint, "me");
    weir_endpoint_close(endpoint, PATIENCE);
}

static void heartbeats_suit_the_less_patient_side(void **state)
{
    (void)state;
    weir_endpoint_options_t hasty = queue_options(8);
    weir_endpoint_options_t patient = queue_options(8);
    hasty.timeout = 0.6;
    patient.timeout = WEIR_FOREVER;
    pair_t pairs[] = {open_pair(&hasty, &patient), open_pair(&patient, &hasty)};
    const weir_event_t *event;
    REQUIRE_STATUS(weir_event_next(pairs[0].server, 1.5 * hasty.timeout, &event), WEIR_TIMEOUT);
    for (int i = 0; i < 2; i++) {
        send_text(pairs[i].dialled, "alive");
        expect_text(pairs[i].server, "alive");
        close_pair(&pairs[i]);
    }
}

/* Its own short timeout makes its timer's ticks far shorter than its pauses. */
static void a_loop_that_seldom_runs_still_sends_heartbeats(void **state)
{
    (void)state;
    weir_endpoint_options_t watchful = queue_options(8);
    weir_endpoint_options_t busy = queue_options(8);
    watchful.timeout = 1;
    busy.timeout = 0.16;
    busy.thread = false;
    weir_endpoint_t *server = open_endpoint(&watchful);
    weir_endpoint_t *client = open_endpoint(&busy);
    weir_connection_t *connection = dial(client, server);
    for (int i = 0; i < 10; i++) {
        nanosleep(&(struct timespec){.tv_nsec = 150000000}, NULL);
        weir_endpoint_progress(client);
    }
    skip_event(server, WEIR_EVENT_ACCEPTED);
    send_text(connection, "alive");
    expect_text(server, "alive");
    weir_endpoint_close(client, 0);
    weir_endpoint_close(server, 0);
}

static void await_a_message(void *timeout)
{
    weir_endpoint_options_t options = queue_options(8);
    options.timeout = *(double *)timeout;
    weir_endpoint_t *endpoint = open_endpoint(&options);
    announce(endpoint);
    skip_event(endpoint, WEIR_EVENT_ACCEPTED);
    expect_text(endpoint, "awake");
    weir_endpoint_close(endpoint, 0);
}

static void a_silent_peer_is_lost_but_a_stopped_one_blames_nobody(void **state)
{
    (void)state;
    double timeout = 0.6;
    child_t server = spawn_server(await_a_message, &timeout);
    weir_endpoint_t *patient = open_endpoint(NULL);
    weir_connection_t *connection = connect_to_contact(patient);
    signal_child(&server, SIGSTOP);

    weir_endpoint_options_t options = test_options();
    options.timeout = 1.5 * timeout;
    weir_endpoint_t *hasty = open_endpoint(&options);
    weir_contact_t contact;
    weir_connection_t *failed;
    REQUIRE_OK(weir_contact_read(CONTACT, &contact));
    REQUIRE_ERROR(weir_connect_wait(hasty, contact.address, &contact.secret, PATIENCE, &failed),
                  WEIR_PEER_LOST, "silent for 0.9 s");

    signal_child(&server, SIGCONT);
    send_text(connection, "awake");
    join_child(&server);
    weir_endpoint_close(hasty, 0);
    weir_endpoint_close(patient, 0);
}

static void a_peer_that_falls_silent_is_lost_at_the_timeout(void **state)
{
    (void)state;
    weir_endpoint_options_t hasty = queue_options(8);
    hasty.timeout = 0.6;
    pair_t pair = open_pair(&hasty, NULL);
    weir_endpoint_lock(pair.client);
    double start = seconds_now();
    expect_loss(pair.server, WEIR_PEER_LOST, "raise timeout");
    REQUIRE(seconds_now() - start > hasty.timeout / 2);
    weir_endpoint_unlock(pair.client);
    skip_event(pair.client, WEIR_EVENT_LOST);
    close_pair(&pair);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(peers_that_dial_each_other_at_once_both_succeed),
        TEST(a_silent_peer_is_lost_but_a_stopped_one_blames_nobody),
        TEST(a_connection_describes_itself),
        TEST(a_screened_peer_waits_to_be_accepted),
        TEST(a_rejected_peer_learns_why_and_delivers_nothing),
        TEST(an_attempt_ends_at_its_deadline_or_when_cancelled),
        TEST(a_greeting_has_a_limit),
        TEST(a_failed_attempt_names_its_cause),
        TEST(connections_to_one_peer_are_independent),
        TEST(an_endpoint_can_dial_itself),
        TEST(heartbeats_suit_the_less_patient_side),
        TEST(a_loop_that_seldom_runs_still_sends_heartbeats),
        TEST(a_peer_that_falls_silent_is_lost_at_the_timeout),
    };
    return run_on_each_transport(tests, COUNT_OF(tests));
}
