/* Small files whose values follow a formula. */
#ifndef WEIR_TESTS_BP_SAMPLE_H
#define WEIR_TESTS_BP_SAMPLE_H

#include <weir/array.h>

#include "support/checks.h"

/* Commits a step in which "T" has a row of `columns` from each rank. */
void commit_sample(weir_writer_t *writer, uint64_t step, int rank, int ranks, uint64_t columns);

/* Opens a writer and commits the first steps, with all else that a file can hold. */
weir_writer_t *begin_sample(const char *location, uint64_t steps);

/* Fails the test on a wrong value in the reader's current step. */
void check_step(weir_reader_t *reader, uint64_t step);

/* Counts the steps, and fails the test on a wrong value. *ending is what stopped it. */
uint64_t check_sample(const char *location, weir_status_t *ending);

void require_steps(const char *location, uint64_t steps, weir_status_t expected);

/* Reads whatever the location claims to hold, and gives the first failure or WEIR_END. */
weir_status_t read_blindly(const char *location);

void write_bytes(const char *path, const void *data, size_t size);

#endif
