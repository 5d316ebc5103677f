#include "array/engine/bp/describe.h"

#include <stdlib.h>

#include "array/record.h"

unsigned bp_traits(bp_describer_t *describer, const char *path, const char *name, uint32_t *since)
{
    weir_buffer_t *full = &describer->name;
    weir_buffer_clear(full);
    weir_buffer_raw(full, path, strlen(path));
    weir_buffer_u8(full, '/');
    weir_buffer_raw(full, name, strlen(name) + 1);
    const bp_timeline_t *timeline = describer->timeline;
    const bp_version_t *version =
        full->failed ? NULL
                     : bp_history_at(names_find(&timeline->attribute_names, (char *)full->data),
                                     describer->step->time);
    if (!version)
        return 0;
    bp_card_t card;
    bp_timeline_card(timeline, version->ref, true, &card);
    if (since)
        *since = version->time;
    return card.value.size == 1 ? *(const uint8_t *)card.value.data : 0;
}

weir_status_t bp_leave_out(bp_describer_t *describer, weir_status_t status, const char *what,
                           const char *name)
{
    if (status != WEIR_UNSUPPORTED && status != WEIR_INVALID && status != WEIR_CORRUPT)
        return status;
    if (!describer->skip)
        return fail(status == WEIR_UNSUPPORTED ? status : WEIR_CORRUPT,
                    "%s '%.200s': %s; unsupported=skip leaves it out", what, name,
                    weir_last_error());
    if (describer->quiet || names_find(&describer->skipped, name))
        return WEIR_OK;
    log_warning("'%s': %s '%.200s' is left out: %s", describer->source->path, what, name,
                weir_last_error());
    char *copy = scratch_text(&describer->skipped_names, name);
    return copy ? names_set(&describer->skipped, copy, copy) : fail_memory();
}

static weir_status_t encode_directions(bp_describer_t *describer)
{
    weir_buffer_t *out = &describer->directions;
    const bp_dialect_t *dialect = &describer->source->index.dialect;
    TRY(weir_buffer_status(&describer->spots));
    TRY(weir_buffer_status(&describer->inlined));
    weir_buffer_clear(out);
    weir_buffer_u64(out, describer->source->about.st_ino);
    weir_buffer_u64(out, describer->source->changes);
    weir_buffer_u8(out, dialect->swapped);
    weir_buffer_u8(out, dialect->has_subfiles);
    weir_buffer_bytes(out, describer->spots.data, describer->spots.size);
    weir_buffer_bytes(out, describer->inlined.data, describer->inlined.size);
    return weir_buffer_status(out);
}

bp_directions_t bp_directions(weir_bytes_t encoded)
{
    weir_cursor_t in = weir_cursor(encoded.data, encoded.size);
    bp_directions_t directions = {.inode = weir_cursor_u64(&in)};
    directions.changes = weir_cursor_u64(&in);
    directions.dialect.swapped = weir_cursor_u8(&in);
    directions.dialect.has_subfiles = weir_cursor_u8(&in);
    directions.spots = weir_cursor_bytes(&in);
    directions.inlined = weir_cursor_bytes(&in);
    return directions;
}

static weir_status_t describe_step(bp_describer_t *describer, weir_record_t *record)
{
    scratch_reset(&describer->memory);
    for (int section = 0; section < WEIR_SECTION_COUNT; section++)
        weir_buffer_clear(&describer->sections[section]);
    TRY(bp_describe_blocks(describer));
    TRY(bp_describe_statistics(describer));
    layout_encode(&describer->layout, &describer->sections[WEIR_SECTION_LAYOUT]);
    TRY(bp_describe_attributes(describer, record));
    for (int section = 0; section < WEIR_SECTION_COUNT; section++) {
        TRY(weir_buffer_status(&describer->sections[section]));
        record->sections[section] = buffer_contents(&describer->sections[section]);
    }
    TRY(encode_directions(describer));
    record->directions = buffer_contents(&describer->directions);
    return WEIR_OK;
}

weir_status_t bp_describe(bp_describer_t *describer, size_t step, weir_record_t *record)
{
    *record = (weir_record_t){.step = step, .changed = ALL_SECTIONS};
    describer->step = &describer->timeline->steps.items[step];
    weir_status_t status = describe_step(describer, record);
    return status == WEIR_OK ? WEIR_OK : status_context(status, "step %zu", step);
}

void bp_describer_free(bp_describer_t *describer)
{
    layout_free(&describer->layout);
    free((void *)describer->blocks.items);
    free(describer->cards.items);
    for (int section = 0; section < WEIR_SECTION_COUNT; section++)
        weir_buffer_free(&describer->sections[section]);
    weir_buffer_free(&describer->spots);
    weir_buffer_free(&describer->inlined);
    weir_buffer_free(&describer->directions);
    weir_buffer_free(&describer->name);
    scratch_free(&describer->memory);
    names_free(&describer->skipped);
    scratch_free(&describer->skipped_names);
}
