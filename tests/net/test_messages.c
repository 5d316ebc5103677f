/* The order, size and flow of messages, on every transport. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "pair.h"

static void the_largest_message_is_the_receivers_and_is_exact(void **state)
{
    (void)state;
    weir_endpoint_options_t options = queue_options(4);
    options.event_buffer_size = 100003;
    pair_t pair = open_pair(&options, NULL);
    REQUIRE_EQUAL(weir_connection_largest_message(pair.dialled), 100003);
    REQUIRE_EQUAL(weir_connection_largest_message(pair.accepted), 16 << 10);
    REQUIRE_ERROR(send_numbered(pair.dialled, 0, 100004), WEIR_INVALID, "too large");
    REQUIRE_OK(send_numbered(pair.dialled, 1, 100003));
    REQUIRE_OK(weir_send(pair.dialled, NULL, 0));
    expect_numbered(pair.server, 1, 100003);
    expect_text(pair.server, "");
    close_pair(&pair);
}

/* Sizes on both sides of a ring's line, its largest record and the receive buffer. */
static size_t size_of(uint64_t number)
{
    uint64_t seed = number;
    uint64_t kind = random_below(&seed, 100);
    if (kind < 80)
        return 8 + random_below(&seed, 130);
    if (kind < 96)
        return 8 + random_below(&seed, 9000);
    return kind < 99 ? (64 << 10) - 16 + random_below(&seed, 32) : 8 + random_below(&seed, 400000);
}

enum { SENDERS = 3, EACH = 700 };

/* Bursts and pauses, so that the receiver sleeps, wakes, and moves its rings between senders. */
static void send_a_random_series(void *argument)
{
    uint64_t sender = *(uint64_t *)argument;
    uint64_t seed = sender;
    await_parent("go");
    weir_endpoint_options_t options = test_options();
    options.thread = sender % 2;
    weir_endpoint_t *endpoint = open_endpoint(&options);
    weir_connection_t *connection = connect_to_contact(endpoint);
    for (uint64_t number = sender * EACH; number < (sender + 1) * EACH; number++) {
        REQUIRE_OK(send_numbered(connection, number, size_of(number)));
        if (random_below(&seed, 40) == 0)
            weir_endpoint_wait(endpoint, NULL, NULL, 1e-3 * (double)random_below(&seed, 25));
    }
    weir_endpoint_close(endpoint, PATIENCE);
}

static void random_messages_arrive_once_whole_and_in_order(void **state)
{
    (void)state;
    child_t senders[SENDERS];
    for (uint64_t i = 0; i < SENDERS; i++)
        senders[i] = spawn(send_a_random_series, &i);
    weir_endpoint_options_t options = queue_options(6);
    options.event_buffer_size = 512 << 10;
    options.rings = SENDERS - 1;
    weir_endpoint_t *endpoint = open_endpoint(&options);
    REQUIRE_OK(weir_contact_publish(endpoint, CONTACT));
    for (int i = 0; i < SENDERS; i++)
        tell_child(&senders[i], "go");

    uint64_t arrived[SENDERS] = {0};
    for (int closed = 0; closed < SENDERS;) {
        const weir_event_t *event;
        REQUIRE_OK(weir_event_next(endpoint, PATIENCE, &event));
        REQUIRE(event->kind != WEIR_EVENT_LOST);
        closed += event->kind == WEIR_EVENT_CLOSED;
        if (event->kind == WEIR_EVENT_MESSAGE) {
            uint64_t sender = *(const uint64_t *)event->data.data / EACH;
            REQUIRE(sender < SENDERS);
            uint64_t number = sender * EACH + arrived[sender]++;
            REQUIRE(is_numbered(event->data, number, size_of(number)));
            REQUIRE_AT_MOST(mapping_count("weir-ring"), options.rings);
        }
        weir_event_release(event);
    }
    for (int i = 0; i < SENDERS; i++)
        REQUIRE_EQUAL(arrived[i], EACH);
    join_children(senders, SENDERS);
    weir_endpoint_close(endpoint, 0);
}

enum { FLOOD_SIZE = 4096 };

typedef struct flood {
    weir_connection_t *connection;
    pthread_t thread;
    atomic_ulong sent;
} flood_t;

static void *flood_until_closed(void *argument)
{
    flood_t *flood = argument;
    while (send_numbered(flood->connection, flood->sent, FLOOD_SIZE) == WEIR_OK)
        flood->sent++;
    REQUIRE_STATUS(weir_connection_status(flood->connection), WEIR_CANCELLED);
    return NULL;
}

static bool has_stopped(flood_t *flood)
{
    unsigned long before = flood->sent;
    usleep(30000);
    return flood->sent == before && weir_connection_backlog(flood->connection) > 0;
}

static void flooding_senders_are_slowed_and_starve_nobody(void **state)
{
    (void)state;
    enum { FLOODS = 3, BUFFERS = 8 };
    weir_endpoint_options_t options = queue_options(BUFFERS);
    pair_t pair = open_pair(&options, NULL);
    flood_t floods[FLOODS] = {0};
    for (int i = 0; i < FLOODS; i++) {
        floods[i].connection = dial(pair.client, pair.server);
        weir_connection_retain(floods[i].connection);
        skip_event(pair.server, WEIR_EVENT_ACCEPTED);
    }
    for (int i = 0; i < FLOODS; i++)
        REQUIRE(pthread_create(&floods[i].thread, NULL, flood_until_closed, &floods[i]) == 0);
    for (int i = 0; i < FLOODS; i++) {
        AWAIT(has_stopped(&floods[i]));
        REQUIRE_AT_MOST(weir_connection_backlog(floods[i].connection), 2 << 20);
    }

    /* Counted in messages, not seconds: each flood is thousands ahead. */
    for (int round = 0; round < 10; round++) {
        send_text(pair.dialled, "quiet");
        weir_endpoint_wait(pair.server, NULL, NULL, 0.005);
        bool heard = false;
        for (int ahead = 0; !heard; ahead++) {
            REQUIRE_AT_MOST(ahead, 4 * FLOODS * BUFFERS);
            const weir_event_t *event = expect_event(pair.server, WEIR_EVENT_MESSAGE);
            heard = event->connection == pair.accepted;
            weir_event_release(event);
        }
    }
    for (int i = 0; i < FLOODS; i++) {
        weir_connection_abort(floods[i].connection);
        pthread_join(floods[i].thread, NULL);
    }
    close_pair(&pair);
}

static void a_caller_that_cannot_wait_is_refused_at_the_backlog_limit(void **state)
{
    (void)state;
    weir_endpoint_options_t options = queue_options(4);
    options.backlog_limit = 100000;
    pair_t pair = open_pair(NULL, &options);
    weir_endpoint_lock(pair.client);
    uint64_t count = build_backlog(pair.dialled, FLOOD_SIZE, options.backlog_limit);
    REQUIRE_ERROR(send_numbered(pair.dialled, count, FLOOD_SIZE), WEIR_FULL, "backlog_limit");
    weir_endpoint_unlock(pair.client);
    for (uint64_t i = 0; i < count; i++)
        expect_numbered(pair.server, i, FLOOD_SIZE);
    REQUIRE_OK(weir_connection_flush(pair.dialled, PATIENCE));
    REQUIRE_EQUAL(weir_connection_backlog(pair.dialled), 0);
    send_text(pair.dialled, "again");
    expect_text(pair.server, "again");
    close_pair(&pair);
}

static void speak(pair_t *pair, weir_connection_t *connection)
{
    for (uint64_t i = 0; i < 6; i++)
        REQUIRE_OK(send_numbered(connection, i, 16 << 10));
    for (uint64_t i = 0; i < 6; i++)
        expect_numbered(pair->server, i, 16 << 10);
}

static void add_peers(pair_t *pair, int count)
{
    for (int i = 0; i < count; i++) {
        weir_connection_t *connection = dial(pair->client, pair->server);
        skip_event(pair->server, WEIR_EVENT_ACCEPTED);
        skip_event(pair->client, WEIR_EVENT_CONNECTED);
        speak(pair, connection);
    }
}

static void a_peer_that_has_gone_quiet_holds_no_buffer(void **state)
{
    (void)state;
    enum { PEERS = 150, ENDS = 2 * PEERS, SHARED_BUFFERS = 256 << 10 };
    weir_endpoint_options_t options = queue_options(4);
    options.rings = 2;
    pair_t pair = open_pair(&options, NULL);
    add_peers(&pair, 10);
    size_t before = heap_in_use();
    add_peers(&pair, PEERS);
    if (memory_is_measurable())
        REQUIRE_AT_MOST(heap_in_use(), before + (size_t)ENDS * 2048 + SHARED_BUFFERS);
    AWAIT(mapping_count("weir-ring") <= 2 * (int)options.rings);
    close_pair(&pair);
}

typedef struct gate {
    bool open;
    uint64_t passed;
} gate_t;

static weir_status_t pass_gate(weir_connection_t *connection, weir_bytes_t message, void *context)
{
    (void)connection;
    gate_t *gate = context;
    if (!gate->open)
        return WEIR_BUSY;
    if (!bytes_are(message, "two parts"))
        return weir_fail(WEIR_CORRUPT, "not in the protocol");
    gate->passed++;
    return WEIR_OK;
}

static void a_channel_can_hold_a_connection_back_or_end_it(void **state)
{
    (void)state;
    static const weir_channel_t table = {.size = sizeof table, .receive = pass_gate};
    gate_t gate = {0};
    pair_t pair = open_pair(NULL, NULL);
    REQUIRE_OK(weir_channel_open(pair.server, WEIR_CHANNEL_USER, &table, &gate));
    REQUIRE_STATUS(weir_channel_open(pair.server, WEIR_CHANNEL_USER, &table, &gate), WEIR_BUSY);
    const weir_bytes_t parts[] = {{"two ", 4}, {"parts", 5}};
    REQUIRE_OK(weir_channel_send(pair.dialled, WEIR_CHANNEL_USER, parts, 2));
    send_text(pair.dialled, "behind");
    expect_no_event(pair.server);

    weir_endpoint_lock(pair.server);
    gate.open = true;
    weir_channel_resume(pair.server);
    expect_text(pair.server, "behind");
    REQUIRE_EQUAL(gate.passed, 1);
    weir_endpoint_unlock(pair.server);

    REQUIRE_OK(weir_channel_send(pair.dialled, WEIR_CHANNEL_USER, parts, 1));
    expect_loss(pair.server, WEIR_CORRUPT, "not in the protocol");
    skip_event(pair.client, WEIR_EVENT_LOST);
    close_pair(&pair);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(random_messages_arrive_once_whole_and_in_order),
        TEST(the_largest_message_is_the_receivers_and_is_exact),
        TEST(flooding_senders_are_slowed_and_starve_nobody),
        TEST(a_caller_that_cannot_wait_is_refused_at_the_backlog_limit),
        TEST(a_peer_that_has_gone_quiet_holds_no_buffer),
        TEST(a_channel_can_hold_a_connection_back_or_end_it),
    };
    return run_on_each_transport(tests, COUNT_OF(tests));
}
