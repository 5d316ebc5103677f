/* What is accepted as a graph, what is refused, and plans and packets that are damaged. */
#include <stdlib.h>

#include "rig.h"

static const char wave_example[] = "strict digraph {\n"
                                   "   SRC -> SYNC -> AGGR-> SNK;\n"
                                   "   SYNC [filter=\"SYNC_TAG_WAVE\"];\n"
                                   "   AGGR [filter=\"DATA_CONCAT\"];\n"
                                   "}\n";

static void a_graph_works_however_it_is_typed(void **state)
{
    (void)state;
    const char *texts[] = {
        wave_example,
        "\xEF\xBB\xBF"
        "Strict DiGraph g {\r\n\r\n AGGR [Filter = \" data_concat ( ) \"]\r\n"
        "AGGR -> snk\r\nsrc -> Sync_Tag_Wave -> AGGR [color=red]\r\n}\r\n",
        "digraph { SRC -> \"SYNC_TAG_WAVE()\" -> AGGR -> SNK; AGGR -> SNK // twice\n"
        "AGGR [filter=DATA_CONCAT, shape=box] }",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        weir_buffer_t plan = {0};
        REQUIRE_OK(plan_compile(texts[i], true, &plan));
        REQUIRE_EQUAL(plan_waves(buffer_contents(&plan)), TAG_WAVES);
        graph_t *graph = graph_from(&plan);
        REQUIRE(!graph_may_hold(graph));
        bundle_t wave = {0};
        add_text(&wave, 1, 9, "flake");
        add_text(&wave, 0, 9, "snow");
        run_in_place(graph, AT_ROOT_NOW, &wave);
        REQUIRE_TEXT(plan_exit_name(buffer_contents(&plan), wave.items[0]->exit), "AGGR");
        REQUIRE_TEXT(plan_exit_name(buffer_contents(&plan), 0), "");
        REQUIRE_TEXT(plan_exit_name(buffer_contents(&plan), 5), "");
        REQUIRE_TEXT(take_texts(&wave), "snowflake");
        graph_free(graph);
        weir_buffer_free(&plan);
    }
}

static void an_empty_plan_passes_everything_on(void **state)
{
    (void)state;
    graph_t *graph = graph_from(&(weir_buffer_t){0});
    bundle_t bundle = {0};
    add_text(&bundle, 1, 0, "b");
    add_text(&bundle, 0, 0, "a");
    run_in_place(graph, (turn_t){0}, &bundle);
    REQUIRE_TEXT(take_texts(&bundle), "b a");
    REQUIRE_EQUAL(plan_waves((weir_bytes_t){0}), NO_WAVES);
    REQUIRE_TEXT(plan_exit_name((weir_bytes_t){0}, 1), "");
    graph_free(graph);
}

static void require_refusal(const char *body, bool upstream, const char *why)
{
    char text[4096];
    snprintf(text, sizeof text, "digraph { %s }", body);
    weir_buffer_t plan = {0};
    REQUIRE_ERROR(plan_compile(text, upstream, &plan), WEIR_INVALID, why);
    REQUIRE_EQUAL(plan.size, 0);
}

static void a_bad_shape_is_refused_by_name(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"SRC -> a -> b -> c -> SNK; c -> b",
         "upstream filter graph: there is a cycle through 'b', 'c'"},
        {"SRC -> a -> a -> SNK", "cycle through 'a'"},
        {"SRC -> SNK -> SRC", "cycle through 'SRC', 'SNK'"},
        {"SRC -> SNK; a -> SNK", "'a' cannot be reached"},
        {"a -> SRC -> SNK", "'a' cannot be reached"},
        {"SRC -> SNK; SRC -> a -> b", "'b' is a dead end"},
        {"SRC -> SNK -> a", "'a' is a dead end"},
        {"SRC; SNK", "'SRC' is a dead end"},
        {"", "there is no SRC"},
        {"SRC -> SINK", "there is no SNK"},
        {"SRC -> SNK; src -> SNK", "'SRC' and 'src'"},
        {"SRC -> SNK; SNK [filter=DATA_SUM]", "SNK is reserved"},
        {"SRC -> a -> SNK", "'a' has no filter"},
        {"SRC -> a -> SNK; a [fliter=DATA_SUM]", "is 'fliter' meant"},
        {"SRC -> SYNC_WAVE -> SNK; SRC -> SNK", "only successor of SRC"},
        {"SRC -> DATA_SUM -> SYNC_WAVE -> SNK; SRC -> SYNC_WAVE", "only successor of SRC"},
        {"SRC -> {DATA_SUM SYNC_TAG_WAVE} -> SNK", "only successor of SRC"},
        {"SRC -> {DATA_SUM \"SYNC_BATCH(2)\"} -> \"SYNC_WAVE(2)\" -> SNK", "expected SYNC_WAVE()"},
        {"SRC -> SYNC_WAVE -> \"SYNC_BATCH(2)\" -> SNK", "cannot follow waves of the back ends"},
        {"SRC ->\n-> SNK", "line 2"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        require_refusal(cases[i][0], true, cases[i][1]);
    require_refusal("SRC -> SYNC_WAVE -> SNK", false, "only upstream");
    require_refusal("SRC -> DATA_SUM -> SYNC_WAVE -> SNK", false, "only upstream");
    require_refusal("SRC -> \"SYNC_TAG_BATCH(2,5)\" -> SNK", false, "only upstream");
}

static void a_wave_filter_may_follow_any_filter_and_warns_if_back_ends_make_no_waves(void **state)
{
    (void)state;
    const struct {
        const char *body;
        waves_t waves;
        const char *warning;
    } cases[] = {
        {"SRC -> m -> SYNC_WAVE -> DATA_SUM -> SNK; m [filter=\"SHIFT(1)\"]", NO_WAVES,
         "'SYNC_WAVE' waits only for 'm', and not for every back end"},
        {"w [filter=sync_tag_wave]; SRC -> SYNC_TAG -> w -> SNK", NO_WAVES,
         "'w' waits only for 'SYNC_TAG'"},
        {"SRC -> \"SYNC_BATCH(2)\" -> SYNC_WAVE -> \"SYNC_BATCH(3)\" -> SNK", NO_WAVES,
         "put it directly after SRC"},
        {"SRC -> SYNC_WAVE -> DATA_SUM -> w -> SNK; w [filter=SYNC_WAVE]", WAVES, NULL},
        {"SRC -> SYNC_TAG_WAVE -> SYNC_WAVE -> SNK", TAG_WAVES, NULL},
        {"SRC -> \"SYNC_BATCH(2,5)\" -> {DATA_SUM DATA_MAX} -> SYNC_WAVE -> SNK", NO_WAVES, NULL},
        {"SRC -> {DATA_SUM \"SYNC_BATCH(2,5)\"} -> SYNC_WAVE -> SNK", NO_WAVES, NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start_log();
        weir_buffer_t plan = plan_of(cases[i].body, true);
        const char *log = end_log();
        REQUIRE(cases[i].warning ? strstr(log, cases[i].warning) != NULL : !*log);
        REQUIRE_EQUAL(plan_waves(buffer_contents(&plan)), cases[i].waves);
        graph_free(graph_from(&plan));
        weir_buffer_free(&plan);
    }
}

static void a_bad_filter_is_refused_by_name(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"DATA_SUMM", "vertex 'v': there is no filter 'DATA_SUMM'; the nearest is DATA_SUM"},
        {"sync_bacth(4)", "the nearest is SYNC_BATCH"},
        {"DATA_SUM(f16)", "vertex 'v': DATA_SUM: type is 'f16'"},
        {"DATA_SUM(f64,2)", "too many parameters; expected DATA_SUM([type])"},
        {"DATA_SUM(f64", "must end with ')'"},
        {"DATA_SUM f64", "is not a filter"},
        {"DATA_CONCAT(1)", "too many"},
        {"SYNC_BATCH", "too few parameters; expected SYNC_BATCH(size[,ms])"},
        {"SYNC_BATCH(0)", "size is '0'"},
        {"SYNC_BATCH(1048577)", "from 1 to 1048576"},
        {"SYNC_BATCH(4,)", "ms is ''"},
        {"SYNC_BATCH(4,-1)", "ms is '-1'"},
        {"SYNC_BATCH(4,2s)", "ms is '2s'"},
        {"DATA_TOP(1.5)", "k is '1.5'"},
        {"DATA_HISTOGRAM(1,1,4)", "must be less than"},
        {"DATA_HISTOGRAM(nan,1,4)", "min is 'nan'"},
        {"DATA_HISTOGRAM(-1e308,1e308,4)", "too far apart"},
        {"DATA_HISTOGRAM(0,1,65537)", "bins is"},
        {"MINE(,,,,,,,,,,,,,,,,)", "limit of 16 parameters"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char body[200];
        snprintf(body, sizeof body, "SRC -> v -> SNK; v [filter=\"%s\"]", cases[i][0]);
        require_refusal(body, true, cases[i][1]);
    }
}

static const char *chain_of(int vertices)
{
    static char body[2000];
    size_t size = (size_t)sprintf(body, "SRC; SNK; node [filter=DATA_CONCAT]; SRC");
    for (int i = 2; i < vertices; i++)
        size += (size_t)sprintf(body + size, " -> v%d", i);
    sprintf(body + size, " -> SNK");
    return body;
}

static void a_graph_has_up_to_64_vertices(void **state)
{
    (void)state;
    graph_t *graph = graph_of(chain_of(64), true);
    bundle_t bundle = {0};
    add_text(&bundle, 0, 0, "through");
    run_in_place(graph, AT_ROOT_NOW, &bundle);
    REQUIRE_TEXT(take_texts(&bundle), "through");
    graph_free(graph);
    require_refusal(chain_of(65), true, "65 vertices are over the limit of 64");
}

static void add_damaged_packets(bundle_t *bundle, uint64_t *random)
{
    for (int i = 0; i < 16; i++) {
        uint32_t words[16];
        for (size_t j = 0; j < COUNT_OF(words); j++)
            words[j] = (uint32_t)random_next(random) >> (random_below(random, 8) ? 31 : 0);
        size_t size = random_below(random, 9) * 8 - (i % 5 == 0);
        add_packet(bundle, random_below(random, 9), words[0], words, MIN(size, sizeof words));
        bundle->items[i]->exit = (uint8_t)(i == 0 ? words[1] : random_below(random, 14));
        bundle->items[i]->weight = i % 2 ? 1 : random_next(random);
    }
}

static void damaged_plans_and_partial_results_do_no_harm(void **state)
{
    (void)state;
    weir_buffer_t plan =
        plan_of("SRC -> \"SYNC_TAG_BATCH(3,1)\" -> {DATA_SUM DATA_MEAN \"DATA_TOP(2)\" DATA_GROUP "
                "DATA_CONCAT \"DATA_HISTOGRAM(0,1,2)\"} -> DATA_GATHER -> SNK; DATA_CONCAT -> SNK;"
                "DATA_SUM -> {\"SYNC_BATCH(2)\" SYNC_TAG} -> SYNC_WAVE -> SNK",
                true);
    size_t opened = 0, results = 0;
    for (uint64_t round = 0, random = 1; round < 6000; round++) {
        size_t size = round % 10 == 1 ? 1 + random_below(&random, plan.size) : plan.size;
        unsigned char *bytes = malloc(size);
        REQUIRE(bytes);
        memcpy(bytes, plan.data, size);
        for (uint64_t flips = round % 3; flips > 0; flips--)
            bytes[random_below(&random, size)] ^= (unsigned char)(1 << random_below(&random, 8));
        weir_bytes_t damaged = {bytes, size};
        REQUIRE(strlen(plan_exit_name(damaged, (uint8_t)round)) < size);
        graph_t *graph;
        if (graph_open(damaged, NULL, &graph) == WEIR_OK) {
            REQUIRE_EQUAL(plan_waves(damaged), NO_WAVES);
            bundle_t bundle = {0};
            add_damaged_packets(&bundle, &random);
            run_in_place(graph, (turn_t){.at_root = round % 2, .flush = round % 5}, &bundle);
            results += bundle.count;
            opened++;
            bundle_free(&bundle);
            graph_free(graph);
        }
        free(bytes);
    }
    REQUIRE(opened > 2000 && opened < 5000 && results > opened);
    weir_buffer_free(&plan);
}

int main(void)
{
    setenv("WEIR_LOG", "off", 1);
    const struct CMUnitTest tests[] = {
        TEST(a_graph_works_however_it_is_typed),
        TEST(an_empty_plan_passes_everything_on),
        TEST(a_bad_shape_is_refused_by_name),
        TEST(a_bad_filter_is_refused_by_name),
        TEST(a_wave_filter_may_follow_any_filter_and_warns_if_back_ends_make_no_waves),
        TEST(a_graph_has_up_to_64_vertices),
        TEST(damaged_plans_and_partial_results_do_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
