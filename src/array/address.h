/* Which engine and path a location names, going by its prefix, its ending or its content. */
#ifndef WEIR_ARRAY_ADDRESS_H
#define WEIR_ARRAY_ADDRESS_H

#include "base/support.h"

typedef struct address {
    const char *engine;
    const char *path;
    bool bare; /* a name that was given the ending .weir */
} address_t;

/* `label` is a location without its options. The address lasts as long as `scratch`. */
weir_status_t address_parse(const char *label, unsigned side, scratch_t *scratch,
                            address_t *address);

/* The absolute path without links, as far as its folder exists. NULL if out of memory. */
const char *address_real_path(const char *path, scratch_t *scratch);

#endif
