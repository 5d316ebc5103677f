#include "base/names.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/status.h"

typedef struct names_slot {
    const char *name;
    void *value;
} slot_t;

/* The slot that holds `name`, or the empty one where it belongs. */
static slot_t *find_slot(const names_t *names, const char *name)
{
    size_t mask = names->capacity - 1;
    size_t at = XXH3_64bits(name, strlen(name)) & mask;
    while (names->slots[at].name && strcmp(names->slots[at].name, name) != 0)
        at = (at + 1) & mask;
    return &names->slots[at];
}

static weir_status_t grow(names_t *names)
{
    names_t grown = {.count = names->count, .capacity = names->capacity ? 2 * names->capacity : 8};
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return fail_memory();
    for (size_t i = 0; i < names->capacity; i++)
        if (names->slots[i].name)
            *find_slot(&grown, names->slots[i].name) = names->slots[i];
    free(names->slots);
    *names = grown;
    return WEIR_OK;
}

void *names_find(const names_t *names, const char *name)
{
    return names->count ? find_slot(names, name)->value : NULL;
}

weir_status_t names_set(names_t *names, const char *name, void *value)
{
    if (2 * names->count >= names->capacity)
        TRY(grow(names));
    slot_t *slot = find_slot(names, name);
    names->count += slot->name == NULL;
    *slot = (slot_t){name, value};
    return WEIR_OK;
}

void names_free(names_t *names)
{
    free(names->slots);
    *names = (names_t){0};
}
