#include "array/merge.h"

#include <inttypes.h>
#include <stdlib.h>

#include "array/join.h"
#include "array/outline.h"

weir_status_t merge_open(merge_t *merge, int ranks)
{
    *merge = (merge_t){.ranks = ranks,
                       .placements = calloc((size_t)ranks, sizeof *merge->placements),
                       .outline_changed = true};
    return merge->placements ? WEIR_OK : fail_memory();
}

static void cast_free(cast_t *cast)
{
    layout_free(&cast->samples);
    weir_buffer_free(&cast->constants);
}

weir_status_t merge_resume(merge_t *merge, const weir_record_t *previous, notes_t *notes)
{
    layout_t whole = {0}, constants = {0};
    merge->replaceable_before = previous->step + 1;
    weir_status_t status = layout_decode(&whole, previous->sections[WEIR_SECTION_LAYOUT]);
    for (size_t i = 0; i < whole.variables.count && status == WEIR_OK; i++)
        if (whole.variables.items[i]->shown.constant)
            status = layout_add_variable(&constants, whole.variables.items[i]);
    outline_encode(&constants, &merge->published.constants);
    layout_free(&whole);
    layout_free(&constants);
    TRY(status);
    TRY(weir_buffer_status(&merge->published.constants));
    return notes_adopt(notes, previous->sections[WEIR_SECTION_NOTES]);
}

weir_status_t merge_report(merge_t *merge, const report_t *report)
{
    if (report->status != WEIR_OK && report->failed_rank == 0)
        return fail(report->status, "%s", report->error);
    if (report->status != WEIR_OK)
        return fail(report->status, "rank %d: %s", report->failed_rank, report->error);

    weir_buffer_clear(&merge->drafts[WEIR_SECTION_STATISTICS]);
    buffer_append(&merge->drafts[WEIR_SECTION_STATISTICS], report->summaries);
    weir_cursor_t in = weir_cursor(report->placements.data, report->placements.size);
    for (int rank = 0; rank < merge->ranks; rank++)
        merge->placements[rank] = weir_cursor_bytes(&in);
    if (!report->outline_changed)
        return WEIR_OK;
    merge->outline_changed = true;
    weir_buffer_clear(&merge->outline);
    buffer_append(&merge->outline, report->outline);
    return weir_buffer_status(&merge->outline);
}

static weir_status_t add_variable(merge_t *merge, const glimpse_t *variable)
{
    buffer_append(&merge->drafts[WEIR_SECTION_LAYOUT], variable->whole);
    if (variable->first.variable.constant)
        outline_add(&merge->candidate.constants, variable->whole);
    return layout_add(&merge->candidate.samples, &variable->first);
}

/* Only here are all of a variable's blocks decoded, since each one's start depends on the others.
 */
static weir_status_t add_joined(merge_t *merge, const glimpse_t *variable)
{
    layout_t apart = {0}, joined = {0};
    weir_buffer_t encoded = {0};
    glimpse_t result;
    weir_status_t status = layout_decode(&apart, variable->whole);
    if (status == WEIR_OK)
        status = join_variable(&joined, apart.variables.items[0]);
    layout_free(&apart);
    layout_encode(&joined, &encoded);
    layout_free(&joined);
    if (status == WEIR_OK && (status = weir_buffer_status(&encoded)) == WEIR_OK &&
        (status = variable_glimpse(buffer_contents(&encoded), &result)) == WEIR_OK)
        status = add_variable(merge, &result);
    weir_buffer_free(&encoded);
    return status;
}

static weir_status_t add_variables(merge_t *merge, bool constant)
{
    for (weir_cursor_t in = weir_cursor(merge->outline.data, merge->outline.size); in.left > 0;) {
        glimpse_t variable;
        TRY(outline_next(&in, &variable));
        if (variable.first.variable.constant == constant)
            TRY((variable.first.joined ? add_joined : add_variable)(merge, &variable));
    }
    return WEIR_OK;
}

/* `fresh` gets the names in the outline. */
static weir_status_t carry_constants(merge_t *merge, names_t *fresh)
{
    const weir_buffer_t *constants = &merge->published.constants;
    glimpse_t variable;
    for (weir_cursor_t in = weir_cursor(merge->outline.data, merge->outline.size);
         constants->size > 0 && in.left > 0;) {
        TRY(outline_next(&in, &variable));
        TRY(names_set(fresh, variable.first.variable.name, merge));
    }
    for (weir_cursor_t in = weir_cursor(constants->data, constants->size); in.left > 0;) {
        TRY(outline_next(&in, &variable));
        const char *name = variable.first.variable.name;
        uint64_t origin = variable.first.block.origin;
        if (!names_find(fresh, name))
            TRY(add_variable(merge, &variable));
        else if (origin >= merge->replaceable_before)
            return fail(WEIR_INVALID, "variable '%s' is constant, and was written in step %" PRIu64,
                        name, origin);
    }
    return WEIR_OK;
}

static weir_status_t draft_layout(merge_t *merge)
{
    cast_free(&merge->candidate);
    weir_buffer_clear(&merge->drafts[WEIR_SECTION_LAYOUT]);
    names_t fresh = {0};
    weir_status_t status = carry_constants(merge, &fresh);
    names_free(&fresh);
    TRY(status);
    TRY(add_variables(merge, true));
    TRY(add_variables(merge, false));
    return weir_buffer_status(&merge->candidate.constants);
}

void merge_set_route(merge_t *merge, weir_bytes_t route)
{
    weir_buffer_clear(&merge->route);
    notes_state_route(&merge->route, route);
    merge->notes_version = UINT64_MAX;
}

weir_status_t merge_draft(merge_t *merge, const notes_t *notes, weir_record_t *record)
{
    bool drafted[WEIR_SECTION_COUNT] = {
        [WEIR_SECTION_LAYOUT] = merge->outline_changed,
        [WEIR_SECTION_NOTES] = merge->outline_changed || notes->version != merge->notes_version,
        [WEIR_SECTION_STATISTICS] = true,
    };
    if (drafted[WEIR_SECTION_LAYOUT])
        TRY(draft_layout(merge));
    if (drafted[WEIR_SECTION_NOTES]) {
        weir_buffer_clear(&merge->drafts[WEIR_SECTION_NOTES]);
        const cast_t *cast = merge->outline_changed ? &merge->candidate : &merge->published;
        notes_encode(notes, &cast->samples, &merge->drafts[WEIR_SECTION_NOTES]);
        TRY(weir_buffer_status(&merge->route));
        buffer_append(&merge->drafts[WEIR_SECTION_NOTES], buffer_contents(&merge->route));
    }
    record->changed = 0;
    for (int section = 0; section < WEIR_SECTION_COUNT; section++) {
        const weir_buffer_t *draft = &merge->drafts[section];
        record->sections[section] = buffer_contents(&merge->sections[section]);
        if (!drafted[section])
            continue;
        TRY(weir_buffer_status(draft));
        if (!merge->has_published ||
            !bytes_equal(buffer_contents(draft), record->sections[section])) {
            record->sections[section] = buffer_contents(draft);
            record->changed |= 1U << section;
        }
    }
    return WEIR_OK;
}

void merge_accept(merge_t *merge, const notes_t *notes, const weir_record_t *record)
{
    for (int section = 0; section < WEIR_SECTION_COUNT; section++) {
        if (record->changed & 1U << section) {
            weir_buffer_t old = merge->sections[section];
            merge->sections[section] = merge->drafts[section];
            merge->drafts[section] = old;
        }
    }
    if (merge->outline_changed) {
        cast_free(&merge->published);
        merge->published = merge->candidate;
        merge->candidate = (cast_t){0};
    }
    merge->outline_changed = false;
    merge->notes_version = notes->version;
    merge->has_published = true;
}

void merge_close(merge_t *merge)
{
    weir_buffer_free(&merge->outline);
    free(merge->placements);
    weir_buffer_free(&merge->route);
    cast_free(&merge->published);
    cast_free(&merge->candidate);
    for (int section = 0; section < WEIR_SECTION_COUNT; section++) {
        weir_buffer_free(&merge->sections[section]);
        weir_buffer_free(&merge->drafts[section]);
    }
}
