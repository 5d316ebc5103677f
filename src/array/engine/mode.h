/* The options `mode` and `rewind`, for the engines that have both. */
#ifndef WEIR_ARRAY_MODE_H
#define WEIR_ARRAY_MODE_H

#include "base/support.h"

/* `mode` is NULL if it was not given. */
static inline weir_status_t mode_appends(const char *mode, uint64_t rewind, bool *appends)
{
    const weir_option_t option = {
        .key = "mode", .kind = WEIR_OPTION_CHOICE, .choices = "create|append"};
    int choice = rewind != WEIR_UNSET;
    if (mode)
        TRY(weir_option_parse(&option, mode, &choice));
    if (!(*appends = choice) && rewind != WEIR_UNSET)
        return fail(WEIR_INVALID,
                    "mode=create discards the steps that rewind keeps; give only one");
    return WEIR_OK;
}

#endif
