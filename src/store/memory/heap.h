/* A server's memory, and its budget. Small things are cut from slabs. A large value is a blob:
 * pages of shared memory, which local clients map. Both are kept warm for a while after they are
 * freed.
 *
 * Allocating does not enforce the budget, since a replica must take what it has promised to:
 * whoever admits new data asks heap_has_room() first. */
#ifndef WEIR_STORE_HEAP_H
#define WEIR_STORE_HEAP_H

#include "store/common.h"

enum { SLAB_SIZE = 64 << 10, SLAB_ITEM_MAX = 16 << 10, SLAB_CLASSES = 80, BLOB_CLASSES = 320 };

#define VALUE_MAX ((uint64_t)1 << 40)

typedef struct segment segment_t;

typedef struct blob {
    segment_t *segment;
    unsigned char *data;
    uint64_t size;
    uint64_t touched; /* bytes of its pages that may be in memory */
    size_t references;
    bool tainted;
    unsigned freed_in; /* the heap's `round` at the time */
    TAILQ_ENTRY(blob) node;
} blob_t;

typedef TAILQ_HEAD(blob_list, blob) blob_list_t;

typedef struct heap {
    weir_endpoint_t *endpoint;
    uint64_t budget;
    uint64_t used;     /* all that is in memory */
    uint64_t idle;     /* of that, warm and free */
    uint64_t vacant;   /* of that, free items in slabs that are in use */
    uint64_t promised; /* to other members, for replicas */

    LIST_HEAD(, slab) open_slabs[SLAB_CLASSES];
    LIST_HEAD(, slab) warm_slabs;
    ARRAY_OF(void *) cold_slabs;
    ARRAY_OF(void *) arenas;

    blob_list_t warm_blobs[BLOB_CLASSES], cold_blobs[BLOB_CLASSES];
    LIST_HEAD(, segment) segments;
    void (*region_gone)(weir_region_key_t key, void *context);
    void *context;

    weir_timer_t *cooler;
    bool cooling;
    unsigned round;
} heap_t;

weir_status_t heap_open(heap_t *heap, weir_endpoint_t *endpoint, uint64_t budget);
void heap_close(heap_t *heap);

static inline uint64_t heap_in_use(const heap_t *heap)
{
    return heap->used - heap->idle;
}

/* New data stops a little short of the budget. The rest is for changes that free more than they
 * take, and for the rounding of replicas to slabs. */
static inline uint64_t heap_limit(const heap_t *heap)
{
    return heap->budget - MAX(heap->budget / 32, MIN(heap->budget / 8, 4 * (uint64_t)SLAB_SIZE));
}

/* Half way from there to the budget. */
static inline uint64_t heap_outer_limit(const heap_t *heap)
{
    return heap_limit(heap) + (heap->budget - heap_limit(heap)) / 2;
}

static inline bool heap_has_room(const heap_t *heap, uint64_t bytes)
{
    return heap_in_use(heap) + heap->promised + bytes <= heap_limit(heap);
}

/* Whether replicas of so many bytes would fit, counting on vacant items for small ones. */
bool heap_can_promise(const heap_t *heap, uint64_t bytes);

/* Counts memory that has just come into use, first giving up idle memory if the budget needs it. */
void heap_charge(heap_t *heap, uint64_t bytes);

static inline void heap_refund(heap_t *heap, uint64_t bytes)
{
    heap->used -= bytes;
}

/* Counts memory that has become idle. */
void heap_note_idle(heap_t *heap, uint64_t bytes);

/* Sizes go in steps of 8 up to 256, and then in eight steps to each doubling. */
static inline unsigned size_class(uint64_t size, uint64_t *rounded)
{
    if (size <= 256) {
        *rounded = align_up(size, 8);
        return (unsigned)(*rounded / 8 - 1);
    }
    unsigned shift = 60 - (unsigned)__builtin_clzll(size - 1);
    *rounded = align_up(size, (uint64_t)1 << shift);
    return 8 * shift + (unsigned)(*rounded >> shift) - 17;
}

/* ---- slab.c ---- */

/* From 8 to SLAB_ITEM_MAX bytes, aligned to 8. NULL if out of memory. */
void *slab_take(heap_t *heap, size_t size);
void slab_give(heap_t *heap, void *item);
/* Gives one idle slab back to the system. False if there is none. */
bool slab_cool(heap_t *heap);
void slabs_close(heap_t *heap);

/* ---- blob.c ---- */

/* What a blob of that size counts against the budget. */
uint64_t blob_cost(uint64_t size);
weir_status_t blob_create(heap_t *heap, uint64_t size, blob_t **blob);

static inline blob_t *blob_retain(blob_t *blob)
{
    blob->references++;
    return blob;
}

/* NULL is ignored. */
void blob_release(blob_t *blob);
/* Never lets its pages be reused, since a client that was lost may yet read or write them. */
void blob_taint(blob_t *blob);
weir_region_key_t blob_region(const blob_t *blob, uint64_t *offset);
/* Gives back one idle blob that was freed before `round`. False if there is none. */
bool blob_cool(heap_t *heap, unsigned round);
void blobs_close(heap_t *heap);

#endif
