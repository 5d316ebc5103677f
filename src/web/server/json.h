/* Making JSON of what may not fit it, and checking what a client sends. */
#ifndef WEIR_WEB_SERVER_JSON_H
#define WEIR_WEB_SERVER_JSON_H

#include <jansson.h>

#include "web/print.h"

/* NULL is null, and a byte that is not UTF-8 becomes U+FFFD. */
json_t *text_json(const char *text);
json_t *bytes_json(const char *text, size_t size);

/* weir_last_error(), without the root's path. */
json_t *error_json(void);

/* null unless it is finite. */
json_t *number_json(double number);
json_t *count_json(uint64_t count);

/* NULL unless the field is a string. */
const char *field_text(const json_t *object, const char *key);

/* An object, from keys and values in turn, which it takes over. */
#define OBJECT(...) object_of((const void *const[]){__VA_ARGS__, NULL})
json_t *object_of(const void *const *pairs);

/* The object in a list whose field `key` has this text, or NULL. */
json_t *list_find(const json_t *list, const char *key, const char *text);

/* By a field that is a number or a text. */
void list_sort(json_t *list, const char *key, bool descending);

/* Lends the texts of a list, with a NULL after them. The caller frees the array. */
const char **list_words(const json_t *list);

typedef enum field_type {
    FIELD_NAME, /* one line of text that is not blank */
    FIELD_TEXT,
    FIELD_COUNT,
    FIELD_NUMBER,
    FIELD_SWITCH,
    FIELD_WORDS, /* a list of texts */
    FIELD_LIST,
    FIELD_OBJECT,
    FIELD_ANY
} field_type_t;

/* A row of a table that ends with a NULL key. */
typedef struct field {
    const char *key;
    field_type_t type;
    bool required;
} field_t;

/* Refuses a field that is unknown, missing or of another type, and removes those that are null. */
weir_status_t fields_check(json_t *object, const field_t *fields);

#endif
