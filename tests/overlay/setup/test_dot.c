#include <fcntl.h>
#include <unistd.h>

#include "support/checks.h"

#include "overlay/dot.h"

static weir_status_t parse(const char *text, dot_t *dot)
{
    return dot_parse((weir_bytes_t){text, strlen(text)}, (const char *[]){"host", "size", NULL},
                     dot);
}

static void require_sample(void)
{
    dot_t dot;
    REQUIRE_OK(parse("\xEF\xBB\xBF// a comment\r\nDiGraph {\r\n z -> {y\xC2\xA0\"x 1\"}\r\n"
                     " y [Host=\"a.b\", shape=box]\r w -> z; z -> w\r\n}\r\n",
                     &dot));
    const char *names[] = {"z", "y", "x 1", "w"};
    const dot_edge_t edges[] = {{0, 1}, {0, 2}, {3, 0}, {0, 3}};
    REQUIRE_EQUAL(dot.nodes.count, 4);
    REQUIRE_EQUAL(dot.edges.count, 4);
    for (size_t i = 0; i < 4; i++) {
        REQUIRE_TEXT(dot.nodes.items[i].name, names[i]);
        REQUIRE((dot.nodes.items[i].values[0] != NULL) == (i == 1));
        REQUIRE(!dot.nodes.items[i].values[1]);
    }
    REQUIRE(memcmp(dot.edges.items, edges, sizeof edges) == 0);
    REQUIRE_TEXT(dot.nodes.items[1].values[0], "a.b");
    REQUIRE_EQUAL(dot.attributes.count, 2);
    dot_free(&dot);
}

static void bad_text_is_refused_quietly_and_spoils_nothing(void **state)
{
    (void)state;
    static char long_word[2000];
    memset(long_word, 'x', sizeof long_word - 1);
    const char *cases[][2] = {
        {"", "no graph"},
        {"digraph {\n a -> b\n b -> ;\n}", "syntax error in line 3"},
        {"digraph {\r\n a -> b [x=1, y\r\n", "syntax error in line 3"},
        {"digraph { subgraph { a -> { b", "syntax error in line 1"},
        {"digraph { a -> \"b }", "line 1"},
        {"digraph { a -> <<<b }", "line 1"},
        {"digraph { a /* b }", "line 1"},
        {"/* digraph { a }", "no graph"},
        {"\"digraph { a }", "no graph"},
        {"<<<digraph { a }", "no graph"},
        {"digraph { a }\n}", "line 2"},
        {"digraph { ; \"a }", "line 1"},
        {"digraph { a } digraph { b } digraph { c }", "more than one"},
        {"graph { a -- b }", "no directions"},
        {"digraph {\n10.0.0.1 -> b }", "quotation marks"},
        {"\uFEFFdigraph {\u200B\n a [host=oss-2] }", "line 2 near ']'; an edge is ->, and a name"},
        {"digraph { a [host=b, HOST=c] }", "twice"},
        {long_word, "limit"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int saved = dup(2), file = open("printed", O_WRONLY | O_CREAT | O_APPEND, 0600);
        dup2(file, 2);
        dot_t dot;
        weir_status_t status = parse(cases[i][0], &dot);
        dup2(saved, 2);
        close(saved);
        close(file);
        REQUIRE_ERROR(status, WEIR_INVALID, cases[i][1]);
        dot_free(&dot);
        require_sample();
    }
    REQUIRE_EQUAL(bytes_under("printed"), 0);
}

static void *parse_often(void *unused)
{
    for (int i = 0; i < 100; i++)
        require_sample();
    return unused;
}

static void threads_may_parse_at_once(void **state)
{
    pthread_t thread;
    REQUIRE_OK(thread_start(&thread, "parser", parse_often, NULL));
    parse_often(state);
    pthread_join(thread, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(bad_text_is_refused_quietly_and_spoils_nothing),
        TEST(threads_may_parse_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
