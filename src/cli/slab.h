/* Cuts a box into slabs of bounded size, so that memory does not grow with the variable. */
#ifndef WEIR_CLI_SLAB_H
#define WEIR_CLI_SLAB_H

#include <weir/array.h>

#define SLAB_BYTES ((uint64_t)64 << 20)

/* for (slabs_t slab = slabs_of(&box, type); slabs_next(&slab);) use slab.box and slab.bytes */
typedef struct slabs {
    weir_box_t box;
    uint64_t bytes;

    weir_box_t whole;
    int axis;        /* slabs are one element thick before this axis, and whole after it */
    uint64_t layers; /* the most that a slab takes along it */
    size_t element_size;
    bool begun;
} slabs_t;

/* Laid end to end, the slabs are the box in C order. An empty box has none. */
slabs_t slabs_of(const weir_box_t *box, weir_type_t type);
bool slabs_next(slabs_t *slabs);

uint64_t element_count(const weir_box_t *box);
weir_box_t box_of_variable(const weir_variable_t *variable);
weir_box_t box_of_block(const weir_variable_t *variable, size_t block);

/* Whether a block is better read in slabs. Only a global array's can be. */
bool block_is_large(const weir_variable_t *variable, size_t block);

/* The bytes in all the blocks of a variable, or of a step. */
uint64_t written_bytes(const weir_variable_t *variable);
uint64_t step_bytes(const weir_step_t *step);

#endif
