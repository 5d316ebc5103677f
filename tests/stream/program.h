/* Programs that a test steers, one call at a time, so that it reads as the order of events.
 *
 * A program is a group of processes that obey the commands in commands.c. Between two commands it
 * makes no Weir call. The values of a step follow from its index, so any step can be checked. */
#ifndef WEIR_TESTS_PROGRAM_H
#define WEIR_TESTS_PROGRAM_H

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include <weir/weir.h>

#include "support/checks.h"

enum { MOST_RANKS = 4, STEP_BYTES = 64 << 10 /* of each writing rank, unless it is told `size` */ };

#define CONTACT "live.contact"
#define ONE_STEP "budget=64KiB"
#define FOUR_STEPS "budget=256KiB"

/* What a program knows after a command. */
typedef struct report {
    weir_counters_t counters;
    uint64_t step;   /* the index of the last step that the reader entered */
    uint64_t taken;  /* how many it has entered */
    uint64_t digest; /* of their indices */
} report_t;

typedef struct program {
    int ranks;
    child_t children[MOST_RANKS];
    bool killed;
    report_t report;
} program_t;

/* Each test is run in several settings. */
typedef struct setting {
    const char *transport;
    int writers, readers;
} setting_t;

extern setting_t setting;

/* A program lasts until the test ends, and must then exit cleanly unless it was killed. */
program_t *start_program(int ranks);
/* These also open stream:live, with the setting's transport and ranks. `options` may be "". */
program_t *start_writer(const char *options);
program_t *start_reader(const char *options);
/* An open waits only briefly for the writer's answer. This waits until the writer lists it. */
program_t *start_attached_reader(const char *options);
const char *live_stream(const char *options);

/* Returns `program`. */
program_t *order(program_t *program, const char *command, ...) WEIR_PRINTF(2, 3);
/* Waits for the ranks to finish an order, and gives its status and weir_last_error(). The ranks
 * must agree on the outcome of a collective; otherwise the first failure counts. */
weir_status_t outcome(program_t *program);
bool has_finished(const program_t *program);

#define RUN(program, ...) outcome(order(program, __VA_ARGS__))
#define DO(program, ...) REQUIRE_OK(RUN(program, __VA_ARGS__))

/* The reader's next step has this index, and the right values. */
#define TAKE(reader, index)                                                                        \
    (DO(reader, "next"), REQUIRE_EQUAL((reader)->report.step, index), DO(reader, "check"))

/* The writer closes, and the reader checks the remaining steps, having had `total` by the end. */
#define FINISH(writer, reader, total)                                                              \
    (order(writer, "close-writer"), REQUIRE_STATUS(RUN(reader, "drain"), WEIR_END),                \
     REQUIRE_OK(outcome(writer)), REQUIRE_EQUAL((reader)->report.taken, total))

void signal_program(program_t *program, int signal);
/* Kills the last rank alone. The others get no more orders. */
void kill_one_rank(program_t *program);

/* What the writer of stream:live says of itself now. Valid until the next call. */
const weir_stream_status_t *live_status(void);
/* Whether the writer is waiting for some reader now. */
bool writer_is_held(void);

typedef struct stream_test {
    const char *name;
    void (*run)(void);
    bool slow; /* it waits for a timeout, and so is run in two of the settings only */
} stream_test_t;

#define QUICK(function)                                                                            \
    {                                                                                              \
#function, function, false                                                                 \
    }
#define SLOW(function)                                                                             \
    {                                                                                              \
#function, function, true                                                                  \
    }
int run_stream_tests(const stream_test_t *tests, size_t count);

/* Between program.c and commands.c. */
void obey(weir_group_t group, int rank, int ranks, void *unused);

#endif
