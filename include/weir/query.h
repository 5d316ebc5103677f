/* Finding, summarising and binning values, without reading the blocks that statistics rule out.
 *
 * As in weir_statistics(), NaN and declared fill values are left out, complex numbers count by
 * their magnitude, and an overlap counts once. Every comparison is exact. All calls are local. */
#ifndef WEIR_QUERY_H
#define WEIR_QUERY_H

#include <weir/array.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WEIR_MAX_BINS (1 << 20)

/* One end of a range. All zeros is no bound. Its type need not be the variable's. */
typedef struct weir_bound {
    weir_type_t type; /* WEIR_I64, WEIR_U64 or WEIR_F64 */
    weir_number_t value;
} weir_bound_t;

#define WEIR_REAL(x) ((weir_bound_t){WEIR_F64, {.f = (x)}})
#define WEIR_SIGNED(x) ((weir_bound_t){WEIR_I64, {.i = (x)}})
#define WEIR_UNSIGNED(x) ((weir_bound_t){WEIR_U64, {.u = (x)}})

/* An element matches if it meets every condition that is set. */
typedef struct weir_query {
    size_t size;               /* sizeof(weir_query_t) */
    weir_bound_t min, max;     /* which match themselves */
    weir_bound_t above, below; /* which do not */
    const weir_box_t *box;
    /* A sphere, with its surface, in index space: one coordinate for each dimension. */
    const double *center;
    double radius;
} weir_query_t;

/* One in place: WEIR_QUERY(.above = WEIR_REAL(300), .box = &box) */
#define WEIR_QUERY(...) WEIR_SIZED(weir_query_t, __VA_ARGS__)

/* Some matches, all in one block and in C order. They last until the function returns. */
typedef struct weir_matches {
    size_t count;
    size_t block;           /* a position in the variable's `blocks` */
    const uint64_t *points; /* ndim coordinates each; for a local array, within the block */
    const void *values;     /* of the variable's type */
} weir_matches_t;

/* Gives WEIR_OK for more, WEIR_END for no more, or a failure. It must not use the reader. */
typedef weir_status_t weir_found_t(void *context, const weir_matches_t *matches);

/* Set `size` before the call. */
typedef struct weir_findings {
    size_t size;
    uint64_t count;          /* of matches; after WEIR_END, of those that were delivered */
    uint64_t below, above;   /* matches that lie outside a histogram's bins */
    uint64_t scanned_bytes;  /* that had to be looked at */
    uint64_t skipped_bytes;  /* that statistics answered for */
    uint64_t in_place_bytes; /* of those scanned, how many the engine scanned where they live */
} weir_findings_t;

/* Passes the matches in the current step to `found`, a few thousand at a time, in no set order.
 * With a NULL `found` it only counts them, which often takes no reading. `query` and `findings` may
 * be NULL. A region that nobody wrote holds no matches.
 *
 * Fails as weir_read() or `found` does, and with WEIR_INVALID for text, a bound that is NaN, or a
 * box or sphere on anything but a global array. */
WEIR_API weir_status_t weir_query(weir_reader_t *reader, const char *name,
                                  const weir_query_t *query, weir_found_t *found, void *context,
                                  weir_findings_t *findings);

/* weir_statistics() of the matches. NaN and fill values are counted only by a query without
 * bounds. Fails as weir_query(). */
WEIR_API weir_status_t weir_query_statistics(weir_reader_t *reader, const char *name,
                                             const weir_query_t *query,
                                             weir_statistics_t *statistics,
                                             weir_findings_t *findings);

/* Bin i holds the values from break i up to, but without, break i + 1. */
typedef struct weir_bins {
    size_t size;          /* sizeof(weir_bins_t) */
    size_t count;         /* from 1 to WEIR_MAX_BINS */
    const double *breaks; /* count + 1 of them, rising; or NULL for bins of one width */
    double min, max;      /* the first and last break of those */
    bool closed;          /* the last bin holds its upper break too, as in numpy */
} weir_bins_t;

/* One in place: WEIR_BINS(.min = 0, .max = 300, .count = 3) */
#define WEIR_BINS(...) WEIR_SIZED(weir_bins_t, __VA_ARGS__)

/* Checks the bins, and gives their count + 1 breaks unless `breaks` is NULL. */
WEIR_API weir_status_t weir_bins_breaks(const weir_bins_t *bins, double *breaks);

/* Sets counts[0] to counts[bins->count - 1] to the matches in each bin. Fails as weir_query(). */
WEIR_API weir_status_t weir_histogram(weir_reader_t *reader, const char *name,
                                      const weir_query_t *query, const weir_bins_t *bins,
                                      uint64_t *counts, weir_findings_t *findings);

/* The fill values that a variable's attributes declare, in its own type. */
WEIR_API weir_status_t weir_fill_values(weir_reader_t *reader, const char *name,
                                        weir_fills_t *fills);

/* weir_histogram() of `count` elements in memory. `fills` may be NULL. */
WEIR_API weir_status_t weir_histogram_of(weir_type_t type, const void *values, size_t count,
                                         const weir_fills_t *fills, const weir_bins_t *bins,
                                         uint64_t *counts, weir_findings_t *findings);

#ifdef __cplusplus
}
#endif

#endif
