/* `weir web` and `weir plot` check their command lines, and become programs of their own, so that
 * `weir` need not load their libraries. Those get NAME=VALUE for each flag that was given, 0=VALUE
 * and so on for the operands, and weir=PATH for the command itself. */
#ifndef WEIR_WEB_HANDOVER_H
#define WEIR_WEB_HANDOVER_H

#include "web/print.h"

/* `words` ends with NULL. Gives NULL if the value is absent. */
const char *handed_value(char *const *words, const char *name);

/* Reports a failure as the command does, and gives 0 or `failure`. */
int handed_exit(weir_status_t status, int failure);

#endif
