/* Other programs read these attributes, so their names, types and order are those of ADIOS 1.13. */
#include "config/schema.h"

/* Whose attributes they are. */
typedef struct owner {
    group_t *group;
    char *prefix;
} owner_t;

static void put(const owner_t *owner, const char *key, const char *suffix, type_t type,
                const void *value)
{
    char *name = text_format("%s%s%s", owner->prefix, key, suffix);
    attribute_define(owner->group, name, "", type, 1, value);
    free(name);
}

static void put_text(const owner_t *owner, const char *key, const char *text)
{
    if (!is_blank(text))
        put(owner, key, "", adios_string, text);
}

static void put_items(const owner_t *owner, const char *key, const list_t *items)
{
    for (size_t i = 0; i < items->count; i++) {
        char *number = text_format("%zu", i);
        put(owner, key, number, adios_string, items->items[i]);
        free(number);
    }
}

static void put_list(const owner_t *owner, const char *key, const char *text)
{
    list_t items = list_split(text, ",");
    put_items(owner, key, &items);
    if (items.count)
        put(owner, key, "-num", adios_integer, &(int){(int)items.count});
    list_free(&items, free);
}

static void put_coordinates(const owner_t *owner, const char *stem, const char *text)
{
    char *key = text_format("%s-%s-var", stem, strchr(text, ',') ? "multi" : "single");
    (strchr(text, ',') ? put_list : put_text)(owner, key, text);
    free(key);
}

int schema_cells(group_t *group, const char *mesh, const char *counts, const char *variables,
                 const char *types)
{
    static const char *const keys[] = {"ccount", "cdata", "ctype"};
    list_t lists[] = {list_split(counts, ","), list_split(variables, ","), list_split(types, ",")};
    owner_t owner = {group, text_format(SCHEMA "%s/", mesh)};
    size_t sets = lists[0].count;
    bool agree = sets && lists[1].count == sets && lists[2].count == sets;
    for (size_t i = 0; agree && i < COUNT_OF(lists); i++) {
        if (i == (sets > 1))
            put(&owner, "ncsets", "", adios_integer, &(int){(int)sets});
        if (sets > 1)
            put_items(&owner, keys[i], &lists[i]);
        else
            put_text(&owner, keys[i], lists[i].items[0]);
    }
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_free(&lists[i], free);
    free(owner.prefix);
    return agree
               ? 0
               : fail(err_mesh_unstructured_invalid_ncsets,
                      "mesh '%s' needs a count, a variable and a type for each set of cells", mesh);
}

int schema_version(group_t *group, const char *version)
{
    list_t parts = list_split(version, ".");
    for (size_t i = 0; i < MIN(parts.count, 2); i++)
        put(&(owner_t){group, SCHEMA}, i ? "version_minor" : "version_major", "", adios_string,
            parts.items[i]);
    list_free(&parts, free);
    return 0;
}

/* One value, a least and a most, or a start, a stride and a count. Part d is stored as a number if
 * it is one and bit d of `numeric` is set. */
static int put_range(const owner_t *owner, const char *stem, const char *text, unsigned numeric)
{
    static const char *const names[3][3] = {
        {"count"}, {"min", "max"}, {"start", "stride", "count"}};
    list_t parts = list_split(text, ",");
    size_t count = parts.count;
    for (size_t i = 0; count <= 3 && i < count; i++) {
        double number;
        bool is_number = (numeric >> i & 1) && parse_real(parts.items[i], &number);
        const char *name = count > 1 || is_number ? names[count - 1][i]
                           : *stem                ? "var"
                                                  : "singleton";
        put(owner, stem, name, is_number ? adios_double : adios_string,
            is_number ? &number : parts.items[i]);
    }
    list_free(&parts, free);
    return count <= 3
               ? 0
               : fail(err_invalid_argument, "'%s' is a range of more than three parts", text);
}

static int put_property(const owner_t *owner, const char *key, const char *value, bool of_mesh)
{
    enum { NONE = 0, FIRST = 1, ALL = 7 };
    bool is_triple = strchr(value, ',') != strrchr(value, ',');
    if (strcmp(key, "time-steps") == 0)
        return put_range(owner, "time-steps-", value, ALL);
    if (strcmp(key, "time-scale") == 0)
        return put_range(owner, "time-scale-", value, of_mesh && is_triple ? ALL : FIRST);
    if (strcmp(key, "hyperslab") == 0)
        return put_range(owner, "", value, NONE);
    if (strcmp(key, "dimensions") == 0)
        put_list(owner, key, value);
    else if (strcmp(key, "origin") == 0)
        put_list(owner, "origins", value);
    else if (strcmp(key, "spacing") == 0)
        put_list(owner, "spacings", value);
    else if (strcmp(key, "maximum") == 0)
        put_list(owner, "maximums", value);
    else if (strcmp(key, "coordinates") == 0)
        put_coordinates(owner, "coords", value);
    else if (strcmp(key, "points") == 0)
        put_coordinates(owner, key, value);
    else if (strcmp(key, "time-series-format") != 0) /* which ADIOS 1.13 does not store */
        put_text(owner, key, value);
    return 0;
}

int schema_of_mesh(group_t *group, const char *mesh, const char *key, const char *value)
{
    if (is_blank(mesh))
        return fail(err_invalid_argument, "a mesh needs a name");
    owner_t owner = {group, text_format(SCHEMA "%s/", mesh)};
    int code = is_blank(value) ? 0 : put_property(&owner, key, value, true);
    free(owner.prefix);
    return code;
}

int schema_of_variable(group_t *group, const char *variable, const char *key, const char *value)
{
    if (is_blank(variable))
        return fail(err_invalid_varname, "the variable's name is missing");
    bool is_mesh = strcmp(key, "mesh") == 0;
    owner_t owner = {group, text_format("%s%s", variable, is_mesh ? "/" : SCHEMA)};
    int code =
        is_blank(value) ? 0 : put_property(&owner, is_mesh ? "adios_schema" : key, value, false);
    free(owner.prefix);
    return code;
}
