/* Steps that are staged in a pool. The row NAME is a series of records. A rank's blocks of one step
 * are a row too, with a column for each offset. docs/arrays/staging.md has the details. */
#ifndef WEIR_POOL_STAGE_H
#define WEIR_POOL_STAGE_H

#include <weir/engine.h>
#include <weir/store.h>

#include "base/support.h"

enum { STAGE_VERSION = 1 };
enum { HOLD_SERVERS, HOLD_PRODUCER };

#define DEFAULT_DEFER 1 /* seconds */

/* Up to this size a value travels in a message, and is never shared. */
#define SMALL_BLOCK (32 * KIB)

typedef struct stage_settings {
    const char *mode, *directory, *transport, *listen;
    uint64_t rewind, keep, memory;
    int hold;
    bool statistics;
    double timeout, defer;
} stage_settings_t;

extern const weir_engine_writer_t pool_writer;
extern const weir_engine_reader_t pool_reader;

/* ---- stage.c ---- */

typedef struct stage {
    weir_pool_t *pool;
    const char *name;
} stage_t;

/* With `produces`, the blocks that it puts stay in this process. */
weir_status_t stage_open(stage_t *stage, const weir_opening_t *opening, bool produces);

/* What the series says of itself, and one of its records. All zeros is none. */
typedef struct tidings {
    weir_value_t *reply;
    uint64_t run, first, end;
    bool has_record;
    weir_record_t record; /* with every section */
} tidings_t;

/* Runs the operator weir.series.VERB. `tidings` may be NULL; what it had is freed first. */
weir_status_t stage_ask(const stage_t *stage, const char *verb, weir_bytes_t arguments, double wait,
                        tidings_t *tidings);
/* Record `number`, if it is kept. With `follows`, it waits for that or a later one. A `run` other
 * than 0 must still be the series's. */
weir_status_t stage_read(const stage_t *stage, uint64_t run, uint64_t number, bool follows,
                         double wait, tidings_t *tidings);
void tidings_free(tidings_t *tidings);

/* ---- shifts.c ---- */

/* One writer's time at the series. Its random number is in the names of its rows, so one that has
 * been replaced without knowing it spoils nothing. A record's directions list the shifts so far. */
typedef struct shift {
    uint64_t first_step, id, ranks, hold;
} shift_t;

typedef ARRAY_OF(shift_t) shifts_t;

weir_status_t shifts_decode(weir_bytes_t directions, shifts_t *shifts);
/* The one that wrote the step. There must be at least one. */
const shift_t *shift_at(const shifts_t *shifts, uint64_t step);

typedef struct row_name {
    char name[WEIR_KEY_MAX + 1];
} row_name_t;

enum { LONGEST_STAGE_NAME = 900 };

weir_key_t row_key(row_name_t *row, const stage_t *stage, uint64_t id, uint64_t step, int rank,
                   bool constants);

/* Of a block that is not empty, in `step`. The key points to the row and the block. */
weir_key_t block_key(row_name_t *row, const stage_t *stage, const shifts_t *shifts, uint64_t step,
                     const weir_block_t *block, bool constant);

/* Drops the rows that no step from `first` to before `end` needs. */
weir_status_t rows_sweep(const stage_t *stage, const shifts_t *shifts, uint64_t first,
                         uint64_t end);
/* Drops the rows of these shifts, from that step on. */
weir_status_t rows_drop(const stage_t *stage, const shifts_t *shifts, uint64_t step);

/* ---- fetch.c ---- */

typedef struct fetcher {
    const stage_t *stage;
    shifts_t shifts;
    uint64_t step;
    const weir_block_t *latest_block; /* that came whole, for the reads that follow */
    weir_value_t *latest;
    ARRAY_OF(weir_value_t *) lent;
} fetcher_t;

weir_status_t fetcher_read(fetcher_t *fetcher, const weir_transfer_t *transfers, size_t count);
weir_status_t fetcher_lend(fetcher_t *fetcher, const weir_variable_t *variable,
                           const weir_block_t *block, const void **data);
void fetcher_leave(fetcher_t *fetcher);

/* These run in the servers. */
weir_status_t fetcher_scan(fetcher_t *fetcher, const weir_inquiry_t *inquiry);
bool fetcher_can_sample(const fetcher_t *fetcher, const weir_variable_t *variable,
                        const weir_block_t *block);
weir_status_t fetcher_sample(fetcher_t *fetcher, const weir_sample_t *samples, size_t count);
weir_status_t fetcher_transform(fetcher_t *fetcher, const char *name,
                                const weir_inquiry_t *inquiry);

#endif
