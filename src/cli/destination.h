/* Where a command writes, with the checks that keep it from destroying anything. */
#ifndef WEIR_CLI_DESTINATION_H
#define WEIR_CLI_DESTINATION_H

#include <weir/array.h>

#include "cli/progress.h"

typedef struct destination {
    weir_resolution_t *resolution;
    weir_writer_t *writer;
    bool has_stream;
    peer_t readers;
} destination_t;

/* Refuses to write over `source`, or without `force` to replace what exists. Changes nothing.
 * `codec` may be NULL. The destination is to be freed even if this fails. */
weir_status_t destination_check(destination_t *destination, const char *name, const char *codec,
                                const weir_location_t *source, bool force);

weir_status_t destination_open(destination_t *destination);

/* Waits until each of its streams has a reader. Not collective. */
weir_status_t destination_await_readers(destination_t *destination);

/* Goes on with a new writer, which may write constants anew. Fails with WEIR_UNSUPPORTED unless
 * this is one file that can simply be appended to. */
weir_status_t destination_restart(destination_t *destination);

/* Marks the end of the data. */
weir_status_t destination_finish(destination_t *destination);

/* If it was not finished, its committed steps stay, and readers can tell that more were to come. */
void destination_free(destination_t *destination);

#endif
