#include "array/merge.h"

#include <inttypes.h>
#include <stdlib.h>

#include "array/join.h"

enum { REPORTS_DROP = 1, REPORTS_LAYOUT = 2 };

void report_encode(const report_t *report, weir_buffer_t *out)
{
    weir_buffer_u8(out, (uint8_t)report->status);
    if (report->status != WEIR_OK) {
        weir_buffer_text(out, report->error);
        return;
    }
    weir_buffer_u8(out, (uint8_t)((report->drop ? REPORTS_DROP : 0) |
                                  (report->layout_changed ? REPORTS_LAYOUT : 0)));
    weir_buffer_bytes(out, report->layout.data, report->layout.size);
    weir_buffer_bytes(out, report->summaries.data, report->summaries.size);
    weir_buffer_bytes(out, report->placement.data, report->placement.size);
}

weir_status_t report_decode(weir_bytes_t bytes, report_t *report)
{
    weir_cursor_t in = weir_cursor(bytes.data, bytes.size);
    *report = (report_t){.status = (weir_status_t)weir_cursor_u8(&in)};
    if (report->status != WEIR_OK) {
        report->error = weir_cursor_text(&in);
    } else {
        unsigned flags = weir_cursor_u8(&in);
        report->drop = flags & REPORTS_DROP;
        report->layout_changed = flags & REPORTS_LAYOUT;
        report->layout = weir_cursor_bytes(&in);
        report->summaries = weir_cursor_bytes(&in);
        report->placement = weir_cursor_bytes(&in);
    }
    /* A rank sends nothing when it has no memory to encode its report. */
    return in.failed ? fail_memory() : WEIR_OK;
}

weir_status_t merge_open(merge_t *merge, int ranks)
{
    *merge = (merge_t){.parts = calloc((size_t)ranks, sizeof *merge->parts),
                       .placements = calloc((size_t)ranks, sizeof *merge->placements),
                       .parts_changed = true};
    merge->ranks = merge->parts ? ranks : 0;
    return merge->parts && merge->placements ? WEIR_OK : fail_memory();
}

weir_status_t merge_resume(merge_t *merge, const weir_record_t *previous, notes_t *notes)
{
    merge->replaceable_before = previous->step + 1;
    TRY(layout_decode(&merge->published, previous->sections[WEIR_SECTION_LAYOUT]));
    return notes_adopt(notes, previous->sections[WEIR_SECTION_NOTES]);
}

weir_status_t merge_report(merge_t *merge, int rank, const report_t *report)
{
    if (report->status != WEIR_OK && rank == 0)
        return fail(report->status, "%s", report->error);
    if (report->status != WEIR_OK)
        return fail(report->status, "rank %d: %s", rank, report->error);

    weir_buffer_t *statistics = &merge->drafts[WEIR_SECTION_STATISTICS];
    if (rank == 0)
        weir_buffer_clear(statistics);
    if (report->summaries.size > 0)
        weir_buffer_raw(statistics, report->summaries.data, report->summaries.size);
    merge->placements[rank] = report->placement;
    if (!report->layout_changed)
        return WEIR_OK;
    merge->parts_changed = true;
    weir_buffer_clear(&merge->parts[rank]);
    weir_buffer_raw(&merge->parts[rank], report->layout.data, report->layout.size);
    return weir_buffer_status(&merge->parts[rank]);
}

static weir_status_t carry_constants(merge_t *merge, const layout_t *fresh)
{
    for (size_t i = 0; i < merge->published.variables.count; i++) {
        const variable_t *variable = merge->published.variables.items[i];
        uint64_t origin = variable->first->shown.origin;
        if (!variable->shown.constant)
            continue;
        if (!names_find(&fresh->by_name, variable->shown.name))
            TRY(layout_add_variable(&merge->candidate, variable));
        else if (origin >= merge->replaceable_before)
            return fail(WEIR_INVALID, "variable '%s' is constant, and was written in step %" PRIu64,
                        variable->shown.name, origin);
    }
    return WEIR_OK;
}

static weir_status_t add_variables(layout_t *to, const layout_t *from, bool constant)
{
    for (size_t i = 0; i < from->variables.count; i++) {
        const variable_t *variable = from->variables.items[i];
        if (variable->shown.constant == constant)
            TRY(variable->joined ? join_variable(to, variable) : layout_add_variable(to, variable));
    }
    return WEIR_OK;
}

static weir_status_t build_candidate(merge_t *merge, layout_t *fresh)
{
    for (int rank = 0; rank < merge->ranks; rank++)
        TRY(status_context(layout_decode(fresh, buffer_contents(&merge->parts[rank])),
                           "rank %d disagrees with a lower rank", rank));
    layout_free(&merge->candidate);
    TRY(carry_constants(merge, fresh));
    TRY(add_variables(&merge->candidate, fresh, true));
    return add_variables(&merge->candidate, fresh, false);
}

static weir_status_t draft_layout(merge_t *merge)
{
    layout_t fresh = {0};
    weir_status_t status = build_candidate(merge, &fresh);
    layout_free(&fresh);
    weir_buffer_clear(&merge->drafts[WEIR_SECTION_LAYOUT]);
    layout_encode(&merge->candidate, &merge->drafts[WEIR_SECTION_LAYOUT]);
    return status;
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
        [WEIR_SECTION_LAYOUT] = merge->parts_changed,
        [WEIR_SECTION_NOTES] = merge->parts_changed || notes->version != merge->notes_version,
        [WEIR_SECTION_STATISTICS] = true,
    };
    if (drafted[WEIR_SECTION_LAYOUT])
        TRY(draft_layout(merge));
    if (drafted[WEIR_SECTION_NOTES]) {
        weir_buffer_clear(&merge->drafts[WEIR_SECTION_NOTES]);
        notes_encode(notes, merge->parts_changed ? &merge->candidate : &merge->published,
                     &merge->drafts[WEIR_SECTION_NOTES]);
        TRY(weir_buffer_status(&merge->route));
        if (merge->route.size > 0)
            weir_buffer_raw(&merge->drafts[WEIR_SECTION_NOTES], merge->route.data,
                            merge->route.size);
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
    if (merge->parts_changed) {
        layout_free(&merge->published);
        merge->published = merge->candidate;
        merge->candidate = (layout_t){0};
    }
    merge->parts_changed = false;
    merge->notes_version = notes->version;
    merge->has_published = true;
}

void merge_close(merge_t *merge)
{
    for (int rank = 0; rank < merge->ranks; rank++)
        weir_buffer_free(&merge->parts[rank]);
    free(merge->parts);
    free(merge->placements);
    weir_buffer_free(&merge->route);
    layout_free(&merge->published);
    layout_free(&merge->candidate);
    for (int section = 0; section < WEIR_SECTION_COUNT; section++) {
        weir_buffer_free(&merge->sections[section]);
        weir_buffer_free(&merge->drafts[section]);
    }
}
