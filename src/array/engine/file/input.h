/* Copies the runs of a box out of a stored block, in few reads and verifying little besides. */
#ifndef WEIR_FILE_INPUT_H
#define WEIR_FILE_INPUT_H

#include "array/box.h"
#include "array/engine/file/chunks.h"
#include "array/engine/file/crew.h"

typedef struct held_key {
    uint64_t salt, first, last;
} held_key_t;

/* All zeros to begin with. */
typedef struct input {
    size_t threads; /* the most that a read may use; 0 stands for 1 */
    loader_t loaders[MOST_THREADS];
    /* Chunks of which only parts were wanted: of a block in C order, and of one in tiles. */
    window_t verified;
    weir_buffer_t held;
    held_key_t held_key;
    bool was_repeated; /* the last read wanted the tiles of the one before */
} input_t;

/* For a block that is not tiled. */
weir_status_t input_copy(input_t *input, const stored_block_t *block, runs_t *runs, void *out);

/* Reads the whole block, only to see that it is sound. */
weir_status_t input_verify(input_t *input, const stored_block_t *block);

void input_free(input_t *input);

#endif
