/* The bytes that one reader or writer reports. They go to its spool file first, and from there to
 * the runner, so neither end's death loses them and a slow runner costs no memory. No call fails or
 * changes the last error: trouble is logged.
 *
 * Behind a tunnel the runner cannot read that file, so a close waits until all has been sent. */
#ifndef WEIR_ARRAY_REPORTER_FEED_H
#define WEIR_ARRAY_REPORTER_FEED_H

#include "base/support.h"

typedef struct feed feed_t;

/* `gap` is the least time between calls to the runner. NULL if it cannot report. */
feed_t *feed_open(const char *folder, uint64_t attempt, double gap);

void feed_append(feed_t *feed, const weir_buffer_t *bytes);

/* Gives a runner that may steer this attempt time to act on all so far. False once it has said
 * that it will not. */
bool feed_await_ruling(feed_t *feed);

void feed_close(feed_t *feed);

#endif
