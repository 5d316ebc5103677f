/* The file that holds critical tuples: see docs/formats/tuples.md. */
#ifndef WEIR_STORE_CHECKPOINT_H
#define WEIR_STORE_CHECKPOINT_H

#include "store/compute/tuple.h"

#define CHECKPOINT_MAGIC "WEIRTUPL"
enum { CHECKPOINT_VERSION = 1 };

typedef struct checkpoint_head {
    char magic[8];
    uint64_t version, tuples;
    uint64_t checksum; /* of the above */
} checkpoint_head_t;

/* Then come the tag and the data. */
typedef struct checkpoint_entry {
    int64_t seat;
    tuple_label_t label;
    uint64_t tag_size, data_size;
    uint64_t tag_checksum, data_checksum;
    uint64_t checksum; /* of the above */
} checkpoint_entry_t;

#define CHECKSUM_OF(record) kernel_checksum(record, sizeof *(record) - sizeof(uint64_t))

/* The names in a row; or of the rows at a seat, if `type` is ASK_LIST_ROWS. */
static inline weir_status_t list_at(weir_pool_t *pool, ask_type_t type, int seat, const char *row,
                                    const char *prefix, weir_cells_t **cells)
{
    return pool_call(pool, &(order_t){.type = type,
                                      .by_seat = true,
                                      .seat = seat,
                                      .key = weir_key(row, NULL),
                                      .range = &(weir_range_t){.prefix = {prefix, strlen(prefix)}},
                                      .cells = cells});
}

#endif
