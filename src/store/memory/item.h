/* One key and its value, in one piece of a slab. */
#ifndef WEIR_STORE_ITEM_H
#define WEIR_STORE_ITEM_H

#include "store/memory/heap.h"
#include "store/wire.h"

/* A row's full name: its bucket, and then its own. */
typedef struct row_name {
    weir_bytes_t bytes;
    uint8_t bucket_size;
    uint64_t hash;
} row_name_t;

static inline row_name_t row_name(weir_bytes_t bytes, uint8_t bucket_size)
{
    return (row_name_t){bytes, bucket_size, hash_name(bytes, bucket_size)};
}

static inline weir_bytes_t row_without_bucket(const row_name_t *row)
{
    return (weir_bytes_t){(const char *)row->bytes.data + row->bucket_size,
                          row->bytes.size - row->bucket_size};
}

/* What an item's payload is. */
typedef enum item_kind {
    ITEM_SMALL,     /* the value */
    ITEM_BLOB,      /* a blob_t *, which it retains */
    ITEM_REFERENCE, /* a reference_t */
    ITEM_EVICTED,   /* the size of a value that is persisted, and not in memory */
    ITEM_COLUMNS    /* a columns_t: the item stands for a row's named columns */
} item_kind_t;

/* After the payload comes the row's name; or, for a named column, only the column's. Such an item
 * is preceded by its branches in the row's tree. */
typedef struct item {
    uint16_t payload_size, row_size, column_size;
    uint8_t bucket_size;
    uint8_t kind : 3;
    uint8_t marked : 1; /* set only for the length of a walk */
    uint8_t used : 1;   /* set by each read */
    _Alignas(8) unsigned char payload[];
} item_t;

typedef struct item_branches {
    item_t *child[2];
} item_branches_t;

typedef struct columns {
    item_t *root;
    uint64_t count;
} columns_t;

/* An item whose payload is unset; NULL if out of memory. */
item_t *item_create(heap_t *heap, const row_name_t *row, weir_bytes_t column, item_kind_t kind,
                    size_t payload_size);
/* Takes a reference of its own. */
item_t *item_of_blob(heap_t *heap, const row_name_t *row, weir_bytes_t column, blob_t *blob);
/* NULL is ignored. */
void item_free(heap_t *heap, item_t *item);

static inline weir_bytes_t item_row(const item_t *item)
{
    return (weir_bytes_t){item->payload + item->payload_size, item->row_size};
}

static inline weir_bytes_t item_column(const item_t *item)
{
    return (weir_bytes_t){item->payload + item->payload_size + item->row_size, item->column_size};
}

/* NULL for the other kinds. */
static inline blob_t *item_blob(const item_t *item)
{
    return item->kind == ITEM_BLOB ? *(blob_t *const *)item->payload : NULL;
}

/* The value of a small item or a blob; the payload of any other. */
static inline weir_bytes_t item_bytes(const item_t *item)
{
    const blob_t *blob = item_blob(item);
    return blob ? (weir_bytes_t){blob->data, blob->size}
                : (weir_bytes_t){item->payload, item->payload_size};
}

/* The size of the value, wherever it is. */
static inline uint64_t item_value_size(const item_t *item)
{
    return item->kind <= ITEM_BLOB ? item_bytes(item).size : *(const uint64_t *)item->payload;
}

/* About what it costs a member, with its share of an index. 0 for NULL. */
uint64_t item_cost(const item_t *item);

/* ---- columns.c ---- */

/* The first column at `from`, unless `beyond`, or after it; or NULL. */
item_t *columns_seek(const columns_t *columns, weir_bytes_t from, bool beyond);
/* The item's column must be absent. */
void columns_insert(columns_t *columns, item_t *item);
/* Returns the item that had the column, or NULL. */
item_t *columns_remove(columns_t *columns, weir_bytes_t column);
void columns_free(heap_t *heap, columns_t *columns);

#endif
