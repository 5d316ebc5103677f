/* Copies steps from a reader to a writer, block by block, with all that describes them. */
#ifndef WEIR_CLI_COPY_H
#define WEIR_CLI_COPY_H

#include <weir/array.h>

#include "cli/progress.h"
#include "cli/support.h"

typedef struct copier {
    weir_reader_t *reader;
    weir_writer_t *writer;
    bool from_stream;
    peer_t *readers;          /* of the destination, if that is a stream */
    const name_map_t *wanted; /* the variables to copy, or NULL for all */

    name_map_t constants; /* that need no copying, for constant_was_met() */
    name_map_t written;   /* the constants that this writer wrote, and cannot write again */
    uint64_t bytes;       /* copied so far */
    uint64_t borrowed;    /* in this step */
    weir_buffer_t buffer;
} copier_t;

bool copier_wants(const copier_t *copier, const char *variable);

/* The reader's current step goes: its time and attributes, its variables, and the commit. After a
 * failure the writer must be aborted. */
weir_status_t copy_begin(copier_t *copier);
weir_status_t copy_variables(copier_t *copier);
weir_status_t copy_commit(copier_t *copier);

/* For a caller that brings the values itself: a variable's attributes and dimension names. The
 * second also marks a constant, and tells whether it is still to be written. */
weir_status_t copy_description(copier_t *copier, const weir_variable_t *variable);
weir_status_t copy_announce(copier_t *copier, const weir_variable_t *variable, bool *is_due);
/* As weir_write(), and says so if it must wait for a reader. */
weir_status_t copy_write(copier_t *copier, const char *name, weir_type_t type,
                         const weir_box_t *box, const void *data);

void copier_free(copier_t *copier);

#endif
