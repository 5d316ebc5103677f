/* Statistics: searches that tally their matches. */
#include <math.h>

#include "array/search.h"
#include "array/summary.h"

static weir_statistics_t statistics_of(const tally_t *tally)
{
    weir_statistics_t result = {
        .count = tally->count, .nan_count = tally->nan_count, .fill_count = tally->fill_count};
    if (tally->count == 0) {
        result.min = result.max = result.mean = result.deviation = NAN;
        return result;
    }
    result.exact_min = tally->min;
    result.exact_max = tally->max;
    result.min = summary_rounded(tally->type, tally->min);
    result.max = summary_rounded(tally->type, tally->max);
    result.mean = tally->mean;
    result.deviation = tally->deviation;
    return result;
}

static weir_status_t tally(search_t *search, size_t index, weir_statistics_t *statistics)
{
    search->scan.tallies = true;
    tally_start(&search->haul.tally, search->scan.type, &search->scan.fills);
    if (index == WEIR_ALL_BLOCKS) {
        TRY(search_run(search));
    } else {
        const weir_block_t *block;
        TRY(reader_find_block(search->variable, index, &block));
        TRY(search_block(search, block));
        TRY(search_flush(search));
    }
    weir_statistics_t result = statistics_of(&search->haul.tally);
    return sized_give(statistics, &result, sizeof result);
}

weir_status_t weir_statistics(weir_reader_t *reader, const char *name, size_t block,
                              weir_statistics_t *statistics)
{
    search_t search;
    weir_status_t status = search_prepare(&search, reader, name, NULL);
    return search_finish(&search, status == WEIR_OK ? tally(&search, block, statistics) : status,
                         NULL);
}

weir_status_t weir_query_statistics(weir_reader_t *reader, const char *name,
                                    const weir_query_t *query, weir_statistics_t *statistics,
                                    weir_findings_t *findings)
{
    search_t search;
    weir_status_t status = search_prepare(&search, reader, name, query);
    if (status == WEIR_OK)
        status = tally(&search, WEIR_ALL_BLOCKS, statistics);
    return search_finish(&search, status, findings);
}
