/* A hash table from text to a pointer. All zeros is an empty one. Keys are not copied. */
#ifndef WEIR_BASE_NAMES_H
#define WEIR_BASE_NAMES_H

#include <weir/base.h>

typedef struct names {
    struct names_slot *slots;
    size_t count;
    size_t capacity;
} names_t;

/* NULL if the name is absent. */
void *names_find(const names_t *names, const char *name);

/* Adds or replaces. Fails with WEIR_NO_MEMORY. */
weir_status_t names_set(names_t *names, const char *name, void *value);

void names_free(names_t *names);

#endif
