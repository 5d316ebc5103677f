/* Tells a catalog what the current step of a source holds. */
#include <stdio.h>

#include "source.h"

typedef struct owner {
    const source_t *source;
    weir_catalog_t *catalog;
    const entry_t *entry;
    bool is_group;
    weir_status_t status;
} owner_t;

static weir_status_t add(const owner_t *owner, weir_attribute_t attribute)
{
    char name[2 * WEIR_MAX_NAME];
    snprintf(name, sizeof name, "%s%s", owner->is_group ? owner->entry->name : "", attribute.name);
    attribute.name = name;
    if (strlen(name) > WEIR_MAX_NAME)
        return source_unsupported(owner->source, "attribute", name, "has too long a name");
    return host->catalog_attribute(owner->catalog, owner->is_group ? NULL : owner->entry->name,
                                   &attribute);
}

/* What an attribute is called in Weir, or NULL if it is part of the file's structure. */
static const char *shown_name(const owner_t *owner, const char *name)
{
    bool is_own = owner->source->is_own;
    if (is_own && begins_with(name, OWN_ESCAPE))
        return name + strlen(OWN_ESCAPE);
    if (owner->entry->is_scale && strcmp(name, "CLASS") == 0)
        return NULL;
    if (owner->entry->is_scale && strcmp(name, "NAME") == 0)
        return "scale_name";
    /* It could not be the fill value of the characters that such a variable is given as. */
    if (owner->entry->width && strcmp(name, FILL_VALUE) == 0)
        return "string" FILL_VALUE;
    return (begins_with(name, OWN) ? is_own : attribute_is_reserved(name)) ? NULL : name;
}

static weir_status_t add_attribute(const owner_t *owner, hid_t object, const char *stored_name)
{
    const source_t *source = owner->source;
    const char *name = shown_name(owner, stored_name);
    LOADED loaded = {0};
    if (!name)
        return WEIR_OK;
    if (owner->entry->is_scale && strcmp(stored_name, "NAME") == 0) {
        const char *text = attribute_text(object, stored_name, &loaded);
        if (!text || !*text || strcmp(text, basename(owner->entry->path)) == 0)
            return WEIR_OK;
    }
    TRY(attribute_load(object, stored_name, source->is_own, &loaded));
    char label[WEIR_MAX_NAME];
    snprintf(label, sizeof label, "%s%s%s", owner->entry->name, owner->is_group ? "" : ":", name);
    if (loaded.problem)
        return source_unsupported(source, "attribute", label, loaded.problem);
    if (loaded.ndim > 1 && !source->quiet)
        host->warn("%s: attribute '%s' has %d dimensions, and is read as a list", source->path,
                   label, loaded.ndim);
    loaded.attribute.name = name;
    return add(owner, loaded.attribute);
}

static herr_t visit_attribute(hid_t object, const char *name, const H5A_info_t *about,
                              void *context)
{
    (void)about;
    owner_t *owner = context;
    owner->status = add_attribute(owner, object, name);
    return owner->status != WEIR_OK;
}

static weir_status_t add_attributes(owner_t *owner, hid_t object)
{
    HANDLE creation = H5Iget_type(object) == H5I_GROUP ? H5Gget_create_plist(object)
                                                       : H5Dget_create_plist(object);
    unsigned ordered = 0;
    H5Pget_attr_creation_order(creation, &ordered);
    TRY(check_read(H5Aiterate2(object, ordered ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, H5_ITER_INC,
                               NULL, visit_attribute, owner),
                   owner->entry->path));
    return owner->status;
}

/* The names of an enumeration, as the CF conventions give them. */
static weir_status_t add_meanings(const owner_t *owner, hid_t stored)
{
    size_t count = (size_t)MAX(H5Tget_nmembers(stored), 0), size = H5Tget_size(stored);
    weir_type_t type = owner->entry->form.type;
    char **names = (char **)calloc(count + 1, sizeof(char *) + sizeof(element_t));
    if (!names)
        return fail_memory();
    char *values = (char *)(names + count);
    weir_status_t status = WEIR_OK;
    for (unsigned i = 0; i < count; i++)
        if (!(names[i] = H5Tget_member_name(stored, i)) ||
            H5Tget_member_value(stored, i, values + i * size) < 0)
            status = fail_memory();
    HANDLE from = H5Tget_super(stored);
    HANDLE to = type_to_hdf5(type);
    if (status == WEIR_OK)
        status =
            check_read(H5Tconvert(from, to, count, values, NULL, H5P_DEFAULT), owner->entry->name);
    if (status == WEIR_OK)
        status = add(owner, (weir_attribute_t){"flag_values", type, true, count, values});
    if (status == WEIR_OK)
        status = add(owner,
                     (weir_attribute_t){"flag_meanings", WEIR_STRING, true, count, (void *)names});
    for (size_t i = 0; i < count; i++)
        H5free_memory(names[i]);
    free((void *)names);
    return status;
}

/* A dimension is named by its label, or else by its scale. */
static const char *dimension_name(const source_t *source, const entry_t *entry,
                                  const loaded_t *labels, int d)
{
    const weir_attribute_t *list = &labels->attribute;
    const char *label = list->type == WEIR_STRING && list->count > (size_t)d
                            ? ((const char *const *)list->data)[d]
                            : "";
    const entry_t *scale = *label || source->is_own ? NULL : inventory_scale(source, entry, d);
    return scale ? scale->name : label;
}

static weir_status_t add_dimensions(const owner_t *owner, hid_t object)
{
    const entry_t *entry = owner->entry;
    LOADED labels = {0};
    TRY(attribute_load(object, LABELS, false, &labels));
    const char *names[WEIR_MAX_DIMS + 1];
    bool named = entry->width || (owner->source->is_own && labels.attribute.type);
    for (int d = 0; d < entry->ndim; d++) {
        names[d] = dimension_name(owner->source, entry, &labels, d);
        named |= d >= entry->stepped && *names[d];
    }
    /* NOLINTNEXTLINE(*.NullDereference) */
    if (entry == owner->source->axis && entry->ndim && *names[0])
        TRY(host->catalog_dimensions(owner->catalog, NULL, 1, names));
    /* Weir names all of a variable's dimensions, or none. */
    dimension_name_t usual[WEIR_MAX_DIMS + 1];
    for (int d = entry->stepped; d < entry->ndim; d++) {
        usual[d] = unnamed_dimension(d - entry->stepped, entry->shape[d]);
        names[d] = *names[d] ? names[d] : usual[d].s;
    }
    char characters[WEIR_MAX_NAME + 1];
    snprintf(characters, sizeof characters, "%.*s_strlen", WEIR_MAX_NAME / 2, entry->name);
    if (entry->width)
        names[entry->ndim] = characters;
    int ndim = entry->ndim - entry->stepped + (entry->width > 0);
    return named && ndim
               ? host->catalog_dimensions(owner->catalog, entry->name, ndim, names + entry->stepped)
               : WEIR_OK;
}

static weir_status_t add_local_blocks(source_t *source, const entry_t *entry,
                                      weir_catalog_t *catalog)
{
    for (uint64_t block = 0; block < entry->blocks; block++) {
        hid_t dataset;
        TRY(values_open(source, entry, block, &dataset));
        HANDLE space = H5Dget_space(dataset);
        hsize_t lengths[H5S_MAX_RANK] = {0};
        TRY(check_read(H5Sget_simple_extent_dims(space, lengths, NULL), entry->name));
        weir_box_t box = {.ndim = entry->ndim};
        for (int d = 0; d < MIN(box.ndim, WEIR_MAX_DIMS); d++)
            box.count[d] = lengths[d];
        TRY(host->catalog_block(catalog, entry->name, entry->form.type, &box, 0, entry->constant));
    }
    return WEIR_OK;
}

static weir_status_t add_block(source_t *source, const entry_t *entry, weir_catalog_t *catalog)
{
    weir_box_t box = {.ndim = entry->ndim - entry->stepped + (entry->width > 0)};
    for (int d = 0, stored = entry->stepped; d < box.ndim; d++, stored++)
        box.shape[d] = box.count[d] = stored < entry->ndim ? entry->shape[stored] : entry->width;
    weir_type_t type = entry->width ? WEIR_CHAR : entry->form.type;
    size_t length = 0;
    if (type == WEIR_STRING)
        TRY(values_longest(source, entry, &length));
    return host->catalog_block(catalog, entry->name, type, box.ndim ? &box : NULL, length + 1,
                               entry->constant);
}

static weir_status_t add_variable(source_t *source, const entry_t *entry, weir_catalog_t *catalog)
{
    owner_t owner = {source, catalog, entry, false, WEIR_OK};
    TRY(entry->blocks ? add_local_blocks(source, entry, catalog)
                      : add_block(source, entry, catalog));
    HANDLE object = H5Oopen(source->top, entry->path, H5P_DEFAULT);
    TRY(check_read(object, entry->name));
    TRY(add_dimensions(&owner, object));
    HANDLE stored = entry->blocks ? -1 : values_type(entry, object);
    if (stored >= 0 && H5Tget_class(stored) == H5T_ENUM)
        TRY(add_meanings(&owner, stored));
    /* By this attribute, xarray and netCDF4-python turn the characters into strings again. */
    if (entry->width && H5Tget_cset(stored) == H5T_CSET_UTF8)
        TRY(add(&owner, (weir_attribute_t){"_Encoding", WEIR_STRING, false, 1,
                                           (const void *)(const char *[]){"utf-8"}}));
    return add_attributes(&owner, object);
}

weir_status_t source_describe(source_t *source, weir_catalog_t *catalog)
{
    LOADED loaded = {0};
    const char *axis = source->is_own ? attribute_text(source->top, OWN_AXIS, &loaded) : NULL;
    if (axis)
        TRY(host->catalog_dimensions(catalog, NULL, 1, &axis));
    for (size_t i = 0; i < source->groups.count; i++) {
        const entry_t *entry = source->groups.items[i];
        HANDLE group = H5Gopen2(source->top, entry->path, H5P_DEFAULT);
        TRY(check_read(group, entry->path));
        TRY(add_attributes(&(owner_t){source, catalog, entry, true, WEIR_OK}, group));
    }
    for (size_t i = 0; i < source->variables.count; i++)
        if (!source->variables.items[i]->hidden)
            TRY(add_variable(source, source->variables.items[i], catalog));
    source->quiet = true;
    return WEIR_OK;
}
