#include "array/strided.h"

#include "array/box.h"
#include "array/layout.h"

static weir_status_t too_large(void)
{
    return fail(WEIR_INVALID, "the buffer is over the limit of %s", size_text(LARGEST_VARIABLE).s);
}

static weir_status_t take_strides(strided_t *array, const weir_memory_t *memory, int ndim,
                                  const uint64_t *count, uint64_t *bytes)
{
    if (memory->fortran_order || !box_is_zero(ndim, memory->shape) ||
        !box_is_zero(ndim, memory->start))
        return fail(WEIR_INVALID, "give the buffer strides, or else a shape, start and order");
    for (int d = 0; d < ndim; d++) {
        int64_t stride = array->strides[d] = memory->strides[d];
        uint64_t reach;
        if (__builtin_mul_overflow(stride < 0 ? -(uint64_t)stride : (uint64_t)stride,
                                   MAX(count[d], 1) - 1, &reach) ||
            reach > LARGEST_VARIABLE - *bytes)
            return too_large();
        *bytes += reach;
    }
    return WEIR_OK;
}

weir_status_t strided_describe(strided_t *array, const weir_memory_t *memory, weir_type_t type,
                               int ndim, const uint64_t *count, uint64_t *offset, uint64_t *bytes)
{
    static const weir_memory_t packed = {.size = sizeof packed};
    memory = memory ? memory : &packed;
    *array = (strided_t){.type = type};
    *offset = 0;
    *bytes = weir_type_size(type);
    if (memory->size < sizeof packed)
        return fail(WEIR_INVALID, "the buffer's description has no valid size; use WEIR_MEMORY()");
    if (memory->strides)
        return take_strides(array, memory, ndim, count, bytes);

    const uint64_t *shape = box_is_zero(ndim, memory->shape) ? count : memory->shape;
    for (int i = 0; i < ndim; i++) {
        int d = memory->fortran_order ? i : ndim - 1 - i;
        if (count[d] > shape[d] || memory->start[d] > shape[d] - count[d])
            return fail(WEIR_INVALID, "start %s and count %s reach outside the buffer's shape %s",
                        extents_text(ndim, memory->start).s, extents_text(ndim, count).s,
                        extents_text(ndim, shape).s);
        array->strides[d] = (int64_t)*bytes;
        *offset += memory->start[d] * *bytes;
        if (__builtin_mul_overflow(*bytes, shape[d], bytes) || *bytes > LARGEST_VARIABLE)
            return too_large();
    }
    return WEIR_OK;
}
