/* Reads that go to the engine together, so that a remote writer is asked once. What cannot land in
 * the caller's buffer as it is passes through a bounded staging area. */
#ifndef WEIR_ARRAY_BATCH_H
#define WEIR_ARRAY_BATCH_H

#include <weir/engine.h>

#include "array/box.h"
#include "array/strided.h"
#include "base/support.h"

/* The most that one batch_stage() or batch_sample() may ask for. */
#define LARGEST_STAGE (2 * MIB)

/* Copies that wait for their staged source. */
typedef struct box_move {
    const weir_variable_t *variable;
    uint64_t count[WEIR_MAX_DIMS];
    strided_t to, from;
} box_move_t;

typedef struct point_move {
    const weir_variable_t *variable;
    row_t to;
    char *from;
} point_move_t;

/* All zeros is an empty one. */
typedef struct batch {
    ARRAY_OF(weir_transfer_t) transfers;
    ARRAY_OF(weir_sample_t) samples;
    ARRAY_OF(box_move_t) boxes;
    ARRAY_OF(point_move_t) points;
    scratch_t memory;
    uint64_t staged;
} batch_t;

/* Adds a transfer. What it points to, except for `out`, need not last. */
weir_status_t batch_add(weir_reader_t *reader, const weir_transfer_t *transfer);

/* Gives an array whose first element is the piece's: the engine's own memory, or else a staged copy
 * that the next moves may use. */
weir_status_t batch_stage(weir_reader_t *reader, const weir_variable_t *variable,
                          const weir_piece_t *piece, strided_t *source);

/* The same for a sample of `count` elements, which the engine makes. Its `out` is not used. */
weir_status_t batch_sample(weir_reader_t *reader, weir_sample_t sample, const uint64_t *count,
                           strided_t *source);

weir_status_t batch_move_box(weir_reader_t *reader, const box_move_t *move);
weir_status_t batch_move_point(weir_reader_t *reader, point_move_t move);

/* Does all that was added if `status` is WEIR_OK, and in any case empties the batch. */
weir_status_t batch_finish(weir_reader_t *reader, weir_status_t status);
void batch_free(batch_t *batch);

/* Puts the variable's name before a failure. */
weir_status_t variable_named(const weir_variable_t *variable, weir_status_t status);

#endif
