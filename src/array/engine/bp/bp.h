/* The engine for ADIOS 1's BP files. docs/arrays/bp.md describes it. */
#ifndef WEIR_BP_H
#define WEIR_BP_H

#include <weir/engine.h>

enum { BP_INDEX_AT_CLOSE, BP_INDEX_AT_COMMIT };
enum { BP_CREATE, BP_APPEND, BP_UPDATE };
enum { BP_STATISTICS_ON, BP_STATISTICS_MINMAX, BP_STATISTICS_OFF };

typedef struct bp_settings {
    int format, mode, order, statistics, sync, index, view, unsupported;
    uint64_t subfiles;
    const char *group, *codec, *breaks;
} bp_settings_t;

extern const weir_engine_writer_t bp_writer;
extern const weir_engine_reader_t bp_reader;

#endif
