/* An analysis script: a command with typed inputs and outputs, and perhaps the source that it runs.
 */
#ifndef WEIR_WEB_API_SCRIPTS_H
#define WEIR_WEB_API_SCRIPTS_H

#include "web/server/access.h"

extern const field_t script_fields[];

/* What its fields must be beyond their types. */
weir_status_t script_check(const viewer_t *viewer, json_t *script);

/* Whether one of a script's inputs may have this value. */
weir_status_t input_check(const json_t *input, const json_t *value);

bool is_of_type(const json_t *input_or_output, const char *types);

#endif
