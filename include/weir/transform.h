/* Running an operator of your own on a variable's blocks, in the servers of the pool that holds
 * them, so that only its results travel. The servers' owner loads it, as <weir/store.h> says. */
#ifndef WEIR_TRANSFORM_H
#define WEIR_TRANSFORM_H

#include <weir/array.h>
#include <weir/store.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- For the reader ---- */

/* Takes the operator's reply for a position in the variable's `blocks`. The bytes are aligned to 8,
 * and last until it returns. Gives WEIR_OK for more, WEIR_END for no more, or a failure. It must
 * not use the reader. */
typedef weir_status_t weir_transformed_t(void *context, size_t block, weir_bytes_t result);

typedef struct weir_transform {
    size_t size;            /* sizeof(weir_transform_t) */
    const char *name;       /* of the operator */
    weir_bytes_t arguments; /* for it */
    const size_t *blocks;   /* positions in the variable's `blocks`; NULL: all */
    size_t block_count;
    weir_transformed_t *take;
    void *context;
} weir_transform_t;

/* One in place: WEIR_TRANSFORM(.name = "coarsen", .take = store_result) */
#define WEIR_TRANSFORM(...) WEIR_SIZED(weir_transform_t, __VA_ARGS__)

/* Runs the operator on those blocks of the current step, as they were written, but for empty ones.
 * Several run at once, and the results are taken in order. Local. Fails as the operator or `take`
 * does, or with WEIR_UNSUPPORTED: the location is no pool, the blocks are with their producer, or a
 * server has no such operator. */
WEIR_API weir_status_t weir_transform_blocks(weir_reader_t *reader, const char *variable,
                                             const weir_transform_t *transform);

/* ---- For the operator ---- */

/* What its arguments begin with. The reader's own follow, `size` bytes on. */
typedef struct weir_block_heading {
    uint64_t size;
    uint64_t step;
    weir_type_t type;
    weir_box_t box; /* its shape is all zeros for a local array */
} weir_block_heading_t;

/* It lasts until the operator returns. */
typedef struct weir_staged_block {
    const weir_block_heading_t *heading;
    const void *data;       /* in C order, aligned to 8 bytes */
    uint64_t count;         /* of elements */
    weir_bytes_t arguments; /* the reader's, aligned to 8 bytes */
} weir_staged_block_t;

/* Finds the block that the operator was called on, and checks that it is of `type` and has as many
 * elements as its box. Return any failure. The operator must leave its row as it is: the step's
 * description and statistics would not follow a change. */
static inline weir_status_t weir_operation_block(weir_operation_t *operation, weir_type_t type,
                                                 size_t element_size, weir_staged_block_t *block)
{
    size_t size = operation->arguments.size;
    const weir_block_heading_t *heading = (const weir_block_heading_t *)operation->arguments.data;
    weir_status_t (*refuse)(weir_status_t, const char *, ...) = operation->calls->fail;
    memset(block, 0, sizeof *block);
    if (size < sizeof *heading || heading->size < sizeof *heading || heading->size > size ||
        heading->size % 8 != 0 || heading->box.ndim < 0 || heading->box.ndim > WEIR_MAX_DIMS)
        return refuse(WEIR_INVALID, "it must be run by weir_transform_blocks()");
    if (heading->type != type)
        return refuse(WEIR_INVALID, "the operator takes another type of element");
    weir_bytes_t value;
    weir_status_t status = weir_row_get(operation, operation->key.column, &value);
    if (status != WEIR_OK)
        return status;
    uint64_t left = value.size;
    for (int d = 0; d < heading->box.ndim; d++) {
        uint64_t count = heading->box.count[d];
        left = count > 0 && left % count == 0 ? left / count : 0;
    }
    if (left == 0 || left != element_size)
        return refuse(WEIR_CORRUPT, "the block does not have the size of its box");
    block->heading = heading;
    block->data = value.data;
    block->count = value.size / element_size;
    block->arguments.data = (const char *)heading + heading->size;
    block->arguments.size = size - heading->size;
    return WEIR_OK;
}

#ifdef __cplusplus
}
#endif

#endif
