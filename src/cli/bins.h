/* A histogram's bins as users type them: MIN:MAX:COUNT, or the breaks A,B,C. */
#ifndef WEIR_CLI_BINS_H
#define WEIR_CLI_BINS_H

#include <weir/query.h>

/* The last bin holds its upper break too. The caller frees bins->breaks, even after a failure. */
weir_status_t bins_parse(const char *text, weir_bins_t *bins);

#endif
