#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64, SMALLEST_CHUNK = 4096 };

typedef struct scratch_chunk {
    struct scratch_chunk *older;
    size_t size;
    size_t used_before; /* in the older chunks */
    _Alignas(CACHE_LINE) unsigned char bytes[];
} chunk_t;

bool bytes_equal(weir_bytes_t a, weir_bytes_t b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

bool array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    void *old;
    memcpy(&old, items, sizeof old);
    size_t wanted = MAX(needed, MAX(2 * *capacity, 8));
    void *grown = reallocarray(old, wanted, item_size);
    if (!grown)
        return false;
    memcpy(items, &grown, sizeof grown);
    *capacity = wanted;
    return true;
}

static size_t scratch_total(const scratch_t *scratch)
{
    return scratch->chunks ? scratch->chunks->used_before + align_up(scratch->used, CACHE_LINE) : 0;
}

static bool scratch_add_chunk(scratch_t *scratch, size_t size)
{
    if (size > PTRDIFF_MAX / 2)
        return false;
    size = align_up(MAX(size, SMALLEST_CHUNK), CACHE_LINE);
    chunk_t *chunk = aligned_alloc(CACHE_LINE, sizeof *chunk + size);
    if (!chunk)
        return false;
    chunk->older = scratch->chunks;
    chunk->size = size;
    chunk->used_before = scratch_total(scratch);
    *scratch = (scratch_t){.chunks = chunk};
    return true;
}

void *scratch_take(scratch_t *scratch, size_t size)
{
    size_t start = align_up(scratch->used, size % CACHE_LINE ? 16 : CACHE_LINE);
    if (!scratch->chunks || size > scratch->chunks->size - start) {
        if (!scratch_add_chunk(scratch, MAX(size, MIN(scratch_total(scratch), MIB))))
            return NULL;
        start = 0;
    }
    scratch->used = start + size;
    return scratch->chunks->bytes + start;
}

void *scratch_copy(scratch_t *scratch, const void *data, size_t size)
{
    void *copy = scratch_take(scratch, size);
    return copy && size ? memcpy(copy, data, size) : copy;
}

char *scratch_text(scratch_t *scratch, const char *text)
{
    return scratch_copy(scratch, text, strlen(text) + 1);
}

void scratch_reset(scratch_t *scratch)
{
    if (scratch->chunks && scratch->chunks->older) {
        size_t total = scratch_total(scratch);
        scratch_free(scratch);
        (void)scratch_add_chunk(scratch, total + total / 16); /* or the next take tries again */
    }
    scratch->used = 0;
}

void scratch_free(scratch_t *scratch)
{
    while (scratch->chunks) {
        chunk_t *chunk = scratch->chunks;
        scratch->chunks = chunk->older;
        free(chunk);
    }
    scratch->used = 0;
}
