/* Options that begin with their own size, and so can grow. */
#ifndef WEIR_BASE_SIZED_H
#define WEIR_BASE_SIZED_H

#include <string.h>

#include "base/status.h"

/* Copies a caller's options, which may be NULL, or older or newer, over `defaults`. `maker` names
 * the macro that sets their size. */
static inline weir_status_t sized_adopt(void *defaults, size_t size, const void *given,
                                        const char *maker)
{
    size_t given_size = given ? *(const size_t *)given : 0;
    if (given && given_size < sizeof given_size)
        return fail(WEIR_INVALID, "the options have no size; make them with %s", maker);
    if (given_size >= size)
        memcpy(defaults, given, size);
    else if (given)
        memcpy(defaults, given, given_size);
    *(size_t *)defaults = size;
    return WEIR_OK;
}

#endif
