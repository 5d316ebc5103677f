/* The variant for AVX2 with FMA. The build compiles this file alone for that instruction set. */
#include <immintrin.h>

#include "base/kernel/variant.h"

#define VARIANT avx2_variant
#define VARIANT_NAME "avx2"

typedef __m256d vector_t;

/* _mm_loadu_si32() is missing or wrong in older compilers. */
ALWAYS_INLINE __m128i load_four_bytes(const void *data)
{
    int32_t bytes;
    memcpy(&bytes, data, sizeof bytes);
    return _mm_cvtsi32_si128(bytes);
}

ALWAYS_INLINE vector_t widen(weir_type_t type, const void *data)
{
    switch (type) {
    case WEIR_I8:
        return _mm256_cvtepi32_pd(_mm_cvtepi8_epi32(load_four_bytes(data)));
    case WEIR_U8:
        return _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(load_four_bytes(data)));
    case WEIR_I16:
        return _mm256_cvtepi32_pd(_mm_cvtepi16_epi32(_mm_loadu_si64(data)));
    case WEIR_U16:
        return _mm256_cvtepi32_pd(_mm_cvtepu16_epi32(_mm_loadu_si64(data)));
    case WEIR_I32:
        return _mm256_cvtepi32_pd(_mm_loadu_si128(data));
    case WEIR_U32: /* AVX2 converts only signed numbers */
        return _mm256_cvtepi32_pd(_mm_xor_si128(_mm_loadu_si128(data), _mm_set1_epi32(INT32_MIN))) +
               0x1p31;
    case WEIR_F32:
        return _mm256_cvtps_pd(_mm_loadu_ps(data));
    default:
        return _mm256_loadu_pd(data);
    }
}

ALWAYS_INLINE vector_t lesser(vector_t a, vector_t b)
{
    return _mm256_min_pd(a, b);
}

ALWAYS_INLINE vector_t greater(vector_t a, vector_t b)
{
    return _mm256_max_pd(a, b);
}

ALWAYS_INLINE vector_t add_square(vector_t sum, vector_t a)
{
    return _mm256_fmadd_pd(a, a, sum);
}

ALWAYS_INLINE void store_streaming(void *to, vector_t a)
{
    _mm256_stream_pd(to, a);
}

static void finish_streaming(void)
{
    _mm_sfence();
}

#include "base/kernel/loops.h"
