/* A pool's layout: its members at one epoch, which of them hold each shard, and the rules that lead
 * from one layout to the next. There is no I/O here. */
#ifndef WEIR_STORE_LAYOUT_H
#define WEIR_STORE_LAYOUT_H

#include "store/common.h"

/* A row is in one of the hashed shards, or in the shard of a seat. */
enum { HASHED_SHARDS = 4096, SHARDS = HASHED_SHARDS + WEIR_SEATS };

/* Members that are being replaced stand beside their successors. */
enum { LAYOUT_MEMBERS_MAX = 3 * WEIR_SEATS };

typedef struct placed {
    uint64_t id;
    uint16_t seat;
    bool settled; /* shards are placed among these, dead or not */
    bool wanted;  /* and are on their way to a placement among these */
    bool dead;
} placed_t;

/* All zeros is the layout of a pool that nobody has joined. */
typedef struct layout {
    uint64_t identity; /* changes when the pool starts afresh */
    uint32_t epoch;
    uint32_t replicas;
    size_t count;
    placed_t members[LAYOUT_MEMBERS_MAX];
} layout_t;

/* What a server that holds a lease on the pool asks for. */
typedef struct applicant {
    uint64_t id;
    int seat;
    unsigned replicas;
    const char *name;
    uint64_t persistence; /* stands for the place where it persists the pool; 0 if it does not */
} applicant_t;

static inline unsigned shard_of(weir_bytes_t row, int seat)
{
    return seat == WEIR_ANY_SEAT ? hash_name(row, 0) % HASHED_SHARDS
                                 : HASHED_SHARDS + (unsigned)seat;
}

/* A local pool, or a producer of references, is the only member of a layout that never changes. */
enum { SOLE_MEMBER = 2, SOLE_EPOCH = 1 };
void layout_of_sole_member(layout_t *layout);

void pool_layout_encode(const layout_t *layout, weir_buffer_t *out);
weir_status_t pool_layout_decode(layout_t *layout, weir_bytes_t bytes);

/* The position of a member that is not dead, or -1. */
int layout_find(const layout_t *layout, uint64_t id);
bool layout_is_moving(const layout_t *layout);
/* Fills in the seat, and whether it is joining or leaving. */
void layout_describe(const placed_t *member, weir_member_t *description);

/* These store positions in `members`, which has room for WEIR_SEATS, and return their number. */

/* The living members that hold a shard, its primary first. If all its holders have died, it starts
 * afresh at one other member, and *orphaned is set. */
size_t layout_holders(const layout_t *layout, unsigned shard, uint16_t *members, bool *orphaned);
/* Those that will hold it once the move is over. */
size_t layout_heirs(const layout_t *layout, unsigned shard, uint16_t *members);

/* The position of the first holder, or -1. */
int layout_primary(const layout_t *layout, unsigned shard);
/* Whether the member is a holder or an heir. Over all shards, a member looks at a number of others
 * that grows only as the logarithm of the pool's size. */
bool layout_involves(const layout_t *layout, unsigned shard, size_t position);

/* Each of these says whether it changed the layout. None of them advances the epoch. */

/* Marks those that are not among the applicants as dead. */
bool layout_bury(layout_t *layout, const applicant_t *applicants, size_t count);
/* Adds the applicants that it can. With no settled member alive, starts afresh as `identity`. */
bool layout_admit(layout_t *layout, const applicant_t *applicants, size_t count, uint64_t identity);
/* Ends a move. Every living member must have reported that its heirs are up to date. */
bool layout_settle(layout_t *layout);

/* Why layout_admit() would pass over an applicant, or WEIR_OK. */
weir_status_t layout_check_applicant(const layout_t *layout, const applicant_t *applicant);

#endif
