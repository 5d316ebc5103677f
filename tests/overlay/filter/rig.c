#include "rig.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_DAEMONS = 12 };

weir_buffer_t plan_of(const char *body, bool upstream)
{
    char text[4096];
    snprintf(text, sizeof text, "digraph { %s }", body);
    weir_buffer_t plan = {0};
    REQUIRE_OK(plan_compile(text, upstream, &plan));
    return plan;
}

graph_t *graph_from(const weir_buffer_t *plan)
{
    static filters_t *filters;
    if (!filters)
        REQUIRE_OK(filters_load((const char *[]){EXAMPLE_LIBRARY, TEST_LIBRARY}, 2, &filters));
    graph_t *graph;
    REQUIRE_OK(graph_open(buffer_contents(plan), filters, &graph));
    return graph;
}

graph_t *graph_of(const char *body, bool upstream)
{
    weir_buffer_t plan = plan_of(body, upstream);
    graph_t *graph = graph_from(&plan);
    weir_buffer_free(&plan);
    return graph;
}

void add_packet(bundle_t *bundle, weir_tree_id_t from, uint32_t tag, const void *data, size_t size)
{
    packet_t *packet = packet_make(tag, SET_OF_ONE(from), size);
    REQUIRE(packet);
    memcpy(packet->data, data, size);
    REQUIRE_OK(bundle_add(bundle, packet));
}

void add_text(bundle_t *bundle, weir_tree_id_t from, uint32_t tag, const char *text)
{
    add_packet(bundle, from, tag, text, strlen(text));
}

void run_in_place(graph_t *graph, turn_t turn, bundle_t *bundle)
{
    bundle_t out = {0};
    REQUIRE_OK(graph_run(graph, turn, bundle, &out));
    REQUIRE_EQUAL(bundle->count, 0);
    bundle_free(bundle);
    *bundle = out;
}

const char *take_texts(bundle_t *bundle)
{
    static char text[1024];
    *text = '\0';
    for (size_t i = 0; i < bundle->count; i++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s%.*s", i ? " " : "",
                 (int)bundle->items[i]->size, (const char *)bundle->items[i]->data);
    bundle_free(bundle);
    return text;
}

static void send_over_wire(bundle_t *from, bundle_t *to)
{
    weir_buffer_t wire = {0};
    ids_t scratch = {0};
    bundle_encode(from, &wire);
    weir_cursor_t in = weir_cursor(wire.data, wire.size);
    bundle_decode(&in, &scratch, to);
    REQUIRE(!in.failed && in.left == 0);
    ids_free(&scratch);
    weir_buffer_free(&wire);
    bundle_free(from);
}

bundle_t run_tree(const weir_buffer_t *plan, const bundle_t *members, size_t result_max,
                  uint64_t *random)
{
    bundle_t inboxes[MOST_DAEMONS] = {0};
    size_t count = 1 + random_below(random, MOST_DAEMONS);
    uint64_t layout = random_next(random);
    for (size_t i = 0; i < members->count; i++) {
        uint64_t member = layout + set_first(members->items[i]->from);
        REQUIRE_OK(
            bundle_add(&inboxes[random_below(&member, count)], packet_copy(members->items[i])));
    }
    for (size_t daemon = count; daemon-- > 0;) {
        graph_t *graph = graph_from(plan);
        if (result_max)
            graph_limit_results(graph, result_max);
        run_in_place(graph, (turn_t){.at_root = daemon == 0, .flush = true}, &inboxes[daemon]);
        graph_free(graph);
        for (size_t i = 0; result_max && i < inboxes[daemon].count; i++)
            REQUIRE_AT_MOST(inboxes[daemon].items[i]->size, result_max);
        if (daemon > 0)
            send_over_wire(&inboxes[daemon], &inboxes[random_below(random, daemon)]);
    }
    return inboxes[0];
}

static int saved_stderr;

void start_log(void)
{
    setenv("WEIR_LOG", "warning", 1);
    saved_stderr = dup(2);
    int file = open("log", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    REQUIRE(saved_stderr >= 0 && file >= 0 && dup2(file, 2) == 2);
    close(file);
}

const char *end_log(void)
{
    static char *text;
    dup2(saved_stderr, 2);
    close(saved_stderr);
    setenv("WEIR_LOG", "off", 1);
    free(text);
    text = read_whole_file("log", NULL);
    return text;
}
