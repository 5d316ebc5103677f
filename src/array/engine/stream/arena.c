#include "array/engine/stream/arena.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SMALLEST_SLAB (4 * MIB)
#define WORTH_POPULATING (256 * KIB)

/* Linux 5.14 and later; an older kernel refuses it, and the pages are faulted one by one. */
enum { POPULATE_WRITE = 23 };

static void advise_whole_pages(const slab_t *slab, range_t range, int advice)
{
    uint64_t page = (uint64_t)getpagesize();
    uint64_t first = align_up(range.at, page);
    uint64_t end = (range.at + range.size) / page * page;
    if (first < end)
        madvise(slab->data + first, end - first, advice);
}

/* An abandoned range keeps its contents for the reader, but leaves this process's memory. */
static void shed(const slab_t *slab, range_t range)
{
    if (slab->state == SLAB_ABANDONED)
        advise_whole_pages(slab, range, MADV_DONTNEED);
    else
        (void)weir_region_discard(slab->region, range.at, range.size);
}

static void free_slab(slab_t *slab)
{
    free(slab->free.items);
    free(slab);
}

static void remove_spent_slabs(arena_t *arena)
{
    size_t kept = 0;
    weir_endpoint_lock(arena->endpoint);
    for (size_t i = 0; i < arena->slabs.count; i++) {
        slab_t *slab = arena->slabs.items[i];
        if (slab->state == SLAB_LIVE || slab->used > 0) {
            arena->slabs.items[kept++] = slab;
            continue;
        }
        arena->announce(arena->context, MESSAGE_GONE, slab->key);
        weir_region_free(slab->region);
        free_slab(slab);
    }
    arena->slabs.count = kept;
    weir_endpoint_unlock(arena->endpoint);
}

static void retire_slabs(arena_t *arena, bool abandoned)
{
    for (size_t i = 0; i < arena->slabs.count; i++) {
        slab_t *slab = arena->slabs.items[i];
        slab->state = abandoned || slab->state == SLAB_ABANDONED ? SLAB_ABANDONED : SLAB_RETIRED;
        for (size_t r = 0; r < slab->free.count; r++)
            shed(slab, slab->free.items[r]);
    }
    remove_spent_slabs(arena);
}

void arena_abandon(arena_t *arena)
{
    retire_slabs(arena, true);
}

/* A slab costs only address space until it is touched, so it is made to hold several steps. */
static weir_status_t add_slab(arena_t *arena, uint64_t needed, uint64_t limit, slab_t **added)
{
    uint64_t size = MAX(SMALLEST_SLAB, MIN(needed, limit / 4) * 4);
    for (size_t i = 0; i < arena->slabs.count; i++)
        if (arena->slabs.items[i]->state == SLAB_LIVE)
            size = MAX(size, 2 * arena->slabs.items[i]->size);
    size = MAX(needed, MIN(size, limit));

    slab_t *slab = calloc(1, sizeof *slab);
    if (!slab)
        return fail_memory();
    weir_endpoint_lock(arena->endpoint);
    weir_status_t status =
        ARRAY_PUSH(slab->free, (range_t){0, size}) &&
                ARRAY_RESERVE(arena->slabs, arena->slabs.count + 1)
            ? weir_region_allocate(arena->endpoint, size, WEIR_REMOTE_READ, &slab->region)
            : fail_memory();
    if (status == WEIR_OK) {
        slab->key = weir_region_key(slab->region);
        slab->data = weir_region_data(slab->region);
        slab->size = size;
        *added = arena->slabs.items[arena->slabs.count++] = slab;
        arena->announce(arena->context, MESSAGE_REGION, slab->key);
    } else {
        free_slab(slab);
    }
    weir_endpoint_unlock(arena->endpoint);
    return status;
}

static range_t *first_fit(const arena_t *arena, uint64_t size, slab_t **slab)
{
    for (size_t i = 0; i < arena->slabs.count; i++) {
        *slab = arena->slabs.items[i];
        for (size_t r = 0; (*slab)->state == SLAB_LIVE && r < (*slab)->free.count; r++)
            if ((*slab)->free.items[r].size >= size)
                return &(*slab)->free.items[r];
    }
    return NULL;
}

/* Whether touching `more` bytes would pass the limit, and retiring the slabs would help. */
static bool is_too_fragmented(const arena_t *arena, uint64_t more, uint64_t limit)
{
    uint64_t used = 0;
    uint64_t resident = 0;
    for (size_t i = 0; i < arena->slabs.count; i++) {
        const slab_t *slab = arena->slabs.items[i];
        used += slab->used;
        resident += slab->state == SLAB_LIVE ? slab->touched : slab->used;
    }
    return resident + more > limit && resident > used;
}

static void remove_range(slab_t *slab, range_t *range)
{
    slab->free.count--;
    memmove(range, range + 1,
            (size_t)(slab->free.items + slab->free.count - range) * sizeof *range);
}

weir_status_t arena_take(arena_t *arena, extent_t *extent, uint64_t limit)
{
    slab_t *slab = NULL;
    uint64_t size = extent->size;
    range_t *range = first_fit(arena, size, &slab);
    uint64_t fresh = range ? MAX(range->at + size, slab->touched) - slab->touched : size;
    if (fresh > 0 && is_too_fragmented(arena, fresh, limit)) {
        retire_slabs(arena, false);
        range = NULL;
        fresh = size;
    }
    if (!range) {
        TRY(add_slab(arena, size, limit, &slab));
        range = slab->free.items;
    }
    if (fresh >= WORTH_POPULATING)
        advise_whole_pages(slab, (range_t){slab->touched, fresh}, POPULATE_WRITE);
    extent->slab = slab;
    extent->key = slab->key;
    extent->at = range->at;
    slab->used += size;
    slab->touched += fresh;
    *range = (range_t){range->at + size, range->size - size};
    if (range->size == 0)
        remove_range(slab, range);
    return WEIR_OK;
}

/* Returns the free range that now holds `given`. Without memory to note it, it is just not reused.
 */
static range_t note_free(slab_t *slab, range_t given)
{
    if (!ARRAY_RESERVE(slab->free, slab->free.count + 1))
        return given;
    range_t *end = slab->free.items + slab->free.count;
    range_t *after = slab->free.items;
    while (after < end && after->at < given.at)
        after++;
    range_t *before = after > slab->free.items ? after - 1 : NULL;
    bool joins_after = after < end && given.at + given.size == after->at;
    given.size += joins_after ? after->size : 0;
    if (before && before->at + before->size == given.at) {
        before->size += given.size;
        if (joins_after)
            remove_range(slab, after);
        return *before;
    }
    if (!joins_after) {
        memmove(after + 1, after, (size_t)(end - after) * sizeof *after);
        slab->free.count++;
    }
    return *after = given;
}

void arena_give_back(arena_t *arena, const extent_t *extent)
{
    slab_t *slab = extent->slab;
    range_t around = note_free(slab, (range_t){extent->at, extent->size});
    slab->used -= extent->size;
    if (slab->state == SLAB_LIVE)
        return;
    if (slab->used == 0) {
        remove_spent_slabs(arena);
        return;
    }
    /* With the pages that it shares with its free neighbours. */
    uint64_t page = (uint64_t)getpagesize();
    uint64_t first = MAX(around.at, extent->at / page * page);
    uint64_t end = MIN(around.at + around.size, align_up(extent->at + extent->size, page));
    shed(slab, (range_t){first, end - first});
}

void arena_free(arena_t *arena)
{
    for (size_t i = 0; i < arena->slabs.count; i++)
        free_slab(arena->slabs.items[i]);
    free(arena->slabs.items);
}
