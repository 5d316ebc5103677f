/* Texts of any bytes, and any double, as JSON. */
#ifndef WEIR_FLOW_PROVENANCE_JSONTEXT_H
#define WEIR_FLOW_PROVENANCE_JSONTEXT_H

#include <jansson.h>

#include "base/support.h"

/* NULL text is null. In a text that is not UTF-8, each byte past ASCII becomes \xNN. */
json_t *jsontext_of(const char *text);

/* NaN is null, and an infinity is "Infinity" or "-Infinity". */
json_t *jsontext_real(double value);

/* Appends the value, with no zero byte, and releases it. */
void jsontext_append(weir_buffer_t *out, json_t *value);

/* The same in place of the buffer's contents, as a C string; NULL if out of memory. */
const char *jsontext_print(weir_buffer_t *out, json_t *value);

#endif
