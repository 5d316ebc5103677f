/* More assertions, which work in a test and in its children alike, and looks at the machine. */
#ifndef WEIR_TESTS_CHECKS_H
#define WEIR_TESTS_CHECKS_H

#include "support/harness.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define REQUIRE_EQUAL(got, expected)                                                               \
    check_equal(__FILE__, __LINE__, #got, (int64_t)(got), (int64_t)(expected))
#define REQUIRE_AT_MOST(got, limit)                                                                \
    check_at_most(__FILE__, __LINE__, #got, (double)(got), (double)(limit))
#define REQUIRE_TEXT(got, expected) check_text(__FILE__, __LINE__, #got, got, expected)
void check_equal(const char *file, int line, const char *what, int64_t got, int64_t expected);
void check_at_most(const char *file, int line, const char *what, double got, double limit);
void check_text(const char *file, int line, const char *what, const char *got,
                const char *expected);

/* Polls for something that announces itself in no other way, and fails after half a minute. */
#define AWAIT(condition)                                                                           \
    for (double since = seconds_now(); !(condition);)                                              \
    pause_or_give_up(__FILE__, __LINE__, #condition, since)
void pause_or_give_up(const char *file, int line, const char *condition, double since);
double seconds_now(void);

/* Runs a list of tests that was put together at run time; only those whose names match the pattern
 * in $WEIR_TEST_FILTER, if that is set. */
int run_chosen_tests(const struct CMUnitTest *tests, size_t count);

/* Makes a new, empty folder and enters it, for a test that plays several rounds. */
void enter_subfolder(void);
/* The names in a folder, without "." and "..". */
int entries_in(const char *folder);
/* The sizes of all the files under `path`, added up. */
uint64_t bytes_under(const char *path);

/* Moves this thread into a network namespace, with a /sys of its own that lists the interfaces
 * there, since that is where UCX looks for them. */
void enter_network(int network);

/* Sanitizers multiply the memory that a process uses, so figures for it then mean nothing. */
bool memory_is_measurable(void);

#endif
