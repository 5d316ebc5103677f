/* Computing with a pool: reductions of a row where it lives, work queues, and collectives for
 * programs without MPI. Every server can do these. Waits and failures are as in <weir/store.h>. */
#ifndef WEIR_COMPUTE_H
#define WEIR_COMPUTE_H

#include <weir/store.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Integer sums wrap. A minimum or maximum leaves out NaN, and takes no complex numbers. */
typedef enum weir_reduction { WEIR_SUM = 1, WEIR_MIN = 2, WEIR_MAX = 3 } weir_reduction_t;

/* ---- Rows ----
 *
 * These take the row's values in the byte order of their columns, so a sum comes out the same every
 * time. They first wait for the row to have at least `columns`, and at least one. */

/* Each value is any number of vectors of `count` elements, and `result` gets the reduction of them
 * all, element by element. With a `count` of 1 that is the reduction of every element in the row.
 * Fails with WEIR_INVALID if a value has another size, or WEIR_NOT_FOUND if all are empty. */
WEIR_API weir_status_t weir_reduce_row(weir_pool_t *pool, weir_key_t key, uint64_t columns,
                                       double wait, weir_reduction_t reduction, weir_type_t type,
                                       void *result, size_t count);

/* The values end to end, up to 1 GiB. The caller releases *joined. */
WEIR_API weir_status_t weir_concatenate_row(weir_pool_t *pool, weir_key_t key, uint64_t columns,
                                            double wait, weir_value_t **joined);

/* ---- Work queues ----
 *
 * The queue NAME is the row "queue:NAME". An item that is taken stays there until it is finished.
 * If its taker's handle closes, dies or loses touch first, it goes back to its place in the queue.
 */

typedef struct weir_work {
    weir_value_t *item; /* the caller releases it */
    uint64_t number;    /* from 0, in the order added */
    uint64_t returns;   /* how often it has gone back */
} weir_work_t;

WEIR_API weir_status_t weir_queue_add(weir_pool_t *pool, const char *queue, const void *item,
                                      size_t size);

/* Takes the oldest item. Gives WEIR_END if the queue is sealed and all its items are finished. */
WEIR_API weir_status_t weir_queue_take(weir_pool_t *pool, const char *queue, double wait,
                                       weir_work_t *work);

/* These fail with WEIR_NOT_FOUND if this handle does not hold the item, as after it has gone back.
 */
WEIR_API weir_status_t weir_queue_finish(weir_pool_t *pool, const char *queue, uint64_t number);
WEIR_API weir_status_t weir_queue_return(weir_pool_t *pool, const char *queue, uint64_t number);

/* Says that only work in progress will add more. Once that too is finished, adding gives WEIR_END.
 */
WEIR_API weir_status_t weir_queue_seal(weir_pool_t *pool, const char *queue);

/* Removes a queue with its items and its seal, if there is one. */
WEIR_API weir_status_t weir_queue_remove(weir_pool_t *pool, const char *queue);

/* ---- Groups ----
 *
 * Every rank makes the same calls in the same order, on one thread at a time. A call waits for a
 * slow rank without limit. If a rank's handle closes or dies, the calls that need it fail with
 * WEIR_PEER_LOST, and from then on so do all of the group's. */

/* Waits until all `ranks` have joined under that name, which is then free for another group. The
 * result also serves in weir_options_t. Fails with WEIR_TIMEOUT, or WEIR_INVALID if the ranks
 * disagree on their number. */
WEIR_API weir_status_t weir_group_join(weir_group_t *group, weir_pool_t *pool, const char *name,
                                       int rank, int ranks, double wait);
/* Local. Close the writers and readers that use the group first, and its pool afterwards. */
WEIR_API void weir_group_leave(weir_group_t group);

/* These take only a group from weir_group_join(). */
WEIR_API weir_status_t weir_barrier(weir_group_t group);
WEIR_API weir_status_t weir_broadcast(weir_group_t group, int root, void *data, size_t size);
/* `all`, which only the root needs, gets each rank's `size` bytes in order of rank. */
WEIR_API weir_status_t weir_gather(weir_group_t group, int root, const void *mine, size_t size,
                                   void *all);
/* In place. Every rank gets the same bits, and so does another run on as many ranks. */
WEIR_API weir_status_t weir_allreduce(weir_group_t group, weir_reduction_t reduction,
                                      weir_type_t type, void *values, size_t count);

#ifdef __cplusplus
}
#endif

#endif
