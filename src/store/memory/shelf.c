/* The index is open-addressed, with linear probing. A slot is an item's address below the top bits
 * of its hash. Those bits suffice to place it in a small index, so growing reads no item. */
#include "store/memory/shelf.h"

enum { TAG_BITS = 19, ADDRESS_BITS = 64 - TAG_BITS, PLACED_BY_TAG_MAX = 1 << 16 };

static item_t *item_in(uint64_t slot)
{
    return (item_t *)(slot << TAG_BITS >> (TAG_BITS - 3));
}

static bool tags_match(uint64_t slot, uint64_t hash)
{
    return (slot ^ hash) >> ADDRESS_BITS == 0;
}

static uint64_t slot_for(const item_t *item, uint64_t hash)
{
    return hash >> ADDRESS_BITS << ADDRESS_BITS | (uintptr_t)item >> 3;
}

static size_t home_of_hash(const shelf_t *shelf, uint64_t hash)
{
    return shelf->capacity <= PLACED_BY_TAG_MAX
               ? (hash >> ADDRESS_BITS) * shelf->capacity >> TAG_BITS
               : (hash >> 32) * shelf->capacity >> 32;
}

static size_t home_of_slot(const shelf_t *shelf, uint64_t slot)
{
    if (shelf->capacity <= PLACED_BY_TAG_MAX)
        return home_of_hash(shelf, slot);
    const item_t *item = item_in(slot);
    return home_of_hash(shelf, row_name(item_row(item), item->bucket_size).hash);
}

static size_t after(const shelf_t *shelf, size_t at)
{
    return at + 1 == shelf->capacity ? 0 : at + 1;
}

static uint64_t *find_slot(const shelf_t *shelf, const row_name_t *row, bool named)
{
    if (shelf->count == 0)
        return NULL;
    for (size_t at = home_of_hash(shelf, row->hash); shelf->slots[at]; at = after(shelf, at)) {
        if (!tags_match(shelf->slots[at], row->hash))
            continue;
        const item_t *item = item_in(shelf->slots[at]);
        if ((item->kind == ITEM_COLUMNS) == named && item->bucket_size == row->bucket_size &&
            compare_names(item_row(item), row->bytes) == 0)
            return &shelf->slots[at];
    }
    return NULL;
}

static void place(shelf_t *shelf, size_t at, uint64_t slot)
{
    while (shelf->slots[at])
        at = after(shelf, at);
    shelf->slots[at] = slot;
}

static bool resize(heap_t *heap, shelf_t *shelf, uint64_t capacity)
{
    shelf_t old = *shelf;
    uint64_t *slots = capacity && capacity <= UINT32_MAX ? calloc(capacity, sizeof *slots) : NULL;
    if (capacity && !slots)
        return false;
    shelf->slots = slots;
    shelf->capacity = (uint32_t)capacity;
    for (size_t i = 0; slots && i < old.capacity; i++)
        if (old.slots[i])
            place(shelf, home_of_slot(shelf, old.slots[i]), old.slots[i]);
    free(old.slots);
    heap_refund(heap, old.capacity * sizeof *slots);
    heap_charge(heap, capacity * sizeof *slots);
    return true;
}

uint64_t shelf_growth(const shelf_t *shelf)
{
    bool crowded = ((uint64_t)shelf->count + 1) * 5 > (uint64_t)shelf->capacity * 4;
    return crowded ? MAX(shelf->capacity / 2, 5) * sizeof(uint64_t) : 0;
}

static weir_status_t add(heap_t *heap, shelf_t *shelf, const row_name_t *row, item_t *item)
{
    uint64_t growth = shelf_growth(shelf) / sizeof(uint64_t);
    if (growth > 0 && !resize(heap, shelf, shelf->capacity + growth))
        return fail_memory();
    place(shelf, home_of_hash(shelf, row->hash), slot_for(item, row->hash));
    shelf->count++;
    return WEIR_OK;
}

/* Closes the gap with those that were pushed past it, so that there are no tombstones. */
static void remove_slot(shelf_t *shelf, const uint64_t *slot)
{
    size_t gap = (size_t)(slot - shelf->slots);
    for (size_t at = after(shelf, gap); shelf->slots[at]; at = after(shelf, at)) {
        size_t home = home_of_slot(shelf, shelf->slots[at]);
        if (gap < at ? home <= gap || home > at : home <= gap && home > at) {
            shelf->slots[gap] = shelf->slots[at];
            gap = at;
        }
    }
    shelf->slots[gap] = 0;
    shelf->count--;
}

static columns_t *find_columns(const shelf_t *shelf, const row_name_t *row)
{
    const uint64_t *slot = find_slot(shelf, row, true);
    return slot ? (columns_t *)item_in(*slot)->payload : NULL;
}

item_t *shelf_seek(const shelf_t *shelf, const row_name_t *row, weir_bytes_t from, bool beyond)
{
    const uint64_t *slot = from.size == 0 && !beyond ? find_slot(shelf, row, false) : NULL;
    if (slot)
        return item_in(*slot);
    const columns_t *columns = find_columns(shelf, row);
    return columns ? columns_seek(columns, from, beyond) : NULL;
}

item_t *shelf_find(const shelf_t *shelf, const row_name_t *row, weir_bytes_t column)
{
    if (column.size == 0) {
        const uint64_t *slot = find_slot(shelf, row, false);
        return slot ? item_in(*slot) : NULL;
    }
    item_t *item = shelf_seek(shelf, row, column, false);
    return item && compare_names(item_column(item), column) == 0 ? item : NULL;
}

uint64_t shelf_columns(const shelf_t *shelf, const row_name_t *row)
{
    const columns_t *columns = find_columns(shelf, row);
    return (columns ? columns->count : 0) + (find_slot(shelf, row, false) != NULL);
}

static weir_status_t swap_plain(heap_t *heap, shelf_t *shelf, const row_name_t *row, item_t *item,
                                item_t **old)
{
    uint64_t *slot = find_slot(shelf, row, false);
    if (!slot)
        return item ? add(heap, shelf, row, item) : WEIR_OK;
    *old = item_in(*slot);
    if (item)
        *slot = slot_for(item, row->hash);
    else
        remove_slot(shelf, slot);
    return WEIR_OK;
}

static weir_status_t swap_named(heap_t *heap, shelf_t *shelf, const row_name_t *row,
                                weir_bytes_t column, item_t *item, item_t **old)
{
    columns_t *columns = find_columns(shelf, row);
    if (columns) {
        *old = columns_remove(columns, column);
    } else if (item) {
        item_t *head = item_create(heap, row, (weir_bytes_t){0}, ITEM_COLUMNS, sizeof *columns);
        if (!head)
            return fail_memory();
        columns = (columns_t *)head->payload;
        *columns = (columns_t){0};
        if (add(heap, shelf, row, head) != WEIR_OK) {
            item_free(heap, head);
            return WEIR_NO_MEMORY;
        }
    }
    if (item)
        columns_insert(columns, item);
    return WEIR_OK;
}

weir_status_t shelf_swap(heap_t *heap, shelf_t *shelf, const row_name_t *row, weir_bytes_t column,
                         item_t *item, item_t **old)
{
    *old = NULL;
    TRY(column.size == 0 ? swap_plain(heap, shelf, row, item, old)
                         : swap_named(heap, shelf, row, column, item, old));
    shelf->values += (uint64_t)(item != NULL) - (*old != NULL);
    shelf->bytes += (item ? item_value_size(item) : 0) - (*old ? item_value_size(*old) : 0);
    shelf->cost += item_cost(item) - item_cost(*old);
    return WEIR_OK;
}

void shelf_tidy(heap_t *heap, shelf_t *shelf, const row_name_t *row)
{
    const uint64_t *slot = find_slot(shelf, row, true);
    item_t *head = slot ? item_in(*slot) : NULL;
    if (head && ((columns_t *)head->payload)->count == 0) {
        remove_slot(shelf, slot);
        item_free(heap, head);
    }
    if (shelf->capacity > 16 && shelf->count < shelf->capacity / 5)
        resize(heap, shelf, 2 * (uint64_t)shelf->count);
}

void shelf_clear(heap_t *heap, shelf_t *shelf)
{
    for (size_t i = 0; i < shelf->capacity; i++)
        item_free(heap, shelf_slot(shelf, i));
    resize(heap, shelf, 0);
    *shelf = (shelf_t){0};
}

void shelf_prefetch_slot(const shelf_t *shelf, uint64_t hash)
{
    if (shelf->count > 0)
        __builtin_prefetch(&shelf->slots[home_of_hash(shelf, hash)]);
}

void shelf_prefetch_item(const shelf_t *shelf, uint64_t hash)
{
    if (shelf->count == 0)
        return;
    for (size_t at = home_of_hash(shelf, hash); shelf->slots[at]; at = after(shelf, at)) {
        if (tags_match(shelf->slots[at], hash)) {
            const char *item = (const char *)item_in(shelf->slots[at]);
            __builtin_prefetch(item);
            __builtin_prefetch(item + 64);
            __builtin_prefetch(item + 88);
            return;
        }
    }
}

item_t *shelf_slot(const shelf_t *shelf, size_t slot)
{
    return item_in(shelf->slots[slot]);
}

item_t *shelf_next(const shelf_t *shelf, shelf_walk_t *walk, row_name_t *row)
{
    for (; walk->slot < shelf->capacity; walk->slot++, walk->column_size = 0) {
        item_t *item = shelf_slot(shelf, walk->slot);
        if (!item)
            continue;
        *row = row_name(item_row(item), item->bucket_size);
        if (item->kind != ITEM_COLUMNS) {
            walk->slot++;
            walk->column_size = 0;
            return item;
        }
        weir_bytes_t last = {walk->column, walk->column_size};
        if ((item = columns_seek((columns_t *)item->payload, last, true))) {
            append_bytes(walk->column, item_column(item));
            walk->column_size = item->column_size;
            return item;
        }
    }
    return NULL;
}
