/* The ranks of a group over a pool. Each has a row of its own for a mailbox. */
#ifndef WEIR_STORE_GROUP_H
#define WEIR_STORE_GROUP_H

#include "store/compute/compute.h"

typedef struct mate {
    uint64_t client, mailbox;
} mate_t;

typedef struct team {
    weir_pool_t *pool;
    int rank, ranks;
    mate_t *mates;
    uint64_t contexts;
    failure_t broken;
} team_t;

/* Messages of one context meet no other's. A weir_group_t's handle points to one. */
typedef struct context {
    team_t *team;
    uint64_t number;
    struct {
        uint64_t sent, received;
    } counts[]; /* by rank */
} context_t;

/* ---- mail.c ---- */

/* A send does not wait for its receive. */
weir_status_t mail_send(context_t *context, int to, const void *data, size_t size);
weir_status_t mail_receive(context_t *context, int from, void *data, size_t size);

/* For joining, when the sender is not yet known: the first message from a rank. */
weir_status_t mail_receive_first(context_t *context, int from, void *data, size_t size,
                                 double wait);
void mail_close(const team_t *team);

/* ---- collectives.c ---- */

extern const weir_collectives_t pool_collectives;

weir_status_t context_create(team_t *team, context_t **context);

/* A binomial tree from rank 0: the parent of any other rank, and what is sent on to the children.
 */
static inline int tree_parent(int rank)
{
    return rank & (rank - 1);
}
weir_status_t tree_pass_down(context_t *context, int root, const void *data, size_t size);

#endif
