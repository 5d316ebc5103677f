/* Copies the runs of a box out of a stored block, in few reads and verifying little besides. */
#ifndef WEIR_FILE_INPUT_H
#define WEIR_FILE_INPUT_H

#include "array/box.h"
#include "array/engine/file/chunks.h"

/* All zeros to begin with. */
typedef struct input {
    loader_t loader;
    loader_t second_loader; /* for the thread that helps with a long run */
    window_t verified;      /* of a block: whole chunks, of which only parts were wanted */
} input_t;

weir_status_t input_copy(input_t *input, const stored_block_t *block, runs_t *runs, void *out);

/* Reads the whole block, only to see that it is sound. */
weir_status_t input_verify(input_t *input, const stored_block_t *block);

void input_free(input_t *input);

#endif
