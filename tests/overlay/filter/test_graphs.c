/* Forks, joins, chains, batches, users' filters and the way down. */
#include <math.h>
#include <stdlib.h>

#include "rig.h"

enum { MOST_INNER = 7, MOST_MEMBERS = 20, TAGS = 3 };

/* Random graphs are made of these, on buffers of one double. */
typedef enum step { PASS, BATCH, SHIFT, SUM, MAXIMUM, STEP_COUNT } step_t;
static const char *const step_filters[] = {"SYNC_TAG", "SYNC_BATCH(100000,5)", "SHIFT(3)",
                                           "DATA_SUM", "DATA_MAX"};

/* All that the model needs to know of a set of buffers. */
typedef struct summary {
    double count, sum, max;
} summary_t;

static summary_t merged(summary_t a, summary_t b)
{
    return (summary_t){a.count + b.count, a.sum + b.sum, fmax(a.max, b.max)};
}

static summary_t after(step_t step, summary_t in)
{
    if (step == SHIFT)
        return (summary_t){in.count, in.sum + 3 * in.count, in.max + 3};
    double result = step == SUM ? in.sum : in.max;
    return step == SUM || step == MAXIMUM ? (summary_t){1, result, result} : in;
}

/* Vertex 0 is SRC, and the others are v1 and so on. */
typedef struct design {
    size_t count;
    step_t steps[1 + MOST_INNER];
    bool edges[1 + MOST_INNER][1 + MOST_INNER], ends[1 + MOST_INNER];
} design_t;

static weir_buffer_t random_plan(design_t *design, bool by_tag, uint64_t *random)
{
    *design = (design_t){.count = 2 + random_below(random, MOST_INNER)};
    char body[2000] = "", names[1 + MOST_INNER][24] = {"SRC"};
    size_t size = 0;
    bool leads_on[1 + MOST_INNER] = {0};
    if (by_tag)
        size += (size_t)sprintf(body, "SRC -> %s;", strcpy(names[0], "SYNC_TAG"));
    for (size_t to = 1; to < design->count; to++) {
        /* A batch would put the tags together again. */
        do
            design->steps[to] = (step_t)random_below(random, STEP_COUNT);
        while (by_tag && design->steps[to] == BATCH);
        sprintf(names[to], "v%zu", to);
        size += (size_t)sprintf(body + size, "v%zu [filter=\"%s\"];", to,
                                step_filters[design->steps[to]]);
        do {
            size_t from = random_below(random, to);
            design->edges[from][to] = leads_on[from] = true;
            size += (size_t)sprintf(body + size, "%s -> v%zu;", names[from], to);
        } while (!random_below(random, 4));
    }
    for (size_t i = 0; i < design->count; i++) {
        design->ends[i] = !leads_on[i] || !random_below(random, 4);
        if (design->ends[i])
            size += (size_t)sprintf(body + size, "%s -> SNK;", names[i]);
    }
    return plan_of(body, true);
}

static summary_t summary_of(const bundle_t *bundle, uint32_t tag, weir_bytes_t plan, size_t vertex)
{
    summary_t summary = {0};
    for (size_t i = 0; i < bundle->count; i++) {
        const packet_t *packet = bundle->items[i];
        const char *name = plan_exit_name(plan, packet->exit);
        double value = *(const double *)packet->data;
        if (packet->tag == tag && (*name == 'v' ? (size_t)(name[1] - '0') : 0) == vertex)
            summary = merged(summary, (summary_t){1, value, value});
    }
    return summary;
}

static void require_model(const design_t *design, weir_bytes_t plan, const bundle_t *members,
                          const bundle_t *out, uint32_t tag)
{
    summary_t model[1 + MOST_INNER] = {summary_of(members, tag, plan, 0)};
    for (size_t to = 0; to < design->count; to++) {
        for (size_t from = 0; from < to; from++)
            if (design->edges[from][to])
                model[to] = merged(model[to], model[from]);
        if (model[to].count > 0)
            model[to] = after(design->steps[to], model[to]);
        summary_t got = summary_of(out, tag, plan, to),
                  wanted = design->ends[to] ? model[to] : (summary_t){0};
        REQUIRE(got.count == wanted.count && got.sum == wanted.sum && got.max == wanted.max);
    }
}

static void any_graph_on_any_tree_gives_what_one_process_would(void **state)
{
    (void)state;
    for (uint64_t round = 0, random = 1; round < 1500; round++) {
        design_t design;
        uint32_t tags = round % 2 ? TAGS : 1;
        weir_buffer_t plan = random_plan(&design, tags > 1, &random);
        bundle_t members = {0};
        for (uint64_t id = 1 + random_below(&random, MOST_MEMBERS); id > 0; id--)
            add_packet(&members, id, (uint32_t)random_below(&random, tags),
                       &(double){(double)random_below(&random, 1000)}, 8);
        bundle_t out = run_tree(&plan, &members, 0, &random);
        for (uint32_t tag = 0; tag < tags; tag++)
            require_model(&design, buffer_contents(&plan), &members, &out, tag);
        bundle_free(&out);
        bundle_free(&members);
        weir_buffer_free(&plan);
    }
}

static void a_daemon_sends_one_packet_for_each_branch(void **state)
{
    (void)state;
    weir_buffer_t plan =
        plan_of("SRC -> SYNC_WAVE -> {DATA_SUM DATA_MAX} -> DATA_CONCAT -> SNK", true);
    graph_t *graph = graph_from(&plan);
    bundle_t bundle = {0};
    for (uint64_t id = 0; id < 10; id++)
        add_packet(&bundle, id, 0, &(double){(double)id}, 8);
    run_in_place(graph, (turn_t){.flush = true}, &bundle);
    REQUIRE_EQUAL(bundle.count, 2);
    packet_t *sum = bundle.items[0];
    REQUIRE_TEXT(plan_exit_name(buffer_contents(&plan), sum->exit), "DATA_SUM");
    bundle.items[0] = bundle.items[1];
    bundle.items[1] = sum;
    run_in_place(graph, AT_ROOT_NOW, &bundle);
    REQUIRE_EQUAL(bundle.count, 1);
    REQUIRE(bytes_equal(packet_bytes(bundle.items[0]), (weir_bytes_t){(double[]){45, 9}, 16}));
    bundle_free(&bundle);
    graph_free(graph);
    weir_buffer_free(&plan);
}

static void a_wave_filter_at_a_join_has_one_from_each_predecessor(void **state)
{
    (void)state;
    graph_t *graph = graph_of("SRC -> SYNC_WAVE -> {DATA_SUM DATA_MAX} -> both -> DATA_CONCAT -> "
                              "SNK; both [filter=SYNC_WAVE]",
                              true);
    bundle_t bundle = {0};
    for (uint64_t id = 0; id < 10; id++)
        add_packet(&bundle, id, 0, &(double){(double)id}, 8);
    run_in_place(graph, (turn_t){.flush = true}, &bundle);
    run_in_place(graph, AT_ROOT_NOW, &bundle);
    REQUIRE_EQUAL(bundle.count, 1);
    REQUIRE(bytes_equal(packet_bytes(bundle.items[0]), (weir_bytes_t){(double[]){45, 9}, 16}));
    bundle_clear(&bundle);
    graph_free(graph);

    graph = graph_of("SRC -> {a b} -> SYNC_TAG_WAVE -> DATA_CONCAT -> SNK; "
                     "a [filter=SYNC_TAG]; b [filter=SYNC_TAG]",
                     true);
    add_text(&bundle, 0, 1, "x");
    add_text(&bundle, 0, 2, "y");
    run_in_place(graph, AT_ROOT_NOW, &bundle);
    REQUIRE_TEXT(take_texts(&bundle), "xx yy");
    graph_free(graph);
}

/* Sends each letter from one member, tagged by its case, and gives the texts that come out. */
static const char *send_letters(graph_t *graph, turn_t turn, const char *letters)
{
    bundle_t bundle = {0};
    for (; *letters; letters++)
        add_packet(&bundle, 0, *letters < 'a', letters, 1);
    run_in_place(graph, turn, &bundle);
    return take_texts(&bundle);
}

#define AT(time) ((turn_t){.at_root = true, .now = (time)})

static void a_batch_goes_when_it_is_full_or_due(void **state)
{
    (void)state;
    graph_t *graph = graph_of("SRC -> \"SYNC_BATCH(4,2000)\" -> DATA_CONCAT -> SNK", true);
    REQUIRE(graph_may_hold(graph) && isinf(graph_deadline(graph)));
    REQUIRE_TEXT(send_letters(graph, AT(1), "aB"), "");
    REQUIRE_TEXT(send_letters(graph, AT(2), "c"), "");
    REQUIRE(graph_deadline(graph) == 3);
    REQUIRE_TEXT(send_letters(graph, AT(2.5), "defghi"), "aBcd efgh");
    REQUIRE(graph_deadline(graph) == 4.5);
    REQUIRE_TEXT(send_letters(graph, AT(4.4), ""), "");
    REQUIRE_TEXT(send_letters(graph, AT(4.5), ""), "i");
    REQUIRE_TEXT(send_letters(graph, AT(5), "jklm"), "jklm");
    REQUIRE_TEXT(send_letters(graph, AT_ROOT_NOW, "n"), "n");
    REQUIRE(isinf(graph_deadline(graph)));
    REQUIRE_TEXT(send_letters(graph, AT(6), "o"), "");
    graph_free(graph);

    graph = graph_of("SRC -> \"SYNC_TAG_BATCH(3,1000)\" -> DATA_CONCAT -> SNK", true);
    REQUIRE_TEXT(send_letters(graph, AT(0), "a"), "");
    REQUIRE_TEXT(send_letters(graph, AT(0.5), "AbBc"), "abc");
    REQUIRE(graph_deadline(graph) == 1.5);
    REQUIRE_TEXT(send_letters(graph, AT(1.5), "d"), "AB");
    graph_free(graph);
}

/* Four daemons in a row get buffers at random times, and run when their graphs ask. */
static uint64_t run_batches(const char *body, uint64_t size, bool exact, uint64_t *random)
{
    enum { DAEMONS = 4, SENT = 60 };
    graph_t *graphs[DAEMONS];
    for (int i = 0; i < DAEMONS; i++)
        graphs[i] = graph_of(body, true);
    uint64_t counted = 0, sent = 0;
    for (int tick = 0, idle = 0; idle < 3 * DAEMONS; tick++, idle += sent == SENT) {
        bundle_t bundle = {0};
        for (int i = DAEMONS; i-- > 0;) {
            for (; sent < SENT && random_below(random, 2); sent++)
                add_packet(&bundle, sent, 0, &(double){1}, 8);
            if (bundle.count > 0 || graph_deadline(graphs[i]) <= tick)
                run_in_place(graphs[i], (turn_t){.at_root = i == 0, .now = tick}, &bundle);
        }
        for (size_t i = 0; i < bundle.count; i++) {
            const double *pair = bundle.items[i]->data;
            uint64_t senders = weir_tree_set_size(bundle.items[i]->from);
            REQUIRE(bundle.items[i]->size == 16 && pair[0] == (double)senders && pair[1] == 1);
            REQUIRE(exact ? senders == size : senders <= size);
            counted += senders;
        }
        bundle_free(&bundle);
    }
    for (int i = 0; i < DAEMONS; i++)
        graph_free(graphs[i]);
    return SENT - counted;
}

static void batches_count_members_buffers_across_daemons(void **state)
{
    (void)state;
    for (uint64_t round = 0, random = 1; round < 200; round++) {
        int size = 1 + (int)random_below(&random, 14);
        bool exact = round % 2;
        char body[200];
        snprintf(body, sizeof body,
                 "SRC -> \"SYNC_BATCH(%d%s)\" -> {DATA_SUM DATA_MEAN} -> DATA_CONCAT -> SNK", size,
                 exact ? "" : ",2000");
        REQUIRE_EQUAL(run_batches(body, (uint64_t)size, exact, &random), exact ? 60 % size : 0);
    }
}

static void what_batches_hold_is_bounded(void **state)
{
    (void)state;
    graph_t *graph = graph_of("SRC -> \"SYNC_TAG_BATCH(1000)\" -> SNK", true);
    bundle_t bundle = {0};
    for (uint32_t tag = 0; tag < 1025; tag++)
        add_text(&bundle, 0, tag, tag == 0 ? "oldest" : "");
    run_in_place(graph, AT(0), &bundle);
    REQUIRE_TEXT(take_texts(&bundle), "oldest");
    run_in_place(graph, AT_ROOT_NOW, &bundle);
    REQUIRE_EQUAL(bundle.count, 1024);
    bundle_clear(&bundle);
    for (int i = 1; i <= 4; i++) {
        REQUIRE_OK(bundle_add(&bundle, packet_make(0, SET_OF_ONE(0), 16 * MIB)));
        run_in_place(graph, AT(0), &bundle);
        REQUIRE_EQUAL(bundle.count, i == 4 ? 4 : 0);
    }
    bundle_free(&bundle);
    graph_free(graph);
}

static void the_example_library_maps_once_and_reduces_everywhere(void **state)
{
    (void)state;
    weir_buffer_t plan = plan_of("SRC -> SYNC_WAVE -> a -> b -> SNK;"
                                 "a [filter=\"shift( -1.0 )\"]; b [filter=NORM]",
                                 true);
    bundle_t members = {0};
    for (uint64_t id = 0; id <= 16; id++)
        add_packet(&members, id, 0, &(double){4}, id == 16 ? 3 : 8);
    for (uint64_t round = 0, random = 1; round < 30; round++) {
        start_log();
        bundle_t out = run_tree(&plan, &members, 0, &random);
        REQUIRE(strstr(end_log(), "'a' left out what rank 16 of domain 0 sent: 3 bytes are not"));
        REQUIRE(out.count == 1 && *(double *)out.items[0]->data == 12);
        REQUIRE(out.items[0]->weight == 16 && weir_tree_set_size(out.items[0]->from) == 16);
        bundle_free(&out);
    }
    bundle_free(&members);
    weir_buffer_free(&plan);

    graph_t *graph = graph_of("SRC -> b -> SNK; b [filter=NORM]", true);
    add_text(&members, 1, 0, "odd");
    run_in_place(graph, AT_ROOT_NOW, &members);
    REQUIRE_EQUAL(members.count, 0);
    add_text(&members, 1, 0, "odd");
    add_packet(&members, 2, 0, (double[]){3, 4}, 16);
    run_in_place(graph, AT_ROOT_NOW, &members);
    REQUIRE(*(double *)members.items[0]->data == 5 &&
            sets_equal(members.items[0]->from, SET_OF_ONE(2)));
    bundle_free(&members);
    graph_free(graph);
}

/* Through three daemons. */
static const char *send_along(const char *body, bool upstream, const char *letters)
{
    bundle_t bundle = {0};
    for (; *letters; letters++)
        add_packet(&bundle, 0, 0, letters, 1);
    for (int i = 0; i < 3; i++) {
        graph_t *graph = graph_of(body, upstream);
        run_in_place(graph, (turn_t){.at_root = i == (upstream ? 2 : 0), .flush = true}, &bundle);
        graph_free(graph);
    }
    return take_texts(&bundle);
}

#define THROUGH(filter) "SRC -> f -> SNK; f [filter=\"" filter "\"]"

static void a_filter_runs_where_its_kind_says(void **state)
{
    (void)state;
    for (int upstream = 0; upstream < 2; upstream++) {
        REQUIRE_TEXT(send_along(THROUGH("EACH(1, 'two' ,3\\\\,4)"), upstream, "a"),
                     "a|1|two|3\\|4");
        REQUIRE_TEXT(send_along(THROUGH("EACH(3\\,4)"), upstream, "a!b"), "a|3,4 b|3,4");
        REQUIRE_TEXT(send_along(THROUGH("HOP(h)"), upstream, "ab"), "ab|h|h|h");
        REQUIRE_TEXT(send_along(THROUGH("HOP(h)"), upstream, "!b"), "");
        REQUIRE_TEXT(send_along(THROUGH("LAST(l)"), upstream, "ab"), "ab|l");
        REQUIRE_TEXT(send_along(THROUGH("DATA_CONCAT"), upstream, "ab"), "ab");
        REQUIRE_TEXT(send_along("SRC -> SNK; " THROUGH("EACH(e)"), upstream, "a"), "a a|e");
    }
    const char *chain = "SRC -> f -> g -> SNK; f [filter=\"HOP(f)\"]; g [filter=\"HOP(g)\"]";
    REQUIRE_TEXT(send_along(chain, true, "a"), "a|f|f|f|g");
    REQUIRE_TEXT(send_along(chain, false, "a"), "a|f|g|g|g");
}

static void users_filters_are_refused_by_name(void **state)
{
    (void)state;
    filters_t *filters;
    const char *libraries[] = {EXAMPLE_LIBRARY, TEST_LIBRARY, TEST_LIBRARY};
    REQUIRE_OK(filters_load(libraries, COUNT_OF(libraries), &filters));
    const char *cases[][2] = {
        {THROUGH("SHFIT(1)"),
         "no filter 'SHFIT', built in or in this domain's libraries; the nearest is SHIFT"},
        {THROUGH("sum"), "the nearest is DATA_SUM"},
        {THROUGH("SHIFT(x)"), "vertex 'f': SHIFT: expected one number"},
        {THROUGH("NORM(2)"), "NORM: it takes no parameters"},
        {THROUGH("HOP(silent)"), "gave no reason"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        weir_buffer_t plan = plan_of(cases[i][0], true);
        graph_t *graph;
        REQUIRE_ERROR(graph_open(buffer_contents(&plan), filters, &graph), WEIR_INVALID,
                      cases[i][1]);
        weir_buffer_free(&plan);
    }
    filters_free(filters);

    REQUIRE_ERROR(filters_load((const char *[]){"./absent.so"}, 1, &filters), WEIR_UNSUPPORTED,
                  "filter library './absent.so'");
    const char *flaws[] = {"size", "'data_mine' cannot name", "IDLE needs",
                           "already a filter named each"};
    for (size_t i = 0; i < COUNT_OF(flaws); i++) {
        setenv("FILTER_FLAW", (char[]){(char)('0' + i), '\0'}, 1);
        weir_status_t status = filters_load(libraries, 2, &filters);
        unsetenv("FILTER_FLAW");
        REQUIRE_ERROR(status, WEIR_INVALID, flaws[i]);
    }
}

int main(void)
{
    setenv("WEIR_LOG", "off", 1);
    const struct CMUnitTest tests[] = {
        TEST(any_graph_on_any_tree_gives_what_one_process_would),
        TEST(a_daemon_sends_one_packet_for_each_branch),
        TEST(a_wave_filter_at_a_join_has_one_from_each_predecessor),
        TEST(a_batch_goes_when_it_is_full_or_due),
        TEST(batches_count_members_buffers_across_daemons),
        TEST(what_batches_hold_is_bounded),
        TEST(the_example_library_maps_once_and_reduces_everywhere),
        TEST(a_filter_runs_where_its_kind_says),
        TEST(users_filters_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
