/* Appends one rank's shares to its data file. Small things are gathered into one write; a large
 * block goes from the caller's memory to the kernel. */
#ifndef WEIR_FILE_OUTPUT_H
#define WEIR_FILE_OUTPUT_H

#include "array/engine/file/packer.h"

typedef struct output {
    int folder;
    part_t part;
    packer_t *packer;
    bool durable;

    handle_t file;    /* made when there is first something to put in it */
    uint64_t kept;    /* where the current step begins */
    uint64_t written; /* where `pending` belongs */
    bool touched;     /* the current step has written to the file, or tried to */
    weir_buffer_t pending;
    share_t share;
    ARRAY_OF(block_row_t) rows;
    ARRAY_OF(uint64_t) chunk_rows;
} output_t;

weir_status_t output_open(output_t *output, int folder, part_t part, packer_t *packer,
                          bool durable);

/* Adds a block to the current share. */
weir_status_t output_block(output_t *output, const weir_variable_t *variable,
                           const weir_block_t *block, const void *data, tally_t *tally);

/* Ends the share with its table, and appends share_encode() of it to `placement`. */
weir_status_t output_seal(output_t *output, weir_buffer_t *placement);

/* Adds other bytes, after the share. */
weir_status_t output_bytes(output_t *output, weir_bytes_t bytes, uint64_t *offset);

/* handle_flush() of all that was added. */
weir_status_t output_flush(output_t *output);

/* Ends the step. Unless `keep`, its bytes are taken back. */
void output_settle(output_t *output, bool keep);

void output_close(output_t *output);

#endif
