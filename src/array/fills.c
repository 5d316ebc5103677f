/* Declared fill values, converted to their variable's type. */
#include <string.h>

#include "array/notes.h"
#include "base/support.h"

typedef struct element {
    char bytes[16];
} element_t;

/* False if `type` cannot hold the value. Floating-point types may round it. */
static bool element_of(const weir_attribute_t *attribute, size_t index, weir_type_t type,
                       element_t *element)
{
    *element = (element_t){.bytes = {0}};
    if (attribute->type == WEIR_STRING) {
        const char *text = ((const char *const *)attribute->data)[index];
        element->bytes[0] = text[0];
        return type == WEIR_CHAR && strlen(text) <= 1;
    }
    char *value = (char *)attribute->data + index * weir_type_size(attribute->type);
    return (attribute->type == type || (attribute->type <= WEIR_F64 && type <= WEIR_C128)) &&
           convert_row((row_t){element->bytes, 0, type}, (row_t){value, 0, attribute->type}, 1) ==
               WEIR_OK;
}

static void add_fills(fills_t *fills, const weir_attribute_t *attribute, weir_type_t type)
{
    for (size_t i = 0; attribute && i < attribute->count; i++) {
        element_t element;
        if (fills->count == COUNT_OF(fills->values))
            return;
        if (element_of(attribute, i, type, &element) &&
            (fills->count == 0 || memcmp(fills->values[0], element.bytes, sizeof element) != 0))
            memcpy(fills->values[fills->count++], element.bytes, sizeof element);
    }
}

fills_t note_fills(const note_t *note, weir_type_t type)
{
    fills_t fills = {0};
    if (note && type != WEIR_STRING) {
        add_fills(&fills, names_find(&note->by_name, "_FillValue"), type);
        add_fills(&fills, names_find(&note->by_name, "missing_value"), type);
    }
    return fills;
}
