/* A tag is the row "tuple:TAG". A tuple's column is TUPLE, its number, and then its label. */
#ifndef WEIR_STORE_TUPLE_H
#define WEIR_STORE_TUPLE_H

#include <weir/tuples.h>

#include "store/compute/compute.h"

#define TUPLE_ROWS "tuple:"
/* Has a column, of one int, for each seat that has had a critical tuple. */
#define CRITICAL_SEATS_ROW "tuples:seats"

enum { TUPLE = 't', TUPLE_LABEL_AT = 1 + sizeof(uint64_t) };

/* A flag of a label, for a large tuple that is put at a seat. It lies there as one stripe, which
 * is lent to its reader, where an operator's reply would be copied several times. */
enum { TUPLE_APART = 4, TUPLE_IN_STRIPES = WEIR_TUPLE_STRIPED | TUPLE_APART };

typedef struct tuple_label {
    uint64_t identity[2]; /* kept through a checkpoint */
    uint64_t flags;
} tuple_label_t;

/* ---- tuple.c ---- */

weir_status_t tuple_put(weir_pool_t *pool, int seat, const char *tag, weir_bytes_t data,
                        const tuple_label_t *label);

/* False if the column is no tuple's. */
bool tuple_label_of(weir_bytes_t column, tuple_label_t *label);

/* ---- stripe.c ---- */

/* What stands in the queue for a striped tuple. Stripe i is at seats[i]. */
typedef struct manifest {
    uint64_t name[2], size;
    int32_t seats[];
} manifest_t;

/* Puts one stripe at `seat` or, with WEIR_ANY_SEAT, one at each, and appends the manifest. If the
 * pool has no room, nothing is left in it. */
weir_status_t stripes_put(weir_pool_t *pool, int seat, weir_bytes_t data, weir_buffer_t *manifest);
/* These fail with WEIR_NOT_FOUND if one is absent. The caller frees the copy. */
weir_status_t stripes_copy(weir_pool_t *pool, weir_bytes_t manifest, void **data, size_t *size);
weir_status_t stripes_get(weir_pool_t *pool, weir_bytes_t manifest, weir_value_t **whole);
/* Keeps the last error. */
void stripes_drop(weir_pool_t *pool, weir_bytes_t manifest);
#define fail_lost_stripe()                                                                         \
    fail(WEIR_PEER_LOST, "a stripe of the tuple went with its server; serve the pool with "        \
                         "--replicas 2 to survive that")

#endif
