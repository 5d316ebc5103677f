/* A peer is killed at each point of a conversation in turn: after every call that it makes, in
 * every callback, and after every pass of its loop; and then at random moments, which fall inside
 * those calls. Nobody has a timeout, so only the death itself can end the survivor's requests. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

#include "pair.h"

#define VICTIM "victim.contact"

enum { LARGE = 300 << 10, SMALL_MESSAGES = 6, OPERATIONS = 5 };
enum { ALL_RIGHTS = WEIR_REMOTE_READ | WEIR_REMOTE_WRITE | WEIR_REMOTE_ATOMIC };

/* Both sides hold the same conversation. */
static struct side {
    weir_endpoint_t *endpoint;
    weir_region_key_t keys[2];
    int steps_to_live; /* 0 for the survivor */
    int pending;       /* its requests, and the calls that it has yet to answer */
    int succeeded;
    bool peer_is_done;
    weir_call_t *unanswered;
    unsigned char registered[LARGE], fetched[LARGE], pulled[LARGE];
} side;

static void step(void)
{
    if (side.steps_to_live > 0 && --side.steps_to_live == 0)
        raise(SIGKILL);
}

static void check(weir_status_t status)
{
    if (status != WEIR_PEER_LOST)
        REQUIRE_OK(status);
    step();
}

static void started(weir_status_t status)
{
    side.pending += status == WEIR_OK;
    check(status);
}

static void on_done(weir_request_t *request, weir_status_t status, void *connection)
{
    weir_bytes_t reply = weir_request_result(request);
    REQUIRE(has_pattern(reply.data, reply.size, 1, 0));
    side.pending--;
    check(status);
    if (status != WEIR_OK || !connection || ++side.succeeded < OPERATIONS)
        return;
    REQUIRE(memcmp(side.fetched, side.registered, LARGE) == 0);
    check(weir_send(connection, "done", 4));
}

static void on_never(weir_request_t *request, weir_status_t status, void *context)
{
    (void)request, (void)context;
    REQUIRE_STATUS(status, WEIR_PEER_LOST);
    side.pending--;
}

static void begin(weir_connection_t *connection)
{
    side.succeeded = 0;
    memset(side.fetched, 0, LARGE);
    started(weir_rpc_start(connection, "hold", "", 0, WEIR_REQUEST(.done = on_never), NULL));
    for (int i = 0; i < SMALL_MESSAGES; i++)
        check(weir_send(connection, side.registered, 100));
    check(weir_send(connection, side.keys, sizeof side.keys));
    check(weir_send(connection, side.registered, LARGE));
    started(weir_rpc_start(connection, "echo", side.registered, LARGE,
                           WEIR_REQUEST(.done = on_done, .context = connection), NULL));
    started(weir_rpc_start(connection, "pull", &side.keys[0], sizeof side.keys[0],
                           WEIR_REQUEST(.done = on_done, .context = connection), NULL));
}

static void reach(weir_connection_t *connection, const weir_region_key_t *keys)
{
    const weir_request_options_t *counted = WEIR_REQUEST(.done = on_done, .context = connection);
    if (weir_connection_can_map(connection))
        started(weir_map(connection, keys[1], WEIR_REQUEST(.done = on_done), NULL));
    started(weir_rma_read(connection, &(weir_rma_piece_t){keys[0], 0, side.fetched, LARGE}, 1,
                          counted, NULL));
    started(weir_rma_write(connection, &(weir_rma_piece_t){keys[1], 8, side.registered, LARGE}, 1,
                           counted, NULL));
    started(weir_rma_fetch_add_u64(connection, keys[1], 0, 1, NULL, counted, NULL));
}

static void on_event(const weir_event_t *event, void *context)
{
    (void)context;
    step();
    REQUIRE(event->kind != WEIR_EVENT_CLOSED);
    if (weir_connection_data(event->connection))
        return; /* the bystander's */
    if (event->kind == WEIR_EVENT_ACCEPTED || event->kind == WEIR_EVENT_CONNECTED)
        begin(event->connection);
    else if (event->kind == WEIR_EVENT_LOST)
        weir_connection_close(event->connection);
    else if (event->data.size == sizeof side.keys)
        reach(event->connection, event->data.data);
    else if (bytes_are(event->data, "done"))
        side.peer_is_done = true;
    else
        REQUIRE(has_pattern(event->data.data, event->data.size, 1, 0));
}

static weir_status_t echo(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)context;
    step();
    return weir_reply(call, arguments.data, arguments.size);
}

static weir_status_t put_off(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)arguments, (void)context;
    return weir_call_defer(call, &side.unanswered);
}

static void on_abandoned(weir_call_t *call, weir_status_t status, void *context)
{
    (void)context;
    REQUIRE_STATUS(status, WEIR_PEER_LOST);
    weir_reply_error(call, status);
    side.pending--;
}

static weir_status_t hold(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)arguments, (void)context;
    REQUIRE_OK(weir_call_defer(call, &call));
    weir_status_t status = weir_call_on_abandoned(call, on_abandoned, NULL);
    started(status);
    if (status != WEIR_OK)
        weir_reply_error(call, status);
    return WEIR_OK;
}

static void on_pulled(weir_request_t *request, weir_status_t status, void *call)
{
    (void)request;
    side.pending--;
    check(status);
    if (status == WEIR_OK)
        check(weir_reply(call, side.pulled, LARGE));
    else
        weir_reply_error(call, status);
}

static weir_status_t pull(weir_call_t *call, weir_bytes_t key, void *context)
{
    (void)context;
    REQUIRE_OK(weir_call_defer(call, &call));
    memset(side.pulled, 0, LARGE);
    weir_bulk_t bulk = {*(const weir_region_key_t *)key.data, 0, LARGE};
    weir_status_t status = weir_bulk_pull_start(
        call, bulk, 0, side.pulled, LARGE, WEIR_REQUEST(.done = on_pulled, .context = call), NULL);
    started(status);
    if (status != WEIR_OK)
        weir_reply_error(call, status);
    return WEIR_OK;
}

static void register_handlers(weir_endpoint_t *endpoint)
{
    REQUIRE_OK(weir_rpc_register(endpoint, "hold", hold, NULL));
    REQUIRE_OK(weir_rpc_register(endpoint, "pull", pull, NULL));
    REQUIRE_OK(weir_rpc_register(endpoint, "echo", echo, NULL));
    REQUIRE_OK(weir_rpc_register(endpoint, "never", put_off, NULL));
}

static void open_side(bool thread)
{
    weir_endpoint_options_t options = test_options();
    options.thread = thread;
    options.timeout = WEIR_FOREVER;
    options.on_event = on_event;
    side.endpoint = open_endpoint(&options);
    weir_endpoint_lock(side.endpoint);
    register_handlers(side.endpoint);
    fill_pattern(side.registered, LARGE, 1, 0);
    weir_region_t *region;
    REQUIRE_OK(
        weir_region_register(side.endpoint, side.registered, LARGE, WEIR_REMOTE_READ, &region));
    side.keys[0] = weir_region_key(region);
    REQUIRE_OK(weir_region_allocate(side.endpoint, LARGE + 8, ALL_RIGHTS, &region));
    side.keys[1] = weir_region_key(region);
    weir_endpoint_unlock(side.endpoint);
}

static void dial_contact(const char *path)
{
    weir_contact_t contact;
    weir_connection_t *connection;
    REQUIRE_OK(weir_contact_read(path, &contact));
    weir_status_t status =
        weir_connect(side.endpoint, contact.address, &contact.secret, NULL, &connection, NULL);
    if (status != WEIR_NOT_FOUND)
        check(status);
}

typedef struct fate {
    bool dials;
    int steps;
    double seconds; /* 0: no limit */
} fate_t;

static void die_in(double seconds)
{
    struct sigevent death = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    long nanoseconds = (long)(seconds * 1e9);
    struct itimerspec when = {.it_value = {nanoseconds / 1000000000, nanoseconds % 1000000000}};
    timer_t timer;
    REQUIRE(timer_create(CLOCK_MONOTONIC, &death, &timer) == 0);
    REQUIRE(timer_settime(timer, 0, &when, NULL) == 0);
}

static void be_victim(void *argument)
{
    const fate_t *fate = argument;
    open_side(false);
    side.steps_to_live = fate->steps;
    if (!fate->dials)
        REQUIRE_OK(weir_contact_publish(side.endpoint, VICTIM));
    tell_parent("ready");
    double start = seconds_now();
    die_in(fate->seconds);
    if (fate->dials)
        dial_contact(CONTACT);
    struct pollfd readable = {.fd = weir_endpoint_descriptor(side.endpoint), .events = POLLIN};
    for (;;) {
        weir_endpoint_progress(side.endpoint);
        step();
        if (side.peer_is_done && side.succeeded == OPERATIONS)
            break;
        REQUIRE(poll(&readable, 1, (int)PATIENCE * 1000) == 1);
    }
    double lifetime = seconds_now() - start;
    REQUIRE_EQUAL(mapping_count("/dev/shm"), 0);
    tell_parent("%f", lifetime);
    raise(SIGKILL);
}

static bool has_only_the_bystander(void)
{
    weir_endpoint_lock(side.endpoint);
    bool alone = connection_count(side.endpoint) == 1 && side.pending == 0;
    weir_endpoint_unlock(side.endpoint);
    return alone;
}

/* The first victim lives to the end, and so warms up all that the survivor keeps for reuse. */
static void require_no_leak(void)
{
    enum { SHARED_BUFFERS = 2 << 20 };
    static int descriptors;
    static int mappings;
    static size_t heap;
    AWAIT(has_only_the_bystander());
    if (descriptors == 0) {
        descriptors = open_descriptor_count();
        mappings = mapping_count("memfd:weir");
        heap = heap_in_use();
    }
    AWAIT(open_descriptor_count() <= descriptors && mapping_count("memfd:weir") <= mappings);
    if (memory_is_measurable())
        REQUIRE_AT_MOST(heap_in_use(), heap + SHARED_BUFFERS);
}

static void survive(void *argument)
{
    (void)argument;
    open_side(true);
    weir_endpoint_options_t options = test_options();
    options.rings = 0;
    weir_endpoint_t *bystander = open_endpoint(&options);
    register_handlers(bystander);
    weir_connection_t *aside =
        start_dialling(side.endpoint, bystander, WEIR_CONNECT(.data = bystander), NULL);
    weir_request_t *patient;
    REQUIRE_OK(weir_rpc_start(aside, "never", "", 0, NULL, &patient));
    for (int i = 0; i < 20; i++)
        REQUIRE_OK(weir_rpc_call(aside, "echo", "", 0, PATIENCE, NULL));
    announce(side.endpoint);

    for (const char *line; (line = parent_line()) && strcmp(line, "stop") != 0;) {
        if (strcmp(line, "dial") == 0) {
            dial_contact(VICTIM);
            continue;
        }
        REQUIRE_OK(weir_rpc_call(aside, "echo", "", 0, PATIENCE, NULL));
        require_no_leak();
        tell_parent("clean");
    }
    REQUIRE_OK(weir_reply(side.unanswered, "", 0));
    REQUIRE_OK(weir_request_wait(patient, PATIENCE));
    weir_endpoint_close(side.endpoint, 0);
    weir_endpoint_close(bystander, 0);
}

/* Returns how long the conversation took, or 0 if the victim did not live to its end. */
static double play(const child_t *survivor, fate_t fate)
{
    child_t victim = spawn_server(be_victim, &fate);
    if (!fate.dials)
        tell_child(survivor, "dial");
    const char *last_words = next_line(&victim);
    double lifetime = last_words ? strtod(last_words, NULL) : 0;
    siginfo_t end = {0};
    REQUIRE(waitid(P_PID, (id_t)victim.pid, &end, WEXITED | WNOWAIT) == 0);
    REQUIRE(end.si_code == CLD_KILLED && end.si_status == SIGKILL);
    signal_child(&victim, SIGKILL);
    tell_child(survivor, "check");
    wait_for_line(survivor, "clean");
    return lifetime;
}

/* A plugin's library is slow to start, and may take hundreds of passes to connect, so its steps
 * are sampled: sparsely, unless $WEIR_TEST_THOROUGH is set. */
static void kill_at_each_step(bool dials)
{
    bool built_in = strcmp(transport, "shm") == 0 || strcmp(transport, "tcp") == 0;
    bool sparse = !built_in && !getenv("WEIR_TEST_THOROUGH");
    child_t survivor = spawn_server(survive, NULL);
    REQUIRE(play(&survivor, (fate_t){dials, INT32_MAX, 0}) > 0);
    int steps = 0;
    double lifetime = 0;
    while (lifetime == 0) {
        steps += built_in ? 1 : sparse ? 3 + steps : 1 + steps / 32;
        lifetime = play(&survivor, (fate_t){dials, steps, 0});
    }
    REQUIRE(steps > 25);
    uint64_t seed = 1;
    for (int i = 0; i < (sparse ? 4 : 15); i++)
        play(&survivor,
             (fate_t){dials, INT32_MAX, lifetime * (double)random_below(&seed, 1000) / 1000});
    tell_child(&survivor, "stop");
    join_child(&survivor);
}

static void a_killed_dialler_fails_only_its_own_requests_and_leaks_nothing(void **state)
{
    (void)state;
    kill_at_each_step(true);
}

static void a_killed_listener_fails_only_its_own_requests_and_leaks_nothing(void **state)
{
    (void)state;
    kill_at_each_step(false);
}

static void say_last_words(void *argument)
{
    (void)argument;
    weir_endpoint_t *endpoint = open_queue(4);
    announce(endpoint);
    weir_connection_t *connection = expect_event(endpoint, WEIR_EVENT_ACCEPTED)->connection;
    for (uint64_t i = 0; i < 40; i++) {
        REQUIRE_OK(send_numbered(connection, i, 64));
        if (i < 10)
            expect_text(endpoint, "go on");
    }
    REQUIRE_OK(weir_connection_flush(connection, PATIENCE));
    raise(SIGKILL);
}

static void messages_that_had_left_a_killed_peer_come_before_its_loss(void **state)
{
    (void)state;
    spawn_server(say_last_words, NULL);
    weir_endpoint_t *endpoint = open_queue(4);
    weir_connection_t *connection = connect_to_contact(endpoint);
    skip_event(endpoint, WEIR_EVENT_CONNECTED);
    for (uint64_t i = 0; i < 40; i++) {
        expect_numbered(endpoint, i, 64);
        if (i < 10)
            send_text(connection, "go on");
    }
    expect_loss(endpoint, WEIR_PEER_LOST, "died");
    weir_endpoint_close(endpoint, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_killed_dialler_fails_only_its_own_requests_and_leaks_nothing),
        TEST(a_killed_listener_fails_only_its_own_requests_and_leaks_nothing),
        TEST(messages_that_had_left_a_killed_peer_come_before_its_loss),
    };
    return run_on_each_transport(tests, COUNT_OF(tests));
}
