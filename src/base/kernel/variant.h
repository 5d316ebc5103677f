/* The inner loops, once for each instruction set. */
#ifndef WEIR_BASE_KERNEL_VARIANT_H
#define WEIR_BASE_KERNEL_VARIANT_H

#include <string.h>

#include "base/kernel.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Elements of a type whose every value is exactly a double: not 64-bit integers, nor complex. */
typedef struct series {
    weir_type_t type;
    const unsigned char *data;
    size_t count;
    double origin;   /* one of the values that count */
    bool has_gaps;   /* false skips the tests for NaN and fills; a NaN then makes `sum` NaN */
    double fills[2]; /* not equal; NaN where there is none */
} series_t;

/* Sums are of the differences from the origin, so a large offset costs no precision. */
typedef struct sums {
    double min, max, sum, squares;
    uint64_t nan_count, fill_count;
} sums_t;

typedef struct variant {
    const char *name;
    /* Leaves streaming stores unordered: see finish_streaming(). */
    void (*copy)(void *to, const void *from, size_t size, bool streaming);
    void (*finish_streaming)(void);
    uint64_t (*checksum)(const void *data, size_t size);
    void (*sum)(const series_t *series, sums_t *sums);
} variant_t;

extern const variant_t portable_variant, avx2_variant, avx512_variant;

enum { VARIANT_MAX = 3 };

/* Lists those that this processor can run, portable first, and returns their number. */
size_t variant_list(const variant_t *list[VARIANT_MAX]);

/* Whether the variant gives the portable one's answers on a sample that reaches all its loops. */
bool variant_is_sound(const variant_t *variant);

/* The one in force. The first call takes some 0.2 ms to choose it. */
const variant_t *variant_chosen(void);

/* kernel_pass(), by a given variant. */
void variant_pass(const variant_t *variant, const pass_t *pass, const void *data, size_t size);

/* Adds the elements in `size` bytes, which are at most a CHECKSUM_SPAN. */
void variant_tally(const variant_t *variant, tally_t *tally, const void *data, size_t size);

/* Sets the mean to base + shift, keeping what rounding takes (Knuth's two-sum). */
static inline void tally_set_mean(tally_t *tally, double base, double shift)
{
    double mean = base + shift, shifted = mean - base;
    tally->mean = mean;
    tally->mean_rest = (base - (mean - shifted)) + (shift - shifted);
}

/* Element `index` of a series. */
ALWAYS_INLINE double series_element(weir_type_t type, const unsigned char *data, size_t index)
{
#define ELEMENT(constant, element_t)                                                               \
    if (type == (constant)) {                                                                      \
        element_t value;                                                                           \
        memcpy(&value, data + index * sizeof value, sizeof value);                                 \
        return value;                                                                              \
    }
    ELEMENT(WEIR_F64, double)
    ELEMENT(WEIR_F32, float)
    ELEMENT(WEIR_I32, int32_t)
    ELEMENT(WEIR_U32, uint32_t)
    ELEMENT(WEIR_I16, int16_t)
    ELEMENT(WEIR_U16, uint16_t)
    ELEMENT(WEIR_I8, int8_t)
#undef ELEMENT
    return data[index];
}

#endif
