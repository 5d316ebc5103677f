#include "cli/constant.h"

#include <inttypes.h>
#include <stdio.h>

bool constant_was_met(name_map_t *met, const weir_variable_t *variable)
{
    if (!variable->constant)
        return false;
    char key[WEIR_MAX_NAME + 32];
    snprintf(key, sizeof key, "%" PRIu64 " %s", variable->blocks[0]->origin, variable->name);
    return !name_map_add(met, key, NULL);
}
