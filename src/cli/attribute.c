#include "cli/attribute.h"

#include <string.h>

#include "cli/json.h"
#include "cli/value.h"

static const char *string_at(const weir_attribute_t *attribute, size_t index)
{
    return ((const char *const *)attribute->data)[index];
}

static void print_quoted(const char *text, size_t size)
{
    putchar('"');
    put_characters(stdout, text, size);
    putchar('"');
}

void print_attribute(const weir_attribute_t *attribute)
{
    if (attribute->type == WEIR_CHAR) {
        print_quoted(attribute->data, attribute->count);
        return;
    }
    fputs(attribute->is_list ? "[" : "", stdout);
    for (size_t i = 0; i < attribute->count; i++) {
        fputs(i ? ", " : "", stdout);
        if (attribute->type == WEIR_STRING)
            print_quoted(string_at(attribute, i), strlen(string_at(attribute, i)));
        else
            fputs(element_text(attribute->type, attribute->data, i).s, stdout);
    }
    fputs(attribute->is_list ? "]" : "", stdout);
}

static void emit_element(const char *key, const weir_attribute_t *attribute, size_t index)
{
    weir_type_t type = attribute->type;
    if (type == WEIR_STRING) {
        emit_text(key, string_at(attribute, index));
    } else if (is_complex(type)) {
        emit_open(key, '{');
        emit_number("real", type, number_at(type, attribute->data, 2 * index));
        emit_number("imag", type, number_at(type, attribute->data, 2 * index + 1));
        emit_close('}');
    } else {
        emit_number(key, type, number_at(type, attribute->data, index));
    }
}

static void emit_attribute(const weir_attribute_t *attribute)
{
    if (attribute->type == WEIR_CHAR) {
        emit_characters(attribute->name, attribute->data, attribute->count);
    } else if (attribute->is_list) {
        emit_open(attribute->name, '[');
        for (size_t i = 0; i < attribute->count; i++)
            emit_element(NULL, attribute, i);
        emit_close(']');
    } else {
        emit_element(attribute->name, attribute, 0);
    }
}

void emit_attributes(const weir_attribute_t *const *attributes, size_t count)
{
    emit_open("attributes", '{');
    for (size_t i = 0; i < count; i++)
        emit_attribute(attributes[i]);
    emit_close('}');
}

bool attributes_equal(const weir_attribute_t *a, const weir_attribute_t *b)
{
    if (a->type != b->type || a->count != b->count || a->is_list != b->is_list)
        return false;
    if (a->type != WEIR_STRING)
        return first_difference(a->type, a->data, b->data, a->count) == a->count;
    for (size_t i = 0; i < a->count; i++)
        if (strcmp(string_at(a, i), string_at(b, i)) != 0)
            return false;
    return true;
}
