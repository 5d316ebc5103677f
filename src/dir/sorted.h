/* Arrays that are sorted by name: a ledger's listings, a listing's seats and a cache's slots. */
#ifndef WEIR_DIR_SORTED_H
#define WEIR_DIR_SORTED_H

#include <string.h>

/* Of the first of `holder`'s items whose name does not sort before `name`. */
static inline size_t sorted_position(const void *holder, size_t count,
                                     const char *(*name_at)(const void *holder, size_t index),
                                     const char *name)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(name_at(holder, middle), name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#endif
