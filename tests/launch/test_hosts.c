#include <stdlib.h>
#include <string.h>

#include "programs.h"

static void require_expansion(const char *list, const char *expected)
{
    weir_buffer_t names = {0};
    size_t count, ends = 0;
    REQUIRE_OK(weir_hosts_expand(list, &names, &count));
    for (size_t i = 0; i < names.size; i++) {
        ends += names.data[i] == '\0';
        names.data[i] = names.data[i] ? names.data[i] : ' ';
    }
    weir_buffer_u8(&names, 0);
    REQUIRE_TEXT((char *)names.data, expected);
    REQUIRE_EQUAL(count, ends);
    weir_buffer_free(&names);
}

static void lists_expand_in_order(void **state)
{
    (void)state;
    require_expansion("login, n[08-10,3]", "login n08 n09 n10 n3 ");
    require_expansion(" a\tb,,c,\r\n", "a b c ");
    require_expansion("r[1-2]n[ 9 - 10 , 0 ].x", "r1n9.x r1n10.x r1n0.x r2n9.x r2n10.x r2n0.x ");
    require_expansion("h*2, n[1-2] * 2,[7]", "h h n1 n1 n2 n2 7 ");
    require_expansion("", "");
}

static void bad_lists_are_refused_and_add_nothing(void **state)
{
    (void)state;
    char long_name[400] = "";
    memset(long_name, 'x', sizeof long_name - 1);
    const char *const cases[][2] = {
        {"a, n[1-", "a number"},
        {"n[1", "or ]"},
        {"n[]", "a number"},
        {"n[a-c]", "a number"},
        {"n[5-2]", "backwards"},
        {"n[1-05]", "padded"},
        {"n1]", "stray ]"},
        {"*4", "stray *"},
        {"n*0", "1 or more"},
        {"n*2x", "1 or more"},
        {"n [1-2]", "ambiguous"},
        {"n\x01", "control"},
        {"n[0-1048576]", "limit of 1048576"},
        {"n[1-1024]m[0-1024]", "limit"},
        {"a, n*1048576", "limit"},
        {"n[1-32]*576460752303423488", "limit"},
        {"n[1-99999999999999999999]", "18 digits"},
        {long_name, "255 bytes"},
    };
    weir_buffer_t names = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t count;
        REQUIRE_ERROR(weir_hosts_expand(cases[i][0], &names, &count), WEIR_INVALID, cases[i][1]);
        REQUIRE_EQUAL(names.size + count, 0);
    }
    REQUIRE_ERROR(weir_hosts_fold(WORDS("a,b"), 1, &names), WEIR_INVALID, "'a,b'");
    weir_buffer_free(&names);
}

static void require_fold(const char *const *names, const char *expected)
{
    size_t count = 0;
    while (names[count])
        count++;
    weir_buffer_t list = {0};
    weir_buffer_u8(&list, '>');
    REQUIRE_OK(weir_hosts_fold(names, count, &list));
    REQUIRE_TEXT((char *)list.data + 1, expected);
    REQUIRE_EQUAL(list.size, strlen(expected) + 2);
    weir_buffer_free(&list);
}

static void names_fold(void **state)
{
    (void)state;
    require_fold(WORDS("7", "0", "2", "1", "3", "2"), "[0-3,7]");
    require_fold(WORDS("n10", "n9", "login", "n", "n8"), "login,n,n[8-10]");
    require_fold(WORDS("n099", "n100", "n098", "m1"), "m1,n[098-100]");
    require_fold(WORDS("n1-ib0", "n2-ib0", "n3-ib0"), "n[1-3]-ib0");
    require_fold(WORDS("n9", "n010"), "n[9,010]");
    require_fold(WORDS(NULL), "");
}

static void folding_and_expanding_keep_the_set(void **state)
{
    (void)state;
    enum { MOST = 60 };
    static const char *const prefixes[] = {"", "n", "r1n", "r02n", "1234567890123456789x"};
    static const char *const suffixes[] = {"", "", "-ib0", ".x"};
    for (uint64_t seed = 0; seed < 1000; seed++) {
        uint64_t random = seed;
        char texts[MOST][64];
        const char *names[MOST];
        size_t count = random_below(&random, MOST), distinct = 0, variety = 1 + seed % 5;
        for (size_t i = 0; i < count; i++) {
            const char *prefix = prefixes[random_below(&random, variety)];
            const char *suffix = suffixes[random_below(&random, 1 + seed % 4)];
            int width = (int)random_below(&random, 4);
            int number = (int)(random_below(&random, 13) + 93 * random_below(&random, 2));
            snprintf(texts[i], sizeof texts[i], "%s%0*d%s", prefix, width, number, suffix);
            names[i] = texts[i];
            size_t first = 0;
            while (strcmp(names[first], names[i]) != 0)
                first++;
            distinct += first == i;
        }
        weir_buffer_t list = {0}, again = {0};
        size_t expanded;
        REQUIRE_OK(weir_hosts_fold(names, count, &list));
        weir_buffer_u8(&again, 0);
        REQUIRE_OK(weir_hosts_expand((char *)list.data, &again, &expanded));
        REQUIRE_EQUAL(expanded, distinct);
        for (size_t i = 0; i < count; i++) {
            char whole[66] = "";
            size_t length = (size_t)snprintf(whole + 1, sizeof whole - 1, "%s", names[i]);
            if (!memmem(again.data, again.size, whole, length + 2))
                fail_msg("seed %d: %s is not in %s", (int)seed, names[i], (char *)list.data);
        }
        weir_buffer_free(&list);
        weir_buffer_free(&again);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_expand_in_order),
        cmocka_unit_test(bad_lists_are_refused_and_add_nothing),
        cmocka_unit_test(names_fold),
        cmocka_unit_test(folding_and_expanding_keep_the_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
