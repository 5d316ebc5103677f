/* Copying a box between arrays in C order. It is in base so that a server can cut one out. */
#ifndef WEIR_BASE_RUNS_H
#define WEIR_BASE_RUNS_H

#include "base/scan.h"

/* An array in memory or in a file, by the box that it holds. */
typedef struct frame {
    const uint64_t *start;
    const uint64_t *count;
} frame_t;

/* Walks a box that lies within two arrays, in the longest runs that are contiguous in both.
 * Offsets ascend. A box with no dimensions is one run of `element_size` bytes. */
typedef struct runs {
    uint64_t length; /* bytes in each run */
    uint64_t left;   /* runs, with the current one */
    uint64_t to;     /* byte offsets of the current run */
    uint64_t from;
    uint64_t from_end; /* one past the last byte of the last run */

    int ndim;
    uint64_t position[SCAN_MAX_DIMS], count[SCAN_MAX_DIMS];
    uint64_t to_stride[SCAN_MAX_DIMS], from_stride[SCAN_MAX_DIMS];
} runs_t;

/* for (runs_start(&runs, ...); runs.left; runs_advance(&runs)) */
void runs_start(runs_t *runs, int ndim, uint64_t element_size, frame_t box, frame_t to,
                frame_t from);

static inline void runs_advance(runs_t *runs)
{
    runs->left--;
    for (int d = runs->ndim - 1; d >= 0; d--) {
        runs->to += runs->to_stride[d];
        runs->from += runs->from_stride[d];
        if (++runs->position[d] < runs->count[d])
            return;
        runs->position[d] = 0;
        runs->to -= runs->count[d] * runs->to_stride[d];
        runs->from -= runs->count[d] * runs->from_stride[d];
    }
}

/* The one box copy. Copies the remaining runs that end within the `size` source bytes at `from`,
 * which are those from offset `base` on, and leaves `runs` at the first that does not. */
void runs_copy(runs_t *runs, void *to, const void *from, uint64_t base, uint64_t size);

/* runs_copy() of a whole box, in the form that plugins are given. */
void box_copy(int ndim, size_t element_size, const uint64_t *start, const uint64_t *count, void *to,
              const uint64_t *to_start, const uint64_t *to_count, const void *from,
              const uint64_t *from_start, const uint64_t *from_count);

#endif
