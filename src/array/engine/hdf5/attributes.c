#include "attributes.h"

void loaded_free(loaded_t *loaded)
{
    free((void *)loaded->attribute.data);
    memset(loaded, 0, sizeof *loaded);
}

/* The pointers, and then the texts, in one allocation. */
static void *list_texts(const texts_t *texts)
{
    size_t size = 1, length;
    for (size_t i = 0; i < texts->count; i++) {
        texts_at(texts, i, &length);
        size += sizeof(char *) + length + 1;
    }
    char **list = (char **)calloc(size, 1);
    char *next = list ? (char *)(list + texts->count) : NULL;
    for (size_t i = 0; list && i < texts->count; i++, next += length + 1) {
        const char *text = texts_at(texts, i, &length);
        list[i] = memcpy(next, text, length);
    }
    return (void *)list;
}

static weir_status_t load_texts(hid_t id, hid_t memory, form_t form, weir_attribute_t *attribute)
{
    texts_t texts;
    TRY(texts_make(&texts, form, attribute->count));
    weir_status_t status =
        texts.count ? check_read(H5Aread(id, memory, texts.data), attribute->name) : WEIR_OK;
    if (status == WEIR_OK && !(attribute->data = list_texts(&texts)))
        status = fail_memory();
    texts_free(&texts);
    return status;
}

static weir_status_t load_values(hid_t id, hid_t memory, weir_attribute_t *attribute)
{
    void *data = calloc(attribute->count + 1, host->type_size(attribute->type));
    if (!(attribute->data = data))
        return fail_memory();
    return attribute->count ? check_read(H5Aread(id, memory, data), attribute->name) : WEIR_OK;
}

weir_status_t attribute_load(hid_t owner, const char *name, bool has_characters, loaded_t *loaded)
{
    loaded_free(loaded);
    htri_t exists = H5Aexists(owner, name);
    if (exists <= 0)
        return check_read(exists, name);
    HANDLE id = H5Aopen(owner, name, H5P_DEFAULT);
    TRY(check_read(id, name));
    HANDLE stored = H5Aget_type(id);
    HANDLE space = H5Aget_space(id);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    TRY(check_read(count, name));
    form_t form = form_of(stored);
    *loaded = (loaded_t){
        {name, form.type, H5Sget_simple_extent_type(space) != H5S_SCALAR, (size_t)count, NULL},
        form.problem,
        H5Sget_simple_extent_ndims(space),
        form.width};
    if (!form.type)
        return WEIR_OK;
    HANDLE memory = form_in_memory(form, stored);
    if (has_characters && form.width == 1)
        loaded->attribute.type = WEIR_CHAR;
    return loaded->attribute.type == WEIR_STRING ? load_texts(id, memory, form, &loaded->attribute)
                                                 : load_values(id, memory, &loaded->attribute);
}

static bool load_one(hid_t owner, const char *name, weir_type_t type, loaded_t *loaded)
{
    return attribute_load(owner, name, false, loaded) == WEIR_OK &&
           loaded->attribute.type == type && loaded->attribute.count == 1;
}

const char *attribute_text(hid_t owner, const char *name, loaded_t *loaded)
{
    return load_one(owner, name, WEIR_STRING, loaded) ? *(const char *const *)loaded->attribute.data
                                                      : NULL;
}

bool attribute_number(hid_t owner, const char *name, weir_type_t type, void *value)
{
    LOADED loaded = {0};
    bool found = load_one(owner, name, type, &loaded);
    if (found)
        /* NOLINTNEXTLINE(*.NonNullParamChecker) */
        memcpy(value, loaded.attribute.data, host->type_size(type));
    /* NOLINTNEXTLINE(*.Malloc) */
    return found;
}

static bool same_values(const weir_attribute_t *a, const weir_attribute_t *b)
{
    if (a->type != WEIR_STRING)
        return !a->count || memcmp(a->data, b->data, a->count * host->type_size(a->type)) == 0;
    for (size_t i = 0; i < a->count; i++)
        /* NOLINTNEXTLINE(*.NonNullParamChecker) */
        if (strcmp(((const char *const *)a->data)[i], ((const char *const *)b->data)[i]) != 0)
            return false;
    return true;
}

difference_t attribute_compare(hid_t owner, const weir_attribute_t *attribute)
{
    LOADED loaded = {0};
    const weir_attribute_t *stored = &loaded.attribute;
    if (attribute_load(owner, attribute->name, true, &loaded) != WEIR_OK || !stored->type)
        return ABSENT;
    if (stored->type != attribute->type || stored->count != attribute->count ||
        stored->is_list != attribute->is_list)
        /* NOLINTNEXTLINE(*.Malloc) */
        return OTHER_FORM;
    return same_values(stored, attribute) ? SAME : OTHER_VALUE;
}

static hid_t create(hid_t owner, const weir_attribute_t *attribute, hid_t type)
{
    hsize_t count = attribute->count;
    HANDLE space = attribute->is_list && count ? H5Screate_simple(1, &count, NULL)
                                               : H5Screate(count ? H5S_SCALAR : H5S_NULL);
    HANDLE creation = H5Pcreate(H5P_ATTRIBUTE_CREATE);
    H5Pset_char_encoding(creation, H5T_CSET_UTF8);
    return H5Acreate2(owner, attribute->name, type, space, creation, H5P_DEFAULT);
}

weir_status_t attribute_put(hid_t owner, const weir_attribute_t *attribute)
{
    const char *name = attribute->name;
    difference_t difference = attribute_compare(owner, attribute);
    if (difference == SAME)
        return WEIR_OK;
    if (difference == OTHER_FORM)
        TRY(check_write(H5Adelete(owner, name), name));
    HANDLE type = type_to_hdf5(attribute->type);
    HANDLE id = difference == OTHER_VALUE ? H5Aopen(owner, name, H5P_DEFAULT)
                                          : create(owner, attribute, type);
    TRY(check_write(id, name));
    return attribute->count ? check_write(H5Awrite(id, type, attribute->data), name) : WEIR_OK;
}

weir_status_t attribute_put_text(hid_t owner, const char *name, const char *text)
{
    return attribute_put_number(owner, name, WEIR_STRING, (const void *)&text);
}

weir_status_t attribute_put_number(hid_t owner, const char *name, weir_type_t type,
                                   const void *value)
{
    return attribute_put(owner, &(weir_attribute_t){name, type, false, 1, value});
}

bool attribute_is_reserved(const char *name)
{
    static const char *const names[] = {LABELS, "DIMENSION_LIST", "REFERENCE_LIST", "_NCProperties",
                                        "_nc3_strict"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return begins_with(name, OWN) || begins_with(name, "_Netcdf4");
}
