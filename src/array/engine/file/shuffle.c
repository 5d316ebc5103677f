#include "array/engine/file/shuffle.h"

#include <stdbool.h>

#ifdef __SSE2__
#include <emmintrin.h>

enum { LANES = 16, LANE_BITS = 4 };

/* Sixteen elements at a time. A round of interleaving rotates the bits of each byte's position by
 * one, and the two orders differ by just such a rotation. */
static inline __attribute__((always_inline)) size_t transpose(char *to, const char *from,
                                                              size_t count, size_t size, bool undo)
{
    size_t done = 0;
    for (; count - done >= LANES; done += LANES) {
        __m128i rows[2][LANES];
        int rounds = undo ? __builtin_ctzl(size) : LANE_BITS;
#pragma GCC unroll 16
        for (size_t i = 0; i < size; i++)
            rows[0][i] = _mm_loadu_si128(
                (const void *)(from + (undo ? i * count + done : done * size + i * LANES)));
#pragma GCC unroll 4
        for (int round = 0; round < rounds; round++) {
            const __m128i *in = rows[round % 2];
            __m128i *out = rows[(round + 1) % 2];
#pragma GCC unroll 8
            for (size_t i = 0; i < size / 2; i++) {
                out[2 * i] = _mm_unpacklo_epi8(in[i], in[i + size / 2]);
                out[2 * i + 1] = _mm_unpackhi_epi8(in[i], in[i + size / 2]);
            }
        }
#pragma GCC unroll 16
        for (size_t i = 0; i < size; i++)
            _mm_storeu_si128((void *)(to + (undo ? done * size + i * LANES : i * count + done)),
                             rows[rounds % 2][i]);
    }
    return done;
}
#else
#define transpose(to, from, count, size, undo) ((size_t)0)
#endif

static inline __attribute__((always_inline)) void reorder(char *to, const char *from, size_t count,
                                                          size_t size, bool undo)
{
    size_t done = 0;
    if (size == 2)
        done += transpose(to, from, count, 2, undo);
    if (size == 4)
        done += transpose(to, from, count, 4, undo);
    if (size == 8)
        done += transpose(to, from, count, 8, undo);
    if (size == 16)
        done += transpose(to, from, count, 16, undo);
    for (size_t byte = 0; byte < size; byte++)
        for (size_t i = done; i < count; i++)
            to[undo ? i * size + byte : byte * count + i] =
                from[undo ? byte * count + i : i * size + byte];
}

void shuffle(void *planes, const void *elements, size_t count, size_t element_size)
{
    reorder(planes, elements, count, element_size, false);
}

void unshuffle(void *elements, const void *planes, size_t count, size_t element_size)
{
    reorder(elements, planes, count, element_size, true);
}
