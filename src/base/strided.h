/* Arrays that are not packed in C order: with ghost cells, transposed, or thinned. */
#ifndef WEIR_BASE_STRIDED_H
#define WEIR_BASE_STRIDED_H

#include "base/scan.h"

typedef struct strided {
    char *data; /* the first element */
    weir_type_t type;
    int64_t strides[SCAN_MAX_DIMS]; /* in bytes */
} strided_t;

/* An array of `count` in C order. */
strided_t strided_packed(const void *data, weir_type_t type, int ndim, const uint64_t *count);
bool strided_is_packed(const strided_t *array, int ndim, const uint64_t *count);

/* The part of an array that begins at `index`. */
strided_t strided_at(const strided_t *array, int ndim, const uint64_t *index);

/* Copies a box of `count`, converting its elements. Fails as convert_row() does. */
weir_status_t strided_copy(int ndim, const uint64_t *count, const strided_t *to,
                           const strided_t *from);

#endif
