/* A sorted table from numbers to pointers, and a queue of pointers. All zeros is an empty one. */
#ifndef WEIR_OVERLAY_TABLE_H
#define WEIR_OVERLAY_TABLE_H

#include "base/support.h"

typedef struct table_row {
    uint64_t key;
    void *value;
} table_row_t;

typedef ARRAY_OF(table_row_t) table_t;

/* NULL if the key is absent. */
void *table_find(const table_t *table, uint64_t key);
/* The key must be absent. False if out of memory. */
bool table_add(table_t *table, uint64_t key, void *value);
/* Adds `size` zeroed bytes, which the caller frees. NULL if out of memory. */
void *table_make(table_t *table, uint64_t key, size_t size);
void table_remove(table_t *table, uint64_t key);
void table_free(table_t *table);

/* Visits the values from the last to the first, and so the present one may be removed. */
#define FOR_EACH_VALUE(type, name, table)                                                          \
    for (size_t name##_left = (table).count; name##_left > 0; name##_left--)                       \
        for (type *name = (table).items[name##_left - 1].value; name; name = NULL) /* NOLINT */

typedef struct queue {
    void **items;
    size_t first, count, capacity;
} queue_t;

/* Position 0 is the oldest. NULL past the end. */
static inline void *queue_at(const queue_t *queue, size_t position)
{
    return position < queue->count ? queue->items[queue->first + position] : NULL;
}

/* False if out of memory. */
bool queue_insert(queue_t *queue, size_t position, void *item);
static inline bool queue_push(queue_t *queue, void *item)
{
    return queue_insert(queue, queue->count, item);
}

/* NULL if it is empty. */
void *queue_pop(queue_t *queue);
/* Passes each item that is left to `release`. */
void queue_free(queue_t *queue, void (*release)(void *item));

#endif
