#include "labels.h"

#include <search.h>

static weir_status_t append(parcel_t *parcel, const void *data, size_t size)
{
    TRY(parcel_reserve(parcel, parcel->size + size + 1));
    memcpy(parcel->data + parcel->size, size ? data : "", size);
    parcel->size += size;
    return WEIR_OK;
}

static weir_status_t flatten(const weir_attribute_t *value, parcel_t *out)
{
    const char *const *texts = value->data;
    out->size = 0;
    if (value->type != WEIR_STRING)
        return append(out, value->data, value->count * host->type_size(value->type));
    for (size_t i = 0; i < value->count; i++)
        TRY(append(out, texts[i], strlen(texts[i]) + 1));
    return WEIR_OK;
}

static weir_status_t define(const labels_t *labels, const char *name, const weir_attribute_t *value)
{
    adios2_type type = type_to_adios(value->type);
    const void *one = value->type == WEIR_STRING && !value->is_list
                          ? *(const char *const *)value->data
                          : value->data;
    adios2_bool removed;
    TRY(check_write(adios2_remove_attribute(&removed, labels->io, name), name));
    return check_write(value->is_list ? !adios2_define_attribute_array(labels->io, name, type,
                                                                       value->data, value->count)
                                      : !adios2_define_attribute(labels->io, name, type, one),
                       name);
}

static void warn_once(const labels_t *labels, label_t *label, const char *reason)
{
    if (!label->has_warned)
        host->warn("%s: attribute '%s' %s", labels->path, label->name, reason);
    label->has_warned = true;
}

weir_status_t labels_set(labels_t *labels, const char *name, const weir_attribute_t *value)
{
    label_t *label = find_named(&labels->by_name, name);
    if (!label) {
        label = LIST_ADD(labels->list);
        TRY(name_item(&labels->by_name, (char **)label, name));
    }
    TRY(flatten(value, &labels->value));
    bool is_alike = label->type == value->type && label->is_list == value->is_list;
    if (!value->count) {
        warn_once(labels, label, "is an empty list, which ADIOS2 cannot hold");
    } else if (is_alike && label->value.size == labels->value.size &&
               memcmp(label->value.data, labels->value.data, label->value.size) == 0) {
        return WEIR_OK;
    } else if (label->type && !(is_alike && labels->can_change)) {
        warn_once(labels, label,
                  labels->can_change ? "keeps its old value: in ADIOS2 it cannot change its type"
                                     : "keeps its first value: in BP4 it cannot change");
    } else {
        TRY(define(labels, name, value));
        parcel_t spare = label->value;
        *label = (label_t){label->name, value->type, value->is_list, false, labels->value};
        labels->value = spare;
    }
    return WEIR_OK;
}

static weir_status_t mark_characters(labels_t *labels, weir_type_t type, const char *name)
{
    if (type != WEIR_CHAR)
        return WEIR_OK;
    return labels_set(labels, long_name(HINT_CHARACTERS, "", name).s,
                      &(weir_attribute_t){NULL, WEIR_U8, false, 1, &(uint8_t){1}});
}

static weir_status_t set_each(labels_t *labels, const char *owner,
                              const weir_attribute_t *const *attributes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        long_name_t name = long_name(owner, *owner ? "/" : "", attributes[i]->name);
        weir_attribute_t value = *attributes[i];
        if (type_is_complex(value.type)) /* the C interface could not read it back */
            value = (weir_attribute_t){NULL, type_of_part(value.type), true, 2 * value.count,
                                       value.data};
        TRY(labels_set(labels, name.s, &value));
        TRY(mark_characters(labels, attributes[i]->type, name.s));
    }
    return WEIR_OK;
}

weir_status_t labels_of_step(labels_t *labels, const weir_step_t *step)
{
    TRY(labels_set(labels, HINT_FORMAT,
                   &(weir_attribute_t){NULL, WEIR_U8, false, 1, &(uint8_t){HINTS_VERSION}}));
    if (step->dimension)
        TRY(labels_set(
            labels, HINT_AXIS,
            &(weir_attribute_t){NULL, WEIR_STRING, false, 1, (const void *)&step->dimension}));
    return set_each(labels, "", step->attributes, step->attribute_count);
}

weir_status_t labels_of_variable(labels_t *labels, const weir_variable_t *variable)
{
    if (variable->dimensions && variable->ndim)
        TRY(labels_set(labels, long_name(HINT_DIMENSIONS, "", variable->name).s,
                       &(weir_attribute_t){NULL, WEIR_STRING, true, (size_t)variable->ndim,
                                           (const void *)variable->dimensions}));
    TRY(mark_characters(labels, variable->type, variable->name));
    return set_each(labels, variable->name, variable->attributes, variable->attribute_count);
}

void labels_free(labels_t *labels)
{
    for (size_t i = 0; i < labels->list.count; i++)
        free(labels->list.items[i]->value.data);
    tdestroy(labels->by_name, leave_alone);
    LIST_FREE(labels->list);
    free(labels->value.data);
}
