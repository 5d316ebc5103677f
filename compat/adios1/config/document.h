/* An XML file as a tree of elements that know their lines. Mini-XML reads it, as it does for ADIOS,
 * and so takes the same departures from the standard. */
#ifndef WEIR_ADIOS1_CONFIG_DOCUMENT_H
#define WEIR_ADIOS1_CONFIG_DOCUMENT_H

#include "config/support.h"

typedef struct element {
    char *name;
    int line;
    char *text;
    list_t keys, values; /* its attributes */
    list_t children;
    struct element *parent;
} element_t;

int document_read(const char *path, weir_buffer_t *bytes);

/* Gives a nameless element that holds the top ones. On failure *line is where it stopped. */
int document_parse(weir_bytes_t bytes, element_t **top, int *line);
void element_free(void *element);

/* Letter case does not count in these two. */
bool element_is(const element_t *element, const char *name);
/* As typed, or NULL. */
const char *element_value(const element_t *element, const char *key);

#endif
