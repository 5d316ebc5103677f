/* Sets of members. */
#ifndef WEIR_OVERLAY_IDS_H
#define WEIR_OVERLAY_IDS_H

#include <weir/overlay.h>

#include "base/support.h"

enum { MOST_DOMAINS = WEIR_TREE_DOMAINS_MAX, MOST_RANKS = 1 << 24 };

/* The rank is lowest, so that the like members of a subtree make one range. */
static inline weir_tree_id_t id_of(unsigned domain, uint32_t slot, uint32_t rank)
{
    return (uint64_t)domain << 56 | (uint64_t)slot << 24 | rank;
}

/* A set that can change; all zeros is an empty one. A failed allocation sticks. */
typedef struct ids {
    ARRAY_OF(weir_tree_range_t) ranges;
    bool failed;
} ids_t;

static inline weir_tree_set_t ids_view(const ids_t *ids)
{
    return (weir_tree_set_t){ids->ranges.items, ids->ranges.count};
}

/* Valid within the enclosing block. */
#define SET_OF_ONE(id) ((weir_tree_set_t){&(weir_tree_range_t){id, 1}, 1})

/* `set` must not be a view of `ids`. */
void ids_add(ids_t *ids, weir_tree_set_t set);
void ids_remove(ids_t *ids, weir_tree_set_t set);
void ids_assign(ids_t *ids, weir_tree_set_t set);
void ids_clear(ids_t *ids);
void ids_free(ids_t *ids);

/* For the union of many sets in any order: pile them up, and settle before any other use. */
void ids_pile(ids_t *ids, weir_tree_set_t set);
void ids_settle(ids_t *ids);

/* The lowest id, or 0 if there is none. */
static inline weir_tree_id_t set_first(weir_tree_set_t set)
{
    return set.range_count > 0 ? set.ranges[0].first : 0;
}

bool sets_equal(weir_tree_set_t a, weir_tree_set_t b);
bool sets_meet(weir_tree_set_t a, weir_tree_set_t b);
bool set_covers(weir_tree_set_t whole, weir_tree_set_t part);
/* Whether it is as weir_tree_set_t says. */
bool set_is_sound(weir_tree_set_t set);

void set_encode(weir_tree_set_t set, weir_buffer_t *out);
/* Replaces the contents. Running out of memory fails the cursor. */
void ids_decode(weir_cursor_t *in, ids_t *ids);

#endif
