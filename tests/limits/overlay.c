/* The limits of launching, and of streams and filter graphs in a session of one daemon. */
#include <inttypes.h>
#include <string.h>

#include <weir/filter.h>
#include <weir/launch.h>

#include "../overlay/real/session.h"
#include "limit.h"

static weir_tree_service_t *service;

static weir_status_t attach(const char *name)
{
    return weir_tree_attach(&service, "test", name, WEIR_TREE_FRONT, NULL);
}

static weir_status_t detached(weir_status_t status)
{
    failure_t failure = {0};
    failure_keep(&failure, status);
    REQUIRE_OK(weir_tree_detach(service, LONG));
    return failure_raise(&failure);
}

static weir_status_t subscribe(const char *name, const char *graph)
{
    weir_tree_stream_t *stream;
    return weir_tree_subscribe(&stream, service, name, WEIR_TREE_GRAPHS(.up = graph));
}

static weir_status_t service_name(uint64_t length)
{
    TRY(attach(text_of_length("", length)));
    return detached(subscribe("s", NULL));
}

static weir_status_t stream_name(uint64_t length)
{
    REQUIRE_OK(attach("s"));
    return detached(subscribe(text_of_length("", length), NULL));
}

static weir_status_t streams(uint64_t count)
{
    weir_status_t status = attach("s");
    for (char name[32]; count-- && status == WEIR_OK;) {
        snprintf(name, sizeof name, "%" PRIu64, count);
        status = subscribe(name, NULL);
    }
    return detached(status);
}

/* Blanks between `start` and `end` bring it to that length. */
static weir_status_t subscribe_with(const char *start, const char *end, uint64_t length)
{
    char *graph = (char *)text_of_length(start, length);
    memset(graph + strlen(start), ' ', length - strlen(start));
    memcpy(graph + length - strlen(end), end, strlen(end) + 1);
    REQUIRE_OK(attach("s"));
    return detached(subscribe("s", graph));
}

static weir_status_t graph_text(uint64_t length)
{
    return subscribe_with("digraph { SRC -> DATA_SUM -> SNK", "}", length);
}

static weir_status_t filter_text(uint64_t length)
{
#define BEFORE "digraph { SRC -> v -> SNK; v [filter=\""
    return subscribe_with(BEFORE "DATA_SUM(", "f64)\"] }", strlen(BEFORE "\"] }") + length);
}

static weir_status_t word_of_a_graph(uint64_t length)
{
    char graph[2048];
    const char *word = text_of_length("", length);
    snprintf(graph, sizeof graph, "digraph { SRC -> DATA_SUM -> SNK; SRC [comment=%s] }", word);
    REQUIRE_OK(attach("s"));
    return detached(subscribe("s", graph));
}

static weir_status_t tag(uint64_t length)
{
    weir_process_t *process;
    weir_exit_t exit;
    TRY(weir_launch(&process, WEIR_LAUNCH(.command = (const char *const[]){"true", NULL},
                                          .tag = text_of_length("", length))));
    REQUIRE_OK(weir_process_wait(process, PATIENCE, &exit));
    REQUIRE(!exit.code && !exit.signal);
    weir_process_free(process);
    return WEIR_OK;
}

static weir_status_t kept_output(uint64_t size)
{
    weir_process_t *process;
    path_t script = path_of("head -c %" PRIu64 " /dev/zero | tee /dev/stderr", size);
    REQUIRE_OK(weir_launch(&process,
                           WEIR_LAUNCH(.command = (const char *const[]){"sh", "-c", script.s, NULL},
                                       .output = WEIR_OUTLET_KEEP, .errors = WEIR_OUTLET_KEEP)));
    REQUIRE_OK(weir_process_wait(process, PATIENCE, NULL));
    REQUIRE_EQUAL(weir_process_output(process).size, 16 * MIB);
    REQUIRE_EQUAL(weir_process_errors(process).size, 16 * MIB);
    bool has_overflowed = weir_process_overflowed(process);
    weir_process_free(process);
    return has_overflowed ? weir_fail(WEIR_FULL, "it overflowed") : WEIR_OK;
}

/* ---- A stream with a member at each end ---- */

static end_t front, back;

static weir_status_t parted(weir_status_t status)
{
    failure_t failure = {0};
    failure_keep(&failure, status);
    (void)weir_tree_detach(back.service, 0);
    (void)weir_tree_detach(front.service, 0);
    return failure_raise(&failure);
}

/* The back end comes second, so that a graph that is refused leaves only the front end. */
static weir_status_t connect_graph(const char *graph)
{
    back.service = NULL;
    REQUIRE_OK(weir_tree_attach(&front.service, "test", "test", WEIR_TREE_FRONT, NULL));
    TRY(weir_tree_subscribe(&front.stream, front.service, "test",
                            WEIR_TREE_GRAPHS(.up = graph, .backs = 1)));
    back = join_stream(WEIR_TREE_BACK, NULL, -1, NULL);
    return weir_tree_subscribers(front.stream, 1, LONG, NULL);
}

static weir_status_t connect_ends(const char *filter)
{
    return connect_graph(
        filter ? path_of("digraph { SRC -> v -> SNK; v [filter=\"%s\"] }", filter).s : NULL);
}

/* The caller releases it. */
static const weir_tree_message_t *next_result(void)
{
    const weir_tree_message_t *message;
    REQUIRE_OK(weir_tree_receive(front.stream, LONG, &message));
    return message;
}

static weir_status_t pass_through(const char *filter, weir_bytes_t data, uint64_t result_size,
                                  weir_bytes_t result_ending)
{
    TRY(connect_ends(filter));
    TRY(weir_tree_send(back.stream, 0, data.data, data.size, LONG));
    const weir_tree_message_t *result = next_result();
    REQUIRE_EQUAL(result->data.size, result_size);
    REQUIRE(memcmp((const char *)result->data.data + result_size - result_ending.size,
                   result_ending.data, result_ending.size) == 0);
    weir_tree_release(result);
    return WEIR_OK;
}

/* EACH adds its parameters to what it is given. */
static weir_status_t parameters(uint64_t count)
{
    char filter[64] = "EACH", stamps[64] = "", *end = filter + strlen(filter);
    for (uint64_t i = 0; i < count; i++) {
        end += sprintf(end, "%c%c%s", i ? ',' : '(', (int)('a' + i), i + 1 < count ? "" : ")");
        sprintf(stamps + 2 * i, "|%c", (int)('a' + i));
    }
    return parted(pass_through(filter, (weir_bytes_t){"x", 1}, 1 + 2 * count,
                               (weir_bytes_t){stamps, 2 * count}));
}

static weir_status_t batch_size(uint64_t size)
{
    return parted(connect_ends(path_of("SYNC_BATCH(%" PRIu64 ")", size).s));
}

/* The greatest value lies in the last bin, after which come three counts of others. */
static weir_status_t bins(uint64_t count)
{
    const uint64_t ending[] = {1, 0, 0, 0};
    return parted(pass_through(path_of("DATA_HISTOGRAM(0,1,%" PRIu64 ")", count).s,
                               (weir_bytes_t){&(double){1}, sizeof(double)},
                               (count + 3) * sizeof(uint64_t),
                               (weir_bytes_t){ending, sizeof ending}));
}

static weir_status_t top(uint64_t count)
{
    size_t size = 2 * count * sizeof(double);
    return parted(pass_through(path_of("DATA_TOP(%" PRIu64 ")", count).s,
                               (weir_bytes_t){zeros(size), size}, count * sizeof(weir_tree_top_t),
                               (weir_bytes_t){"", 0}));
}

static weir_status_t buffer(uint64_t size)
{
    return parted(
        pass_through(NULL, (weir_bytes_t){zeros(size), size}, size, (weir_bytes_t){"", 1}));
}

/* Sends a buffer of `size` and one of a byte, and gives the size of the first result. */
static size_t first_result_of_two(uint64_t size)
{
    REQUIRE_OK(weir_tree_send(back.stream, 0, zeros(size), size, LONG));
    REQUIRE_OK(weir_tree_send(back.stream, 0, "z", 1, LONG));
    const weir_tree_message_t *result = next_result();
    size_t got = result->data.size;
    weir_tree_release(result);
    return got;
}

/* The refusal is that the next buffer comes without it. */
static weir_status_t part_of_a_result(uint64_t size)
{
    REQUIRE_OK(connect_ends("DATA_CONCAT"));
    size_t got = first_result_of_two(size);
    REQUIRE(got == size || got == 1);
    return parted(got == 1 ? weir_fail(WEIR_FULL, "it was left out") : WEIR_OK);
}

/* The refusal is that it goes before its batch is full. */
static weir_status_t held_in_a_batch(uint64_t size)
{
    REQUIRE_OK(connect_graph("digraph { SRC -> \"SYNC_BATCH(2)\" -> DATA_CONCAT -> SNK }"));
    size_t got = first_result_of_two(size);
    REQUIRE(got == size || got == size + 1);
    return parted(got == size ? weir_fail(WEIR_FULL, "it went early") : WEIR_OK);
}

/* A buffer of about a MiB counts 137 bytes more than its size, and its sender's id. */
static void send_counting_as(uint64_t bytes)
{
    weir_buffer_t id = {0};
    weir_buffer_varint(&id, weir_tree_self(back.service));
    REQUIRE_OK(weir_tree_send(back.stream, 0, zeros(bytes), bytes - 137 - id.size, LONG));
    weir_buffer_free(&id);
}

/* Nobody receives. A link that is full keeps the next buffer from going, and a back end keeps one
 * that cannot go. So the last of four is refused if the first two fill both links. */
static weir_status_t fill_links(uint64_t down, uint64_t up)
{
    REQUIRE_OK(connect_ends(NULL));
    send_counting_as(down);
    send_counting_as(up);
    REQUIRE_OK(weir_tree_send(back.stream, 0, "y", 1, LONG));
    return parted(weir_tree_send(back.stream, 0, "z", 1, patience_unless_past()));
}

static weir_status_t ahead_on_the_way_up(uint64_t size)
{
    return fill_links(MIB, size);
}

static weir_status_t ahead_on_the_way_down(uint64_t size)
{
    return fill_links(size, MIB);
}

typedef enum traffic { WAVES, CASTS, QUESTIONS, LETTERS } traffic_t;

static weir_status_t send_one(traffic_t traffic, const void *data, size_t size, double patience)
{
    if (traffic == LETTERS)
        return weir_tree_tell(front.service, weir_tree_self(back.service), 0, data, size, patience);
    if (traffic == QUESTIONS)
        return weir_tree_ask(front.stream, NULL, 0, data, size, patience, NULL);
    return weir_tree_send((traffic == WAVES ? back : front).stream, 0, data, size, patience);
}

/* Nobody receives. The first send waits for the stream to open, and a later one only in vain. */
static weir_status_t run_ahead(traffic_t traffic, uint64_t count, uint64_t size)
{
    const void *data = zeros(size);
    weir_status_t status = WEIR_OK;
    REQUIRE_OK(connect_ends("SYNC_WAVE"));
    REQUIRE_OK(weir_tree_members(front.service, 1, LONG, NULL));
    for (uint64_t i = 0; i < count && status == WEIR_OK; i++)
        status = send_one(traffic, data, size, i == 0 ? LONG : patience_unless_past());
    return parted(status);
}

static weir_status_t small_waves(uint64_t count)
{
    return run_ahead(WAVES, count, 1);
}

static weir_status_t large_waves(uint64_t mebibytes)
{
    return run_ahead(WAVES, mebibytes, MIB);
}

static weir_status_t small_casts(uint64_t count)
{
    return run_ahead(CASTS, count, 1);
}

static weir_status_t large_casts(uint64_t mebibytes)
{
    return run_ahead(CASTS, mebibytes, MIB);
}

static weir_status_t questions(uint64_t count)
{
    return run_ahead(QUESTIONS, count, 1);
}

static weir_status_t small_letters(uint64_t count)
{
    return run_ahead(LETTERS, count, 1);
}

static weir_status_t large_letters(uint64_t mebibytes)
{
    return run_ahead(LETTERS, mebibytes, MIB);
}

const limit_t overlay_limits[] = {
    {"name of a service", service_name, 100, .words = "100 bytes", .needs_session = true},
    {"name of a stream", stream_name, 100, .words = "100 bytes", .needs_session = true},
    {"a filter's text", filter_text, 1024, .words = "1024 bytes", .needs_session = true},
    {"parameters of a filter", parameters, 16, .words = "16 parameters", .needs_session = true},
    {"a program's tag", tag, 128, .words = "128 bytes"},
    {0},
};

const limit_t costly_overlay_limits[] = {
    {"a graph's text", graph_text, MIB, .words = "1 MiB", .needs_session = true},
    {"a word of a graph", word_of_a_graph, 512, .words = "512 bytes", .needs_session = true},
    {"output that is kept", kept_output, 16 * MIB, .words = "overflowed"},
    {"size of a batch", batch_size, 1 << 20, .words = "to 1048576", .needs_session = true},
    {"bins of a filter", bins, 65536, .words = "to 65536", .needs_session = true},
    {"k of DATA_TOP", top, 65536, .words = "to 65536", .needs_session = true},
    {"streams", streams, 1024, .words = "1024 streams", .needs_session = true},
    {"a buffer", buffer, 256 * MIB, .words = "256 MiB", .needs_session = true},
    {"a part of a result", part_of_a_result, 256 * MIB - 32, .words = "left out",
     .needs_session = true},
    {"held in a batch", held_in_a_batch, 64 * MIB - 64, .words = "went early",
     .needs_session = true},
    {"ahead on the way up", ahead_on_the_way_up, MIB - 1, .words = "no front end has taken",
     .needs_session = true},
    {"ahead on the way down", ahead_on_the_way_down, MIB - 1, .words = "no front end has taken",
     .needs_session = true},
    {"small waves ahead", small_waves, 1024, .words = "no front end has taken",
     .needs_session = true},
    {"large waves ahead", large_waves, 8, .words = "no front end has taken", .needs_session = true},
    {"small casts ahead", small_casts, 512, 1024, .words = "have not been received",
     .needs_session = true},
    {"large casts ahead", large_casts, 8, .words = "have not been received", .needs_session = true},
    {"questions ahead", questions, 1024, .words = "answers taken", .needs_session = true},
    {"small letters ahead", small_letters, 256, .words = "has not taken", .needs_session = true},
    {"large letters ahead", large_letters, 2, .words = "has not taken", .needs_session = true},
    {0},
};
