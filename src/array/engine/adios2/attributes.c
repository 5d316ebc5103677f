/* Reading attributes. ADIOS2's belong to no variable, but it names T's T/NAME. */
#include "describe.h"

/* The texts follow their pointers, in one allocation. */
static weir_status_t read_texts(const adios2_attribute *stored, const weir_attribute_t *value,
                                size_t *lengths, void **data)
{
    TRY(check_read(value->is_list ? adios2_attribute_string_data_array(stored, NULL, lengths)
                                  : adios2_attribute_string_data(stored, NULL, lengths),
                   value->name));
    size_t size = value->count * sizeof(char *) + 1;
    for (size_t i = 0; i < value->count; i++)
        size += lengths[i] + 1;
    char **texts = (char **)(*data = calloc(size, 1));
    if (!texts)
        return fail_memory();
    char *next = (char *)(texts + value->count);
    for (size_t i = 0; i < value->count; next += lengths[i++] + 1)
        texts[i] = next;
    return check_read(value->is_list ? adios2_attribute_string_data_array(stored, texts, lengths)
                                     : adios2_attribute_string_data(stored, *texts, lengths),
                      value->name);
}

/* The caller frees *data, even after a failure. */
static weir_status_t read_value(const adios2_attribute *stored, const weir_attribute_t *value,
                                void **data)
{
    size_t count = value->count;
    if (value->type != WEIR_STRING) {
        if (!(*data = calloc(count + 1, host->type_size(value->type))))
            return fail_memory();
        return check_read(count && adios2_attribute_data(*data, &count, stored), value->name);
    }
    size_t *lengths = calloc(count + 1, sizeof *lengths);
    weir_status_t status = lengths ? read_texts(stored, value, lengths, data) : fail_memory();
    free(lengths);
    return status;
}

static weir_status_t take_hint(const describer_t *describer, const weir_attribute_t *hint)
{
    if (hint->type != WEIR_STRING)
        return WEIR_OK;
    if (strcmp(hint->name, HINT_AXIS) == 0 && hint->count == 1)
        return host->catalog_dimensions(describer->catalog, NULL, 1, hint->data);
    if (strncmp(hint->name, HINT_DIMENSIONS, strlen(HINT_DIMENSIONS)) == 0)
        return host->catalog_dimensions(describer->catalog, hint->name + strlen(HINT_DIMENSIONS),
                                        (int)hint->count, hint->data);
    return WEIR_OK;
}

static weir_status_t take_attribute(const describer_t *describer, weir_attribute_t value)
{
    long_name_t owner = long_name(value.name, "", "");
    for (char *slash; (slash = strrchr(owner.s, '/'));) {
        *slash = '\0';
        if (value.name[slash - owner.s + 1] &&
            find_named(&describer->place->walk.variables.by_name, owner.s)) {
            value.name += slash - owner.s + 1;
            return host->catalog_attribute(describer->catalog, owner.s, &value);
        }
    }
    return host->catalog_attribute(describer->catalog, NULL, &value);
}

weir_status_t describe_attribute(describer_t *describer, const char *name)
{
    const adios2_attribute *stored =
        adios2_inquire_attribute(describer->place->walk.session.io, name);
    weir_attribute_t value = {.name = name};
    adios2_type type = adios2_type_unknown;
    adios2_bool is_value = adios2_true;
    TRY(check_read(stored && (adios2_attribute_type(&type, stored) ||
                              adios2_attribute_is_value(&is_value, stored) ||
                              adios2_attribute_size(&value.count, stored)),
                   name));
    /* The C interface leaves a complex value unread, and reports no error. */
    if (!(value.type = hinted_type(describer, name, type)) || type_is_complex(value.type))
        return leave_out(describer, "attribute", name, "is complex, a long double or a char");
    value.is_list = !is_value;
    value.count = is_value ? 1 : value.count;
    void *data = NULL;
    weir_status_t status = read_value(stored, &value, &data);
    value.data = data;
    if (status == WEIR_OK)
        status = is_hint(name) ? take_hint(describer, &value) : take_attribute(describer, value);
    free(data);
    return status;
}
