#include "overlay/filter/numbers.h"

#include <math.h>

#define COMBINER(function, type, result)                                                           \
    static void function(void *restrict into, const void *restrict from, size_t count)             \
    {                                                                                              \
        for (size_t i = 0; i < count; i++) {                                                       \
            type a = ((type *)into)[i], b = ((const type *)from)[i];                               \
            ((type *)into)[i] = (type)(result);                                                    \
        }                                                                                          \
    }

/* Signed sums are made without a sign, since only then may they wrap. */
#define NUMBERS(name, type, summed_as, field)                                                      \
    COMBINER(add_##name, summed_as, a + b)                                                         \
    COMBINER(least_##name, type, b < a || isnan((double)a) ? b : a)                                \
    COMBINER(greatest_##name, type, b > a || isnan((double)a) ? b : a)                             \
    static double real_##name(const void *array, size_t index)                                     \
    {                                                                                              \
        return (double)((const type *)array)[index];                                               \
    }                                                                                              \
    static weir_number_t number_##name(const void *array, size_t index)                            \
    {                                                                                              \
        return (weir_number_t){.field = ((const type *)array)[index]};                             \
    }

NUMBERS(i8, int8_t, uint8_t, i)
NUMBERS(i16, int16_t, uint16_t, i)
NUMBERS(i32, int32_t, uint32_t, i)
NUMBERS(i64, int64_t, uint64_t, i)
NUMBERS(u8, uint8_t, uint8_t, u)
NUMBERS(u16, uint16_t, uint16_t, u)
NUMBERS(u32, uint32_t, uint32_t, u)
NUMBERS(u64, uint64_t, uint64_t, u)
NUMBERS(f32, float, float, f)
NUMBERS(f64, double, double, f)

#define ROW(name, type, shift)                                                                     \
    {                                                                                              \
#name, type, shift, add_##name, least_##name, greatest_##name, real_##name, number_##name  \
    }

static const numbers_t table[] = {
    ROW(f64, WEIR_F64, 3), ROW(f32, WEIR_F32, 2), ROW(i8, WEIR_I8, 0), ROW(i16, WEIR_I16, 1),
    ROW(i32, WEIR_I32, 2), ROW(i64, WEIR_I64, 3), ROW(u8, WEIR_U8, 0), ROW(u16, WEIR_U16, 1),
    ROW(u32, WEIR_U32, 2), ROW(u64, WEIR_U64, 3),
};

weir_status_t numbers_named(const char *name, const numbers_t **numbers)
{
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        *numbers = &table[i];
        if (!name || words_match(name, table[i].name) ||
            words_match(name, weir_type_name(table[i].type)))
            return WEIR_OK;
    }
    return fail(WEIR_INVALID,
                "type is '%s'; expected i8, i16, i32, i64, u8, u16, u32, u64, f32 or f64", name);
}
