/* Eviction replaces a saved value with its size. A hand goes round a pool's shards. It takes a
 * large value that has not been read since its last visit. Small values give memory back only when
 * their whole slab is empty, so in each revolution it takes those of another share of the slabs. */
#include "store/server/persist.h"

enum { SHARES = 16, SMALLEST = 32 };

/* Memory that is lent out, or being filled, is soon free again, or not at all. */
static const double BRIEF_WAIT = 1;

item_t *item_of_evicted(heap_t *heap, const row_name_t *row, weir_bytes_t column, uint64_t size)
{
    item_t *item = item_create(heap, row, column, ITEM_EVICTED, sizeof size);
    if (item)
        memcpy(item->payload, &size, sizeof size);
    return item;
}

void evict_note_progress(persister_t *persister)
{
    persister->has_candidates = true;
    persister->exhausted = false;
    persister->member->server->short_since = 0;
}

/* What is left of an item must be at most about half of it. */
static bool is_candidate(const item_t *item)
{
    return !item->marked && (item->kind == ITEM_BLOB ||
                             (item->kind == ITEM_SMALL &&
                              item->payload_size >= SMALLEST + item->row_size + item->column_size));
}

static bool is_due(const persister_t *persister, item_t *item)
{
    if (item->kind == ITEM_SMALL)
        return (uintptr_t)item / SLAB_SIZE % SHARES == persister->revolutions % SHARES;
    bool used = item->used;
    item->used = false;
    return !used;
}

static size_t sweep_shard(persister_t *persister, uint16_t number, uint64_t goal)
{
    heap_t *heap = &persister->member->server->heap;
    shelf_t *shelf = &persister->member->shards[number].shelf;
    size_t evicted = 0;
    unsaved_mark(persister, number, true);
    shelf_walk_t walk;
    walk.slot = walk.column_size = 0;
    row_name_t row;
    for (item_t *item; !heap_has_room(heap, goal) && (item = shelf_next(shelf, &walk, &row));) {
        if (!is_candidate(item))
            continue;
        if (!is_due(persister, item)) {
            persister->has_candidates = true;
            continue;
        }
        item_t *stub = item_of_evicted(heap, &row, item_column(item), item_value_size(item));
        if (!stub)
            break;
        shelf_swap(heap, shelf, &row, item_column(stub), stub, &item);
        item_free(heap, item);
        persister->has_candidates = true;
        evicted++;
    }
    unsaved_mark(persister, number, false);
    return evicted;
}

/* Goes on to the end of the revolution at most. */
static size_t sweep(persister_t *persister, uint64_t goal)
{
    const member_t *member = persister->member;
    size_t evicted = 0;
    for (; persister->hand < SHARDS; persister->hand++) {
        if (heap_has_room(&member->server->heap, goal))
            return evicted;
        if (member->shards[persister->hand].shelf.values > 0)
            evicted += sweep_shard(persister, persister->hand, goal);
    }
    persister->hand = 0;
    persister->revolutions++;
    persister->exhausted = !persister->has_candidates;
    persister->has_candidates = false;
    return evicted;
}

/* Pools take turns. NULL if none has anything to evict. */
static persister_t *next_pool(const weir_server_t *server)
{
    persister_t *next = NULL;
    TAILQ_EACH (member, &server->members, node) {
        persister_t *persister = member->persister;
        if (persister && !persister->exhausted &&
            (!next || persister->revolutions < next->revolutions))
            next = persister;
    }
    return next;
}

bool evict_for(weir_server_t *server, uint64_t bytes)
{
    const heap_t *heap = &server->heap;
    if (bytes > heap_limit(heap))
        return false;
    uint64_t goal = bytes + MAX(heap->budget / 32, 2 * (uint64_t)SLAB_SIZE);
    size_t evicted = 0;
    for (persister_t *persister; !heap_has_room(heap, goal) && (persister = next_pool(server));)
        evicted += sweep(persister, goal);
    if (evicted > 0)
        server->short_since = 0;
    return evicted > 0;
}

bool evict_await(member_t *member, uint64_t bytes)
{
    weir_server_t *server = member->server;
    bool persists = false;
    bool saving = false;
    TAILQ_EACH (each, &server->members, node) {
        const persister_t *persister = each->persister;
        persists |= persister != NULL;
        saving |= persister && persister->unsaved_count > 0 && !persister->save_failure.status;
    }
    if (!persists || bytes > heap_limit(&server->heap))
        return false;
    if (server->short_since == 0)
        server->short_since = clock_now();
    double patience = saving ? server->timeout : BRIEF_WAIT;
    if (patience >= 0 && clock_now() > server->short_since + patience)
        return false;
    member_retry(member);
    return true;
}

weir_status_t evict_make_room(member_t *member, uint64_t bytes)
{
    weir_server_t *server = member->server;
    if (!heap_has_room(&server->heap, bytes))
        evict_for(server, bytes);
    if (heap_has_room(&server->heap, bytes))
        return WEIR_OK;
    return evict_await(member, bytes) ? WEIR_BUSY : WEIR_FULL;
}
