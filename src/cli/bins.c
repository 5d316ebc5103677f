#include "cli/bins.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/numbers.h"
#include "cli/support.h"

weir_status_t bins_parse(const char *text, weir_bins_t *bins)
{
    *bins = (weir_bins_t){.size = sizeof *bins, .closed = true};
    double even[3];
    if (parse_reals(text, ':', even, 3) == 3 && even[2] >= 0 && even[2] < 0x1p62 &&
        even[2] == floor(even[2])) {
        *bins = (weir_bins_t){sizeof *bins, (size_t)even[2], NULL, even[0], even[1], true};
        TRY(weir_bins_breaks(bins, NULL));
        double *breaks = must(calloc(bins->count + 1, sizeof *breaks));
        weir_status_t status = weir_bins_breaks(bins, breaks);
        bins->breaks = breaks;
        return status == WEIR_OK ? weir_bins_breaks(bins, NULL) : status;
    }
    double *breaks = must(calloc(strlen(text) + 1, sizeof *breaks));
    bins->breaks = breaks;
    size_t count = parse_reals(text, ',', breaks, strlen(text));
    if (count < 2)
        return weir_fail(WEIR_INVALID, "--histogram takes MIN:MAX:COUNT, or breaks as in 0,10,100");
    bins->count = count - 1;
    return weir_bins_breaks(bins, NULL);
}
