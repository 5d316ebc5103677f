/* A block's statistics as a record holds them. */
#ifndef WEIR_ARRAY_SUMMARY_H
#define WEIR_ARRAY_SUMMARY_H

#include "base/support.h"

static inline bool type_has_statistics(weir_type_t type)
{
    return type != WEIR_STRING && type != WEIR_CHAR;
}

static inline bool tally_is_empty(const tally_t *tally)
{
    return tally->count + tally->nan_count + tally->fill_count == 0;
}

static inline double summary_rounded(weir_type_t type, weir_number_t number)
{
    return type <= WEIR_I64 ? (double)number.i : type <= WEIR_U64 ? (double)number.u : number.f;
}

/* Appends the summary with its length in front, for weir_cursor_bytes(). Text has an empty one. */
void summary_encode(const tally_t *tally, weir_buffer_t *out);

/* Fills a started tally. False if the summary is absent, or left out other fill values. */
bool summary_decode(weir_bytes_t summary, tally_t *tally);

#endif
