/* The variant for any processor, in the compiler's own vectors. Where compilers miss an instruction
 * that every x86-64 or 64-bit Arm has, it is named. */
#include "base/kernel/variant.h"

/* The tests build this at other widths too. */
#ifndef VARIANT
#define VARIANT portable_variant
#define VARIANT_NAME "portable"
#define VECTOR_BYTES 16
#endif

#if defined(__SSE2__) && VECTOR_BYTES == 16
#include <emmintrin.h>
#define WITH_SSE2
#elif defined(__aarch64__) && VECTOR_BYTES == 16
#include <arm_neon.h>
#define WITH_NEON
#endif

typedef double vector_t __attribute__((vector_size(VECTOR_BYTES)));

#define EACH_LANE(expression)                                                                      \
    vector_t result = {0};                                                                         \
    _Pragma("GCC unroll 8") for (size_t i = 0; i < VECTOR_BYTES / sizeof(double); i++) result[i] = \
        (expression);                                                                              \
    return result

ALWAYS_INLINE vector_t widen(weir_type_t type, const unsigned char *data)
{
#ifdef WITH_SSE2
    if (type == WEIR_F32)
        return _mm_cvtps_pd(_mm_castsi128_ps(_mm_loadl_epi64((const void *)data)));
#endif
    EACH_LANE(series_element(type, data, i));
}

ALWAYS_INLINE vector_t lesser(vector_t a, vector_t b)
{
#if defined(WITH_SSE2)
    return _mm_min_pd(a, b);
#elif defined(WITH_NEON)
    return vminq_f64(a, b);
#else
    EACH_LANE(a[i] < b[i] ? a[i] : b[i]);
#endif
}

ALWAYS_INLINE vector_t greater(vector_t a, vector_t b)
{
#if defined(WITH_SSE2)
    return _mm_max_pd(a, b);
#elif defined(WITH_NEON)
    return vmaxq_f64(a, b);
#else
    EACH_LANE(a[i] > b[i] ? a[i] : b[i]);
#endif
}

ALWAYS_INLINE vector_t add_square(vector_t sum, vector_t a)
{
    return sum + a * a;
}

/* Arm cores notice a run of whole-line stores and bypass the cache by themselves. */
ALWAYS_INLINE void store_streaming(void *to, vector_t a)
{
#ifdef WITH_SSE2
    _mm_stream_pd(to, a);
#else
    memcpy(to, &a, sizeof a);
#endif
}

static void finish_streaming(void)
{
#ifdef WITH_SSE2
    _mm_sfence();
#endif
}

#include "base/kernel/loops.h"
