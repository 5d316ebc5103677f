/* The types of number that filters take. Arrays are aligned. */
#ifndef WEIR_OVERLAY_NUMBERS_H
#define WEIR_OVERLAY_NUMBERS_H

#include "base/support.h"

#define NOT_WHOLE_NUMBERS "its size is not a multiple of the type's"

typedef void combiner_t(void *restrict into, const void *restrict from, size_t count);

typedef struct numbers {
    const char *name; /* which begins with the letter of its field in weir_number_t */
    weir_type_t type;
    unsigned shift; /* the size is 1 << shift */
    combiner_t *add, *keep_least, *keep_greatest;
    double (*real_at)(const void *array, size_t index);
    weir_number_t (*number_at)(const void *array, size_t index);
} numbers_t;

/* NULL stands for f64. */
weir_status_t numbers_named(const char *name, const numbers_t **numbers);

static inline bool numbers_fill(const numbers_t *numbers, size_t bytes)
{
    return bytes >> numbers->shift << numbers->shift == bytes;
}

#endif
