/* The limits of launching, and of streams and filter graphs in a session of one daemon. */
#include <inttypes.h>
#include <string.h>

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

static weir_status_t filter_with(const char *start, uint64_t number)
{
    REQUIRE_OK(attach("s"));
    return detached(
        subscribe("s", path_of("digraph { SRC -> \"%s%" PRIu64 ")\" -> SNK }", start, number).s));
}

static weir_status_t batch_size(uint64_t size)
{
    return filter_with("SYNC_BATCH(", size);
}

static weir_status_t bins(uint64_t count)
{
    return filter_with("DATA_HISTOGRAM(0,1,", count);
}

static weir_status_t top(uint64_t count)
{
    return filter_with("DATA_TOP(", count);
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

static weir_status_t buffer(uint64_t size)
{
    end_t front = join_stream(WEIR_TREE_FRONT, NULL, -1, NULL);
    end_t back = join_stream(WEIR_TREE_BACK, NULL, -1, NULL);
    failure_t failure = {0};
    if (failure_keep(&failure, weir_tree_send(back.stream, 0, zeros(size), size, LONG)) ==
        WEIR_OK) {
        const weir_tree_message_t *message;
        REQUIRE_OK(weir_tree_receive(front.stream, LONG, &message));
        REQUIRE_EQUAL(message->data.size, size);
        weir_tree_release(message);
    }
    REQUIRE_OK(weir_tree_detach(back.service, LONG));
    REQUIRE_OK(weir_tree_detach(front.service, LONG));
    return failure_raise(&failure);
}

const limit_t overlay_limits[] = {
    {"name of a service", service_name, 100, .words = "100 bytes", .needs_session = true},
    {"name of a stream", stream_name, 100, .words = "100 bytes", .needs_session = true},
    {"a filter's text", filter_text, 1024, .words = "1024 bytes", .needs_session = true},
    {"a program's tag", tag, 128, .words = "128 bytes"},
    {0},
};

const limit_t costly_overlay_limits[] = {
    {"a graph's text", graph_text, MIB, .words = "1 MiB", .needs_session = true},
    {"size of a batch", batch_size, 1 << 20, .words = "to 1048576", .needs_session = true},
    {"bins of a filter", bins, 65536, .words = "to 65536", .needs_session = true},
    {"k of DATA_TOP", top, 65536, .words = "to 65536", .needs_session = true},
    {"streams", streams, 1024, .words = "1024 streams", .needs_session = true},
    {"a buffer", buffer, 256 * MIB, .words = "256 MiB", .needs_session = true},
    {0},
};
