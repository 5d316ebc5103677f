/* Appends one rank's shares to one subfile. Small things are gathered into one write; a large block
 * goes from the caller's memory to the kernel. */
#ifndef WEIR_FILE_OUTPUT_H
#define WEIR_FILE_OUTPUT_H

#include "array/engine/file/packer.h"
#include "array/engine/file/spread.h"

/* What a rank's outputs have in common. */
typedef struct output_tools {
    int folder;
    bool durable;
    const weir_file_calls_t *calls;
    bool adaptive;   /* the targets are what is slow, so they get long writes with few pauses */
    uint64_t stripe; /* long writes end on its multiples; 0 if none was asked for */
    packer_t *packer;
    void (*before_write)(void *argument); /* may be NULL */
    void *argument;
} output_tools_t;

typedef struct output {
    output_tools_t *tools;
    const choice_t *choice;
    part_t part;

    handle_t file;    /* opened when there is first something to put in it, if not before */
    bool begun;       /* the current step has something here */
    uint64_t written; /* where `pending` belongs, unless another rank gets there first */
    weir_buffer_t pending;
    ARRAY_OF(size_t) pending_rows; /* the blocks in `pending`, if the subfile is shared */
    ARRAY_OF(extent_t) taken;      /* by the current step */
    share_t share;
    ARRAY_OF(block_row_t) rows;
    ARRAY_OF(uint64_t) chunk_rows;
} output_t;

weir_status_t output_open(output_t *output, output_tools_t *tools, const choice_t *choice);

/* Between steps: says which segment the next one is in. */
void output_turn(output_t *output, const segment_t *segment);

/* Opens the data file, if it is not open. */
weir_status_t output_ready(output_t *output);

/* Before the first step: times a write that nothing will name, unless another rank of the node has.
 * A failure is met again by a real write. */
void output_probe(output_t *output);

/* Adds a block to the current share. */
weir_status_t output_block(output_t *output, const weir_variable_t *variable,
                           const weir_block_t *block, const void *data, tally_t *tally);

/* Ends a share that has blocks with its table, and appends share_encode() of it to `placement`. */
weir_status_t output_seal(output_t *output, weir_buffer_t *placement);

/* Adds other bytes, after the share. */
weir_status_t output_bytes(output_t *output, weir_bytes_t bytes, uint64_t *offset);

/* handle_flush() of all that was added. */
weir_status_t output_flush(output_t *output);

/* Ends the step. Unless `keep`, its bytes are taken back. */
void output_settle(output_t *output, bool keep);

void output_close(output_t *output);

#endif
