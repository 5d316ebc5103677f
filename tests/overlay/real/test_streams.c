/* The calls of <weir/overlay.h>, on real daemons. */
#include <fnmatch.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "session.h"

/* Leaves 0 to 3, the manager 4, and 5 and 6 between. */
#define TREE "[domain d]\nhosts = localhost*7\nfanout = 2\n"
#define SUMS "digraph { SRC -> SYNC_WAVE -> \"DATA_SUM(u64)\" -> SNK }"

enum { LEAVES = 4 };

static const char *settings; /* of the domain, for a test that runs with several */

typedef struct cast {
    end_t front, backs[LEAVES];
} cast_t;

static cast_t assemble(const char *up, const char *down)
{
    cast_t cast = {.front = join_stream(WEIR_TREE_FRONT, NULL, 5,
                                        WEIR_TREE_GRAPHS(.up = up, .down = down, .backs = LEAVES))};
    for (int i = 0; i < LEAVES; i++)
        cast.backs[i] = join_stream(WEIR_TREE_BACK, NULL, i, NULL);
    REQUIRE_OK(weir_tree_subscribers(cast.front.stream, LEAVES, LONG, NULL));
    return cast;
}

static void disband(cast_t *cast)
{
    for (int i = 0; i < LEAVES; i++)
        REQUIRE_OK(weir_tree_detach(cast->backs[i].service, LONG));
    REQUIRE_OK(weir_tree_detach(cast->front.service, LONG));
}

static const weir_tree_message_t *next(end_t end, weir_tree_kind_t kind)
{
    const weir_tree_message_t *message;
    REQUIRE_OK(weir_tree_receive(end.stream, LONG, &message));
    assert_int_equal(message->kind, kind);
    return message;
}

static void expect_text(end_t end, weir_tree_kind_t kind, const char *text)
{
    const weir_tree_message_t *message = next(end, kind);
    assert_int_equal(message->data.size, strlen(text));
    assert_memory_equal(message->data.data, text, strlen(text));
    weir_tree_release(message);
}

static void send_numbers(const cast_t *cast, uint64_t scale)
{
    for (uint64_t i = 0; i < LEAVES; i++)
        REQUIRE_OK(weir_tree_send(cast->backs[i].stream, 3, &(uint64_t){scale * (i + 1)}, 8, LONG));
}

static void expect_number(const cast_t *cast, uint64_t wave, uint64_t number)
{
    const weir_tree_message_t *message = next(cast->front, WEIR_TREE_WAVE);
    assert_int_equal(message->number, wave);
    assert_int_equal(*(const uint64_t *)message->data.data, number);
    assert_int_equal(weir_tree_set_size(message->from), LEAVES);
    assert_true(message->tag == 3 && message->missing.range_count == 0);
    weir_tree_release(message);
}

static unsigned char *noise(size_t size)
{
    uint64_t *words = malloc(size + 8), seed = size;
    REQUIRE(words);
    for (size_t i = 0; i <= size / 8; i++)
        words[i] = random_next(&seed);
    return (unsigned char *)words;
}

static void echo_large_buffers(const cast_t *cast)
{
    const size_t sizes[] = {0, 128 << 10, (1 << 20) + 1, (11 << 20) + 5};
    for (size_t s = 0; s < sizeof sizes / sizeof *sizes; s++) {
        unsigned char *data = noise(sizes[s]);
        uint64_t number;
        REQUIRE_OK(weir_tree_ask(cast->front.stream, NULL, 1, data, sizes[s], LONG, &number));
        for (int i = 0; i < LEAVES; i++) {
            const weir_tree_message_t *question = next(cast->backs[i], WEIR_TREE_QUESTION);
            REQUIRE(question->data.size == sizes[s] &&
                    memcmp(question->data.data, data, sizes[s]) == 0);
            REQUIRE_OK(weir_tree_reply(cast->backs[i].stream, question, data, sizes[s] / 8 * 8));
            weir_tree_release(question);
        }
        const weir_tree_message_t *answer = next(cast->front, WEIR_TREE_ANSWER);
        REQUIRE(answer->number == number && answer->data.size == sizes[s] / 8 * 8);
        for (size_t i = 0; i < sizes[s] / 8; i++)
            REQUIRE(((const uint64_t *)answer->data.data)[i] == LEAVES * ((uint64_t *)data)[i]);
        weir_tree_release(answer);
        free(data);
    }
}

static void waves_and_large_buffers_survive_a_kill(void **state)
{
    (void)state;
    enum { WAVES = 600 };
    char text[256];
    const char *wanted = getenv("WEIR_TEST_TRANSPORT");
    if (wanted && sscanf(settings, "transport = %15s", text) == 1 && fnmatch(wanted, text, 0) != 0)
        skip();
    snprintf(text, sizeof text, "grace = 5s\n" TREE "%s", settings);
    session_up(text);
    cast_t cast = assemble(SUMS, NULL);
    echo_large_buffers(&cast);
    for (uint64_t wave = 0; wave < 2 * WAVES; wave++) {
        if (wave == WAVES)
            kill_daemon(0, 6);
        send_numbers(&cast, wave);
        if (wave >= WAVES / 2)
            expect_number(&cast, wave - WAVES / 2, 10 * (wave - WAVES / 2));
    }
    for (uint64_t wave = 2 * WAVES - WAVES / 2; wave < 2 * WAVES; wave++)
        expect_number(&cast, wave, 10 * wave);
    disband(&cast);
    kill((pid_t)daemon_at(0, 0)->pid, SIGUSR1); /* a request would wait out the grace */
    await_daemons();
}

static void casts_reach_their_targets_in_order(void **state)
{
    (void)state;
    session_up(TREE);
    cast_t cast = assemble("digraph { SRC -> DATA_CONCAT -> SNK }", NULL);
    weir_tree_range_t middle = {weir_tree_self(cast.backs[1].service), 2};
    assert_int_equal(weir_tree_rank(middle.first), 1);
    REQUIRE_OK(
        weir_tree_multicast(cast.front.stream, (weir_tree_set_t){&middle, 1}, 0, "some", 4, LONG));
    REQUIRE_OK(weir_tree_send(cast.front.stream, 0, "all", 3, LONG));
    REQUIRE_STATUS(weir_tree_flush(cast.front.stream, 0.05), WEIR_TIMEOUT);
    REQUIRE_OK(weir_tree_ask(cast.front.stream, NULL, 0, "who", 3, LONG, NULL));
    for (int i = LEAVES; i-- > 0;) {
        if (i == 1 || i == 2)
            expect_text(cast.backs[i], WEIR_TREE_CAST, "some");
        expect_text(cast.backs[i], WEIR_TREE_CAST, "all");
        const weir_tree_message_t *question = next(cast.backs[i], WEIR_TREE_QUESTION);
        assert_int_equal(question->sender, weir_tree_self(cast.front.service));
        REQUIRE_OK(i == 2 ? weir_tree_decline(cast.backs[i].stream, question)
                          : weir_tree_reply(cast.backs[i].stream, question, &"abcd"[i], 1));
        weir_tree_release(question);
    }
    REQUIRE_OK(weir_tree_flush(cast.front.stream, LONG));
    const weir_tree_message_t *answer = next(cast.front, WEIR_TREE_ANSWER);
    assert_memory_equal(answer->data.data, "abd", 3);
    assert_string_equal(answer->filter, "DATA_CONCAT");
    assert_true(weir_tree_set_size(answer->missing) == 1 &&
                weir_tree_set_has(answer->missing, middle.first + 1));
    weir_tree_release(answer);

    middle.count = 9;
    REQUIRE_ERROR(
        weir_tree_multicast(cast.front.stream, (weir_tree_set_t){&middle, 1}, 0, "", 0, 0),
        WEIR_NOT_FOUND, "not its back ends");
    REQUIRE_OK(weir_tree_tell(cast.backs[0].service, weir_tree_self(cast.backs[3].service), 8, "hi",
                              2, LONG));
    const weir_tree_message_t *letter;
    REQUIRE_OK(weir_tree_hear(cast.backs[3].service, LONG, &letter));
    assert_true(letter->tag == 8 && letter->hops == 5 && letter->data.size == 2);
    weir_tree_release(letter);
    disband(&cast);
    session_down();
}

static void a_live_streams_graph_is_replaced_or_refused_by_name(void **state)
{
    (void)state;
    session_up(TREE);
    cast_t cast = assemble(SUMS, NULL);
    send_numbers(&cast, 1);
    expect_number(&cast, 0, 10);
    REQUIRE_OK(weir_tree_send(cast.backs[0].stream, 3, &(uint64_t){50}, 8, LONG));
    const char *refused[][2] = {
        {"digraph { SRC -> a -> SNK; a [filter=NOSUCH] }", "NOSUCH"},
        {"digraph { SRC -> DATA_SUM -> DATA_MAX -> {SNK DATA_SUM} }", "cycle"},
        {"digraph { SRC -> \"SYNC_BATCH(few)\" -> SNK }", "few"}};
    for (size_t i = 0; i < 3; i++)
        REQUIRE_ERROR(weir_tree_replace(cast.front.stream, WEIR_TREE_GRAPHS(.up = refused[i][0])),
                      WEIR_INVALID, refused[i][1]);
    REQUIRE_OK(weir_tree_replace(
        cast.front.stream,
        WEIR_TREE_GRAPHS(.up = "digraph { SRC -> SYNC_WAVE -> \"DATA_MAX(u64)\" -> SNK }")));
    for (int i = 1; i < LEAVES; i++)
        REQUIRE_OK(weir_tree_send(cast.backs[i].stream, 3, &(uint64_t){20}, 8, LONG));
    expect_number(&cast, 1, 50);
    disband(&cast);
    session_down();
}

static void a_domains_filters_run_both_ways_and_their_absence_is_named(void **state)
{
    (void)state;
    session_up(TREE "filters = " BUILD_DIR
                    "/tests/test_filters.so\n[domain bare]\nhosts = localhost\n");
    end_t front = join_stream(
        WEIR_TREE_FRONT, "d", 4,
        WEIR_TREE_GRAPHS(.up = "digraph { SRC -> a -> SNK; a [filter=\"HOP(up)\"] }",
                         .down = "digraph { SRC -> a -> SNK; a [filter=\"EACH(down)\"] }",
                         .backs = 1));
    end_t back = join_stream(WEIR_TREE_BACK, "d", 0, NULL);
    REQUIRE_OK(weir_tree_send(front.stream, 0, "x", 1, LONG));
    expect_text(back, WEIR_TREE_CAST, "x|down");
    REQUIRE_OK(weir_tree_send(back.stream, 0, "y", 1, LONG));
    expect_text(front, WEIR_TREE_DATA, "y|up|up|up");

    end_t stranger = join_stream(WEIR_TREE_BACK, "bare", 0, NULL);
    const weir_tree_message_t *message;
    REQUIRE_ERROR(weir_tree_receive(front.stream, LONG, &message), WEIR_INVALID, "HOP");
    REQUIRE(strstr(weir_last_error(), "daemon 0 of domain 1"));
    session_down();
    REQUIRE_STATUS(weir_tree_receive(back.stream, LONG, &message), WEIR_END);
    weir_tree_detach(front.service, 0);
    weir_tree_detach(back.service, 0);
    weir_tree_detach(stranger.service, 0);
}

static void batches_lose_nothing_when_their_back_ends_leave(void **state)
{
    (void)state;
    session_up(TREE);
    cast_t cast =
        assemble("digraph { SRC -> \"SYNC_BATCH(7,60000)\" -> \"DATA_SUM(u64)\" -> SNK }", NULL);
    for (int i = 0; i < 25; i++)
        send_numbers(&cast, 1);
    for (int i = 0; i < LEAVES; i++)
        REQUIRE_OK(weir_tree_detach(cast.backs[i].service, LONG));
    uint64_t sum = 0;
    for (uint64_t weight = 0; weight < 25 * LEAVES;) {
        const weir_tree_message_t *batch = next(cast.front, WEIR_TREE_DATA);
        weight += batch->weight;
        sum += *(const uint64_t *)batch->data.data;
        weir_tree_release(batch);
    }
    assert_int_equal(sum, 250);
    REQUIRE_OK(weir_tree_detach(cast.front.service, LONG));
    session_down();
}

static void a_join_waits_for_its_batches_until_the_back_ends_leave(void **state)
{
    (void)state;
    session_up(TREE);
    cast_t cast =
        assemble("digraph { SRC -> a -> \"DATA_SUM(u64)\" -> SYNC_WAVE -> DATA_CONCAT -> SNK;"
                 "SRC -> b -> \"DATA_MAX(u64)\" -> SYNC_WAVE;"
                 "a [filter=\"SYNC_BATCH(2,600000)\"]; b [filter=\"SYNC_BATCH(3)\"] }",
                 NULL);
    for (uint64_t i = 1; i <= 6; i++)
        REQUIRE_OK(weir_tree_send(cast.backs[0].stream, 0, &i, sizeof i, LONG));
    const uint64_t wanted[][2] = {{1 + 2, 3}, {3 + 4, 6}, {5 + 6}};
    for (int wave = 0; wave < 3; wave++) {
        for (int i = 0; wave == 2 && i < LEAVES; i++)
            REQUIRE_OK(weir_tree_detach(cast.backs[i].service, LONG));
        const weir_tree_message_t *message = next(cast.front, WEIR_TREE_DATA);
        assert_int_equal(message->data.size, wave == 2 ? 8 : 16);
        assert_memory_equal(message->data.data, wanted[wave], message->data.size);
        weir_tree_release(message);
    }
    REQUIRE_OK(weir_tree_detach(cast.front.service, LONG));
    session_down();
}

/* With so short a grace, nothing spaces the changes out, and each has the buffer sent again. */
static void a_large_buffer_gets_through_while_another_member_comes_and_goes(void **state)
{
    (void)state;
    const size_t size = 4 << 20;
    session_up("grace = 8ms\ntimeout = 60s\n[domain d]\nhosts = localhost*2\ntransport = tcp\n");
    end_t front = join_stream(WEIR_TREE_FRONT, NULL, 1, WEIR_TREE_GRAPHS(.up = SUMS, .backs = 1));
    end_t back = join_stream(WEIR_TREE_BACK, NULL, 0, NULL);
    end_t visitor = join_stream(WEIR_TREE_FRONT, NULL, 1, NULL);
    unsigned char *data = noise(size);
    REQUIRE_OK(weir_tree_send(back.stream, 0, data, size, LONG));
    const weir_tree_message_t *wave;
    for (int visits = 0; weir_tree_receive(front.stream, 0, &wave) == WEIR_TIMEOUT; visits++) {
        REQUIRE(visits < 5000);
        REQUIRE_OK(weir_tree_unsubscribe(visitor.stream, LONG));
        REQUIRE_OK(weir_tree_subscribe(&visitor.stream, visitor.service, "test", NULL));
    }
    REQUIRE(wave && wave->data.size == size && memcmp(wave->data.data, data, size) == 0);
    weir_tree_release(wave);
    free(data);
    /* The back end keeps its buffer for the visitor, until that leaves. */
    REQUIRE_OK(weir_tree_unsubscribe(visitor.stream, LONG));
    REQUIRE_OK(weir_tree_detach(back.service, LONG));
    REQUIRE_OK(weir_tree_detach(visitor.service, LONG));
    REQUIRE_OK(weir_tree_detach(front.service, LONG));
    session_down();
}

static void an_attachment_without_a_thread_is_served_by_progress(void **state)
{
    (void)state;
    session_up("timeout = 1h\n[domain d]\nhosts = localhost\nreceive_threads = 0\n");
    weir_tree_options_t options = WEIR_TREE_OPTIONS_INIT;
    options.thread = false;
    end_t back, front = join_stream(WEIR_TREE_FRONT, NULL, -1, WEIR_TREE_GRAPHS(.backs = 1));
    REQUIRE_OK(weir_tree_attach(&back.service, "test", "test", WEIR_TREE_BACK, &options));
    REQUIRE_OK(weir_tree_subscribe(&back.stream, back.service, "test", NULL));
    weir_tree_stream_t *other;
    REQUIRE_OK(weir_tree_subscribe(&other, back.service, "other", NULL));
    const weir_tree_message_t *message = NULL;
    struct pollfd watched = {.fd = weir_tree_descriptor(back.service), .events = POLLIN};
    for (int round = 0; round < 100; round++) {
        REQUIRE_OK(weir_tree_progress(back.service));
        REQUIRE_OK(weir_tree_send(front.stream, 0, "x", 1, LONG));
        /* This serves the whole attachment, and so may take in what poll() is to wait for. */
        REQUIRE_STATUS(weir_tree_receive(other, round % 2 * 0.002, &message), WEIR_TIMEOUT);
        do {
            REQUIRE(poll(&watched, 1, 60000) == 1);
            REQUIRE_OK(weir_tree_progress(back.service));
        } while (weir_tree_receive(back.stream, 0, &message) == WEIR_TIMEOUT);
        weir_tree_release(message);
    }

    kill_daemon(0, 0);
    REQUIRE_ERROR(weir_tree_receive(back.stream, LONG, &message), WEIR_PEER_LOST, "within reach");
    weir_tree_detach(back.service, 0);
    weir_tree_detach(front.service, 0);
}

static void send_and_vanish(void *argument)
{
    size_t size = *(const size_t *)argument;
    await_parent("join");
    end_t back = join_stream(WEIR_TREE_BACK, NULL, -1, NULL);
    tell_parent("joined");
    await_parent("send");
    REQUIRE_OK(weir_tree_send(back.stream, 0, noise(size), size, LONG));
    REQUIRE_STATUS(weir_tree_flush(back.stream, 0.01), WEIR_TIMEOUT);
    tell_parent("held");
    REQUIRE_OK(weir_tree_flush(back.stream, LONG));
    tell_parent("flushed");
    raise(SIGKILL);
}

static void a_flushed_buffer_has_left_its_process(void **state)
{
    (void)state;
    size_t size = 4 << 20;
    child_t back = spawn(send_and_vanish, &size);
    session_up("timeout = 1h\n[domain d]\nhosts = localhost\ntransport = tcp\n");
    end_t front = join_stream(WEIR_TREE_FRONT, NULL, -1, NULL);
    tell_child(&back, "join");
    wait_for_line(&back, "joined");
    stop_daemon(0, 0);
    tell_child(&back, "send");
    wait_for_line(&back, "held");
    kill((pid_t)daemon_at(0, 0)->pid, SIGCONT);
    wait_for_line(&back, "flushed");
    REQUIRE(!next_line(&back));
    const weir_tree_message_t *message = next(front, WEIR_TREE_DATA);
    unsigned char *data = noise(size);
    REQUIRE(message->data.size == size && memcmp(message->data.data, data, size) == 0);
    free(data);
    weir_tree_release(message);
    REQUIRE_OK(weir_tree_detach(front.service, LONG));
    session_down();
}

static void misuse_is_named(void **state)
{
    (void)state;
    weir_tree_service_t *service;
    REQUIRE_ERROR(weir_tree_attach(&service, "test", "s", WEIR_TREE_BACK, NULL), WEIR_NOT_FOUND,
                  "weir tree up");
    REQUIRE_ERROR(weir_tree_attach(&service, "../x", "s", WEIR_TREE_BACK, NULL), WEIR_INVALID,
                  "name");
    REQUIRE_ERROR(weir_tree_attach(&service, "test", "", WEIR_TREE_BACK, NULL), WEIR_INVALID,
                  "name");
    weir_session_t *session = session_up("[domain d]\nhosts = localhost\n");
    weir_pool_t *pool;
    REQUIRE_ERROR(weir_session_pool(session, &pool, NULL), WEIR_NOT_FOUND, "no store");
    end_t back = join_stream(WEIR_TREE_BACK, NULL, -1, NULL);
    REQUIRE_ERROR(weir_tree_send(back.stream, 0, "", 0, 0), WEIR_TIMEOUT, "no front end");
    REQUIRE_ERROR(weir_tree_send(back.stream, 0, "", WEIR_TREE_BUFFER_MAX + 1, 0), WEIR_INVALID,
                  "256 MiB");
    REQUIRE_ERROR(weir_tree_ask(back.stream, NULL, 0, "", 0, 0, NULL), WEIR_INVALID,
                  "only a front");
    REQUIRE_ERROR(weir_tree_tell(back.service, 99, 0, "", 0, 0), WEIR_NOT_FOUND, "no member");
    weir_tree_stream_t *again;
    REQUIRE_ERROR(weir_tree_subscribe(&again, back.service, "test", NULL), WEIR_INVALID, "already");
    REQUIRE_OK(weir_tree_replace(
        back.stream, WEIR_TREE_GRAPHS(.up = "digraph { SRC -> SYNC_TAG_WAVE -> SNK }")));
    REQUIRE_OK(weir_tree_contribute(back.stream, 5, 0, "", 0, 0));
    REQUIRE_ERROR(weir_tree_contribute(back.stream, 5, 0, "", 0, 0), WEIR_CANCELLED, "out of turn");
    for (uint32_t tag = 1; tag < WEIR_TREE_TAGS_MAX; tag++)
        REQUIRE_OK(weir_tree_send(back.stream, tag, "", 0, LONG));
    REQUIRE_ERROR(weir_tree_send(back.stream, UINT32_MAX, "", 0, 0), WEIR_FULL, "different tags");
    REQUIRE_OK(weir_tree_detach(back.service, LONG));
    session_down();
}

static void the_store_outlives_the_manager(void **state)
{
    (void)state;
    weir_session_t *session =
        session_up("store = 8MiB\ntimeout = 2s\n[domain d]\nhosts = localhost*3\n");
    weir_pool_t *pool;
    REQUIRE_OK(weir_session_pool(session, &pool, NULL));
    REQUIRE_OK(weir_pool_wait(pool, 3, LONG));
    REQUIRE_OK(weir_put(pool, weir_key("k", NULL), "value", 6));
    weir_pool_close(pool);
    kill_daemon(0, 2);
    char value[6];
    REQUIRE_OK(weir_session_pool(session, &pool, NULL));
    REQUIRE_OK(weir_get(pool, weir_key("k", NULL), value, sizeof value, NULL));
    assert_string_equal(value, "value");
    weir_pool_close(pool);
    session_down();
}

#define WITH(name, settings)                                                                       \
    {                                                                                              \
        "waves_and_large_buffers_survive_a_kill_" name, waves_and_large_buffers_survive_a_kill,    \
            enter_with_settings, session_leave, settings                                           \
    }

static int enter_with_settings(void **state)
{
    settings = *state;
    return session_enter(state);
}

int main(int argc, char **argv)
{
    setenv("UCX_TLS", "tcp", 1);
    setenv("UCX_NET_DEVICES", "lo", 1);
    setenv("FI_PROVIDER", "tcp", 1);
    setenv("FI_TCP_IFACE", "lo", 1);
    const struct CMUnitTest tests[] = {
        WITH("on_shm", "transport = shm"),
        WITH("on_tcp_with_no_thread", "transport = tcp\nreceive_threads = 0"),
        WITH("with_pools", "send_threads = 2\nreceive_threads = 2\nfilter_threads = 2"),
        WITH("with_only_a_sender", "send_threads = 1\nreceive_threads = 0"),
        SESSION_TEST(casts_reach_their_targets_in_order),
        SESSION_TEST(a_live_streams_graph_is_replaced_or_refused_by_name),
        SESSION_TEST(a_domains_filters_run_both_ways_and_their_absence_is_named),
        SESSION_TEST(batches_lose_nothing_when_their_back_ends_leave),
        SESSION_TEST(a_join_waits_for_its_batches_until_the_back_ends_leave),
        SESSION_TEST(a_large_buffer_gets_through_while_another_member_comes_and_goes),
        SESSION_TEST(an_attachment_without_a_thread_is_served_by_progress),
        SESSION_TEST(a_flushed_buffer_has_left_its_process),
        SESSION_TEST(misuse_is_named),
        SESSION_TEST(the_store_outlives_the_manager),
    };
    const struct CMUnitTest further[] = {
        WITH("on_ucx", "transport = ucx"),
        WITH("on_ofi", "transport = ofi"),
    };
    if (argc > 1 && strcmp(argv[1], "--further") == 0)
        return run_chosen_tests(further, COUNT_OF(further));
    return run_chosen_tests(tests, COUNT_OF(tests));
}
