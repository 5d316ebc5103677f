/* The passes over bulk data: copy, checksum and statistics, fused over cache-sized chunks. */
#ifndef WEIR_BASE_KERNEL_H
#define WEIR_BASE_KERNEL_H

#include <math.h>

#include <weir/base.h>

/* The most bytes that one checksum covers. */
enum { CHECKSUM_SPAN = 64 * 1024 };

typedef weir_fills_t fills_t;

/* Running statistics. Complex numbers count by their magnitude; text is not tallied. An infinity
 * counts as a value: it makes the mean infinite (NaN if both occur) and the deviation NaN. */
typedef struct weir_tally {
    weir_type_t type;
    fills_t fills;
    uint64_t count; /* of values that are neither NaN nor a fill value */
    uint64_t nan_count;
    uint64_t fill_count;
    weir_number_t min, max; /* these four mean nothing while count is 0 */
    double mean;
    double deviation; /* of the population; unlike a sum of squares, it cannot overflow */
    double mean_rest; /* what rounding took from the mean: it refines merges, and may be 0 */
} tally_t;

/* NaN if either part is. Statistics and queries must agree on it to the last bit. */
static inline double kernel_magnitude(double real, double imaginary)
{
    double square = real * real + imaginary * imaginary;
    bool is_safe = square > 0x1p-400 && square < 0x1p400;
    return is_safe || isnan(square) ? sqrt(square) : hypot(real, imaginary);
}

/* `fills` may be NULL. */
void tally_start(tally_t *tally, weir_type_t type, const fills_t *fills);
void tally_merge(tally_t *into, const tally_t *other);

/* One pass over `size` bytes, which need no alignment. Each output may be NULL. */
typedef struct pass {
    void *copy;
    bool streaming;      /* the copy should bypass the cache: see kernel_streams() */
    uint64_t *checksums; /* receives kernel_checksum() of each CHECKSUM_SPAN, and of the rest */
    tally_t *tally;
} pass_t;

void kernel_pass(const pass_t *pass, const void *data, size_t size);

/* XXH3, 64 bits, with seed 0. */
uint64_t kernel_checksum(const void *data, size_t size);

/* Whether a copy that is part of `working_set` bytes is quicker with streaming stores. */
bool kernel_streams(uint64_t working_set);

/* Fails with WEIR_INVALID if $WEIR_KERNEL is set to anything but a variant that can run here. */
weir_status_t kernel_check_setting(void);

#endif
