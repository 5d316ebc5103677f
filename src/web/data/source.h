/* A file, pool or stream, opened for looking at. A stream is only observed. */
#ifndef WEIR_WEB_DATA_SOURCE_H
#define WEIR_WEB_DATA_SOURCE_H

#include <weir/array.h>

#include "web/print.h"

#define NEWEST_STEP UINT64_MAX
#define STREAM_ANSWER 2.0 /* seconds for a live writer to show a step */

typedef struct source {
    char *name;
    weir_options_t options;
    weir_resolution_t *resolution;
    weir_reader_t *reader;
    bool is_stream;
    bool is_fragile;  /* the opener's: its writer changes it in place */
    double patience;  /* how long to wait for a stream's writer; 0: it must be there */
    uint64_t version; /* the opener's: it differs once the steps may have been replaced */
} source_t;

/* `name` is for messages. `config` is NULL, or a file to read in place of weir.ini. */
weir_status_t source_open(source_t **source, const char *name, const char *location,
                          const char *config);
void source_close(source_t *source);

/* How the name of a data set becomes a source. `sound` is false if its use has failed. */
typedef struct opener {
    weir_status_t (*open)(void *context, const char *name, source_t **source);
    void (*close)(source_t *source, bool sound);
    weir_status_t (*check)(void *context); /* unless NULL: long work stops once this fails */
    void *context;
    /* Unless NULL: fails if what has been read of the source may be wrong. */
    weir_status_t (*verify)(const source_t *source);
} opener_t;

typedef struct steps {
    uint64_t first, end;
} steps_t;

/* The steps that can be read now. A stream has one, which becomes the current step. */
weir_status_t source_steps(source_t *source, steps_t *steps);

/* A stream stays at the step that source_steps() found. */
weir_status_t source_seek(source_t *source, uint64_t step);

/* Whether the writer is "live", "finished" or "lost". This leaves a file's current step. */
const char *source_state(source_t *source, steps_t steps);

#endif
