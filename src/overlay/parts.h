/* Runs of parts, which weir_tree_next_part() reads. A part is its number of ranges and its size
 * (32 bits each), its weight (64 bits), its ranges, its data, and zeros up to a multiple of 8. */
#ifndef WEIR_OVERLAY_PARTS_H
#define WEIR_OVERLAY_PARTS_H

#include "overlay/ids.h"

typedef struct part {
    weir_tree_set_t from;
    weir_bytes_t data; /* at most WEIR_TREE_BUFFER_MAX */
    uint64_t weight;   /* how many of the members' buffers it stands for */
} part_t;

size_t part_size(const part_t *part);
/* Writes part_size() bytes. */
void part_write(const part_t *part, void *to);
/* As weir_tree_next_part(). Damage leaves *rest as it was, and so not empty. */
bool part_take(weir_bytes_t *rest, part_t *part);

#endif
