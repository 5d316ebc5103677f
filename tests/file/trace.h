/* Runs a child one system call at a time, so that a test can strike at every instant in turn. */
#ifndef WEIR_TESTS_TRACE_H
#define WEIR_TESTS_TRACE_H

#include "support/harness.h"

typedef struct call {
    long number;
    int fd; /* its first argument */
} call_t;

/* The child is held before `run`, and ends after it. Only its first thread is traced. */
child_t spawn_traced(void (*run)(void *argument), void *argument);

/* Runs the child up to its next call, which has then not happened yet. False if `run` is over. */
bool run_to_next_call(const child_t *child, call_t *call);

/* The same, for the `count`th call that opens, changes or removes a file. */
bool run_to_file_call(const child_t *child, int count);

/* Lets the child go, but stopped with all its threads, as by SIGSTOP. */
void leave_stopped(const child_t *child);

/* Plays rounds 1, 2, 3... in children and folders of their own, several at a time, until one
 * returns false. Returns the number that did not. */
int play_rounds(bool (*play)(int round, void *argument), void *argument);

/* A counter that a child and its parent share. */
volatile uint64_t *shared_counter(void);

#endif
