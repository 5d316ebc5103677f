/* Shared memory for steps, in slabs that readers map once. The lowest free range is always used
 * first, so the same warm pages go round and round. Only the writer's own thread changes an arena.
 *
 * A slab is retired when it is too fragmented or may still be lent to a lost reader. Nothing more
 * is taken from it, and it goes when its last range comes back. */
#ifndef WEIR_STREAM_ARENA_H
#define WEIR_STREAM_ARENA_H

#include "array/engine/stream/placement.h"

typedef struct range {
    uint64_t at, size;
} range_t;

typedef struct slab {
    weir_region_t *region;
    weir_region_key_t key;
    char *data;
    uint64_t size;
    uint64_t used;
    uint64_t touched;       /* no page beyond this has been faulted in */
    ARRAY_OF(range_t) free; /* in order, and apart */
    enum { SLAB_LIVE, SLAB_RETIRED, SLAB_ABANDONED } state;
} slab_t;

typedef struct arena {
    weir_endpoint_t *endpoint;
    /* Called under the endpoint's lock, which also guards `slabs`, as a slab comes or goes. */
    void (*announce)(void *context, const char *message, weir_region_key_t key);
    void *context;
    ARRAY_OF(slab_t *) slabs;
} arena_t;

/* Finds room for extent->size bytes, and sets the extent's slab, key and `at`. Fewer than `limit`
 * bytes stay resident, if what is in use allows. */
weir_status_t arena_take(arena_t *arena, extent_t *extent, uint64_t limit);
void arena_give_back(arena_t *arena, const extent_t *extent);

/* Leaves every byte that is in the arena now as it is, for good. */
void arena_abandon(arena_t *arena);

/* After the endpoint, which frees the regions, has closed. */
void arena_free(arena_t *arena);

#endif
