#include "array/view.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    LAYOUT_BIT = 1 << WEIR_SECTION_LAYOUT,
    NOTES_BIT = 1 << WEIR_SECTION_NOTES,
    STATISTICS_BIT = 1 << WEIR_SECTION_STATISTICS
};

static weir_status_t decode_layout(view_t *view)
{
    layout_free(&view->layout);
    view->layout_version++;
    TRY(weir_buffer_status(&view->sections[WEIR_SECTION_LAYOUT]));
    TRY(layout_decode(&view->layout, buffer_contents(&view->sections[WEIR_SECTION_LAYOUT])));
    return layout_index(&view->layout);
}

static weir_status_t decode_notes(view_t *view)
{
    notes_free(&view->notes);
    view->route = (route_t){0};
    TRY(weir_buffer_status(&view->sections[WEIR_SECTION_NOTES]));
    TRY(notes_apply(&view->notes, buffer_contents(&view->sections[WEIR_SECTION_NOTES])));
    if (!view->notes.route)
        return WEIR_OK;
    weir_cursor_t in = weir_cursor(view->notes.route->data, view->notes.route->count);
    view->route = route_decode(&in);
    return in.failed ? fail(WEIR_CORRUPT, "its route is malformed") : WEIR_OK;
}

static const char *const *dimensions_of(const note_t *note, int ndim)
{
    bool apply = note && note->dimensions && ndim > 0 && note->dimensions->count == (size_t)ndim;
    return apply ? note->dimensions->data : NULL;
}

static void attach_notes(view_t *view)
{
    for (size_t i = 0; i < view->layout.variables.count; i++) {
        weir_variable_t *variable = &view->layout.variables.items[i]->shown;
        const note_t *note = notes_find(&view->notes, variable->name);
        variable->dimensions = dimensions_of(note, variable->ndim);
        variable->attribute_count = note ? note->attributes.count : 0;
        variable->attributes = note ? (const weir_attribute_t **)note->attributes.items : NULL;
    }
    const note_t *global = &view->notes.global;
    const char *const *axis = dimensions_of(global, 1);
    view->step.dimension = axis ? axis[0] : NULL;
    view->step.variable_count = view->layout.variables.count;
    view->step.variables = (const weir_variable_t **)view->layout.variables.items;
    view->step.attribute_count = global->attributes.count;
    view->step.attributes = (const weir_attribute_t **)global->attributes.items;
}

static weir_status_t decode_description(view_t *view)
{
    if (view->undecoded & LAYOUT_BIT)
        TRY(decode_layout(view));
    if (view->undecoded & NOTES_BIT)
        TRY(decode_notes(view));
    attach_notes(view);
    view->undecoded &= STATISTICS_BIT;
    return WEIR_OK;
}

weir_status_t view_update(view_t *view, const weir_record_t *record)
{
    for (int section = 0; section < WEIR_SECTION_COUNT; section++) {
        weir_bytes_t bytes = record->sections[section];
        weir_buffer_t *kept = &view->sections[section];
        if (!(record->changed & 1U << section) ||
            (!kept->failed && bytes_equal(bytes, buffer_contents(kept))))
            continue;
        weir_buffer_clear(kept);
        weir_buffer_raw(kept, bytes.data, bytes.size);
        view->undecoded |= 1U << section;
    }
    view->step.index = record->step;
    view->step.has_time = record->has_time;
    view->step.time = record->has_time ? record->time : 0;
    weir_status_t status =
        view->undecoded & (LAYOUT_BIT | NOTES_BIT) ? decode_description(view) : WEIR_OK;
    if (status == WEIR_OK || status == WEIR_NO_MEMORY)
        return status;
    return status_context(WEIR_CORRUPT, "step %" PRIu64 " is damaged", record->step);
}

static bool index_summaries(view_t *view)
{
    const weir_buffer_t *section = &view->sections[WEIR_SECTION_STATISTICS];
    weir_cursor_t in = weir_cursor(section->data, section->size);
    view->summaries.count = view->first_summary.count = 0;
    while (ARRAY_PUSH(view->first_summary, view->summaries.count)) {
        if (in.left == 0)
            return !in.failed;
        for (size_t left = weir_cursor_count(&in, 1); left > 0; left--)
            if (!ARRAY_PUSH(view->summaries, weir_cursor_bytes(&in)))
                return false;
    }
    return false;
}

weir_bytes_t view_summary(view_t *view, const weir_block_t *block)
{
    const block_t *whole = (const block_t *)block;
    if (whole->variable->shown.constant)
        return whole->summary;
    /* Statistics that cannot be had from here are computed from the data instead. */
    if ((view->undecoded & STATISTICS_BIT) && !index_summaries(view))
        view->first_summary.count = 0;
    view->undecoded &= ~(unsigned)STATISTICS_BIT;

    const size_t *first = view->first_summary.items;
    size_t rank = (size_t)block->rank;
    if (rank + 1 >= view->first_summary.count || block->index >= first[rank + 1] - first[rank])
        return (weir_bytes_t){0};
    return view->summaries.items[first[rank] + block->index];
}

void view_free(view_t *view)
{
    layout_free(&view->layout);
    notes_free(&view->notes);
    for (int section = 0; section < WEIR_SECTION_COUNT; section++)
        weir_buffer_free(&view->sections[section]);
    free(view->summaries.items);
    free(view->first_summary.items);
    *view = (view_t){0};
}
