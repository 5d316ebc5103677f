/* Events, their buffers, timers, and the ways to run an endpoint's loop, on every transport. */
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "net/endpoint.h"
#include "pair.h"

static void lent_buffers_are_forwarded_in_place_and_returned_in_any_order(void **state)
{
    (void)state;
    enum { HELD = 8, SIZE = 1000, MESSAGES = 400 };
    weir_endpoint_options_t roomy = queue_options(2 * MESSAGES);
    pair_t pair = open_pair(NULL, &roomy);
    for (uint64_t i = 0; i < MESSAGES; i++)
        REQUIRE_OK(send_numbered(pair.dialled, i, SIZE));

    const weir_event_t *held[HELD] = {0};
    uint64_t numbers[HELD];
    uint64_t forwarded[MESSAGES];
    uint64_t seed = 1;
    for (uint64_t taken = 0, sent = 0; sent < MESSAGES;) {
        size_t slot = random_below(&seed, HELD);
        if (held[slot]) {
            REQUIRE_OK(weir_send(pair.accepted, held[slot]->data.data, held[slot]->data.size));
            forwarded[sent++] = numbers[slot];
            weir_event_release(held[slot]);
            held[slot] = NULL;
        } else if (taken < MESSAGES) {
            held[slot] = expect_event(pair.server, WEIR_EVENT_MESSAGE);
            numbers[slot] = taken++;
        }
    }
    for (size_t i = 0; i < MESSAGES; i++)
        expect_numbered(pair.client, forwarded[i], SIZE);
    close_pair(&pair);
}

static void a_sender_gets_half_the_buffers_and_all_get_no_more_than_there_are(void **state)
{
    (void)state;
    weir_endpoint_options_t options = queue_options(4);
    pair_t pair = open_pair(&options, NULL);
    weir_connection_t *senders[3] = {pair.dialled};
    for (int i = 1; i < 3; i++) {
        senders[i] = dial(pair.client, pair.server);
        skip_event(pair.server, WEIR_EVENT_ACCEPTED);
    }
    const weir_event_t *held[4];
    for (int i = 0; i < 3; i++)
        send_text(senders[0], "first");
    for (int i = 0; i < 4; i++) {
        if (i == 2)
            expect_no_event(pair.server);
        if (i >= 2)
            send_text(senders[1], "second");
        held[i] = expect_event(pair.server, WEIR_EVENT_MESSAGE);
        REQUIRE(bytes_are(held[i]->data, i < 2 ? "first" : "second"));
    }
    send_text(senders[2], "third");
    expect_no_event(pair.server);
    weir_event_release(held[3]);
    expect_text(pair.server, "third");
    weir_event_release(held[1]);
    expect_text(pair.server, "first");
    close_pair(&pair);
}

static const weir_channel_t *events_channel;
static atomic_uint refusals;

static weir_status_t count_refusal(weir_connection_t *connection, weir_bytes_t message,
                                   void *context)
{
    weir_status_t status = events_channel->receive(connection, message, context);
    refusals += status == WEIR_BUSY;
    return status;
}

static unsigned buffers_in_use(weir_endpoint_t *endpoint)
{
    LOCKED(endpoint);
    return endpoint->events.buffers_used;
}

/* Two more senders, whose messages say "filler", fill the queue. */
static pair_t open_full_queue(unsigned buffers, weir_connection_t **senders, size_t count)
{
    static weir_channel_t counting;
    weir_endpoint_options_t options = queue_options(buffers);
    pair_t pair = open_pair(&options, NULL);
    weir_connection_t *fillers[] = {pair.dialled, NULL};
    for (size_t i = 0; i <= count; i++) {
        *(i < count ? &senders[i] : &fillers[1]) = dial(pair.client, pair.server);
        skip_event(pair.server, WEIR_EVENT_ACCEPTED);
    }
    weir_endpoint_lock(pair.server);
    events_channel = pair.server->channels[WEIR_CHANNEL_EVENTS].table;
    counting = *events_channel;
    counting.receive = count_refusal;
    pair.server->channels[WEIR_CHANNEL_EVENTS].table = &counting;
    refusals = 0;
    weir_endpoint_unlock(pair.server);
    for (unsigned i = 0; i < buffers; i++)
        send_text(fillers[i % 2], "filler");
    AWAIT(buffers_in_use(pair.server) == buffers);
    return pair;
}

static void freed_buffers_wake_only_the_senders_that_they_serve(void **state)
{
    (void)state;
    enum { SENDERS = 24, BUFFERS = 4, ROUNDS = 6 };
    weir_connection_t *senders[SENDERS];
    pair_t pair = open_full_queue(BUFFERS, senders, SENDERS);
    for (unsigned i = 0; i < SENDERS; i++) {
        for (unsigned round = 0; round < ROUNDS; round++)
            REQUIRE_OK(send_numbered(senders[i], round * SENDERS + i, 8));
        AWAIT(refusals > i);
    }
    for (int i = 0; i < BUFFERS; i++)
        expect_text(pair.server, "filler");
    uint64_t taken[SENDERS] = {0};
    for (int i = 0; i < SENDERS * ROUNDS; i++) {
        const weir_event_t *event = expect_event(pair.server, WEIR_EVENT_MESSAGE);
        uint64_t number = *(const uint64_t *)event->data.data;
        weir_event_release(event);
        REQUIRE_EQUAL(number / SENDERS, taken[number % SENDERS]++);
        /* Nobody has a second turn before the last in line has had its first. */
        REQUIRE(taken[SENDERS - 1] > 0 || taken[number % SENDERS] <= BUFFERS / 2);
    }
    REQUIRE_AT_MOST(refusals, SENDERS * ROUNDS);
    close_pair(&pair);
}

static void a_sender_does_not_pass_those_that_are_held_back(void **state)
{
    (void)state;
    enum { BUFFERS = 4 };
    weir_connection_t *senders[3];
    pair_t pair = open_full_queue(BUFFERS, senders, COUNT_OF(senders));
    send_text(senders[0], "first");
    AWAIT(refusals == 1);
    send_text(senders[1], "second");
    AWAIT(refusals == 2);
    expect_text(pair.server, "filler"); /* which frees too little to wake anybody */
    send_text(senders[2], "third");
    AWAIT(refusals > 2 || buffers_in_use(pair.server) == BUFFERS);
    for (int i = 1; i < BUFFERS; i++)
        expect_text(pair.server, "filler");
    expect_text(pair.server, "first");
    expect_text(pair.server, "second");
    expect_text(pair.server, "third");
    close_pair(&pair);
}

static void a_lent_event_outlives_its_connection(void **state)
{
    (void)state;
    pair_t pair = open_pair(NULL, NULL);
    weir_connection_release(pair.accepted);
    send_text(pair.dialled, "kept");
    weir_connection_close(pair.dialled);
    const weir_event_t *event = expect_event(pair.server, WEIR_EVENT_MESSAGE);
    skip_event(pair.server, WEIR_EVENT_CLOSED);
    REQUIRE(bytes_are(event->data, "kept"));
    REQUIRE_ERROR(weir_send(event->connection, "", 0), WEIR_PEER_LOST, "closed");
    weir_event_release(event);
    AWAIT(connection_count(pair.server) == 0);
    close_pair(&pair);
}

static void echo(const weir_event_t *event, void *context)
{
    (void)context;
    weir_endpoint_t *endpoint = weir_connection_endpoint(event->connection);
    REQUIRE_ERROR(weir_endpoint_wait(endpoint, NULL, NULL, 1), WEIR_INVALID, "cannot wait");
    REQUIRE(!weir_endpoint_poll(endpoint));
    if (event->kind == WEIR_EVENT_MESSAGE)
        REQUIRE_OK(weir_send(event->connection, event->data.data, event->data.size));
}

static void serve_echoes(void *argument)
{
    (void)argument;
    weir_endpoint_options_t options = test_options();
    options.on_event = echo;
    weir_endpoint_t *endpoint = open_endpoint(&options);
    const weir_event_t *event;
    REQUIRE_ERROR(weir_event_next(endpoint, 0, &event), WEIR_INVALID, "no queue");
    announce(endpoint);
    await_parent("stop");
    weir_endpoint_close(endpoint, 0);
}

typedef void take_fn(weir_endpoint_t *endpoint, const weir_event_t **event);

/* Enough round trips for a local sender to move from its socket to a ring. */
static void play_echoes(take_fn *take)
{
    child_t server = spawn_server(serve_echoes, NULL);
    weir_endpoint_options_t options = queue_options(4);
    options.thread = false;
    weir_endpoint_t *endpoint = open_endpoint(&options);
    weir_connection_t *connection = connect_to_contact(endpoint);
    skip_event(endpoint, WEIR_EVENT_CONNECTED);
    for (uint64_t round = 0; round < 30; round++) {
        /* A burst is longer than the queue, and so the loop has to come back for its end. */
        uint64_t burst = 1 + round % 6;
        for (uint64_t i = 0; i < burst; i++)
            REQUIRE_OK(send_numbered(connection, round + i, 64));
        for (uint64_t i = 0; i < burst; i++) {
            const weir_event_t *event;
            take(endpoint, &event);
            REQUIRE(is_numbered(event->data, round + i, 64));
            weir_event_release(event);
        }
    }
    weir_endpoint_close(endpoint, 0);
    tell_child(&server, "stop");
    join_child(&server);
}

static void take_by_blocking(weir_endpoint_t *endpoint, const weir_event_t **event)
{
    REQUIRE_OK(weir_event_next(endpoint, WEIR_FOREVER, event));
}

static void take_by_polling(weir_endpoint_t *endpoint, const weir_event_t **event)
{
    AWAIT(weir_event_next(endpoint, 0, event) == WEIR_OK);
}

static void take_by_descriptor(weir_endpoint_t *endpoint, const weir_event_t **event)
{
    struct pollfd readable = {.fd = weir_endpoint_descriptor(endpoint), .events = POLLIN};
    for (weir_endpoint_progress(endpoint); weir_event_next(endpoint, 0, event) != WEIR_OK;
         weir_endpoint_progress(endpoint))
        REQUIRE(poll(&readable, 1, (int)PATIENCE * 1000) == 1);
}

static void a_program_can_block(void **state)
{
    (void)state;
    play_echoes(take_by_blocking);
}

static void a_program_can_poll(void **state)
{
    (void)state;
    play_echoes(take_by_polling);
}

static void a_program_can_sleep_on_the_descriptor(void **state)
{
    (void)state;
    play_echoes(take_by_descriptor);
}

static void count_message(const weir_event_t *event, void *count)
{
    *(int *)count += event->kind == WEIR_EVENT_MESSAGE;
}

static void without_a_thread_callbacks_run_only_in_the_programs_calls(void **state)
{
    (void)state;
    int count = 0;
    weir_endpoint_options_t options = test_options();
    options.thread = false;
    options.on_event = count_message;
    options.context = &count;
    weir_endpoint_t *server = open_endpoint(&options);
    weir_endpoint_t *client = open_endpoint(NULL);
    weir_connection_t *connection = start_dialling(client, server, NULL, NULL);
    for (int i = 0; i < 12; i++) {
        send_text(connection, "tick");
        usleep(2000);
        REQUIRE_EQUAL(count, i);
        AWAIT((weir_endpoint_poll(server), count > i));
    }
    weir_endpoint_close(client, 0);
    weir_endpoint_close(server, 0);
}

static double processor_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

static void idle_endpoints_use_no_processor(void **state)
{
    (void)state;
    pair_t pair = open_pair(NULL, NULL);
    for (int i = 0; i < 20; i++) {
        send_text(pair.dialled, "warm");
        expect_text(pair.server, "warm");
    }
    double before = processor_seconds();
    const weir_event_t *event;
    REQUIRE_STATUS(weir_event_next(pair.client, 0.3, &event), WEIR_TIMEOUT);
    REQUIRE(!event);
    REQUIRE_AT_MOST(processor_seconds() - before, 0.03);
    close_pair(&pair);
}

enum { THREADS = 4, EACH = 300 };

typedef struct crowd {
    pair_t pair;
    atomic_uint next;
    atomic_int seen[THREADS * EACH];
} crowd_t;

static void *send_and_take(void *argument)
{
    crowd_t *crowd = argument;
    for (int i = 0; i < EACH; i++) {
        REQUIRE_OK(send_numbered(crowd->pair.dialled, crowd->next++, 100));
        const weir_event_t *event = expect_event(crowd->pair.server, WEIR_EVENT_MESSAGE);
        uint64_t number = *(const uint64_t *)event->data.data;
        REQUIRE(is_numbered(event->data, number, 100));
        crowd->seen[number]++;
        weir_event_release(event);
    }
    return NULL;
}

static void threads_that_share_a_queue_get_each_event_once(void **state)
{
    (void)state;
    weir_endpoint_options_t options = queue_options(4);
    crowd_t crowd = {.pair = open_pair(&options, NULL)};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, send_and_take, &crowd) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < COUNT_OF(crowd.seen); i++)
        REQUIRE_EQUAL(crowd.seen[i], 1);
    close_pair(&crowd.pair);
}

typedef struct alarm {
    weir_timer_t *timer;
    double earliest;
    int rung;
    int *left;
} alarm_t;

static void ring(void *context)
{
    alarm_t *alarm = context;
    REQUIRE(seconds_now() >= alarm->earliest);
    alarm->rung++;
    --*alarm->left;
    weir_timer_free(alarm->timer);
}

static bool is_zero(void *count)
{
    return *(int *)count == 0;
}

static void timers_fire_once_and_not_early_unless_stopped(void **state)
{
    (void)state;
    weir_endpoint_t *endpoint = open_endpoint(NULL);
    alarm_t alarms[90];
    int left = 0;
    uint64_t seed = 2;
    weir_endpoint_lock(endpoint);
    for (size_t i = 0; i < COUNT_OF(alarms); i++) {
        alarms[i] = (alarm_t){.left = &left};
        REQUIRE_OK(weir_timer_create(endpoint, ring, &alarms[i], &alarms[i].timer));
        weir_timer_set(alarms[i].timer, 1e-3 * (double)random_below(&seed, 30));
    }
    for (size_t i = 0; i < COUNT_OF(alarms); i++) {
        double delay = 1e-3 * (double)random_below(&seed, 60);
        alarms[i].earliest = seconds_now() + delay;
        if (i % 3 == 2)
            weir_timer_free(alarms[i].timer);
        else
            weir_timer_set(alarms[i].timer, i % 3 == 0 ? delay : WEIR_FOREVER);
        left += i % 3 == 0;
    }
    REQUIRE_OK(weir_endpoint_wait(endpoint, is_zero, &left, PATIENCE));
    weir_endpoint_unlock(endpoint);
    weir_endpoint_close(endpoint, 0);
    for (size_t i = 0; i < COUNT_OF(alarms); i++)
        REQUIRE_EQUAL(alarms[i].rung, i % 3 == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_program_can_block),
        TEST(a_program_can_poll),
        TEST(a_program_can_sleep_on_the_descriptor),
        TEST(lent_buffers_are_forwarded_in_place_and_returned_in_any_order),
        TEST(a_sender_gets_half_the_buffers_and_all_get_no_more_than_there_are),
        TEST(freed_buffers_wake_only_the_senders_that_they_serve),
        TEST(a_sender_does_not_pass_those_that_are_held_back),
        TEST(a_lent_event_outlives_its_connection),
        TEST(without_a_thread_callbacks_run_only_in_the_programs_calls),
        TEST(idle_endpoints_use_no_processor),
        TEST(threads_that_share_a_queue_get_each_event_once),
        TEST(timers_fire_once_and_not_early_unless_stopped),
    };
    return run_on_each_transport(tests, COUNT_OF(tests));
}
