/* Tuple spaces: in any pool, a first-in first-out queue of values for each tag.
 *
 * `seat` chooses the server, and the same tag at another seat is another queue. With WEIR_ANY_SEAT
 * the tags are spread over all servers. Waits and failures are as in <weir/store.h>. */
#ifndef WEIR_TUPLES_H
#define WEIR_TUPLES_H

#include <weir/store.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    WEIR_TUPLE_STRIPED = 1, /* its bytes are shared out evenly among the servers */
    WEIR_TUPLE_CRITICAL = 2 /* checkpoints include it */
};

/* Never waits for a reader. A tuple that is not striped has at most 1,023 MiB. */
WEIR_API weir_status_t weir_tuple_put(weir_pool_t *pool, int seat, const char *tag,
                                      const void *data, size_t size, unsigned flags);

/* Give the tag's oldest tuple, which the caller releases. Taking also removes it, and no tuple is
 * taken twice. They fail with WEIR_PEER_LOST if a stripe went with its only holder. */
WEIR_API weir_status_t weir_tuple_read(weir_pool_t *pool, int seat, const char *tag, double wait,
                                       weir_value_t **tuple);
WEIR_API weir_status_t weir_tuple_take(weir_pool_t *pool, int seat, const char *tag, double wait,
                                       weir_value_t **tuple);

/* Reads or takes into memory that the caller frees with free(). The stripes of a large tuple go
 * there directly. */
WEIR_API weir_status_t weir_tuple_copy(weir_pool_t *pool, int seat, const char *tag, double wait,
                                       bool take, void **data, size_t *size);

/* Saves the critical tuples of the handle's bucket in a file, which is replaced whole and flushed.
 * It has every one that was there throughout the call. `count` may be NULL. */
WEIR_API weir_status_t weir_tuples_checkpoint(weir_pool_t *pool, const char *path, uint64_t *count);

/* Puts those of a checkpoint, in their order, but for any that are still in their queues. A damaged
 * file fails with WEIR_CORRUPT, and adds none. `count`, which may be NULL, is of those added. */
WEIR_API weir_status_t weir_tuples_restore(weir_pool_t *pool, const char *path, uint64_t *count);

#ifdef __cplusplus
}
#endif

#endif
