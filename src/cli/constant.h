/* A constant is in every step, but is handled once: or once more if an appending writer, such as a
 * restarted simulation, wrote it anew. */
#ifndef WEIR_CLI_CONSTANT_H
#define WEIR_CLI_CONSTANT_H

#include <weir/array.h>

#include "cli/support.h"

/* Whether `variable` is a constant that `met` has from the same writing. Adds it if not. */
bool constant_was_met(name_map_t *met, const weir_variable_t *variable);

#endif
