/* The variant for AVX-512. The build compiles this file alone for that instruction set. */
#include <immintrin.h>

#include "base/kernel/variant.h"

#define VARIANT avx512_variant
#define VARIANT_NAME "avx512"

typedef __m512d vector_t;

ALWAYS_INLINE vector_t widen(weir_type_t type, const void *data)
{
    switch (type) {
    case WEIR_I8:
        return _mm512_cvtepi32_pd(_mm256_cvtepi8_epi32(_mm_loadu_si64(data)));
    case WEIR_U8:
        return _mm512_cvtepi32_pd(_mm256_cvtepu8_epi32(_mm_loadu_si64(data)));
    case WEIR_I16:
        return _mm512_cvtepi32_pd(_mm256_cvtepi16_epi32(_mm_loadu_si128(data)));
    case WEIR_U16:
        return _mm512_cvtepi32_pd(_mm256_cvtepu16_epi32(_mm_loadu_si128(data)));
    case WEIR_I32:
        return _mm512_cvtepi32_pd(_mm256_loadu_si256(data));
    case WEIR_U32:
        return _mm512_cvtepu32_pd(_mm256_loadu_si256(data));
    case WEIR_F32:
        return _mm512_cvtps_pd(_mm256_loadu_ps(data));
    default:
        return _mm512_loadu_pd(data);
    }
}

ALWAYS_INLINE vector_t lesser(vector_t a, vector_t b)
{
    return _mm512_min_pd(a, b);
}

ALWAYS_INLINE vector_t greater(vector_t a, vector_t b)
{
    return _mm512_max_pd(a, b);
}

ALWAYS_INLINE vector_t add_square(vector_t sum, vector_t a)
{
    return _mm512_fmadd_pd(a, a, sum);
}

ALWAYS_INLINE void store_streaming(void *to, vector_t a)
{
    _mm512_stream_pd(to, a);
}

static void finish_streaming(void)
{
    _mm_sfence();
}

#include "base/kernel/loops.h"
