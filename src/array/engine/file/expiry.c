#include "array/engine/file/expiry.h"

#include <stdlib.h>

#include "array/layout.h"

uint64_t expiry_first_kept(const expiry_t *expiry, const head_t *head, uint64_t steps)
{
    return MAX(head->first_kept, expiry->keep && steps > expiry->keep ? steps - expiry->keep : 0);
}

static weir_status_t note_origin(expiry_t *expiry, origin_t origin)
{
    for (size_t i = expiry->origins.count; i-- > 0;) {
        if (expiry->origins.items[i].step == origin.step) {
            expiry->origins.items[i] = origin;
            return WEIR_OK;
        }
    }
    return ARRAY_PUSH(expiry->origins, origin) ? WEIR_OK : fail_memory();
}

static weir_status_t note_layout(expiry_t *expiry, weir_bytes_t bytes, uint64_t step)
{
    layout_t layout = {0};
    weir_status_t status = layout_decode(&layout, bytes);
    for (size_t i = 0; i < layout.blocks.count && status == WEIR_OK; i++) {
        const block_t *block = layout.blocks.items[i];
        if (block->variable->shown.constant)
            status = note_origin(expiry, (origin_t){block->shown.origin, step});
    }
    layout_free(&layout);
    return status;
}

weir_status_t expiry_note(expiry_t *expiry, const weir_record_t *record, uint64_t step)
{
    bool same_layout = expiry->has_noted && expiry->last_noted + 1 == step &&
                       !(record->changed & 1U << WEIR_SECTION_LAYOUT);
    if (!same_layout)
        TRY(note_layout(expiry, record->sections[WEIR_SECTION_LAYOUT], step));
    for (size_t i = 0; same_layout && i < expiry->origins.count; i++)
        if (expiry->origins.items[i].last_holder == expiry->last_noted)
            expiry->origins.items[i].last_holder = step;
    expiry->has_noted = true;
    expiry->last_noted = step;
    return WEIR_OK;
}

static weir_status_t note_old_step(expiry_t *expiry, archive_t *old, sections_t *sections,
                                   uint64_t step)
{
    step_record_t stored;
    weir_record_t record;
    TRY(archive_record(old, step, &stored));
    TRY(archive_describe(old, &stored, sections, &record));
    return expiry_note(expiry, &record, step);
}

weir_status_t expiry_resume(expiry_t *expiry, archive_t *old, uint64_t steps)
{
    if (!expiry->keep)
        return WEIR_OK;
    sections_t sections = {0};
    weir_status_t status = WEIR_OK;
    uint64_t step = expiry_first_kept(expiry, &old->head, steps);
    /* A step that cannot be described has no use for its constants. */
    for (; step < steps && (status == WEIR_OK || status == WEIR_CORRUPT); step++)
        status = note_old_step(expiry, old, &sections, step);
    sections_free(&sections);
    return status == WEIR_CORRUPT ? WEIR_OK : status;
}

static bool is_needed(const expiry_t *expiry, const segment_t *segment, uint64_t first_kept)
{
    uint64_t end = segment->first_step + segment->steps;
    bool needed = end > first_kept;
    for (size_t i = 0; i < expiry->origins.count && !needed; i++) {
        origin_t origin = expiry->origins.items[i];
        needed = origin.last_holder >= first_kept && origin.step >= segment->first_step &&
                 origin.step < end;
    }
    return needed;
}

static void forget_origins_before(expiry_t *expiry, uint64_t first_kept)
{
    size_t count = 0;
    for (size_t i = 0; i < expiry->origins.count; i++)
        if (expiry->origins.items[i].last_holder >= first_kept)
            expiry->origins.items[count++] = expiry->origins.items[i];
    expiry->origins.count = count;
}

weir_status_t expiry_roll(expiry_t *expiry, const head_t *head, head_t *rolled)
{
    *rolled = (head_t){.number = head->number,
                       .rolling = true,
                       .first_kept = expiry_first_kept(expiry, head, head_steps(head) + 1)};
    forget_origins_before(expiry, head->first_kept);
    for (size_t i = 0; i < head->segments.count; i++) {
        segment_t segment = head->segments.items[i];
        segment.steps += i == head->segments.count - 1;
        if (is_needed(expiry, &segment, rolled->first_kept) &&
            !ARRAY_PUSH(rolled->segments, segment))
            return fail_memory();
    }
    return WEIR_OK;
}

void expiry_free(expiry_t *expiry)
{
    free(expiry->origins.items);
}
