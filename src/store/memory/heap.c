#include "store/memory/heap.h"

#include <limits.h>

/* Freed memory stays warm for at least this long, unless the budget needs it. */
static const double WARM = 5;

static void cool(void *context)
{
    heap_t *heap = context;
    while (slab_cool(heap) || blob_cool(heap, heap->round))
        continue;
    heap->round++;
    heap->cooling = heap->idle > 0;
    if (heap->cooling)
        weir_timer_set(heap->cooler, WARM);
}

weir_status_t heap_open(heap_t *heap, weir_endpoint_t *endpoint, uint64_t budget)
{
    *heap = (heap_t){.endpoint = endpoint, .budget = budget};
    for (size_t i = 0; i < BLOB_CLASSES; i++) {
        TAILQ_INIT(&heap->warm_blobs[i]);
        TAILQ_INIT(&heap->cold_blobs[i]);
    }
    return weir_timer_create(endpoint, cool, heap, &heap->cooler);
}

void heap_close(heap_t *heap)
{
    weir_timer_free(heap->cooler);
    blobs_close(heap);
    slabs_close(heap);
}

bool heap_can_promise(const heap_t *heap, uint64_t bytes)
{
    uint64_t total = heap_in_use(heap) + heap->promised + bytes;
    return total <= heap_outer_limit(heap) && total - heap->vacant <= heap_limit(heap);
}

void heap_charge(heap_t *heap, uint64_t bytes)
{
    heap->used += bytes;
    while (heap->used > heap_limit(heap) && heap->idle > 0 &&
           (blob_cool(heap, UINT_MAX) || slab_cool(heap)))
        continue;
}

void heap_note_idle(heap_t *heap, uint64_t bytes)
{
    heap->idle += bytes;
    if (!heap->cooling)
        weir_timer_set(heap->cooler, WARM);
    heap->cooling = true;
}
