#include "array/engine/stream/depot.h"

#include <inttypes.h>
#include <stdlib.h>

#include "array/layout.h"

#define SMALLEST_BUDGET (4 * MIB)
#define ROOMY_BUDGET (64 * MIB)
/* What the arena may keep resident beyond the budget, in gaps between steps. */
#define ARENA_SLACK (4 * MIB)
/* Looking for releases costs a cache miss, so a run of small steps shares one look. */
#define POLL_INTERVAL (32 * KIB)
/* A small step is charged for its bookkeeping too, so that even empty ones fill a budget. */
#define SMALL_STEP (4 * KIB)

static weir_status_t open_spill(depot_t *depot)
{
    if (depot->spill_region)
        return WEIR_OK;
    TRY(spill_open(&depot->spill));
    return weir_region_register_file(depot->endpoint, depot->spill.fd, &depot->spill_region);
}

weir_status_t depot_open(depot_t *depot)
{
    const stream_settings_t *settings = depot->settings;
    depot->budget = settings->budget == WEIR_UNSET ? SMALLEST_BUDGET : settings->budget;
    depot->largest_step = 0;
    if (settings->budget == 0)
        return fail(WEIR_INVALID, "budget=0 has no room for a step; give a size, such as 256MiB");
    if (settings->spill && settings->full != FULL_SPILL)
        return fail(WEIR_INVALID, "spill= has no effect without full=spill");
    return settings->full == FULL_SPILL ? open_spill(depot) : WEIR_OK;
}

static void give_back(depot_t *depot, int payload, const extent_t *extent)
{
    if (extent->spilled)
        spill_give_back(&depot->spill, extent->at, extent->size);
    else if (extent->slab)
        arena_give_back(&depot->arenas[payload], extent);
}

static bool is_observable(const notice_t *notice, uint64_t step)
{
    bool pinned = false;
    for (size_t i = 0; i < MOST_PINS; i++)
        pinned |= notice->pins[i] == step + 1;
    return pinned || step >= notice->newest;
}

/* Gives back the kept steps that no observer can want, and `unwanted` as well. */
static void sift_kept(depot_t *depot, uint64_t unwanted)
{
    size_t count = 0;
    for (size_t i = 0; i < depot->kept.count; i++) {
        const held_t *held = &depot->kept.items[i];
        if (held->step != unwanted && is_observable(&depot->relay->notice, held->step)) {
            depot->kept.items[count++] = *held;
            continue;
        }
        depot->kept_bytes -= held->charge;
        give_back(depot, PAYLOAD_STEP, &held->extent);
    }
    depot->kept.count = count;
}

static void reclaim(depot_t *depot)
{
    const notice_t *notice = &depot->relay->notice;
    if (depot->losses != notice->losses) {
        arena_abandon(&depot->arenas[PAYLOAD_STEP]);
        depot->spill.is_abandoned = true;
    }
    depot->losses = notice->losses;

    held_list_t *queue = &depot->queue;
    for (; depot->first < queue->count && queue->items[depot->first].step < notice->horizon;
         depot->first++) {
        const held_t *held = &queue->items[depot->first];
        depot->held_bytes -= held->charge;
        depot->reclaimed = held->step + 1;
        if (is_observable(notice, held->step) && ARRAY_PUSH(depot->kept, *held))
            depot->kept_bytes += held->charge;
        else
            give_back(depot, PAYLOAD_STEP, &held->extent);
    }
    sift_kept(depot, UINT64_MAX);
    if (depot->spill.is_abandoned && depot->spill.live == 0) {
        weir_region_free(depot->spill_region);
        depot->spill_region = NULL;
        spill_close(&depot->spill);
    }
    if (2 * depot->first >= queue->count) {
        queue->count -= depot->first;
        for (size_t i = 0; i < queue->count; i++)
            queue->items[i] = queue->items[depot->first + i];
        depot->first = 0;
    }
}

typedef struct need {
    depot_t *depot;
    uint64_t bytes; /* of the step being built, with what is to be added */
} need_t;

static bool fits(const depot_t *depot, uint64_t bytes)
{
    return depot->held_bytes + depot->kept_bytes + bytes <= depot->budget;
}

/* Observers hold nobody back: their steps go, oldest first, as soon as that makes the room. */
static bool find_room(void *context)
{
    const need_t *need = context;
    depot_t *depot = need->depot;
    reclaim(depot);
    if (depot->held_bytes + need->bytes > depot->budget)
        return false;
    while (!fits(depot, need->bytes))
        sift_kept(depot, depot->kept.items[0].step);
    return true;
}

/* Reclaiming must stay on the writer's own thread, so the wait only watches the notice. */
typedef struct watch {
    const relay_t *relay;
    notice_t seen;
} watch_t;

static bool notice_has_changed(void *context)
{
    const watch_t *watch = context;
    return watch->relay->notice.horizon != watch->seen.horizon ||
           watch->relay->notice.awaited != watch->seen.awaited ||
           watch->relay->broken.status != WEIR_OK;
}

static weir_status_t wait_for_room(need_t *need)
{
    const double stall = 0.05;
    depot_t *depot = need->depot;
    relay_t *relay = depot->relay;
    double deadline = clock_deadline(depot->settings->timeout);
    while (!find_room(need)) {
        watch_t watch = {relay, relay->notice};
        TRY(failure_raise(&relay->broken));
        if (weir_endpoint_wait(depot->endpoint, notice_has_changed, &watch, stall) == WEIR_OK)
            continue;
        relay_stall(relay);
        double limit = relay->notice.awaited > 0 ? clock_left(deadline) : WEIR_FOREVER;
        weir_status_t status =
            stream_wait(depot->endpoint, depot->opening, notice_has_changed, &watch, limit);
        if (status == WEIR_CANCELLED)
            return status;
        if (status != WEIR_OK)
            return fail(WEIR_TIMEOUT,
                        "the budget of %s is full, and %" PRIu64 " of %" PRIu64
                        " readers did not attach within %g s; start them, or set readers=0",
                        size_text(depot->budget).s, relay->notice.awaited, depot->settings->readers,
                        depot->settings->timeout);
    }
    return WEIR_OK;
}

/* Two steps let the writer and a reader overlap. Up to four absorb the jitter of short steps; for
 * long ones, touching a third buffer costs more than it saves. */
static void grow_budget(depot_t *depot)
{
    uint64_t step = depot->largest_step = depot->step_bytes;
    if (depot->settings->budget == WEIR_UNSET)
        depot->budget = MAX(MAX(2 * step, SMALLEST_BUDGET), 4 * MIN(step, ROOMY_BUDGET / 4));
}

/* Only a reader that is let through at every rank can make room. */
static void urge_held_steps(depot_t *depot)
{
    if (depot->is_scheduled && depot->queue.count > depot->first)
        relay_urge(depot->relay, depot->queue.items[depot->queue.count - 1].step + 1);
}

/* Whether the step being built may take `bytes` of memory in all. Under full=block it waits, and
 * a failure is left for the commit to report. */
static bool make_room(depot_t *depot, uint64_t bytes)
{
    bool has_grown = depot->step_bytes > depot->largest_step;
    if (!has_grown && depot->unpolled < POLL_INTERVAL && fits(depot, bytes))
        return true;
    need_t need = {depot, bytes};
    depot->unpolled = 0;
    weir_endpoint_lock(depot->endpoint);
    if (has_grown)
        grow_budget(depot);
    weir_endpoint_poll(depot->endpoint);
    bool found = find_room(&need);
    if (!found)
        urge_held_steps(depot);
    if (!found && depot->settings->full == FULL_BLOCK) {
        double start = clock_now();
        found = failure_keep(&depot->refusal, wait_for_room(&need)) == WEIR_OK;
        depot->blocked += clock_now() - start;
    } else if (!found) {
        /* A release may lie unread in a socket, if the progress thread has had no core. */
        (void)weir_endpoint_wait(depot->endpoint, NULL, NULL, 0);
        found = find_room(&need);
    }
    weir_endpoint_unlock(depot->endpoint);
    depot->is_dropped |= !found && depot->settings->full == FULL_DROP;
    return found;
}

static weir_status_t spill_extent(depot_t *depot, const void *data, uint64_t size, extent_t *extent)
{
    TRY(open_spill(depot));
    TRY(spill_append(&depot->spill, data, size, extent->size, &extent->at));
    extent->key = weir_region_key(depot->spill_region);
    extent->spilled = depot->is_spilled = true;
    extent->slab = NULL;
    return WEIR_OK;
}

/* Leaves the extent without a key if the block has no place yet. */
static weir_status_t place_block(depot_t *depot, const weir_block_t *block, const void *data,
                                 extent_t *extent)
{
    const stream_settings_t *settings = depot->settings;
    depot->step_bytes = MAX(depot->step_bytes, extent->offset + extent->size);
    depot->unpolled += extent->size;
    if (settings->full != FULL_SPILL && depot->step_bytes > settings->budget)
        return fail(WEIR_FULL, "one step needs %s or more, but the budget is %s; raise budget=",
                    size_text(depot->step_bytes).s, size_text(settings->budget).s);
    if (depot->is_dropped || depot->refusal.status != WEIR_OK)
        return WEIR_OK;
    if (!make_room(depot, depot->memory_bytes + extent->size))
        return settings->full == FULL_SPILL && data
                   ? spill_extent(depot, data, block->bytes, extent)
                   : WEIR_OK;

    uint64_t slack = settings->budget == WEIR_UNSET ? depot->budget / 2 : ARENA_SLACK;
    TRY(arena_take(&depot->arenas[PAYLOAD_STEP], extent,
                   MIN(depot->budget, LARGEST_VARIABLE) + slack));
    depot->memory_bytes += extent->size;
    return WEIR_OK;
}

weir_status_t depot_store(depot_t *depot, int payload, const weir_block_t *block, const void *data,
                          tally_t *tally, void **memory)
{
    extent_t extent = {.offset = block->offset, .size = align_up(block->bytes, BLOCK_ALIGNMENT)};
    extents_t *extents = payload == PAYLOAD_STEP ? &depot->extents[payload] : &depot->new_constants;
    *memory = NULL;
    if (extent.size == 0)
        return WEIR_OK;
    if (!ARRAY_RESERVE(*extents, extents->count + 1))
        return fail_memory();
    depot->reserved_bytes += data ? 0 : extent.size;
    if (payload == PAYLOAD_STEP)
        TRY(place_block(depot, block, data, &extent));
    else if (!depot->is_dropped)
        TRY(arena_take(&depot->arenas[payload], &extent, LARGEST_VARIABLE));
    if (!extent.key)
        return WEIR_OK;

    extents_add(extents, extent);
    *memory = extent.slab ? extent.slab->data + extent.at : NULL;
    if (data)
        pace_copy(&depot->pace, &(pass_t){.copy = *memory, .tally = tally}, data, block->bytes,
                  depot->largest_step);
    return WEIR_OK;
}

static weir_status_t spill_step(depot_t *depot)
{
    extents_t *extents = &depot->extents[PAYLOAD_STEP];
    for (size_t i = 0; i < extents->count; i++) {
        extent_t old = extents->items[i];
        if (old.spilled)
            continue;
        TRY(spill_extent(depot, old.slab->data + old.at, old.size, &extents->items[i]));
        give_back(depot, PAYLOAD_STEP, &old);
    }
    depot->memory_bytes = 0;
    return WEIR_OK;
}

static uint64_t step_charge(const depot_t *depot)
{
    bool is_small =
        depot->memory_bytes < SMALL_STEP && (depot->memory_bytes > 0 || !depot->is_spilled);
    return MIN(depot->memory_bytes + (is_small ? sizeof(held_t) : 0), depot->budget);
}

/* A program that reserves needs memory for its next step even if that is then dropped or spilled.
 * Keeping this step only if the next one fits too is what holds such a program to the budget. */
static weir_status_t admit_step(depot_t *depot)
{
    uint64_t bytes = step_charge(depot);
    if (depot->settings->full != FULL_BLOCK && bytes + depot->reserved_bytes <= depot->budget)
        bytes += depot->reserved_bytes;
    depot->unpolled += sizeof(held_t);
    if (depot->is_dropped || depot->refusal.status != WEIR_OK || make_room(depot, bytes))
        return failure_raise(&depot->refusal);
    return depot->settings->full == FULL_SPILL ? spill_step(depot) : failure_raise(&depot->refusal);
}

weir_status_t depot_seal(depot_t *depot, bool is_signpost, weir_buffer_t *placement)
{
    extents_t *step = &depot->extents[PAYLOAD_STEP];
    extents_t *constants = &depot->extents[PAYLOAD_CONSTANT];
    depot->is_signpost = is_signpost;
    if (!is_signpost)
        TRY(admit_step(depot));
    if (depot->is_dropped)
        return WEIR_OK;

    /* Settling cannot fail, so its room is found now. */
    size_t entries = depot->queue.count + step->count + 1;
    bool has_room = entries <= depot->queue.capacity;
    if (!has_room) {
        weir_endpoint_lock(depot->endpoint);
        has_room = ARRAY_RESERVE(depot->queue, entries);
        weir_endpoint_unlock(depot->endpoint);
    }
    if (!has_room || !ARRAY_RESERVE(*constants, constants->count + depot->new_constants.count))
        return fail_memory();

    extents_t all_constants = *constants;
    for (size_t i = 0; i < depot->new_constants.count; i++)
        all_constants.items[all_constants.count++] = depot->new_constants.items[i];
    extents_sort(step);
    extents_encode(step, placement);
    extents_encode(&all_constants, placement);
    if (depot->is_scheduled && step->count + all_constants.count > 0)
        weir_buffer_u8(placement, PLACEMENT_SCHEDULED);
    return weir_buffer_status(placement);
}

static void enqueue(depot_t *depot, held_t held)
{
    held_list_t *queue = &depot->queue;
    held_t *last = queue->count > depot->first ? &queue->items[queue->count - 1] : NULL;
    depot->held_bytes += held.charge;
    /* Steps that take no memory share an entry, so that spilling without end costs next to none.
     * An entry's space comes back all at once, so it is kept to a small part of the whole. */
    bool merges = last && !last->extent.slab && !held.extent.slab &&
                  last->extent.size < MAX(MIB, depot->spill.live / 16) &&
                  (held.extent.size == 0 ||
                   (last->extent.spilled && last->extent.at + last->extent.size == held.extent.at));
    if (merges && (depot->settings->full == FULL_SPILL || depot->is_signpost)) {
        last->step = held.step;
        last->charge += held.charge;
        last->extent.size += held.extent.size;
    } else {
        /* NOLINTNEXTLINE(*.NullDereference) */
        queue->items[queue->count++] = held;
    }
}

static void hold_step(depot_t *depot, uint64_t step)
{
    const extents_t *extents = &depot->extents[PAYLOAD_STEP];
    uint64_t charge = step_charge(depot);
    if (depot->is_signpost || (depot->settings->full == FULL_SPILL && depot->memory_bytes == 0))
        charge = 0;
    weir_endpoint_lock(depot->endpoint);
    for (size_t i = 0; i < MAX(extents->count, 1); i++)
        enqueue(depot, (held_t){step, i == 0 ? charge : 0,
                                extents->count ? extents->items[i] : (extent_t){0}});
    /* A writer that does not wait for room cannot leave this until it has none. */
    if (depot->is_scheduled && depot->settings->full != FULL_BLOCK &&
        depot_unreleased_bytes(depot) + MAX(charge, depot->step_bytes) + depot->reserved_bytes >
            depot->budget)
        urge_held_steps(depot);
    weir_endpoint_unlock(depot->endpoint);
    depot->extents[PAYLOAD_CONSTANT].count += depot->new_constants.count;
}

void depot_settle(depot_t *depot, bool published, uint64_t step)
{
    extents_t *extents = &depot->extents[PAYLOAD_STEP];
    if (published)
        hold_step(depot, step);
    for (size_t i = 0; !published && i < extents->count; i++)
        give_back(depot, PAYLOAD_STEP, &extents->items[i]);
    for (size_t i = 0; !published && i < depot->new_constants.count; i++)
        give_back(depot, PAYLOAD_CONSTANT, &depot->new_constants.items[i]);
    extents->count = depot->new_constants.count = 0;
    depot->step_bytes = depot->memory_bytes = depot->reserved_bytes = 0;
    depot->is_dropped = depot->is_spilled = false;
    depot->refusal.status = WEIR_OK;
}

bool depot_is_intact(const depot_t *depot, uint64_t step)
{
    bool is_kept = false;
    for (size_t i = 0; i < depot->kept.count; i++)
        is_kept |= depot->kept.items[i].step == step;
    return is_kept || step >= depot->reclaimed;
}

uint64_t depot_unreleased_bytes(const depot_t *depot)
{
    uint64_t bytes = depot->held_bytes;
    for (size_t i = depot->first;
         i < depot->queue.count && depot->queue.items[i].step < depot->relay->notice.horizon; i++)
        bytes -= depot->queue.items[i].charge;
    return bytes;
}

void depot_free(depot_t *depot)
{
    for (int payload = 0; payload < PAYLOAD_KINDS; payload++) {
        arena_free(&depot->arenas[payload]);
        free(depot->extents[payload].items);
    }
    free(depot->new_constants.items);
    free(depot->queue.items);
    free(depot->kept.items);
    spill_close(&depot->spill);
}
