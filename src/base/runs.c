#include "base/runs.h"

#include "base/copy.h"

void runs_start(runs_t *runs, int ndim, uint64_t element_size, frame_t box, frame_t to,
                frame_t from)
{
    uint64_t to_stride = element_size;
    uint64_t from_stride = element_size;
    runs->length = element_size;
    runs->left = 1;
    runs->to = runs->from = runs->from_end = 0;
    runs->ndim = ndim;
    for (int d = ndim - 1; d >= 0; d--) {
        runs->to += (box.start[d] - to.start[d]) * to_stride;
        runs->from += (box.start[d] - from.start[d]) * from_stride;
        if (runs->ndim == d + 1 && runs->length == to_stride && runs->length == from_stride) {
            runs->length *= box.count[d];
            runs->ndim = d;
        } else {
            runs->position[d] = 0;
            runs->count[d] = box.count[d];
            runs->to_stride[d] = to_stride;
            runs->from_stride[d] = from_stride;
            runs->left *= box.count[d];
            runs->from_end += (box.count[d] - 1) * from_stride;
        }
        to_stride *= to.count[d];
        from_stride *= from.count[d];
    }
    runs->from_end += runs->from + runs->length;
    if (runs->length == 0)
        runs->left = 0;
}

/* Inlined with a constant `length`, the copy of a short run becomes one move. */
static inline void copy_each(runs_t *runs, char *to, const char *from, uint64_t base, uint64_t size,
                             uint64_t length)
{
    for (; runs->left && runs->from - base + length <= size; runs_advance(runs))
        memcpy(to + runs->to, from + (runs->from - base), length);
}

void runs_copy(runs_t *runs, void *to, const void *from, uint64_t base, uint64_t size)
{
    if (runs->length == sizeof(float)) {
        copy_each(runs, to, from, base, size, sizeof(float));
    } else if (runs->length == sizeof(double)) {
        copy_each(runs, to, from, base, size, sizeof(double));
    } else if (runs->length < 4 * KIB) {
        copy_each(runs, to, from, base, size, runs->length);
    } else {
        bool streaming = kernel_streams(runs->length * runs->left);
        for (; runs->left && runs->from - base + runs->length <= size; runs_advance(runs))
            copy_bytes((char *)to + runs->to, (const char *)from + (runs->from - base),
                       runs->length, streaming);
    }
}

void box_copy(int ndim, size_t element_size, const uint64_t *start, const uint64_t *count, void *to,
              const uint64_t *to_start, const uint64_t *to_count, const void *from,
              const uint64_t *from_start, const uint64_t *from_count)
{
    runs_t runs;
    runs_start(&runs, ndim, element_size, (frame_t){start, count}, (frame_t){to_start, to_count},
               (frame_t){from_start, from_count});
    runs_copy(&runs, to, from, 0, UINT64_MAX);
}
