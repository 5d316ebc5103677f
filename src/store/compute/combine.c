/* Sums, minima and maxima, element by element. */
#include <math.h>

#include "store/compute/compute.h"

weir_status_t combine_check(weir_reduction_t reduction, weir_type_t type)
{
    if (reduction < WEIR_SUM || reduction > WEIR_MAX)
        return fail(WEIR_INVALID, "%d is not a reduction", (int)reduction);
    if (type < WEIR_I8 || type > WEIR_C128)
        return fail(WEIR_INVALID, "a reduction needs numbers");
    if (reduction != WEIR_SUM && (type == WEIR_C64 || type == WEIR_C128))
        return fail(WEIR_INVALID, "complex numbers have no minimum or maximum");
    return WEIR_OK;
}

#define EACH(type, result)                                                                         \
    for (size_t at = 0; at < count * sizeof(type); at += sizeof(type)) {                           \
        type a, b;                                                                                 \
        memcpy(&a, (char *)into + at, sizeof a);                                                   \
        memcpy(&b, (const char *)from + at, sizeof b);                                             \
        a = (type)(result);                                                                        \
        memcpy((char *)into + at, &a, sizeof a);                                                   \
    }

/* Signed sums are made without a sign, since only then may they wrap. */
#define COMBINER(name, type, summed_as, least, most)                                               \
    static void name(weir_reduction_t reduction, void *into, const void *from, size_t count)       \
    {                                                                                              \
        if (reduction == WEIR_SUM)                                                                 \
            EACH(summed_as, a + b)                                                                 \
        else if (reduction == WEIR_MIN)                                                            \
            EACH(type, least(a, b))                                                                \
        else                                                                                       \
            EACH(type, most(a, b))                                                                 \
    }

COMBINER(combine_i8, int8_t, uint8_t, MIN, MAX)
COMBINER(combine_i16, int16_t, uint16_t, MIN, MAX)
COMBINER(combine_i32, int32_t, uint32_t, MIN, MAX)
COMBINER(combine_i64, int64_t, uint64_t, MIN, MAX)
COMBINER(combine_u8, uint8_t, uint8_t, MIN, MAX)
COMBINER(combine_u16, uint16_t, uint16_t, MIN, MAX)
COMBINER(combine_u32, uint32_t, uint32_t, MIN, MAX)
COMBINER(combine_u64, uint64_t, uint64_t, MIN, MAX)
COMBINER(combine_f32, float, float, fminf, fmaxf)
COMBINER(combine_f64, double, double, fmin, fmax)

void combine(weir_reduction_t reduction, weir_type_t type, void *into, const void *from,
             size_t count)
{
    static void (*const combiners[])(weir_reduction_t, void *, const void *, size_t) = {
        [WEIR_I8] = combine_i8,   [WEIR_I16] = combine_i16, [WEIR_I32] = combine_i32,
        [WEIR_I64] = combine_i64, [WEIR_U8] = combine_u8,   [WEIR_U16] = combine_u16,
        [WEIR_U32] = combine_u32, [WEIR_U64] = combine_u64, [WEIR_F32] = combine_f32,
        [WEIR_F64] = combine_f64, [WEIR_C64] = combine_f32, [WEIR_C128] = combine_f64};
    combiners[type](reduction, into, from,
                    type == WEIR_C64 || type == WEIR_C128 ? 2 * count : count);
}
