#include "web/server/json.h"

#include "web/server/site.h"

enum { NAME_BYTES = 4096 };

json_t *bytes_json(const char *text, size_t size)
{
    json_t *string = json_stringn(text, size);
    if (string)
        return string;
    weir_buffer_t mended = {0};
    for (size_t at = 0; at < size;) {
        unsigned char lead = (unsigned char)text[at];
        size_t length = lead < 0xC0 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
        json_t *trial = lead < 0x80 ? json_true() : json_stringn(text + at, MIN(length, size - at));
        put_bytes(&mended, trial ? text + at : "\xEF\xBF\xBD", trial ? length : 3);
        at += trial ? length : 1;
        json_decref(trial);
    }
    string = json_stringn((char *)mended.data, mended.size);
    weir_buffer_free(&mended);
    return string;
}

json_t *text_json(const char *text)
{
    return text ? bytes_json(text, strlen(text)) : json_null();
}

json_t *error_json(void)
{
    path_t text = path_of("%s", weir_last_error()), root = path_of("%s/", site.root.s);
    for (char *at; site.root.s[1] && (at = strstr(text.s, root.s));)
        memmove(at, at + strlen(root.s), strlen(at) - strlen(root.s) + 1);
    return text_json(text.s);
}

json_t *number_json(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

json_t *count_json(uint64_t count)
{
    return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

const char *field_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

json_t *object_of(const void *const *pairs)
{
    json_t *object = json_object();
    for (; *pairs; pairs += 2)
        json_object_set_new(object, pairs[0], (json_t *)pairs[1]);
    return object;
}

json_t *list_find(const json_t *list, const char *key, const char *text)
{
    for (size_t i = 0; text && i < json_array_size(list); i++) {
        const char *found = field_text(json_array_get(list, i), key);
        if (found && strcmp(found, text) == 0)
            return json_array_get(list, i);
    }
    return NULL;
}

static int compare_fields(const void *first, const void *second, void *key)
{
    const json_t *a = json_object_get(*(json_t *const *)first, key);
    const json_t *b = json_object_get(*(json_t *const *)second, key);
    if (json_is_string(a) && json_is_string(b))
        return strverscmp(json_string_value(a), json_string_value(b));
    return (json_number_value(a) > json_number_value(b)) -
           (json_number_value(a) < json_number_value(b));
}

void list_sort(json_t *list, const char *key, bool descending)
{
    size_t count = json_array_size(list);
    json_t **items = calloc(count + 1, sizeof *items);
    if (!items)
        return;
    for (size_t i = 0; i < count; i++)
        items[i] = json_incref(json_array_get(list, i));
    qsort_r(items, count, sizeof *items, compare_fields, (void *)key);
    for (size_t i = 0; i < count; i++)
        json_array_set_new(list, i, items[descending ? count - 1 - i : i]);
    free(items);
}

const char **list_words(const json_t *list)
{
    const char **words = calloc(json_array_size(list) + 1, sizeof *words);
    for (size_t i = 0; words && i < json_array_size(list); i++)
        words[i] = json_string_value(json_array_get(list, i));
    return words;
}

static bool has_type(const json_t *value, field_type_t type)
{
    const char *text = json_string_value(value);
    switch (type) {
    case FIELD_NAME:
        return text && text[strspn(text, " ")] && !has_control_character(text) &&
               strlen(text) <= NAME_BYTES;
    case FIELD_TEXT:
        return text;
    case FIELD_COUNT:
        return json_is_integer(value) && json_integer_value(value) >= 0;
    case FIELD_NUMBER:
        return json_is_number(value);
    case FIELD_SWITCH:
        return json_is_boolean(value);
    case FIELD_WORDS:
    case FIELD_LIST:
        for (size_t i = 0; type == FIELD_WORDS && i < json_array_size(value); i++)
            if (!json_is_string(json_array_get(value, i)))
                return false;
        return json_is_array(value);
    default:
        return type == FIELD_ANY || json_is_object(value);
    }
}

weir_status_t fields_check(json_t *object, const field_t *fields)
{
    static const char *const expected[] = {"a line of text, not blank",
                                           "text",
                                           "a whole number from 0",
                                           "a number",
                                           "true or false",
                                           "a list of texts",
                                           "a list",
                                           "an object",
                                           "any value"};
    if (!json_is_object(object))
        return fail(WEIR_INVALID, "expected a JSON object");
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const field_t *field = fields;
        nearest_t nearest = {.typed = json_object_iter_key(at)};
        for (; field->key && strcmp(field->key, nearest.typed) != 0; field++)
            nearest_offer(&nearest, field->key);
        if (!field->key)
            return fail(WEIR_INVALID, "the field '%.100s' is unknown; the nearest here is '%s'",
                        nearest.typed, nearest.word);
    }
    for (; fields->key; fields++) {
        const json_t *value = json_object_get(object, fields->key);
        bool is_absent = !value || json_is_null(value);
        if (is_absent ? fields->required : !has_type(value, fields->type))
            return fail(WEIR_INVALID, "the field '%s' must be %s", fields->key,
                        expected[fields->type]);
        if (is_absent)
            json_object_del(object, fields->key);
    }
    return WEIR_OK;
}
