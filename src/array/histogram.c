/* Histograms: searches that count their matches between edges. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "array/search.h"

/* Even breaks are numpy.linspace()'s, to the last bit, wherever that does not overflow. */
static double break_at(const weir_bins_t *bins, size_t i)
{
    if (bins->breaks)
        return bins->breaks[i];
    if (i == bins->count)
        return bins->max;
    double width = (bins->max - bins->min) / (double)bins->count;
    if (isfinite(width))
        return bins->min + (double)i * width;
    return 2 *
           (bins->min / 2 + (double)i * ((bins->max / 2 - bins->min / 2) / (double)bins->count));
}

static weir_status_t take_bins(const weir_bins_t *given, weir_bins_t *bins)
{
    *bins = (weir_bins_t){0};
    TRY(sized_adopt(bins, sizeof *bins, given, "WEIR_BINS()"));
    if (bins->count < 1 || bins->count > WEIR_MAX_BINS)
        return fail(WEIR_INVALID, "a histogram has from 1 to %d bins, not %zu", WEIR_MAX_BINS,
                    bins->count);
    if (!bins->breaks && !(isfinite(bins->min) && isfinite(bins->max) && bins->min < bins->max))
        return fail(WEIR_INVALID, "bins of one width need a finite min below max, not %g and %g",
                    bins->min, bins->max);
    for (size_t i = 0; bins->breaks && i < bins->count; i++)
        if (!(bins->breaks[i] < bins->breaks[i + 1]))
            return fail(WEIR_INVALID, "a histogram's breaks must rise, but %g follows %g",
                        bins->breaks[i + 1], bins->breaks[i]);
    return WEIR_OK;
}

weir_status_t weir_bins_breaks(const weir_bins_t *given, double *breaks)
{
    weir_bins_t bins;
    TRY(take_bins(given, &bins));
    for (size_t i = 0; breaks && i <= bins.count; i++)
        breaks[i] = break_at(&bins, i);
    return WEIR_OK;
}

/* A break that no value of the type reaches gets no edge, so the slots after it stay empty. */
static weir_status_t set_edges(search_t *search, const weir_bins_t *given, const uint64_t *counts)
{
    weir_bins_t bins;
    TRY(take_bins(given, &bins));
    if (!counts)
        return fail(WEIR_INVALID, "there is nowhere to put the histogram's counts");
    scan_t *scan = &search->scan;
    scan->edges = malloc((bins.count + 1) * sizeof *scan->edges);
    search->haul.slots = calloc(bins.count + 2, sizeof *search->haul.slots);
    if (!scan->edges || !search->haul.slots)
        return fail_memory();
    for (size_t i = 0; i <= bins.count; i++)
        scan->edge_count += scan_first_key(scan->type, break_at(&bins, i),
                                           bins.closed && i == bins.count, &scan->edges[i]);
    return WEIR_OK;
}

static weir_status_t give_counts(search_t *search, size_t bins, uint64_t *counts)
{
    memcpy(counts, search->haul.slots + 1, bins * sizeof *counts);
    search->findings.below = search->haul.slots[0];
    search->findings.above = search->haul.slots[bins + 1];
    return WEIR_OK;
}

static weir_status_t count_stored(search_t *search, const weir_bins_t *bins, uint64_t *counts)
{
    TRY(set_edges(search, bins, counts));
    TRY(search_run(search));
    return give_counts(search, bins->count, counts);
}

weir_status_t weir_histogram(weir_reader_t *reader, const char *name, const weir_query_t *query,
                             const weir_bins_t *bins, uint64_t *counts, weir_findings_t *findings)
{
    search_t search;
    weir_status_t status = search_prepare(&search, reader, name, query);
    return search_finish(&search, status == WEIR_OK ? count_stored(&search, bins, counts) : status,
                         findings);
}

static weir_status_t count_given(search_t *search, const void *values, uint64_t count,
                                 const weir_bins_t *bins, uint64_t *counts)
{
    TRY(set_edges(search, bins, counts));
    search->findings.scanned_bytes = count * weir_type_size(search->scan.type);
    scan_piece_t piece = {
        box_origin, &count, box_origin, &count, {values, search->findings.scanned_bytes}};
    if (count > 0)
        TRY(scan_piece(&search->scan, &piece, &search->haul));
    return give_counts(search, bins->count, counts);
}

weir_status_t weir_histogram_of(weir_type_t type, const void *values, size_t count,
                                const weir_fills_t *fills, const weir_bins_t *bins,
                                uint64_t *counts, weir_findings_t *findings)
{
    if (type < WEIR_I8 || type > WEIR_C128 || (!values && count > 0))
        return fail(WEIR_INVALID, "a histogram needs numbers");
    if (fills && (fills->count < 0 || fills->count > (int)COUNT_OF(fills->values)))
        return fail(WEIR_INVALID, "there are at most two fill values, not %d", fills->count);
    search_t search = {.scan = scan_everything(type, 1, fills ? fills : &(fills_t){0})};
    return search_finish(&search, count_given(&search, values, count, bins, counts), findings);
}
