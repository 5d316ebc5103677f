/* A handle's copies of the values that it has got. They are indexed as a member's rows are, by
 * items that point to them, and the one unused for longest goes first. */
#include "store/client/pool.h"
#include "store/memory/shelf.h"

typedef struct entry {
    TAILQ_ENTRY(entry) node;
    weir_value_t *value;
    uint64_t cost;
    row_name_t row;
    weir_bytes_t column;
    unsigned char names[];
} entry_t;

struct cache {
    uint64_t budget, used;
    TAILQ_HEAD(, entry) entries;
    heap_t heap;
    shelf_t index;
};

weir_status_t value_cache_open(weir_pool_t *pool)
{
    if (pool->options.cache == 0)
        return WEIR_OK;
    if (!(pool->cache = calloc(1, sizeof *pool->cache)))
        return fail_memory();
    pool->cache->budget = pool->options.cache;
    TAILQ_INIT(&pool->cache->entries);
    return heap_open(&pool->cache->heap, pool->endpoint, pool->options.cache);
}

static void evict(cache_t *cache, entry_t *entry)
{
    item_t *item;
    shelf_swap(&cache->heap, &cache->index, &entry->row, entry->column, NULL, &item);
    item_free(&cache->heap, item);
    shelf_tidy(&cache->heap, &cache->index, &entry->row);
    TAILQ_REMOVE(&cache->entries, entry, node);
    cache->used -= entry->cost;
    weir_value_release(entry->value);
    free(entry);
}

void value_cache_close(cache_t *cache)
{
    if (!cache)
        return;
    TAILQ_EACH (entry, &cache->entries, node)
        evict(cache, entry);
    shelf_clear(&cache->heap, &cache->index);
    heap_close(&cache->heap);
    free(cache);
}

static entry_t *entry_of(const item_t *item)
{
    return item ? *(entry_t *const *)item->payload : NULL;
}

weir_value_t *value_cache_find(cache_t *cache, const op_t *op)
{
    weir_key_t key = op_key(op);
    row_name_t row = row_name(key.row, 0);
    entry_t *entry = entry_of(shelf_find(&cache->index, &row, key.column));
    if (!entry)
        return NULL;
    TAILQ_REMOVE(&cache->entries, entry, node);
    TAILQ_INSERT_TAIL(&cache->entries, entry, node);
    return entry->value;
}

void value_cache_keep(cache_t *cache, const op_t *op, weir_bytes_t value)
{
    enum { OVERHEAD = 192 };
    weir_key_t key = op_key(op);
    uint64_t cost = OVERHEAD + 2 * (key.row.size + key.column.size) + value.size;
    if (cost > cache->budget || value_cache_find(cache, op))
        return;
    for (entry_t *oldest = TAILQ_FIRST(&cache->entries), *next; cache->used + cost > cache->budget;
         oldest = next) {
        next = TAILQ_NEXT(oldest, node);
        evict(cache, oldest);
    }
    entry_t *entry = malloc(sizeof *entry + key.row.size + key.column.size);
    if (!entry)
        return;
    append_bytes(append_bytes(entry->names, key.row), key.column);
    entry->row = row_name((weir_bytes_t){entry->names, key.row.size}, 0);
    entry->column = (weir_bytes_t){entry->names + key.row.size, key.column.size};
    entry->value = NULL;
    cache->used += entry->cost = cost;
    TAILQ_INSERT_TAIL(&cache->entries, entry, node);

    item_t *item = item_create(&cache->heap, &entry->row, key.column, ITEM_SMALL, sizeof entry);
    item_t *none;
    if (item && value_create(value.data, value.size, &entry->value) == WEIR_OK &&
        shelf_swap(&cache->heap, &cache->index, &entry->row, key.column, item, &none) == WEIR_OK) {
        *(entry_t **)item->payload = entry;
        return;
    }
    item_free(&cache->heap, item);
    evict(cache, entry);
}

void value_cache_forget(cache_t *cache, const op_t *op)
{
    weir_key_t key = op_key(op);
    row_name_t row = row_name(key.row, 0);
    bool whole_row = op->header.type == ASK_DROP_ROW || op->header.type == ASK_OPERATE;
    for (entry_t *entry;
         (entry = entry_of(whole_row ? shelf_seek(&cache->index, &row, (weir_bytes_t){0}, false)
                                     : shelf_find(&cache->index, &row, key.column)));)
        evict(cache, entry);
}
