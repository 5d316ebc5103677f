#include "flow/provenance/jsontext.h"

#include <stdio.h>
#include <stdlib.h>

json_t *jsontext_of(const char *text)
{
    if (!text)
        return json_null();
    json_t *value = json_string(text);
    char *escaped = value ? NULL : malloc(4 * strlen(text) + 1);
    if (!escaped)
        return value;
    size_t size = 0;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        size += (size_t)sprintf(escaped + size, *at < 0x80 ? "%c" : "\\x%02x", *at);
    value = json_stringn(escaped, size);
    free(escaped);
    return value;
}

json_t *jsontext_real(double value)
{
    return isfinite(value) ? json_real(value)
           : isnan(value)  ? json_null()
                           : json_string(value > 0 ? "Infinity" : "-Infinity");
}

static int append(const char *text, size_t size, void *out)
{
    weir_buffer_raw(out, text, size);
    return 0;
}

void jsontext_append(weir_buffer_t *out, json_t *value)
{
    if (json_dump_callback(value, append, out, JSON_COMPACT | JSON_ENCODE_ANY) != 0)
        out->failed = true;
    json_decref(value);
}

const char *jsontext_print(weir_buffer_t *out, json_t *value)
{
    weir_buffer_clear(out);
    jsontext_append(out, value);
    weir_buffer_u8(out, 0);
    return out->failed ? NULL : (const char *)out->data;
}
