/* Weir readers for ADIOS's read methods. A program that opens and closes for each step must meet
 * the same stream each time, so a reader can be parked between. */
#ifndef WEIR_ADIOS1_READ_SOURCE_H
#define WEIR_ADIOS1_READ_SOURCE_H

#include "team.h"

typedef struct source {
    weir_reader_t *reader;
    const team_t *team;
    char *text;
    int method;
    bool is_bp;     /* the last step, or else the next, is from a BP file */
    bool seeks;     /* all its steps can be had, until it follows its writer to a stream */
    bool is_staged; /* each open gives one step */
    bool has_stepped;
} source_t;

/* With `whole`, a file is opened by this rank alone; all else is collective. */
int source_open(const char *name, int method, ranks_t ranks, bool whole, source_t **source);
/* Leaves the current step, and keeps the reader for the next source_open(). */
void source_park(source_t *source);
int source_close(source_t *source);
/* Closes those that are parked. */
void sources_close(void);

#endif
