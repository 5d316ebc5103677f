/* The rows of one shard. A row has up to two items in the index: its 1D value, and its named
 * columns. All zeros is an empty shelf. */
#ifndef WEIR_STORE_SHELF_H
#define WEIR_STORE_SHELF_H

#include "store/memory/item.h"

typedef struct shelf {
    uint64_t *slots;
    uint32_t capacity, count;
    uint64_t values, bytes;
    uint64_t cost; /* the sum of item_cost() */
} shelf_t;

item_t *shelf_find(const shelf_t *shelf, const row_name_t *row, weir_bytes_t column);
/* The first column at `from`, unless `beyond`, or after it; or NULL. */
item_t *shelf_seek(const shelf_t *shelf, const row_name_t *row, weir_bytes_t from, bool beyond);
uint64_t shelf_columns(const shelf_t *shelf, const row_name_t *row);

/* Puts `item`, or nothing, in the place of a column, and gives the item that was there, or NULL.
 * Swapping that one back cannot fail, until the row has been tidied. */
weir_status_t shelf_swap(heap_t *heap, shelf_t *shelf, const row_name_t *row, weir_bytes_t column,
                         item_t *item, item_t **old);
/* Frees what swaps have left empty. */
void shelf_tidy(heap_t *heap, shelf_t *shelf, const row_name_t *row);
/* The bytes by which one more row would make the index grow. */
uint64_t shelf_growth(const shelf_t *shelf);
void shelf_clear(heap_t *heap, shelf_t *shelf);

/* Two steps that bring a row into the cache, to be taken well before it is needed. */
void shelf_prefetch_slot(const shelf_t *shelf, uint64_t hash);
void shelf_prefetch_item(const shelf_t *shelf, uint64_t hash);

/* The item in a slot of the index, below `capacity`; or NULL. */
item_t *shelf_slot(const shelf_t *shelf, size_t slot);

/* A walk over every value, from all zeros. It misses none only if no row comes or goes meanwhile.
 */
typedef struct shelf_walk {
    size_t slot;
    size_t column_size;
    unsigned char column[WEIR_KEY_MAX];
} shelf_walk_t;

/* NULL at the end. */
item_t *shelf_next(const shelf_t *shelf, shelf_walk_t *walk, row_name_t *row);

#endif
