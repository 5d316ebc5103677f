/* Values. One that a member has lent holds on to its mapping, and goes back when it is released. */
#include "store/client/pool.h"

weir_status_t tether_open(weir_pool_t *pool)
{
    if (!(pool->tether = malloc(sizeof *pool->tether)))
        return fail_memory();
    *pool->tether = (tether_t){1, PTHREAD_RWLOCK_INITIALIZER, pool};
    return WEIR_OK;
}

static void tether_release(tether_t *tether)
{
    if (atomic_fetch_sub(&tether->references, 1) == 1)
        free(tether);
}

void tether_cut(weir_pool_t *pool)
{
    if (!pool->tether)
        return;
    pthread_rwlock_wrlock(&pool->tether->lock);
    pool->tether->pool = NULL;
    pthread_rwlock_unlock(&pool->tether->lock);
    tether_release(pool->tether);
}

/* ---- Mappings ---- */

mapping_t *mapping_find(const link_t *link, weir_region_key_t key, bool writable)
{
    mapping_t *mapping = LIST_FIRST(&link->mappings);
    while (mapping && (mapping->key != key || mapping->writable != writable))
        mapping = LIST_NEXT(mapping, node);
    return mapping;
}

weir_status_t mapping_add(link_t *link, weir_region_key_t key, bool writable, weir_bytes_t bytes,
                          mapping_t **mapping)
{
    if (!(*mapping = malloc(sizeof **mapping))) {
        weir_unmap(bytes);
        return fail_memory();
    }
    **mapping = (mapping_t){1, link->pool->tether, bytes, key, writable, link, {0}};
    atomic_fetch_add(&link->pool->tether->references, 1);
    LIST_INSERT_HEAD(&link->mappings, *mapping, node);
    return WEIR_OK;
}

static void mapping_release(mapping_t *mapping)
{
    if (atomic_fetch_sub(&mapping->references, 1) > 1)
        return;
    weir_unmap(mapping->bytes);
    tether_release(mapping->tether);
    free(mapping);
}

void mappings_drop(link_t *link, weir_region_key_t key)
{
    for (mapping_t *mapping = LIST_FIRST(&link->mappings), *next; mapping; mapping = next) {
        next = LIST_NEXT(mapping, node);
        if (key && mapping->key != key)
            continue;
        LIST_REMOVE(mapping, node);
        mapping->link = NULL;
        mapping_release(mapping);
    }
}

/* ---- Values ---- */

weir_status_t value_create(const void *data, size_t size, weir_value_t **created)
{
    weir_value_t *value = size <= PTRDIFF_MAX / 2 ? malloc(sizeof *value + size) : NULL;
    if (!value)
        return fail(WEIR_NO_MEMORY, "out of memory for a value of %s", size_text(size).s);
    *value = (weir_value_t){1, value + 1, size, NULL, 0};
    if (data)
        copy_value(value->data, data, size);
    *created = value;
    return WEIR_OK;
}

weir_status_t value_borrow(mapping_t *mapping, const extent_t *extent, weir_value_t **value)
{
    if (extent->offset > mapping->bytes.size || extent->size > mapping->bytes.size - extent->offset)
        return fail_malformed();
    TRY(value_create(NULL, 0, value));
    atomic_fetch_add(&mapping->references, 1);
    **value = (weir_value_t){1, (char *)mapping->bytes.data + extent->offset, extent->size, mapping,
                             extent->loan};
    return WEIR_OK;
}

const void *weir_value_data(const weir_value_t *value)
{
    return value->data;
}

size_t weir_value_size(const weir_value_t *value)
{
    return value->size;
}

weir_value_t *weir_value_retain(weir_value_t *value)
{
    if (value)
        atomic_fetch_add(&value->references, 1);
    return value;
}

static void give_back(const weir_value_t *value)
{
    tether_t *tether = value->mapping->tether;
    pthread_rwlock_rdlock(&tether->lock);
    if (tether->pool) {
        HOLDING(tether->pool->endpoint);
        if (value->mapping->link)
            link_return(value->mapping->link, value->loan);
    }
    pthread_rwlock_unlock(&tether->lock);
}

void weir_value_release(weir_value_t *value)
{
    if (!value || atomic_fetch_sub(&value->references, 1) > 1)
        return;
    if (value->mapping) {
        give_back(value);
        mapping_release(value->mapping);
    }
    free(value);
}
