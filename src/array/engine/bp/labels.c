#include "array/engine/bp/labels.h"

#include <stdlib.h>

static uint8_t type_of(const weir_attribute_t *value)
{
    return value->type == WEIR_STRING && value->is_list ? BP_STRING_LIST : bp_type_of(value->type);
}

static void encode_texts(weir_buffer_t *out, const weir_attribute_t *value)
{
    if (value->is_list)
        weir_buffer_u32(out, (uint32_t)value->count);
    for (size_t i = 0; i < value->count; i++) {
        const char *text = ((const char *const *)value->data)[i];
        size_t length = strlen(text);

        /* Only in a list has a string its zero byte. */
        weir_buffer_u32(out, (uint32_t)(length + value->is_list));
        weir_buffer_raw(out, text, length + value->is_list);
    }
}

static weir_status_t add(bp_labels_t *labels, const char *path, const char *name,
                         weir_attribute_t value)
{
    weir_buffer_t *out = &labels->encoded;
    bp_label_t label = {path, name, value, out->size, 0};
    weir_buffer_u32(out, 0);
    weir_buffer_u32(out, (uint32_t)labels->list.count + 1);
    bp_put_text(out, name);
    bp_put_text(out, path);
    weir_buffer_u8(out, 'n'); /* a value, not a reference to a variable */
    weir_buffer_u8(out, type_of(&value));
    if (value.type == WEIR_STRING) {
        encode_texts(out, &value);
    } else {
        weir_buffer_u32(out, (uint32_t)(value.count * weir_type_size(value.type)));
        weir_buffer_raw(out, value.data, value.count * weir_type_size(value.type));
    }
    bp_patch(out, label.offset, out->size - label.offset, 4);
    label.payload = out->size; /* ADIOS gives the end here */
    return ARRAY_PUSH(labels->list, label) ? weir_buffer_status(out) : fail_memory();
}

/* Sets *differs, and takes `value` as stored from now on. */
static weir_status_t compare(bp_labels_t *labels, const char *owner, const weir_attribute_t *value,
                             bool *differs)
{
    uint64_t version = labels->stored.version;
    weir_buffer_clear(&labels->statement);
    TRY(notes_state_attribute(&labels->statement, owner, value));
    TRY(notes_apply(&labels->stored, buffer_contents(&labels->statement)));
    *differs = labels->stored.version != version;
    return WEIR_OK;
}

static weir_status_t offer_hint(bp_labels_t *labels, const char *path, weir_attribute_t hint)
{
    bool differs;
    TRY(compare(labels, path, &hint, &differs));
    return differs ? add(labels, path, hint.name, hint) : WEIR_OK;
}

static weir_attribute_t small_number(const char *name, unsigned number)
{
    static const uint8_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8};
    return (weir_attribute_t){name, WEIR_U8, false, 1, &numbers[number]};
}

/* Traits of 0 go without saying, until others have been noted. */
static weir_status_t offer_traits(bp_labels_t *labels, const char *path, const char *name,
                                  unsigned traits)
{
    const note_t *noted = notes_find(&labels->stored, path);
    if (!traits && !(noted && names_find(&noted->by_name, name)))
        return WEIR_OK;
    return offer_hint(labels, path, small_number(name, traits));
}

/* Turns what BP has no type for into bytes, and tells what it was. */
static weir_status_t disguise(bp_labels_t *labels, weir_attribute_t *value, unsigned *traits)
{
    const char *const *texts = value->data;
    size_t longest = 0, size = 0;
    for (size_t i = 0; value->type == WEIR_STRING && i < value->count; i++) {
        longest = MAX(longest, strlen(texts[i]));
        size += strlen(texts[i]) + 1;
    }
    *traits = value->type == WEIR_CHAR ? BP_IS_CHARACTERS : 0;
    if (longest <= BP_LONGEST_TEXT)
        return WEIR_OK;
    char *bytes = scratch_take(&labels->memory, size), *next = bytes;
    if (!bytes)
        return fail_memory();
    for (size_t i = 0; i < value->count; i++)
        next = stpcpy(next, texts[i]) + 1;
    *traits = value->is_list ? BP_IS_TEXT_LIST : BP_IS_TEXT;
    *value = (weir_attribute_t){value->name, WEIR_I8, true, size, bytes};
    return WEIR_OK;
}

static weir_status_t offer_attribute(bp_labels_t *labels, const char *owner,
                                     const weir_attribute_t *value)
{
    bool differs;
    TRY(compare(labels, owner, value, &differs));
    if (!differs && !labels->repeats)
        return WEIR_OK;
    const char *path = owner ? owner : "", *name = value->name, *slash = strrchr(name, '/');
    size_t length = strlen(path);
    char *full = scratch_take(&labels->memory, 2 * (length + strlen(name) + 2));
    if (!full)
        return fail_memory();
    char *end =
        stpcpy(stpcpy(stpcpy(full, path), length && path[length - 1] != '/' ? "/" : ""), name);
    /* ADIOS knows its own attributes by their path. */
    if (!owner && slash && slash > name && slash[-1] != '/' && strstr(name, BP_HIDDEN)) {
        *(char *)mempcpy(end + 1, name, (size_t)(slash - name)) = '\0';
        path = end + 1;
        name = slash + 1;
    }
    weir_attribute_t stored = *value;
    unsigned traits;
    TRY(disguise(labels, &stored, &traits));
    TRY(add(labels, path, name, stored));
    if (traits && end - full > WEIR_MAX_NAME)
        return fail(WEIR_UNSUPPORTED,
                    "attribute '%.40s...': for such text in BP3, its name and its variable's have "
                    "at most %d bytes together",
                    full, WEIR_MAX_NAME);
    return offer_traits(labels, BP_HINT_ATTRIBUTE, full, traits);
}

static weir_status_t offer_variable(bp_labels_t *labels, const weir_variable_t *variable,
                                    uint64_t step)
{
    unsigned traits = (variable->constant ? BP_IS_CONSTANT : 0) |
                      (variable->type == WEIR_CHAR ? BP_IS_CHARACTERS : 0) |
                      (bp_is_long_text(variable) ? BP_IS_TEXT : 0);
    /* A constant is found by the time of its traits, so they are stated whenever it is written. */
    bool differs;
    weir_attribute_t hint = small_number(variable->name, traits);
    if (!variable->constant) {
        TRY(offer_traits(labels, BP_HINT_VARIABLE, variable->name, traits));
    } else if (variable->blocks[0]->origin == step) {
        TRY(compare(labels, BP_HINT_VARIABLE, &hint, &differs));
        TRY(add(labels, BP_HINT_VARIABLE, hint.name, hint));
    }
    const note_t *named = notes_find(&labels->stored, BP_HINT_DIMENSIONS);
    if (variable->dimensions || (named && names_find(&named->by_name, variable->name)))
        TRY(offer_hint(labels, BP_HINT_DIMENSIONS,
                       (weir_attribute_t){variable->name, WEIR_STRING, true,
                                          variable->dimensions ? (size_t)variable->ndim : 0,
                                          (const void *)variable->dimensions}));
    for (size_t i = 0; i < variable->attribute_count; i++)
        TRY(offer_attribute(labels, variable->name, variable->attributes[i]));
    return WEIR_OK;
}

/* Hints that the file has may need taking back, so each is marked as stored, with no real value. */
static weir_status_t recall_hints(bp_labels_t *labels, const bp_index_t *index, bool *has_format)
{
    for (size_t i = 0; i < index->attributes.list.count; i++) {
        const bp_entry_t *entry = index->attributes.list.items[i];
        bool differs;
        *has_format |= strcmp(entry->full_name, BP_HINTS "/" BP_HINT_FORMAT) == 0;
        if (strncmp(entry->path, BP_HINTS "/", sizeof BP_HINTS) == 0)
            TRY(compare(labels, entry->path,
                        &(weir_attribute_t){entry->name, WEIR_I8, true, 0, NULL}, &differs));
    }
    return WEIR_OK;
}

static weir_status_t offer_step(bp_labels_t *labels, const bp_index_t *index,
                                const weir_step_t *step)
{
    bool has_format = labels->is_current;
    if (!labels->is_current)
        TRY(recall_hints(labels, index, &has_format));
    for (size_t i = 0; i < step->attribute_count; i++)
        TRY(offer_attribute(labels, NULL, step->attributes[i]));
    for (size_t i = 0; i < step->variable_count; i++)
        TRY(offer_variable(labels, step->variables[i], step->index));
    if (step->dimension)
        TRY(offer_hint(labels, BP_HINTS,
                       (weir_attribute_t){BP_HINT_AXIS, WEIR_STRING, false, 1,
                                          (const void *)&step->dimension}));
    weir_attribute_t format = small_number(BP_HINT_FORMAT, BP_HINTS_VERSION);
    return has_format ? WEIR_OK : add(labels, BP_HINTS, format.name, format);
}

static void clear(bp_labels_t *labels)
{
    labels->list.count = 0;
    weir_buffer_clear(&labels->encoded);
    scratch_reset(&labels->memory);
}

weir_status_t bp_labels_remark(bp_labels_t *labels, weir_bytes_t remark)
{
    clear(labels);
    return add(labels, BP_HINTS, BP_HINT_REMARK,
               (weir_attribute_t){BP_HINT_REMARK, WEIR_U8, true, remark.size, remark.data});
}

weir_status_t bp_labels_choose(bp_labels_t *labels, const bp_index_t *index, const view_t *view,
                               bool changed)
{
    const weir_step_t *step = &view->step;
    clear(labels);
    if (changed || labels->repeats || !labels->is_current)
        TRY(offer_step(labels, index, step));
    labels->is_current = true;
    if (view->route.leg)
        TRY(offer_hint(labels, BP_HINTS,
                       (weir_attribute_t){BP_HINT_LEG, WEIR_U64, false, 1, &view->route.leg}));
    if (!step->has_time)
        return WEIR_OK;
    return add(labels, BP_HINTS, BP_HINT_TIME,
               (weir_attribute_t){BP_HINT_TIME, WEIR_F64, false, 1, &step->time});
}

static void encode_card(weir_buffer_t *out, const bp_place_t *place, const weir_attribute_t *value)
{
    bp_draft_t card = bp_card_begin(out, place);
    if (value->is_list) {
        const uint64_t dimension[] = {value->count, value->count, 0};
        bp_card_item(&card, BP_ITEM_DIMENSIONS);
        weir_buffer_u8(out, 1);
        bp_put(out, sizeof dimension, 2);
        weir_buffer_raw(out, dimension, sizeof dimension);
    }
    bp_card_item(&card, BP_ITEM_VALUE);
    for (size_t i = 0; value->type == WEIR_STRING && i < value->count; i++)
        bp_put_text(out, ((const char *const *)value->data)[i]);
    if (value->type != WEIR_STRING)
        weir_buffer_raw(out, value->data, value->count * weir_type_size(value->type));
    bp_card_end(&card);
}

weir_status_t bp_labels_list(bp_labels_t *labels, bp_place_t place, uint32_t group,
                             bp_index_t *fragment)
{
    for (size_t i = 0; i < labels->list.count; i++) {
        const bp_label_t *label = &labels->list.items[i];
        bp_place_t own = {place.offset + label->offset, place.offset + label->payload,
                          place.subfile, place.time};
        weir_buffer_clear(&labels->card);
        encode_card(&labels->card, &own, &label->value);
        TRY(weir_buffer_status(&labels->card));
        bp_entry_t like = {.path = label->path,
                           .name = label->name,
                           .group = group,
                           .type = type_of(&label->value)};
        TRY(bp_index_add(fragment, true, &like, buffer_contents(&labels->card), 1));
    }
    return WEIR_OK;
}

void bp_labels_forget(bp_labels_t *labels)
{
    notes_free(&labels->stored);
    labels->is_current = false;
}

void bp_labels_free(bp_labels_t *labels)
{
    notes_free(&labels->stored);
    free(labels->list.items);
    weir_buffer_free(&labels->encoded);
    weir_buffer_free(&labels->statement);
    weir_buffer_free(&labels->card);
    scratch_free(&labels->memory);
}
