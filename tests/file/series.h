/* Files whose values follow a formula, and which say in each step which run wrote it. A run is a
 * letter. Each step has "run", and "T", split by rows among the ranks; step 0 adds the constant
 * "mesh". */
#ifndef WEIR_TESTS_SERIES_H
#define WEIR_TESTS_SERIES_H

#include <weir/array.h>

#include "support/checks.h"

typedef struct series {
    const char *location;
    char run;
    uint64_t first, end; /* the steps to write */
    uint64_t columns;    /* of T, which has 6 rows; 0 stands for 4 */
    weir_group_t group;
    int rank, ranks; /* 0 ranks stands for 1 */
} series_t;

/* Has the ranks that call series_open() from now on seem to be dealt over so many nodes, in turn.
 */
void pretend_nodes(int nodes);

weir_writer_t *series_open(const series_t *series);
/* Writes a step without committing it. */
weir_status_t series_put(weir_writer_t *writer, const series_t *series, uint64_t step);
/* Opens a writer and commits the steps. */
weir_writer_t *series_begin(const series_t *series);

/* Write the steps and close: in this process, or in `ranks` others. */
void write_series(const char *location, char run, uint64_t first, uint64_t end);
void write_series_on(int ranks, series_t series);

/* Commits the steps in a child, which then does as it is told, and answers with the status's name:
 * "put" the next step, "commit" it (putting it first if need be), or "close". */
child_t spawn_writer(series_t series);
void order(const child_t *writer, const char *command, const char *answer);

weir_reader_t *open_reader(const char *location);

/* Reads the current step, and fails the test on a wrong value. Gives its run, or '!' for damage. */
char check_step(weir_reader_t *reader);

/* Reads on for as long as that takes no waiting. Gives check_step() of each step, and then '.' for
 * WEIR_END, '?' for WEIR_PEER_LOST, '~' for WEIR_TIMEOUT or 'x' for another failure. */
const char *read_on(weir_reader_t *reader, double timeout);
/* read_on() of a new reader, which waits for a verdict on the writer if `patient`. */
const char *history(const char *location, bool patient);

/* Under the shim, makes this process see at once the names that others have changed. */
void forget_cached_names(void);

/* The file in `folder` whose name starts with `prefix`, of which there must be one. */
const char *part_of(const char *folder, const char *prefix);
int data_files_in(const char *folder);
uint64_t size_of(const char *path);
void flip_bit(const char *path, uint64_t byte, int bit);
void write_file(const char *path, const void *data, size_t size);
void copy_folder(const char *from, const char *to);

/* A counter of /proc/self/io, such as "rchar". */
uint64_t io_counter(const char *name);

#endif
