#include "read/catalog.h"

#include "config/schema.h"

const weir_attribute_t *attribute_among(const weir_attribute_t *const *attributes, size_t count,
                                        const char *name)
{
    for (size_t i = count; i-- > 0;)
        if (strcmp(attributes[i]->name, name) == 0)
            return attributes[i];
    return NULL;
}

static bool is_note(const weir_attribute_t *attribute)
{
    return strncmp(attribute->name, "bp:", 3) == 0 || strcmp(attribute->name, GROUP_ATTRIBUTE) == 0;
}

static int note_number(const weir_attribute_t *note, size_t index, int otherwise)
{
    return note && note->type == WEIR_I32 && index < note->count
               ? ((const int32_t *)note->data)[index]
               : otherwise;
}

int catalog_group(const catalog_t *catalog, const char *name)
{
    for (size_t i = 0; i < catalog->groups.count; i++)
        if (strcmp(catalog->groups.items[i], name) == 0)
            return (int)i;
    /* Steps from a program that has no groups answer to any name. */
    return catalog->is_grouped || !catalog->groups.count ? -1 : 0;
}

/* Adds the step's groups, and gives the one that its variables have unless they say otherwise. */
static int note_groups(catalog_t *catalog, const weir_step_t *step)
{
    const weir_attribute_t *note = NOTE_OF(step, "bp:groups");
    note = note ? note : NOTE_OF(step, GROUP_ATTRIBUTE);
    bool is_named = note && note->type == WEIR_STRING && note->count;
    int group = 0;
    for (size_t i = 0; i < (is_named ? note->count : 1); i++) {
        const char *name = is_named ? ((const char *const *)note->data)[i] : "weir";
        for (group = 0; group < (int)catalog->groups.count; group++)
            if (strcmp(catalog->groups.items[group], name) == 0)
                break;
        if (group == (int)catalog->groups.count)
            list_add(&catalog->groups, text_copy(name));
        catalog->is_grouped |= strcmp(name, "weir") != 0;
    }
    return group;
}

/* Finds the entry, or makes it and says so. */
static bool enter(shelf_t *shelf, const char *name, int group, entry_t **result)
{
    entry_t *last = NULL;
    for (*result = map_find(&shelf->by_name, name); *result; *result = (last = *result)->namesake)
        if ((*result)->group == group)
            return false;
    entry_t *entry = *result = list_add(&shelf->entries, zeroed(1, sizeof *entry));
    *entry = (entry_t){
        .name = text_copy(name), .group = group, .position = (int64_t)shelf->entries.count};
    if (last)
        last->namesake = entry;
    else
        map_add(&shelf->by_name, entry->name, entry);
    return true;
}

static void describe(catalog_t *catalog, entry_t *entry, const weir_variable_t *variable)
{
    entry->position = note_number(NOTE_OF(variable, "bp:position"), 0, (int)entry->position);
    entry->type = type_from_weir(variable->type);
    entry->ndim = variable->ndim;
    entry->is_global = variable->kind == WEIR_GLOBAL;
    entry->dims =
        copy_of(variable->kind == WEIR_LOCAL && variable->block_count ? variable->blocks[0]->count
                                                                      : variable->shape,
                (size_t)variable->ndim * sizeof *entry->dims);
    for (size_t i = 0; i < variable->attribute_count; i++) {
        if (is_note(variable->attributes[i]))
            continue;
        entry_t *attribute;
        char *name = text_format("%s/%s", variable->name, variable->attributes[i]->name);
        enter(&catalog->attributes, name, entry->group, &attribute);
        attribute->owner = entry;
        attribute->own_name = attribute->name + strlen(variable->name) + 1;
        free(name);
    }
}

void catalog_add(catalog_t *catalog, const weir_step_t *step, uint64_t count)
{
    int group = note_groups(catalog, step);
    for (size_t i = 0; i < step->variable_count; i++) {
        const weir_variable_t *variable = step->variables[i];
        entry_t *entry;
        if (enter(&catalog->variables, variable->name,
                  note_number(NOTE_OF(variable, "bp:group"), 0, group), &entry))
            describe(catalog, entry, variable);
        presence_t *presences = must(weir_buffer_extend(&entry->steps, count * sizeof *presences));
        for (uint64_t later = 0; later < count; later++)
            presences[later] = (presence_t){step->index + later, (int)variable->block_count};
    }
}

static int compare_entries(const void *left, const void *right)
{
    const entry_t *a = *(entry_t *const *)left, *b = *(entry_t *const *)right;
    return a->group != b->group ? (a->group > b->group) - (a->group < b->group)
                                : (a->position > b->position) - (a->position < b->position);
}

static void number(shelf_t *shelf)
{
    if (shelf->entries.count)
        qsort(shelf->entries.items, shelf->entries.count, sizeof(void *), compare_entries);
    for (size_t i = 0; i < shelf->entries.count; i++) {
        entry_t *entry = shelf->entries.items[i];
        entry->id = (int)i;
        list_add(&shelf->names, entry->name);
    }
    list_add(&shelf->names, NULL);
}

static void note_mesh(catalog_t *catalog, const char *attribute)
{
    const char *key = strrchr(attribute, '/'), *name = attribute + strlen(SCHEMA);
    if (strncmp(attribute, SCHEMA, strlen(SCHEMA)) != 0 || key < name ||
        (strcmp(key, "/type") != 0 && strcmp(key, "/mesh-file") != 0))
        return;
    size_t length = (size_t)(key - name);
    for (size_t i = 0; i < catalog->meshes.count; i++)
        if (strlen(catalog->meshes.items[i]) == length &&
            memcmp(catalog->meshes.items[i], name, length) == 0)
            return;
    list_add(&catalog->meshes, must(strndup(name, length)));
}

void catalog_finish(catalog_t *catalog, const weir_step_t *last)
{
    const weir_attribute_t *groups = last ? NOTE_OF(last, "bp:attribute_groups") : NULL;
    int group = last ? note_groups(catalog, last) : 0;
    for (size_t i = 0; last && i < last->attribute_count; i++) {
        entry_t *entry;
        if (!is_note(last->attributes[i]) && enter(&catalog->attributes, last->attributes[i]->name,
                                                   note_number(groups, i, group), &entry)) {
            entry->own_name = entry->name;
            note_mesh(catalog, entry->name);
        }
    }
    catalog->last_step = last ? last->index : 0;
    number(&catalog->variables);
    number(&catalog->attributes);
    catalog_view(catalog, -1);
}

static void entry_free(void *item)
{
    entry_t *entry = item;
    weir_buffer_free(&entry->steps);
    free(entry->name);
    free(entry->dims);
    free(entry);
}

void catalog_free(catalog_t *catalog)
{
    shelf_t *shelves[] = {&catalog->variables, &catalog->attributes};
    for (size_t i = 0; i < COUNT_OF(shelves); i++) {
        map_free(&shelves[i]->by_name);
        list_free(&shelves[i]->names, NULL);
        list_free(&shelves[i]->entries, entry_free);
    }
    list_free(&catalog->groups, free);
    list_free(&catalog->meshes, free);
    *catalog = (catalog_t){0};
}

static void shelf_view(shelf_t *shelf, int group)
{
    shelf->first = shelf->count = 0;
    for (size_t i = 0; i < shelf->entries.count; i++) {
        const entry_t *entry = shelf->entries.items[i];
        shelf->first += entry->group < group && group >= 0;
        shelf->count += entry->group == group || group < 0;
    }
}

void catalog_view(catalog_t *catalog, int group)
{
    if (group == catalog->view && catalog->variables.count)
        return;
    catalog->view = group;
    shelf_view(&catalog->variables, group);
    shelf_view(&catalog->attributes, group);
}

const entry_t *shelf_find(const shelf_t *shelf, const char *name)
{
    const entry_t *entry = name ? map_find_path(&shelf->by_name, name) : NULL;
    while (entry && (size_t)entry->id - shelf->first >= shelf->count)
        entry = entry->namesake;
    return entry;
}

int catalog_variable(const catalog_t *catalog, const char *name, const entry_t **entry)
{
    *entry = shelf_find(&catalog->variables, name);
    return *entry ? 0 : fail(err_invalid_varname, "there is no variable '%s'", name ? name : "");
}

int catalog_variable_by_id(const catalog_t *catalog, int id, const entry_t **entry)
{
    const shelf_t *shelf = &catalog->variables;
    if (id < 0 || (size_t)id >= shelf->count)
        return fail(err_invalid_varid, "there are %zu variables, so none is number %d",
                    shelf->count, id);
    *entry = shelf->entries.items[shelf->first + (size_t)id];
    return 0;
}
