/* The names in a file, or in one step of a stream, numbered as ADIOS numbers them. */
#ifndef WEIR_ADIOS1_READ_CATALOG_H
#define WEIR_ADIOS1_READ_CATALOG_H

#include "config/types.h"

/* A step that holds a variable. */
typedef struct presence {
    uint64_t step;
    int blocks;
} presence_t;

/* A variable or an attribute. */
typedef struct entry {
    char *name;
    int group;
    int64_t position;       /* within the group's order */
    int id;                 /* among all groups */
    struct entry *namesake; /* in another group */

    /* Of a variable, in its first step. */
    type_t type;
    int ndim;
    bool is_global;
    uint64_t *dims;      /* in C order */
    weir_buffer_t steps; /* presence_t */

    /* Of an attribute: the variable that it belongs to in Weir, or NULL, and its own name there. */
    const struct entry *owner;
    const char *own_name;
} entry_t;

typedef struct shelf {
    list_t entries; /* by id, once the catalog is finished */
    list_t names;
    map_t by_name;
    size_t first, count; /* in view */
} shelf_t;

typedef struct catalog {
    list_t groups, meshes; /* names */
    bool is_grouped;       /* by its writer, and not only here */
    int view;              /* a group, or -1 for all */
    shelf_t variables, attributes;
    uint64_t last_step;
} catalog_t;

/* Steps are added in order, each for `count` that have the same variables and numbers of blocks.
 * Global attributes are taken from the last. */
void catalog_add(catalog_t *catalog, const weir_step_t *step, uint64_t count);
void catalog_finish(catalog_t *catalog, const weir_step_t *last);
void catalog_free(catalog_t *catalog);

/* Its number, or -1. */
int catalog_group(const catalog_t *catalog, const char *name);
void catalog_view(catalog_t *catalog, int group);

/* These look only at what is in view, and an id counts from its start. */
const entry_t *shelf_find(const shelf_t *shelf, const char *name);
int catalog_variable(const catalog_t *catalog, const char *name, const entry_t **entry);
int catalog_variable_by_id(const catalog_t *catalog, int id, const entry_t **entry);

static inline int entry_steps(const entry_t *entry)
{
    return (int)(entry->steps.size / sizeof(presence_t));
}

static inline presence_t entry_step(const entry_t *entry, int step)
{
    return ((const presence_t *)entry->steps.data)[step];
}

/* One of the attributes by which the BP engine tells more, or NULL. */
const weir_attribute_t *attribute_among(const weir_attribute_t *const *attributes, size_t count,
                                        const char *name);
#define NOTE_OF(holder, name) attribute_among((holder)->attributes, (holder)->attribute_count, name)

#endif
