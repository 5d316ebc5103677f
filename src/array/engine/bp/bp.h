/* The engine for ADIOS 1's BP files. docs/arrays/bp.md describes it. */
#ifndef WEIR_BP_H
#define WEIR_BP_H

#include "array/engine/file/folder.h"

enum { BP_INDEX_AT_CLOSE, BP_INDEX_AT_COMMIT };
enum { BP_END_AT_CLOSE, BP_END_AT_EXIT, BP_END_AT_COMMIT };
enum { BP_FOLLOW_FILE, BP_FOLLOW_RUN };
enum { BP_CREATE, BP_APPEND, BP_UPDATE };
enum { BP_STATISTICS_ON, BP_STATISTICS_MINMAX, BP_STATISTICS_OFF };

typedef struct bp_settings {
    int format, mode, order, statistics, sync, index, end, follow, view, unsupported;
    double timeout;
    uint64_t subfiles, stripe_count, stripe_size;
    bool adaptive;
    const char *group, *codec, *breaks;
} bp_settings_t;

/* The size of the stripes that writes keep to, or 0. */
static inline uint64_t bp_stripe(const bp_settings_t *settings)
{
    if (settings->stripe_size != WEIR_UNSET)
        return settings->stripe_size;
    return settings->stripe_count == WEIR_UNSET ? 0 : USUAL_STRIPE;
}

extern const weir_engine_writer_t bp_writer;
extern const weir_engine_reader_t bp_reader;

#endif
