/* Small items, with no header of their own: a slab is aligned to its size, and holds one class. */
#include <sys/mman.h>

#include "store/memory/heap.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

enum { ARENA_SIZE = 2 << 20, ARENAS_OF_SMALL_PAGES = 4, FIRST_ITEM = 64 };

typedef struct slab {
    LIST_ENTRY(slab) node;
    void *freed;
    uint32_t fresh; /* the offset of the first item that was never taken */
    uint32_t item_size, taken, capacity;
    unsigned class;
} slab_t;

static bool add_arena(heap_t *heap)
{
    size_t slabs = (heap->arenas.count + 1) * (ARENA_SIZE / SLAB_SIZE);
    if (!ARRAY_RESERVE(heap->arenas, heap->arenas.count + 1) ||
        !ARRAY_RESERVE(heap->cold_slabs, slabs))
        return false;
    char *wide =
        mmap(NULL, 2 * ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (wide == MAP_FAILED)
        return false;
    /* The highest aligned part adjoins the arena before it, so that the two are one mapping. */
    char *arena = wide + ARENA_SIZE - (uintptr_t)wide % ARENA_SIZE;
    munmap(wide, (size_t)(arena - wide));
    if (arena < wide + ARENA_SIZE)
        munmap(arena + ARENA_SIZE, (size_t)(wide + ARENA_SIZE - arena));
    bool huge = heap->arenas.count >= ARENAS_OF_SMALL_PAGES && heap_has_room(heap, ARENA_SIZE);
    madvise(arena, ARENA_SIZE, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    heap->arenas.items[heap->arenas.count++] = arena;
    for (size_t offset = ARENA_SIZE; offset > 0; offset -= SLAB_SIZE)
        heap->cold_slabs.items[heap->cold_slabs.count++] = arena + offset - SLAB_SIZE;
    return true;
}

static slab_t *open_slab(heap_t *heap, unsigned class, uint32_t item_size)
{
    slab_t *slab = LIST_FIRST(&heap->warm_slabs);
    if (slab) {
        LIST_REMOVE(slab, node);
        heap->idle -= SLAB_SIZE;
    } else if (heap->cold_slabs.count > 0 || add_arena(heap)) {
        slab = heap->cold_slabs.items[--heap->cold_slabs.count];
        heap_charge(heap, SLAB_SIZE);
    } else {
        return NULL;
    }
    *slab = (slab_t){.fresh = FIRST_ITEM,
                     .item_size = item_size,
                     .capacity = (SLAB_SIZE - FIRST_ITEM) / item_size,
                     .class = class};
    heap->vacant += (uint64_t)slab->capacity * item_size;
    LIST_INSERT_HEAD(&heap->open_slabs[class], slab, node);
    return slab;
}

void *slab_take(heap_t *heap, size_t size)
{
    uint64_t rounded;
    unsigned class = size_class(size, &rounded);
    slab_t *slab = LIST_FIRST(&heap->open_slabs[class]);
    if (!slab && !(slab = open_slab(heap, class, (uint32_t)rounded)))
        return NULL;
    void *item = slab->freed ? slab->freed : (char *)slab + slab->fresh;
    ASAN_UNPOISON_MEMORY_REGION(item, rounded);
    if (slab->freed)
        slab->freed = *(void **)item;
    else
        slab->fresh += slab->item_size;
    if (++slab->taken == slab->capacity)
        LIST_REMOVE(slab, node);
    heap->vacant -= rounded;
    return item;
}

void slab_give(heap_t *heap, void *item)
{
    slab_t *slab = (slab_t *)((uintptr_t)item & ~(uintptr_t)(SLAB_SIZE - 1));
    *(void **)item = slab->freed;
    ASAN_POISON_MEMORY_REGION(item, slab->item_size);
    slab->freed = item;
    heap->vacant += slab->item_size;
    if (slab->taken-- == slab->capacity)
        LIST_INSERT_HEAD(&heap->open_slabs[slab->class], slab, node);
    if (slab->taken > 0)
        return;
    LIST_REMOVE(slab, node);
    LIST_INSERT_HEAD(&heap->warm_slabs, slab, node);
    heap->vacant -= (uint64_t)slab->capacity * slab->item_size;
    heap_note_idle(heap, SLAB_SIZE);
}

bool slab_cool(heap_t *heap)
{
    slab_t *slab = LIST_FIRST(&heap->warm_slabs);
    if (!slab)
        return false;
    LIST_REMOVE(slab, node);
    madvise(slab, SLAB_SIZE, MADV_DONTNEED);
    heap->cold_slabs.items[heap->cold_slabs.count++] = slab;
    heap->idle -= SLAB_SIZE;
    heap_refund(heap, SLAB_SIZE);
    return true;
}

void slabs_close(heap_t *heap)
{
    for (size_t i = 0; i < heap->arenas.count; i++) {
        ASAN_UNPOISON_MEMORY_REGION(heap->arenas.items[i], ARENA_SIZE);
        munmap(heap->arenas.items[i], ARENA_SIZE);
    }
    free(heap->arenas.items);
    free(heap->cold_slabs.items);
}
