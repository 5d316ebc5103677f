/* What every test program shares: a scratch folder, real child processes, and groups of ranks. */
#ifndef WEIR_TESTS_HARNESS_H
#define WEIR_TESTS_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include <cmocka.h>

#include <weir/base.h>

/* The library has a fail() of its own; tests use fail_msg() or REQUIRE. */
#undef fail
#undef fail_msg
#define fail_msg(...) harness_fail(__FILE__, __LINE__, __VA_ARGS__)

/* Fails the test or, in a child, ends it with a failure that its parent reports. */
_Noreturn void harness_fail(const char *file, int line, const char *format, ...) WEIR_PRINTF(3, 4);
void harness_expect(const char *file, int line, const char *call, weir_status_t got,
                    weir_status_t expected, const char *text);

/* These work in the test and in its children alike, which cmocka's assertions do not. */
#define REQUIRE(condition) ((condition) ? (void)0 : fail_msg("%s is false", #condition))
#define REQUIRE_OK(call) REQUIRE_STATUS(call, WEIR_OK)
#define REQUIRE_STATUS(call, status) harness_expect(__FILE__, __LINE__, #call, call, status, NULL)
/* The call fails with `status`, and weir_last_error() contains `text`. */
#define REQUIRE_ERROR(call, status, text)                                                          \
    harness_expect(__FILE__, __LINE__, #call, call, status, text)

/* A test that runs in an empty folder. Afterwards the folder and any children are removed. */
#define TEST(function) cmocka_unit_test_setup_teardown(function, harness_enter, harness_leave)
int harness_enter(void **state);
int harness_leave(void **state);

/* Skips the test for want of something, except in CI, where that is a failure. */
void skip_without(const char *what);

/* A forked process, with a line channel each way. Spawn children before opening anything that has a
 * thread: a fork copies no thread, and would share its descriptors. */
typedef struct child {
    pid_t pid;
    int channel;
} child_t;

child_t spawn(void (*run)(void *argument), void *argument);

/* Runs `ranks` children that form a group, for weir_options_t. */
void spawn_ranks(child_t *children, int ranks,
                 void (*run)(weir_group_t group, int rank, int ranks, void *argument),
                 void *argument);

/* In a child: sends a line to the test, or waits for that line from it. */
void tell_parent(const char *format, ...) WEIR_PRINTF(1, 2);
void await_parent(const char *line);
/* The test's next line, valid until the next call; NULL once the test has ended. */
const char *parent_line(void);

/* In the test: the same. Earlier lines are passed over. A wait fails after two minutes. */
void tell_child(const child_t *child, const char *format, ...) WEIR_PRINTF(2, 3);
void wait_for_line(const child_t *child, const char *line);
/* The child's next line, valid until the next call; NULL once the child has ended. */
const char *next_line(const child_t *child);

/* Waits for the child to end, and requires that it succeeded. */
void join_child(child_t *child);
void join_children(child_t *children, int count);

/* Sends a signal, and waits until SIGKILL has ended the child or SIGSTOP has stopped it. */
void signal_child(child_t *child, int signal);

/* A seeded generator (SplitMix64). */
uint64_t random_next(uint64_t *state);
uint64_t random_below(uint64_t *state, uint64_t limit);

/* A field of /proc/PID/status that is given in kB, such as "VmHWM", in bytes. */
uint64_t process_memory(pid_t pid, const char *field);
int open_descriptor_count(void);

void write_text_file(const char *path, const char *text);
/* The whole file with a zero byte after it, for the caller to free. `size` may be NULL. */
char *read_whole_file(const char *path, size_t *size);

#endif
