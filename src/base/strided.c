#include "base/strided.h"

#include <stdlib.h>
#include <string.h>

#include "base/support.h"

/* A box of this many elements is in the cache whichever way it is walked. */
enum { TILE = 2048 };

strided_t strided_packed(const void *data, weir_type_t type, int ndim, const uint64_t *count)
{
    strided_t array = {.data = (char *)data, .type = type};
    uint64_t stride = weir_type_size(type);
    for (int d = ndim - 1; d >= 0; stride *= count[d--])
        array.strides[d] = (int64_t)stride;
    return array;
}

bool strided_is_packed(const strided_t *array, int ndim, const uint64_t *count)
{
    strided_t packed = strided_packed(NULL, array->type, ndim, count);
    for (int d = 0; d < ndim; d++)
        if (count[d] > 1 && array->strides[d] != packed.strides[d])
            return false;
    return true;
}

strided_t strided_at(const strided_t *array, int ndim, const uint64_t *index)
{
    strided_t part = *array;
    for (int d = 0; d < ndim; d++)
        part.data += (int64_t)index[d] * array->strides[d];
    return part;
}

/* The dimension along which neighbours lie closest. */
static int fastest(const strided_t *array, int ndim, const uint64_t *count)
{
    int best = ndim - 1;
    for (int d = ndim - 2; d >= 0; d--)
        if (count[d] > 1 &&
            (count[best] == 1 || llabs(array->strides[d]) < llabs(array->strides[best])))
            best = d;
    return best;
}

static weir_status_t copy_rows(int ndim, const uint64_t *count, int along, const strided_t *to,
                               const strided_t *from)
{
    uint64_t position[SCAN_MAX_DIMS] = {0};
    row_t out = {to->data, to->strides[along], to->type};
    row_t in = {from->data, from->strides[along], from->type};
    for (int d = 0; d >= 0;) {
        TRY(convert_row(out, in, count[along]));
        for (d = ndim - 1; d >= 0; d--) {
            if (d == along)
                continue;
            int64_t move = ++position[d] < count[d] ? 1 : 1 - (int64_t)count[d];
            out.data += move * to->strides[d];
            in.data += move * from->strides[d];
            if (position[d] < count[d])
                break;
            position[d] = 0;
        }
    }
    return WEIR_OK;
}

/* A transposition is halved until it fits the cache. */
weir_status_t strided_copy(int ndim, const uint64_t *count, const strided_t *to,
                           const strided_t *from)
{
    uint64_t volume = 1;
    for (int d = 0; d < ndim; d++)
        volume *= count[d];
    if (volume <= 1)
        return convert_row((row_t){to->data, 0, to->type}, (row_t){from->data, 0, from->type},
                           volume);
    int along = fastest(to, ndim, count);
    if (volume <= TILE || along == fastest(from, ndim, count))
        return copy_rows(ndim, count, along, to, from);

    int longest = 0;
    for (int d = 1; d < ndim; d++)
        longest = count[d] > count[longest] ? d : longest;
    uint64_t half[SCAN_MAX_DIMS], index[SCAN_MAX_DIMS] = {0};
    memcpy(half, count, (size_t)ndim * sizeof *half);
    index[longest] = half[longest] /= 2;
    TRY(strided_copy(ndim, half, to, from));
    half[longest] = count[longest] - index[longest];
    strided_t rest_to = strided_at(to, ndim, index), rest_from = strided_at(from, ndim, index);
    return strided_copy(ndim, half, &rest_to, &rest_from);
}
