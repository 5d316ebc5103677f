#include "overlay/protocol/table.h"

#include <stdlib.h>

static size_t position_of(const table_t *table, uint64_t key)
{
    BISECT(at, table->count, table->items[at].key < key);
    return at;
}

void *table_find(const table_t *table, uint64_t key)
{
    size_t at = position_of(table, key);
    return at < table->count && table->items[at].key == key ? table->items[at].value : NULL;
}

bool table_add(table_t *table, uint64_t key, void *value)
{
    if (!ARRAY_RESERVE(*table, table->count + 1))
        return false;
    size_t at = position_of(table, key);
    memmove(table->items + at + 1, table->items + at, (table->count++ - at) * sizeof(table_row_t));
    table->items[at] = (table_row_t){key, value};
    return true;
}

void *table_make(table_t *table, uint64_t key, size_t size)
{
    void *value = calloc(1, size);
    if (value && table_add(table, key, value))
        return value;
    free(value);
    return NULL;
}

void table_remove(table_t *table, uint64_t key)
{
    size_t at = position_of(table, key);
    if (at < table->count && table->items[at].key == key)
        memmove(table->items + at, table->items + at + 1,
                (--table->count - at) * sizeof(table_row_t));
}

void table_free(table_t *table)
{
    free(table->items);
    *table = (table_t){0};
}

bool queue_insert(queue_t *queue, size_t position, void *item)
{
    if (queue->first > queue->count) {
        memmove(queue->items, queue->items + queue->first, queue->count * sizeof(void *));
        queue->first = 0;
    }
    if (!array_reserve(&queue->items, &queue->capacity, queue->first + queue->count + 1,
                       sizeof(void *)))
        return false;
    void **place = queue->items + queue->first + position;
    memmove(place + 1, place, (queue->count++ - position) * sizeof(void *));
    *place = item;
    return true;
}

void *queue_pop(queue_t *queue)
{
    if (queue->count == 0)
        return NULL;
    queue->count--;
    return queue->items[queue->first++];
}

void queue_free(queue_t *queue, void (*release)(void *item))
{
    for (void *item; (item = queue_pop(queue));)
        release(item);
    free(queue->items);
    *queue = (queue_t){0};
}
