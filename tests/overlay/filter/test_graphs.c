/* Forks, joins, chains, batches, users' filters and the way down. */
#include <math.h>
#include <stdlib.h>

#include "rig.h"

enum { MOST_INNER = 7, MOST_MEMBERS = 20, TAGS = 3 };

/* Random graphs are made of these, on buffers of one double. */
typedef enum step {
    PASS,
    BATCH,
    TAG_BATCH,
    SHIFT,
    SUM,
    MAXIMUM,
    WAVE,
    TAG_WAVE,
    STEP_COUNT
} step_t;
static const char *const step_filters[] = {"SYNC_TAG",
                                           "SYNC_BATCH(100000,5)",
                                           "SYNC_TAG_BATCH(100000,5)",
                                           "SHIFT(3)",
                                           "DATA_SUM",
                                           "DATA_MAX",
                                           "SYNC_WAVE",
                                           "SYNC_TAG_WAVE"};

/* What comes before them, ending in the vertex that they take for their source. */
typedef struct head {
    const char *text, *source;
    uint32_t tags;
    bool bars_batches;
} head_t;

static const head_t heads[] = {
    {"", "SRC", 1, false},
    {"SRC -> SYNC_TAG;", "SYNC_TAG", TAGS, false},
    {"SRC -> SYNC_WAVE;", "SYNC_WAVE", 1, true},
    {"SRC -> SYNC_WAVE -> SYNC_TAG_WAVE;", "SYNC_TAG_WAVE", TAGS, true},
    {"SRC -> m -> SYNC_TAG_WAVE; m [filter=\"SHIFT(0)\"];", "SYNC_TAG_WAVE", TAGS, false},
};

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

/* Vertex 0 is the head's source, and the others are v1 and so on. */
typedef struct design {
    size_t count;
    step_t steps[1 + MOST_INNER];
    bool edges[1 + MOST_INNER][1 + MOST_INNER], ends[1 + MOST_INNER];
} design_t;

static bool may_stand(step_t step, const head_t *head, bool follows_source)
{
    if (step == WAVE || step == TAG_WAVE)
        return !follows_source || *head->text;
    if (step == BATCH && head->tags > 1) /* it would put the tags together again */
        return false;
    return (step != BATCH && step != TAG_BATCH) || !head->bars_batches;
}

static weir_buffer_t random_plan(design_t *design, const head_t *head, uint64_t *random)
{
    *design = (design_t){.count = 2 + random_below(random, MOST_INNER)};
    char body[2000], names[1 + MOST_INNER][24];
    size_t size = (size_t)sprintf(body, "%s", head->text);
    bool leads_on[1 + MOST_INNER] = {0};
    sprintf(names[0], "%s", head->source);
    for (size_t to = 1; to < design->count; to++) {
        sprintf(names[to], "v%zu", to);
        do {
            size_t from = random_below(random, to);
            design->edges[from][to] = leads_on[from] = true;
            size += (size_t)sprintf(body + size, "%s -> v%zu;", names[from], to);
        } while (!random_below(random, 3));
        do
            design->steps[to] = (step_t)random_below(random, STEP_COUNT);
        while (!may_stand(design->steps[to], head, design->edges[0][to]));
        size += (size_t)sprintf(body + size, "v%zu [filter=\"%s\"];", to,
                                step_filters[design->steps[to]]);
    }
    for (size_t i = 0; i < design->count; i++) {
        design->ends[i] = !leads_on[i] || !random_below(random, 4);
        if (design->ends[i])
            size += (size_t)sprintf(body + size, "%s -> SNK;", names[i]);
    }
    return plan_of(body, true);
}

static size_t vertex_of(weir_bytes_t plan, const packet_t *packet)
{
    const char *name = plan_exit_name(plan, packet->exit);
    return *name == 'v' ? (size_t)(name[1] - '0') : 0;
}

static summary_t summary_of(const bundle_t *bundle, uint32_t tag, weir_bytes_t plan, size_t vertex)
{
    summary_t summary = {0};
    for (size_t i = 0; i < bundle->count; i++) {
        const packet_t *packet = bundle->items[i];
        double value = *(const double *)packet->data;
        if (packet->tag == tag && vertex_of(plan, packet) == vertex)
            summary = merged(summary, (summary_t){1, value, value});
    }
    return summary;
}

/* From model[0], what each of the other vertices puts out. */
static void run_model(const design_t *design, summary_t *model)
{
    for (size_t to = 0; to < design->count; to++) {
        for (size_t from = 0; from < to; from++)
            if (design->edges[from][to])
                model[to] = merged(model[to], model[from]);
        if (model[to].count > 0)
            model[to] = after(design->steps[to], model[to]);
    }
}

static bundle_t random_members(uint32_t tags, uint64_t *random)
{
    bundle_t members = {0};
    for (uint64_t id = 1 + random_below(random, MOST_MEMBERS); id > 0; id--)
        add_packet(&members, id, (uint32_t)random_below(random, tags),
                   &(double){(double)random_below(random, 1000)}, 8);
    return members;
}

static void require_model(const design_t *design, weir_bytes_t plan, const bundle_t *members,
                          const bundle_t *out, uint32_t tag)
{
    summary_t model[1 + MOST_INNER] = {summary_of(members, tag, plan, 0)};
    run_model(design, model);
    for (size_t to = 0; to < design->count; to++) {
        summary_t got = summary_of(out, tag, plan, to),
                  wanted = design->ends[to] ? model[to] : (summary_t){0};
        REQUIRE(got.count == wanted.count && got.sum == wanted.sum && got.max == wanted.max);
    }
}

static void any_graph_on_any_tree_gives_what_one_process_would(void **state)
{
    (void)state;
    for (uint64_t round = 0, random = 1; round < 3000; round++) {
        design_t design;
        const head_t *head = &heads[round % COUNT_OF(heads)];
        uint32_t tags = head->tags;
        weir_buffer_t plan = random_plan(&design, head, &random);
        bundle_t members = random_members(tags, &random);
        bundle_t out = run_tree(&plan, &members, 0, &random);
        for (uint32_t tag = 0; tag < tags; tag++)
            require_model(&design, buffer_contents(&plan), &members, &out, tag);
        bundle_free(&out);
        bundle_free(&members);
        weir_buffer_free(&plan);
    }
}

/* Wherever the batches were cut, each of a reducing vertex's results is what the model makes of the
 * members that it names, and each member is in one of them. */
static void require_whole_batches(const design_t *design, weir_bytes_t plan,
                                  const bundle_t *members, const bundle_t *out, size_t vertex)
{
    uint64_t seen = 0;
    for (size_t i = 0; i < out->count; i++) {
        const packet_t *result = out->items[i];
        if (vertex_of(plan, result) != vertex)
            continue;
        summary_t model[1 + MOST_INNER] = {0};
        for (size_t j = 0; j < members->count; j++) {
            double value = *(const double *)members->items[j]->data;
            if (!sets_meet(result->from, members->items[j]->from))
                continue;
            REQUIRE(!(seen >> j & 1));
            seen |= (uint64_t)1 << j;
            model[0] = merged(model[0], (summary_t){1, value, value});
        }
        run_model(design, model);
        REQUIRE(model[0].count <= 4 && model[vertex].sum == *(const double *)result->data);
    }
    REQUIRE_EQUAL(seen, ((uint64_t)1 << members->count) - 1);
}

static void any_graph_after_a_timed_batch_works_on_whole_batches(void **state)
{
    (void)state;
    const head_t head = {"SRC -> b; b [filter=\"SYNC_BATCH(4,1000)\"];", "b", 1, true};
    for (uint64_t round = 0, random = 1; round < 1000; round++) {
        design_t design;
        weir_buffer_t plan = random_plan(&design, &head, &random);
        bundle_t members = random_members(1, &random), out = run_tree(&plan, &members, 0, &random);
        for (size_t i = 1; i < design.count; i++)
            if (design.ends[i] && (design.steps[i] == SUM || design.steps[i] == MAXIMUM))
                require_whole_batches(&design, buffer_contents(&plan), &members, &out, i);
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

static void a_wave_filter_after_one_filter_has_one_set_from_it(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"m -> SYNC_WAVE", "aBcDe"},
        {"m -> SYNC_TAG_WAVE", "ace BD"},
        {"m -> SYNC_TAG -> SYNC_WAVE", "ace BD"},
        {"m -> \"SYNC_BATCH(2)\" -> SYNC_WAVE", "aB cD"},
        {"m -> \"SYNC_BATCH(4)\" -> SYNC_TAG_WAVE", "ac BD"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char body[200];
        snprintf(body, sizeof body, "SRC -> %s -> DATA_CONCAT -> SNK; m [filter=EACH]",
                 cases[i][0]);
        graph_t *graph = graph_of(body, true);
        REQUIRE_TEXT(send_letters(graph, AT(0), "aBcDe"), cases[i][1]);
        graph_free(graph);
    }
}

/* The naive model: adds to `waves` the k-th batch of each size, for each k that all have reached.
 */
static void model_waves(const char *letters, const size_t *sizes, size_t count, bool flush,
                        char *waves)
{
    for (size_t k = 0, length = strlen(letters);; k++) {
        char wave[200] = "";
        bool is_whole = true;
        for (size_t i = 0; i < count; i++) {
            is_whole &= (k + 1) * sizes[i] <= length;
            if (k * sizes[i] < length)
                strncat(wave, letters + k * sizes[i], sizes[i]);
        }
        if (flush ? !*wave : !is_whole)
            return;
        sprintf(waves + strlen(waves), "%s ", wave);
    }
}

/* The letters come to a daemon or to the root above it, in random runs. With `by_tag` each case is
 * a stream of its own. */
static void check_waiting_join(bool by_tag, uint64_t *random)
{
    size_t sizes[3], count = 2 + random_below(random, 2);
    char body[400], sent[2][32] = {""}, got[2][400] = {""};
    int size =
        sprintf(body, "w [filter=SYNC_%sWAVE]; w -> DATA_GATHER -> SNK;", by_tag ? "TAG_" : "");
    for (size_t i = 0; i < count; i++) {
        sizes[i] = 1 + random_below(random, 4);
        size += sprintf(body + size, "SRC -> b%zu -> w; b%zu [filter=\"SYNC_%sBATCH(%zu%s)\"];", i,
                        i, by_tag ? "TAG_" : "", sizes[i], random_below(random, 2) ? ",1000" : "");
    }
    graph_t *below = graph_of(body, true), *root = graph_of(body, true);
    for (int turn = 0, letter = 0; turn <= 6; turn++) {
        bundle_t bundle = {0};
        for (uint64_t run = random_below(random, 4); run > 0; run--, letter++) {
            uint32_t tag = (uint32_t)random_below(random, 2);
            char text[] = {(char)((tag ? 'A' : 'a') + letter), '\0'};
            add_text(&bundle, 0, tag, text);
            *strchr(sent[by_tag && tag], '\0') = *text;
        }
        if (random_below(random, 2))
            run_in_place(below, (turn_t){0}, &bundle);
        run_in_place(root, (turn_t){.at_root = true, .flush = turn == 6}, &bundle);
        for (size_t i = 0; i < bundle.count; i++) {
            char *text = got[by_tag && bundle.items[i]->tag];
            weir_tree_part_t part;
            for (weir_bytes_t rest = packet_bytes(bundle.items[i]);
                 weir_tree_next_part(&rest, &part);)
                strncat(text, part.data.data, 1);
            strncat(text, " ", 2);
        }
        bundle_free(&bundle);
        for (int tag = 0; tag < 2; tag++) {
            char wanted[400] = "";
            model_waves(sent[tag], sizes, count, turn == 6, wanted);
            REQUIRE_TEXT(got[tag], wanted);
        }
    }
    graph_free(below);
    graph_free(root);
}

static void a_wave_filter_at_a_join_waits_for_the_batches_in_its_branches(void **state)
{
    (void)state;
    for (uint64_t round = 0, random = 1; round < 300; round++)
        check_waiting_join(round % 2, &random);

    graph_t *graph = graph_of("SRC -> m -> {b w}; b -> w -> DATA_CONCAT -> SNK; m [filter=EACH];"
                              "b [filter=\"SYNC_BATCH(2,1000)\"]; w [filter=SYNC_WAVE]",
                              true);
    REQUIRE_TEXT(send_letters(graph, AT(0), "ab"), "abab");
    REQUIRE_TEXT(send_letters(graph, AT(0), "c"), "");
    REQUIRE(graph_deadline(graph) == 1);
    REQUIRE_TEXT(send_letters(graph, AT(1), ""), "cc");
    REQUIRE_TEXT(send_letters(graph, AT(1), "d"), "");
    graph_free(graph);
}

/* The root has "ab" when "cde" comes from a daemon, in `risen` packets. */
static void check_join_after_batch(const char *middle, size_t risen, const char *results)
{
    char body[300];
    snprintf(body, sizeof body,
             "SRC -> b -> %s -> all -> SNK; b [filter=\"SYNC_BATCH(4,1000)\"];"
             "all [filter=DATA_CONCAT]",
             middle);
    graph_t *below = graph_of(body, true), *root = graph_of(body, true);
    REQUIRE_TEXT(send_letters(root, AT(0), "ab"), "");
    bundle_t bundle = {0};
    for (const char *letter = "cde"; *letter; letter++)
        add_packet(&bundle, 0, 0, letter, 1);
    run_in_place(below, (turn_t){.flush = true}, &bundle);
    size_t count = bundle.count;
    run_in_place(root, AT_ROOT_NOW, &bundle);
    REQUIRE_TEXT(take_texts(&bundle), results);
    REQUIRE_EQUAL(count, risen);
    graph_free(below);
    graph_free(root);
}

static void the_branches_of_a_join_have_the_same_batch(void **state)
{
    (void)state;
    check_join_after_batch("{DATA_CONCAT all}; DATA_CONCAT", 3, "abcdabcd ee");
    check_join_after_batch("{DATA_CONCAT SYNC_WAVE}; DATA_CONCAT -> SYNC_WAVE", 3, "abcdabcd ee");
}

static void a_batch_that_is_reduced_before_the_fork_is_made_at_every_daemon(void **state)
{
    (void)state;
    check_join_after_batch("DATA_CONCAT -> {SYNC_TAG all}; SYNC_TAG", 1, "abab cdecde");
    check_join_after_batch("DATA_CONCAT -> {SYNC_TAG SYNC_WAVE}; SYNC_TAG -> SYNC_WAVE", 1,
                           "abab cdecde");
}

static void what_a_join_holds_is_bounded_and_none_of_it_is_lost(void **state)
{
    (void)state;
    graph_t *graph = graph_of(
        "SRC -> DATA_CONCAT -> w -> SNK; SRC -> \"DATA_TOP(1)\" -> \"SYNC_BATCH(9999)\" -> w;"
        "w [filter=SYNC_TAG_WAVE]",
        true);
    bundle_t bundle = {0};
    start_log();
    for (uint32_t tag = 0; tag <= 1024; tag++) {
        add_packet(&bundle, 0, tag, &(double){1}, 8);
        run_in_place(graph, AT(0), &bundle);
        REQUIRE_EQUAL(bundle.count, tag == 1024);
    }
    REQUIRE(strstr(end_log(), "'w' is over its limit of 64 MiB or 1024 tags"));
    REQUIRE_EQUAL(bundle.items[0]->tag, 0);
    bundle_clear(&bundle);
    run_in_place(graph, AT_ROOT_NOW, &bundle);
    REQUIRE_EQUAL(bundle.count, 1024 + 1025);
    bundle_clear(&bundle);

    /* DATA_TOP leaves out buffers of an odd size, so its branch stays silent. The first three are
     * within 2 KiB of the limit. */
    const size_t sizes[] = {2 * KIB + 1, 32 * MIB - 2 * KIB + 1, 32 * MIB - 2 * KIB + 1,
                            2 * KIB + 1, 2 * KIB + 1};
    start_log();
    for (uint32_t i = 0; i < COUNT_OF(sizes); i++) {
        packet_t *packet = packet_make(0, SET_OF_ONE(i), sizes[i]);
        REQUIRE_OK(bundle_add(&bundle, packet));
        memset(packet->data, 0, packet->size);
        run_in_place(graph, AT(0), &bundle);
        REQUIRE_EQUAL(bundle.count, i >= 3);
        REQUIRE(i < 3 || sets_equal(bundle.items[0]->from, SET_OF_ONE(i - 3)));
        bundle_clear(&bundle);
    }
    REQUIRE(!strstr(end_log(), "over its limit"));
    run_in_place(graph, AT_ROOT_NOW, &bundle);
    REQUIRE_EQUAL(bundle.count, 3);
    bundle_free(&bundle);
    graph_free(graph);
}

/* Four daemons in a row get buffers at random times, and run when their graphs ask. Gives how many
 * are in no sum. */
static uint64_t run_batches(const char *body, uint64_t size, bool exact, uint64_t *random)
{
    enum { DAEMONS = 4, SENT = 60 };
    weir_buffer_t plan = plan_of(body, true);
    graph_t *graphs[DAEMONS];
    for (int i = 0; i < DAEMONS; i++)
        graphs[i] = graph_from(&plan);
    uint64_t in_sums = 0, in_means = 0, sent = 0;
    for (int tick = 0, idle = 0; idle < 3 * DAEMONS; tick++, idle += sent == SENT) {
        bundle_t bundle = {0};
        for (int i = DAEMONS; i-- > 0;) {
            for (; sent < SENT && random_below(random, 2); sent++)
                add_packet(&bundle, sent, 0, &(double){1}, 8);
            if (bundle.count > 0 || graph_deadline(graphs[i]) <= tick)
                run_in_place(graphs[i], (turn_t){.at_root = i == 0, .now = tick}, &bundle);
        }
        for (size_t i = 0; i < bundle.count; i++) {
            const packet_t *packet = bundle.items[i];
            const char *name = plan_exit_name(buffer_contents(&plan), packet->exit);
            size_t sums = strcmp(name, "DATA_MEAN") != 0, means = strcmp(name, "DATA_SUM") != 0;
            const double *values = packet->data;
            uint64_t senders = weir_tree_set_size(packet->from);
            REQUIRE_EQUAL(packet->size, 8 * (sums + means));
            REQUIRE((!sums || values[0] == (double)senders) && (!means || values[sums] == 1));
            REQUIRE(exact ? senders == size : senders <= size);
            in_sums += sums * senders;
            in_means += means * senders;
        }
        bundle_free(&bundle);
    }
    for (int i = 0; i < DAEMONS; i++)
        graph_free(graphs[i]);
    weir_buffer_free(&plan);
    REQUIRE_EQUAL(in_sums, in_means);
    return SENT - in_sums;
}

static void batches_count_members_buffers_across_daemons(void **state)
{
    (void)state;
    for (uint64_t round = 0, random = 1; round < 200; round++) {
        int size = 1 + (int)random_below(&random, 14);
        bool exact = round % 2;
        char body[200];
        snprintf(body, sizeof body, "SRC -> \"SYNC_BATCH(%d%s)\" -> {DATA_SUM DATA_MEAN} -> %s SNK",
                 size, exact ? "" : ",2000", round % 4 < 2 ? "DATA_CONCAT ->" : "");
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
        TEST(any_graph_after_a_timed_batch_works_on_whole_batches),
        TEST(a_daemon_sends_one_packet_for_each_branch),
        TEST(a_wave_filter_at_a_join_has_one_from_each_predecessor),
        TEST(a_batch_goes_when_it_is_full_or_due),
        TEST(a_wave_filter_after_one_filter_has_one_set_from_it),
        TEST(a_wave_filter_at_a_join_waits_for_the_batches_in_its_branches),
        TEST(the_branches_of_a_join_have_the_same_batch),
        TEST(a_batch_that_is_reduced_before_the_fork_is_made_at_every_daemon),
        TEST(what_a_join_holds_is_bounded_and_none_of_it_is_lost),
        TEST(batches_count_members_buffers_across_daemons),
        TEST(what_batches_hold_is_bounded),
        TEST(the_example_library_maps_once_and_reduces_everywhere),
        TEST(a_filter_runs_where_its_kind_says),
        TEST(users_filters_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
