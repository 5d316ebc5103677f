#include "store/memory/item.h"

static size_t lead(size_t column_size)
{
    return column_size > 0 ? sizeof(item_branches_t) : 0;
}

item_t *item_create(heap_t *heap, const row_name_t *row, weir_bytes_t column, item_kind_t kind,
                    size_t payload_size)
{
    weir_bytes_t name = column.size > 0 ? column : row->bytes;
    char *start = slab_take(heap, lead(column.size) + sizeof(item_t) + payload_size + name.size);
    if (!start)
        return NULL;
    item_t *item = (item_t *)(start + lead(column.size));
    *item = (item_t){.payload_size = (uint16_t)payload_size,
                     .row_size = (uint16_t)(column.size > 0 ? 0 : name.size),
                     .column_size = (uint16_t)column.size,
                     .bucket_size = row->bucket_size,
                     .kind = kind};
    append_bytes(item->payload + payload_size, name);
    return item;
}

item_t *item_of_blob(heap_t *heap, const row_name_t *row, weir_bytes_t column, blob_t *blob)
{
    item_t *item = item_create(heap, row, column, ITEM_BLOB, sizeof(blob_t *));
    if (item)
        *(blob_t **)item->payload = blob_retain(blob);
    return item;
}

void item_free(heap_t *heap, item_t *item)
{
    if (!item)
        return;
    if (item->kind == ITEM_BLOB)
        blob_release(item_blob(item));
    else if (item->kind == ITEM_COLUMNS)
        columns_free(heap, (columns_t *)item->payload);
    slab_give(heap, (char *)item - lead(item->column_size));
}

uint64_t item_cost(const item_t *item)
{
    enum { OVERHEAD = 24 };
    if (!item)
        return 0;
    const blob_t *blob = item_blob(item);
    return OVERHEAD + item->payload_size + item->row_size + item->column_size +
           (blob ? blob_cost(blob->size) : 0);
}
