/* Collectives on a private copy of a caller's group. With one rank each is immediate. */
#ifndef WEIR_BASE_GROUP_H
#define WEIR_BASE_GROUP_H

#include <weir/base.h>

typedef struct ranks_group {
    weir_group_t private_copy;
    int rank;
    int ranks;
} group_t;

weir_status_t group_open(group_t *group, weir_group_t callers);
void group_close(group_t *group);

/* Gives every rank the status and error text of the lowest rank that failed. Also a barrier. */
weir_status_t group_agree(const group_t *group, weir_status_t status);

/* Replaces *value with the least of all ranks' values. */
weir_status_t group_minimum(const group_t *group, int64_t *value);

/* Rank 0's `size` bytes replace every other rank's. */
weir_status_t group_broadcast(const group_t *group, void *data, size_t size);

/* Between two ranks, which give the same size. A send may wait for its receive. */
weir_status_t group_send(const group_t *group, int to, const void *data, size_t size);
weir_status_t group_receive(const group_t *group, int from, void *data, size_t size);

/* If rank 0's `status` is a failure every rank gets it, with its text. Otherwise rank 0's buffer
 * replaces every other rank's. The other ranks' `status` is ignored. */
weir_status_t group_share(const group_t *group, weir_status_t status, weir_buffer_t *buffer);

/* What rank 0 receives from a gather. All zeros to begin with; it may be used again. */
typedef struct gathered {
    weir_bytes_t *parts; /* one a rank */
    weir_buffer_t storage;
} gathered_t;

/* Brings each rank's bytes up a tree to rank 0, where parts[0] is `mine` itself and the other parts
 * are aligned to 16 bytes. */
weir_status_t group_gather(const group_t *group, weir_bytes_t mine, gathered_t *gathered);
void gathered_free(gathered_t *gathered);

/* Takes `size` bytes for each rank from rank 0's `all` down the same tree, to each rank's `mine`.
 */
weir_status_t group_scatter(const group_t *group, const void *all, void *mine, size_t size);

/* What a rank has heard from those just below it in that tree, in their order. All zeros to begin
 * with; it may be used again. */
typedef struct branches {
    weir_buffer_t *parts;
    size_t count;
} branches_t;

/* For merging on the way up: each rank hears its branches and then, unless it is rank 0, tells its
 * parent, even after a failure. */
weir_status_t group_hear_branches(const group_t *group, branches_t *branches);
weir_status_t group_tell_parent(const group_t *group, weir_bytes_t bytes);
void branches_free(branches_t *branches);

#endif
