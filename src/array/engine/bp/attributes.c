/* The attributes of a step, and what Weir's hints say of it. */
#include <math.h>

#include "array/box.h"
#include "array/engine/bp/describe.h"
#include "array/notes.h"
#include "array/route.h"

#define LARGEST_REFERENCE (64 * MIB)

static char *text_of(scratch_t *memory, weir_bytes_t bytes)
{
    char *text = scratch_take(memory, bytes.size + 1);
    if (text) {
        memcpy(text, bytes.size ? bytes.data : "", bytes.size);
        text[bytes.size] = '\0';
    }
    return text;
}

static weir_status_t decode_value(bp_describer_t *describer, const bp_card_t *card,
                                  weir_attribute_t *attribute)
{
    bp_dialect_t dialect = describer->source->index.dialect;
    scratch_t *memory = &describer->memory;
    attribute->type = bp_weir_type(card->type);
    attribute->count = card->value_count;
    attribute->is_list = card->type == BP_STRING_LIST || (card->ndim && card->type != BP_STRING);
    if (!attribute->type)
        return fail(WEIR_UNSUPPORTED, "Weir has no long double");
    if (attribute->type != WEIR_STRING) {
        void *data = scratch_copy(memory, card->value.data, card->value.size);
        if (data && dialect.swapped)
            bp_swap(data, card->value.size, attribute->type);
        return (attribute->data = data) ? WEIR_OK : fail_memory();
    }
    const char **texts = scratch_take(memory, attribute->count * sizeof *texts);
    bp_in_t in = bp_in(card->value, dialect);
    for (size_t i = 0; texts && i < attribute->count; i++)
        if (!(texts[i] = text_of(memory, bp_text(&in))))
            return fail_memory();
    return (attribute->data = (const void *)texts) ? WEIR_OK : fail_memory();
}

/* An array of bytes is text, and any other a list. */
static weir_status_t read_array(bp_describer_t *describer, const bp_block_t *block,
                                const bp_card_t *card, weir_attribute_t *attribute)
{
    const bp_source_t *source = describer->source;
    weir_box_t box;
    entry_t entry;
    TRY(bp_box_of(describer, block, card, &box));
    memset(box.shape, 0, sizeof box.shape);
    memset(box.start, 0, sizeof box.start);
    if (!bp_type_size(card->type) || !bp_weir_type(card->type))
        return fail(WEIR_UNSUPPORTED, "it refers to a variable of a type that Weir lacks");
    TRY(entry_from_box(&entry, attribute->name, bp_weir_type(card->type), &box, 0));
    if (entry.block.bytes > LARGEST_REFERENCE)
        return fail(WEIR_UNSUPPORTED, "it refers to an array of %s",
                    size_text(entry.block.bytes).s);
    bp_spot_t spot;
    TRY(bp_spot_of(card, source->index.dialect, entry.block.bytes, source->data_end,
                   &describer->inlined, &spot));
    TRY(weir_buffer_status(&describer->inlined));
    char *data = scratch_take(&describer->memory, entry.block.bytes + 1);
    if (!data)
        return fail_memory();
    bp_directions_t directions = {.inode = source->about.st_ino,
                                  .changes = source->changes,
                                  .dialect = source->index.dialect,
                                  .inlined = buffer_contents(&describer->inlined)};
    weir_piece_t piece = {&entry.block, box.start, box.count};
    weir_transfer_t transfer = {&entry.variable, box.start, box.count, data, 1, &piece};
    TRY(bp_fetcher_attach(describer->fetcher, &directions));
    if (entry.block.bytes)
        TRY(bp_fetch(describer->fetcher, &directions, spot, &transfer, &piece));
    data[entry.block.bytes] = '\0';
    *attribute = (weir_attribute_t){attribute->name, entry.variable.type, box.ndim > 0,
                                    box_volume(box.ndim, box.count), data};
    if (box.ndim && weir_type_size(attribute->type) == 1)
        *attribute =
            (weir_attribute_t){attribute->name, WEIR_STRING, false, 1,
                               scratch_copy(&describer->memory, (void *)&data, sizeof data)};
    return attribute->data ? WEIR_OK : fail_memory();
}

/* Takes the variable's value in this step, or else in the step that stated the attribute. The
 * attribute has no data if the variable is in neither. */
static weir_status_t follow_reference(bp_describer_t *describer, const bp_version_t *version,
                                      uint32_t id, weir_attribute_t *attribute)
{
    const bp_timeline_t *timeline = describer->timeline;
    bp_step_t *steps[] = {describer->step, bp_timeline_find(timeline, version->time)};
    for (size_t s = 0; s < COUNT_OF(steps) && steps[s]; s++) {
        TRY(bp_timeline_resolve(timeline, steps[s]));
        for (size_t i = 0; i < steps[s]->blocks.count; i++) {
            const bp_block_t *block = &steps[s]->blocks.items[i];
            if (block->ref.entry->id != id || block->ref.entry->group != version->ref.entry->group)
                continue;
            bp_card_t card;
            bp_timeline_card(timeline, block->ref, false, &card);
            return card.value.data && !card.ndim ? decode_value(describer, &card, attribute)
                                                 : read_array(describer, block, &card, attribute);
        }
    }
    return WEIR_OK;
}

static weir_status_t value_of(bp_describer_t *describer, const bp_version_t *version,
                              weir_attribute_t *attribute)
{
    bp_card_t card;
    bp_timeline_card(describer->timeline, version->ref, true, &card);
    *attribute = (weir_attribute_t){.name = version->ref.entry->full_name};
    return card.value.data ? decode_value(describer, &card, attribute)
                           : follow_reference(describer, version, card.variable, attribute);
}

/* BP's attributes belong to no variable, but by custom T's are named T/NAME or /T/NAME. */
static const char *owner_of(bp_describer_t *describer, const bp_entry_t *entry, const char **name)
{
    const names_t *variables = &describer->timeline->variable_names;
    if (*entry->name && names_find(variables, entry->path)) {
        *name = entry->name;
        return entry->path;
    }
    size_t length = strlen(entry->full_name);
    char *text = scratch_take(&describer->memory, length + 2);
    if (!text)
        return NULL;
    text[0] = '/';
    memcpy(text + 1, entry->full_name, length + 1);
    for (char *slash; (slash = strrchr(text + 1, '/'));) {
        *slash = '\0';
        const bp_entry_t *owner = names_find(variables, text + 1);
        if (!owner)
            owner = names_find(variables, text[1] == '/' ? text + 2 : text);
        if (owner && entry->full_name[slash - text]) {
            *name = entry->full_name + (slash - text);
            return owner->full_name;
        }
    }
    return NULL;
}

static weir_status_t state_leg(weir_buffer_t *out, uint64_t leg)
{
    weir_buffer_t route = {0};
    route_encode(&(route_t){.leg = leg}, &route);
    notes_state_route(out, buffer_contents(&route));
    weir_status_t status = weir_buffer_status(&route);
    weir_buffer_free(&route);
    return status;
}

static weir_status_t take_hint(bp_describer_t *describer, const bp_version_t *version,
                               weir_record_t *record)
{
    weir_buffer_t *out = &describer->sections[WEIR_SECTION_NOTES];
    const bp_entry_t *entry = version->ref.entry;
    weir_attribute_t hint;
    TRY(value_of(describer, version, &hint));
    if (strcmp(entry->path, BP_HINT_DIMENSIONS) == 0 && hint.type == WEIR_STRING)
        return notes_state_dimensions(out, entry->name, (int)hint.count, hint.data);
    if (strcmp(entry->path, BP_HINTS) != 0 || hint.count != 1)
        return WEIR_OK;
    if (strcmp(entry->name, BP_HINT_AXIS) == 0 && hint.type == WEIR_STRING)
        return notes_state_dimensions(out, NULL, 1, hint.data);
    if (strcmp(entry->name, BP_HINT_LEG) == 0 && hint.type == WEIR_U64)
        return state_leg(out, *(const uint64_t *)hint.data);
    if (strcmp(entry->name, BP_HINT_TIME) == 0 && hint.type == WEIR_F64) {
        record->time = *(const double *)hint.data;
        record->has_time = version->time == describer->step->time && isfinite(record->time);
    }
    if (strcmp(entry->name, BP_HINT_FORMAT) == 0 && hint.type == WEIR_U8 &&
        *(const uint8_t *)hint.data > BP_HINTS_VERSION)
        return fail(WEIR_UNSUPPORTED, "it was written by a later Weir");
    return WEIR_OK;
}

/* Bytes may stand for characters, or for long text. */
static weir_status_t undisguise(bp_describer_t *describer, weir_attribute_t *attribute)
{
    unsigned traits = bp_traits(describer, BP_HINT_ATTRIBUTE, attribute->name, NULL);
    const char *next = attribute->data;
    size_t count = 0;
    if (traits & BP_IS_CHARACTERS)
        attribute->type = WEIR_CHAR;
    if (!(traits & (BP_IS_TEXT | BP_IS_TEXT_LIST)))
        return WEIR_OK;
    for (size_t i = 0; i < attribute->count; i++)
        count += !next[i];
    const char **texts = scratch_take(&describer->memory, count * sizeof *texts);
    if (!texts)
        return fail_memory();
    for (size_t i = 0; i < count; i++, next += strlen(next) + 1)
        texts[i] = next;
    *attribute = (weir_attribute_t){attribute->name, WEIR_STRING, traits & BP_IS_TEXT_LIST, count,
                                    (const void *)texts};
    return WEIR_OK;
}

static weir_status_t take_attribute(bp_describer_t *describer, const bp_version_t *version,
                                    weir_buffer_t *groups)
{
    const bp_entry_t *entry = version->ref.entry;
    if (!describer->as_adios && strstr(entry->path, BP_HIDDEN))
        return WEIR_OK;
    weir_attribute_t attribute;
    TRY(value_of(describer, version, &attribute));
    if (!attribute.data)
        return WEIR_OK;
    if (attribute.type == WEIR_I8)
        TRY(undisguise(describer, &attribute));
    const char *owner = describer->as_adios ? NULL : owner_of(describer, entry, &attribute.name);
    TRY(notes_state_attribute(&describer->sections[WEIR_SECTION_NOTES], owner, &attribute));
    weir_buffer_u32(groups, entry->group);
    return WEIR_OK;
}

static weir_status_t take_all(bp_describer_t *describer, weir_record_t *record,
                              weir_buffer_t *groups)
{
    const bp_timeline_t *timeline = describer->timeline;
    for (size_t i = 0; i < timeline->attributes.count; i++) {
        const bp_version_t *version =
            bp_history_at(timeline->attributes.items[i], describer->step->time);
        if (!version)
            continue;
        const bp_entry_t *entry = version->ref.entry;
        weir_status_t status = strncmp(entry->path, BP_HINTS, strlen(BP_HINTS)) == 0
                                   ? take_hint(describer, version, record)
                                   : take_attribute(describer, version, groups);
        TRY(bp_leave_out(describer, status, "attribute", entry->full_name));
    }
    return describer->as_adios ? bp_describe_details(describer, groups) : WEIR_OK;
}

weir_status_t bp_describe_attributes(bp_describer_t *describer, weir_record_t *record)
{
    weir_buffer_t groups = {0};
    weir_status_t status = take_all(describer, record, &groups);
    weir_buffer_free(&groups);
    return status;
}
