/* Trees from fan-outs and from DOT files, against a naive model. */
#include <stdlib.h>

#include "support/checks.h"

#include "overlay/setup/setup.h"

static weir_status_t read_domain(const char *keys, setup_t *setup)
{
    char text[256];
    snprintf(text, sizeof text, "[session]\nname = s\n[domain d]\n%s\n", keys);
    write_text_file("s.ini", text);
    return setup_read("s.ini", setup);
}

static weir_status_t read_topology(const char *graph, setup_t *setup)
{
    write_text_file("t.dot", graph);
    return read_domain("topology = t.dot", setup);
}

/* Of each level: its daemons, and the fewest and most children that they have. */
typedef struct level {
    size_t daemons, fewest, most;
} level_t;

static void survey(const place_t *place, level_t *level)
{
    size_t children = 0;
    const place_t *child = place + 1;
    for (; child <= place + place->descendants; child += child->descendants + 1, children++)
        survey(child, level + 1);
    REQUIRE(child == place + place->descendants + 1);
    level->fewest = level->daemons++ ? MIN(level->fewest, children) : children;
    level->most = MAX(level->most, children);
}

static void levels_fill_in_turn_and_the_last_evenly(void **state)
{
    (void)state;
    const struct {
        const char *keys;
        level_t levels[6];
    } cases[] = {
        {"hosts = n[1-1024]\nfanout = 16, 32",
         {{1, 16, 16}, {16, 32, 32}, {512, 0, 1}, {495, 0, 0}}},
        {"hosts = n[1-64]\nfanout = 16 32", {{1, 16, 16}, {16, 2, 3}, {47, 0, 0}}},
        {"hosts = localhost*3\nfanout = 1", {{1, 1, 1}, {1, 1, 1}, {1, 0, 0}}},
        {"hosts = n", {{1, 0, 0}}},
        {"hosts = n[1-100000]\nport = 7000",
         {{1, 32, 32}, {32, 32, 32}, {1024, 32, 32}, {32768, 2, 3}, {66175, 0, 0}}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        setup_t setup;
        level_t levels[6] = {0};
        REQUIRE_OK(read_domain(cases[i].keys, &setup));
        survey(setup.domains.items->places.items, levels);
        REQUIRE(memcmp(levels, cases[i].levels, sizeof levels) == 0);
        REQUIRE(setup.domains.items->leaf_count >= 1);
        setup_free(&setup);
    }
}

static void a_local_tree_has_its_leaves_and_no_daemon_to_spare(void **state)
{
    (void)state;
    setup_t setup;
    for (uint32_t leaves = 1; leaves < 150; leaves++) {
        for (uint32_t fanout = 2; fanout < 40; fanout += 3) {
            level_t levels[MOST_LEVELS] = {0};
            REQUIRE_OK(setup_local("x", leaves, fanout, &setup));
            const domain_t *domain = setup.domains.items;
            survey(domain->places.items, levels);
            for (size_t i = 0; i < MOST_LEVELS; i++)
                REQUIRE_AT_MOST(levels[i].most, fanout);
            size_t inner = 0;
            for (int64_t tops = leaves; tops > 1; tops -= fanout - 1)
                inner++;
            REQUIRE_EQUAL(domain->leaf_count, leaves);
            REQUIRE_EQUAL(domain->places.count, leaves + inner);
            setup_free(&setup);
        }
    }
    const uint32_t refused[][2] = {{0, 2}, {2, 1}, {1, 0}, {UINT32_MAX, 2}};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        REQUIRE_STATUS(setup_local("x", refused[i][0], refused[i][1], &setup), WEIR_INVALID);
        setup_free(&setup);
    }
}

enum { MOST = 40 };

typedef struct model {
    size_t count, parents[MOST], orders[MOST];
    uint32_t next_leaf, next_other;
} model_t;

/* Returns the place after the node's subtree. */
static const place_t *compare(model_t *model, size_t node, const place_t *place)
{
    char host[16];
    snprintf(host, sizeof host, "h%zu", node);
    REQUIRE_TEXT(place->host, host);
    REQUIRE_EQUAL(place->order, model->orders[node]);
    REQUIRE_EQUAL(place->rank, place->descendants ? model->next_other++ : model->next_leaf++);
    const place_t *next = place + 1;
    for (size_t child = 1; child < model->count; child++)
        if (model->parents[child] == node)
            next = compare(model, child, next);
    REQUIRE_EQUAL(place->descendants, next - place - 1);
    return next;
}

static void random_topologies_are_numbered_as_promised_and_print_back(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 100; seed++) {
        uint64_t random = seed;
        model_t model = {.count = 1 + seed % MOST};
        char graph[4096] = "strict digraph {\n", *end = graph + strlen(graph);
        for (size_t i = model.count; i-- > 0;)
            end += sprintf(end, "h%zu\n", i);
        for (size_t i = 1; i < model.count; i++) {
            model.parents[i] = random_below(&random, i);
            end += sprintf(end, "h%zu -> h%zu\n", model.parents[i], i);
        }
        *end = '}';
        for (size_t order = 0, next = 1; order < model.count; order++)
            for (size_t i = 1; i < model.count; i++)
                if ((model.parents[i] == 0 || order > 0) && model.orders[model.parents[i]] == order)
                    model.orders[i] = next++;

        weir_buffer_t printed = {0};
        for (int round = 0; round < 2; round++) {
            setup_t setup;
            REQUIRE_OK(read_topology(round ? (char *)printed.data : graph, &setup));
            const domain_t *domain = setup.domains.items;
            model.next_leaf = 0;
            model.next_other = domain->leaf_count;
            compare(&model, 0, domain->places.items);
            REQUIRE_EQUAL(model.next_leaf, domain->leaf_count);
            setup_print_dot(&setup, &printed);
            weir_buffer_u8(&printed, 0);
            setup_free(&setup);
        }
        weir_buffer_free(&printed);
    }
}

static void what_is_no_tree_is_refused_by_name(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"digraph { a -> b -> c -> a }", "a cycle through 'c' -> 'a'"},
        {"digraph { a -> a }", "a cycle through 'a' -> 'a'"},
        {"digraph { z; r -> s; x -> y -> x; y -> z }", "disconnected from the root"},
        {"digraph { r -> a -> b -> a }", "'a' has two parents, 'r' and 'b'"},
        {"digraph { a -> b; c -> d }", "two roots, 'a' and 'c'"},
        {"digraph { a -> b; c }", "disconnected"},
        {"digraph { a -> {b c} -> d }", "'d' has two parents, 'b' and 'c'"},
        {"digraph { a [hots=x] }", "'hots' is unknown; a daemon has 'host'"},
        {"digraph { a [host=\"-x\"] }", "the host of 'a'"},
        {"digraph { }", "not 0"},
        {"graph { a -- b }", "digraph"},
        {"digraph {\n a -> }", "line 2"},
    };
    setup_t setup;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        REQUIRE_ERROR(read_topology(cases[i][0], &setup), WEIR_INVALID, cases[i][1]);
        REQUIRE(strstr(weir_last_error(), "s.ini:4: /") && strstr(weir_last_error(), "t.dot"));
        setup_free(&setup);
    }
    REQUIRE_OK(read_domain("hosts = n[1-64]\nfanout = 1", &setup));
    setup_free(&setup);
    REQUIRE_ERROR(read_domain("hosts = n[1-100000]\nfanout = 1", &setup), WEIR_INVALID,
                  "64 levels, at 'n65'");
    setup_free(&setup);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(levels_fill_in_turn_and_the_last_evenly),
        TEST(a_local_tree_has_its_leaves_and_no_daemon_to_spare),
        TEST(random_topologies_are_numbered_as_promised_and_print_back),
        TEST(what_is_no_tree_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
