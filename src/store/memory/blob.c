/* Large values. A segment is one region, cut into places of one class. Only the pages that a value
 * touches cost anything, so rounding its size up to a class wastes addresses and not memory. */
#include <unistd.h>

#include "store/memory/heap.h"

enum { SEGMENT_SIZE = 256 << 20, SEGMENT_BLOBS_MAX = 2048 };

struct segment {
    heap_t *heap;
    weir_region_t *region;
    LIST_ENTRY(segment) node;
    unsigned class;
    size_t count;
    size_t occupied; /* by blobs that are in use or warm */
    bool retired;    /* it has a tainted blob, and is left to empty */
    blob_t blobs[];
};

uint64_t blob_cost(uint64_t size)
{
    return align_up(MAX(size, 1), (uint64_t)getpagesize());
}

static weir_status_t add_segment(heap_t *heap, unsigned class, uint64_t stride)
{
    size_t count = MAX(1, MIN(MIN(SEGMENT_SIZE, heap->budget) / stride, SEGMENT_BLOBS_MAX));
    segment_t *segment = malloc(sizeof *segment + count * sizeof(blob_t));
    if (!segment)
        return fail_memory();
    *segment = (segment_t){.heap = heap, .class = class, .count = count};
    weir_status_t status = weir_region_allocate(
        heap->endpoint, count * stride, WEIR_REMOTE_READ | WEIR_REMOTE_WRITE, &segment->region);
    if (status != WEIR_OK) {
        free(segment);
        return status;
    }
    LIST_INSERT_HEAD(&heap->segments, segment, node);
    unsigned char *data = weir_region_data(segment->region);
    for (size_t i = 0; i < count; i++) {
        segment->blobs[i] = (blob_t){.segment = segment, .data = data + i * stride};
        TAILQ_INSERT_TAIL(&heap->cold_blobs[class], &segment->blobs[i], node);
    }
    return WEIR_OK;
}

static void remove_segment(segment_t *segment)
{
    heap_t *heap = segment->heap;
    for (size_t i = 0; i < segment->count; i++) {
        if (!segment->retired)
            TAILQ_REMOVE(&heap->cold_blobs[segment->class], &segment->blobs[i], node);
        heap_refund(heap, segment->blobs[i].touched);
    }
    if (heap->region_gone)
        heap->region_gone(weir_region_key(segment->region), heap->context);
    LIST_REMOVE(segment, node);
    weir_region_free(segment->region);
    free(segment);
}

weir_region_key_t blob_region(const blob_t *blob, uint64_t *offset)
{
    *offset = (uint64_t)(blob->data - (unsigned char *)weir_region_data(blob->segment->region));
    return weir_region_key(blob->segment->region);
}

/* Gives back the pages beyond the first `kept` bytes. */
static void shrink(blob_t *blob, uint64_t kept)
{
    uint64_t offset;
    blob_region(blob, &offset);
    weir_region_discard(blob->segment->region, offset + kept, blob->touched - kept);
    heap_refund(blob->segment->heap, blob->touched - kept);
    blob->touched = kept;
}

static void vacate(blob_t *blob)
{
    segment_t *segment = blob->segment;
    if (!blob->tainted)
        shrink(blob, 0);
    if (!segment->retired)
        TAILQ_INSERT_HEAD(&segment->heap->cold_blobs[segment->class], blob, node);
    if (--segment->occupied == 0)
        remove_segment(segment);
}

static void take_warm(blob_t *blob)
{
    heap_t *heap = blob->segment->heap;
    TAILQ_REMOVE(&heap->warm_blobs[blob->segment->class], blob, node);
    heap->idle -= blob->touched;
}

weir_status_t blob_create(heap_t *heap, uint64_t size, blob_t **created)
{
    if (size > VALUE_MAX)
        return fail(WEIR_INVALID, "a value is at most %s", size_text(VALUE_MAX).s);
    uint64_t cost = blob_cost(size);
    uint64_t stride;
    unsigned class = size_class(cost, &stride);
    blob_t *blob = TAILQ_FIRST(&heap->warm_blobs[class]);
    if (blob) {
        take_warm(blob);
    } else {
        if (TAILQ_EMPTY(&heap->cold_blobs[class]))
            TRY(add_segment(heap, class, blob_cost(stride)));
        blob = TAILQ_FIRST(&heap->cold_blobs[class]);
        TAILQ_REMOVE(&heap->cold_blobs[class], blob, node);
        blob->segment->occupied++;
    }
    blob->size = size;
    blob->references = 1;
    if (blob->touched < cost) {
        heap_charge(heap, cost - blob->touched);
        blob->touched = cost;
    } else if (blob->touched > cost && !heap_has_room(heap, 0)) {
        shrink(blob, cost);
    }
    *created = blob;
    return WEIR_OK;
}

void blob_release(blob_t *blob)
{
    if (!blob || --blob->references > 0)
        return;
    heap_t *heap = blob->segment->heap;
    if (blob->segment->retired) {
        vacate(blob);
        return;
    }
    blob->freed_in = heap->round;
    TAILQ_INSERT_HEAD(&heap->warm_blobs[blob->segment->class], blob, node);
    heap_note_idle(heap, blob->touched);
}

void blob_taint(blob_t *tainted)
{
    segment_t *segment = tainted->segment;
    tainted->tainted = true;
    if (segment->retired)
        return;
    segment->retired = true;
    for (size_t i = 0; i < segment->count; i++) {
        blob_t *blob = &segment->blobs[i];
        if (blob->touched == 0) {
            TAILQ_REMOVE(&segment->heap->cold_blobs[segment->class], blob, node);
        } else if (blob->references == 0) {
            take_warm(blob);
            shrink(blob, 0);
            segment->occupied--;
        }
    }
}

bool blob_cool(heap_t *heap, unsigned round)
{
    for (size_t class = BLOB_CLASSES; class -- > 0;) {
        blob_t *oldest = TAILQ_LAST(&heap->warm_blobs[class], blob_list);
        if (oldest && oldest->freed_in < round) {
            take_warm(oldest);
            vacate(oldest);
            return true;
        }
    }
    return false;
}

void blobs_close(heap_t *heap)
{
    for (segment_t *segment = LIST_FIRST(&heap->segments), *next; segment; segment = next) {
        next = LIST_NEXT(segment, node);
        weir_region_free(segment->region);
        free(segment);
    }
}
