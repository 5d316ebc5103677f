#include "array/outlet.h"

#include <stdlib.h>

#include "array/first_pass.h"
#include "array/outline.h"
#include "array/summary.h"

enum { MOST_BLOCKS = 1 << 24 };

/* What rank 0 tells the others once it has published a step, or dropped it. */
typedef struct outcome {
    bool dropped;
    weir_counters_t counters;
} outcome_t;

weir_status_t outlet_named(const outlet_t *outlet, weir_status_t status)
{
    return status == WEIR_OK ? WEIR_OK : status_context(status, "%s", outlet->location->label);
}

static bool keeps_tallies(const outlet_t *outlet)
{
    return outlet->statistics || outlet->reporting;
}

static weir_status_t open_merge(outlet_t *outlet, const weir_resumption_t *resumption)
{
    if (outlet->group->rank != 0)
        return WEIR_OK;
    TRY(merge_open(&outlet->merge, outlet->group->ranks));
    if (resumption->first_step == 0)
        return WEIR_OK;
    return merge_resume(&outlet->merge, &resumption->previous, outlet->notes);
}

weir_status_t outlet_open(outlet_t *outlet, const opened_t *opened, const location_t *location,
                          notes_t *notes)
{
    *outlet = (outlet_t){.location = location,
                         .engine = location->engine->writer,
                         .opening = opening_for(opened, location),
                         .group = &opened->group,
                         .notes = notes,
                         .reporting = opened->reporting,
                         .layout_changed = true};
    weir_resumption_t resumption = {0};
    weir_status_t status = outlet->engine->open(&outlet->opening, &outlet->self, &resumption);
    bool engine_is_open = status == WEIR_OK;
    if (engine_is_open)
        status = open_merge(outlet, &resumption);
    /* A stream tallies as it copies, and its readers gain by having what the runner gets. */
    outlet->statistics = resumption.statistics ||
                         (outlet->reporting == REPORTS_STATISTICS && location_is_live(location));
    outlet->in_background = resumption.in_background;
    outlet->step = resumption.first_step;

    status = outlet_named(outlet, group_agree(outlet->group, status));
    if (status == WEIR_OK)
        status = group_broadcast(outlet->group, &outlet->step, sizeof outlet->step);
    outlet->first_step = outlet->step;
    if (status == WEIR_OK)
        bulletin_open(&outlet->bulletin, opened->reporter, location, outlet->step,
                      outlet->in_background);
    if (status == WEIR_OK || !engine_is_open)
        return status;
    failure_t failure = {0};
    failure_keep(&failure, status);
    (void)outlet_close(outlet, false);
    return failure_raise(&failure);
}

/* Forgets the last step's blocks beyond those that this step has repeated. */
static weir_status_t cut_layout(outlet_t *outlet)
{
    if (outlet->block_count == outlet->layout.blocks.count)
        return WEIR_OK;
    outlet->layout_changed = true;
    return layout_truncate(&outlet->layout, outlet->block_count);
}

static weir_status_t extend_layout(outlet_t *outlet, const entry_t *entry)
{
    if (outlet->block_count >= MOST_BLOCKS)
        return fail(WEIR_FULL, "a rank may write %d blocks in a step; commit more often",
                    MOST_BLOCKS);
    bool constant = entry->variable.constant;
    entry_t placed = *entry;
    placed.block.rank = outlet->group->rank;
    placed.block.index = (uint32_t)outlet->block_count;
    placed.block.offset = constant ? outlet->constant_payload : outlet->payload;
    placed.block.origin = constant ? outlet->step : 0;
    if (placed.block.offset + placed.block.bytes > LARGEST_VARIABLE)
        return fail(WEIR_FULL, "a rank may write %s in a step", size_text(LARGEST_VARIABLE).s);
    if (keeps_tallies(outlet) && !ARRAY_RESERVE(outlet->tallies, outlet->block_count + 1))
        return fail_memory();
    TRY(cut_layout(outlet));
    outlet->layout_changed = true;
    return layout_add(&outlet->layout, &placed);
}

static weir_status_t add_block(outlet_t *outlet, const entry_t *entry)
{
    if (outlet->block_count == outlet->layout.blocks.count ||
        !entry_matches(entry, outlet->layout.blocks.items[outlet->block_count]))
        TRY(extend_layout(outlet, entry));
    outlet->block_count++;
    *(entry->variable.constant ? &outlet->constant_payload : &outlet->payload) +=
        align_up(entry->block.bytes, BLOCK_ALIGNMENT);
    return WEIR_OK;
}

static weir_status_t store_block(outlet_t *outlet, deferred_t stored)
{
    const block_t *block = outlet->layout.blocks.items[stored.index];
    const weir_variable_t *variable = &block->variable->shown;
    tally_t *tally = NULL;
    if (outlet->location->stage)
        TRY(first_pass_block(outlet, variable, &block->shown, stored.data));
    if (keeps_tallies(outlet)) {
        fills_t fills = note_fills(notes_find(outlet->notes, variable->name), variable->type);
        tally = &outlet->tallies.items[stored.index];
        tally_start(tally, variable->type, &fills);
    }
    if (!type_has_statistics(variable->type))
        tally = NULL;
    bool is_put = !stored.in_engine || outlet->in_background;
    if (is_put)
        TRY(outlet->engine->put(outlet->self, variable, &block->shown, stored.data,
                                outlet->statistics ? tally : NULL));
    /* An engine feeds no tally that it does not want, or not yet, or for a step that it discards.
     */
    bool is_reported = outlet->reporting == REPORTS_STATISTICS ||
                       (outlet->reporting && variable->kind == WEIR_SCALAR);
    if (tally && tally_is_empty(tally) && (is_reported || (outlet->statistics && !is_put)))
        kernel_pass(&(pass_t){.tally = tally}, stored.data, block->shown.bytes);
    return WEIR_OK;
}

weir_status_t outlet_write(outlet_t *outlet, const entry_t *entry, const void *data)
{
    TRY(add_block(outlet, entry));
    return store_block(outlet, (deferred_t){outlet->block_count - 1, data, false});
}

weir_status_t outlet_reserve(outlet_t *outlet, const entry_t *entry, void **data)
{
    TRY(add_block(outlet, entry));
    deferred_t deferred = {.index = outlet->block_count - 1};
    if (!*data && outlet->engine->reserve && !entry->variable.constant) {
        const block_t *block = outlet->layout.blocks.items[deferred.index];
        TRY(outlet->engine->reserve(outlet->self, &block->shown, data));
        deferred.in_engine = *data != NULL;
    }
    deferred.data = *data;
    return ARRAY_PUSH(outlet->deferred, deferred) ? WEIR_OK : fail_memory();
}

void outlet_supply(outlet_t *outlet, const void *data)
{
    outlet->deferred.items[outlet->deferred.count - 1].data = data;
}

weir_status_t outlet_flush(outlet_t *outlet)
{
    for (size_t i = 0; i < outlet->deferred.count; i++)
        TRY(store_block(outlet, outlet->deferred.items[i]));
    outlet->deferred.count = 0;
    return WEIR_OK;
}

/* A constant's summary also goes into the layout, which is what carries it to later steps. */
static weir_status_t encode_summaries(outlet_t *outlet)
{
    weir_buffer_t *out = &outlet->summaries;
    weir_buffer_clear(out);
    weir_buffer_varint(out, outlet->block_count);
    for (size_t i = 0; i < outlet->block_count; i++) {
        block_t *block = outlet->layout.blocks.items[i];
        size_t start = out->size + 1;
        summary_encode(&outlet->tallies.items[i], out);
        if (out->failed || !block->variable->shown.constant ||
            (!outlet->statistics && tally_is_empty(&outlet->tallies.items[i])))
            continue;
        const void *copy =
            scratch_copy(&outlet->layout.memory, out->data + start, out->size - start);
        block->summary = (weir_bytes_t){copy, copy ? out->size - start : 0};
    }
    return weir_buffer_status(out);
}

static weir_status_t seal(outlet_t *outlet, report_t *report)
{
    weir_share_t share = {.signpost = outlet->is_resting};
    TRY(cut_layout(outlet));
    TRY(outlet->engine->seal(outlet->self, &share));
    outlet->blocked = share.blocked;
    report->drop = share.drop;
    weir_buffer_clear(&outlet->placement);
    weir_buffer_bytes(&outlet->placement, share.placement.data, share.placement.size);
    TRY(weir_buffer_status(&outlet->placement));
    report->placements = buffer_contents(&outlet->placement);
    if (keeps_tallies(outlet)) {
        TRY(encode_summaries(outlet));
        report->summaries = buffer_contents(&outlet->summaries);
    }
    if (!outlet->layout_changed)
        return WEIR_OK;
    weir_buffer_clear(&outlet->outline);
    outline_encode(&outlet->layout, &outlet->outline);
    report->outline_changed = true;
    report->outline = buffer_contents(&outlet->outline);
    return weir_buffer_status(&outlet->outline);
}

/* Each rank merges the reports of its branches with its own, and so rank 0 gets that of all. */
static weir_status_t pass_report(outlet_t *outlet, weir_status_t status, report_t *report)
{
    const group_t *group = outlet->group;
    branches_t *branches = &outlet->branches;
    digest_t *digest = &outlet->digest;
    digest->failure.status = WEIR_OK;
    failure_keep(&digest->failure, status);
    failure_keep(&digest->failure, group_hear_branches(group, branches));
    digest_merge(digest, group->rank, branches, report);
    if (group->rank == 0)
        return merge_report(&outlet->merge, report);
    weir_buffer_t *encoded = &outlet->report;
    weir_buffer_clear(encoded);
    report_encode(report, encoded);
    return group_tell_parent(group, encoded->failed ? (weir_bytes_t){0} : buffer_contents(encoded));
}

static weir_status_t publish(outlet_t *outlet, weir_record_t *record, weir_counters_t *counters)
{
    record->step = outlet->step;
    TRY(merge_draft(&outlet->merge, outlet->notes, record));
    weir_record_t stored = *record;
    if (!outlet->statistics)
        stored.sections[WEIR_SECTION_STATISTICS].size = 0;
    bulletin_t *bulletin = &outlet->bulletin;
    double began = bulletin->reporter ? clock_wall() : 0;
    TRY(outlet->engine->publish(outlet->self, &stored, outlet->merge.placements, counters));
    if (bulletin->reporter && !outlet->is_resting)
        bulletin_step(bulletin, record, began);
    bulletin->is_current = !outlet->is_resting;
    merge_accept(&outlet->merge, outlet->notes, record);
    return WEIR_OK;
}

static void end_step(outlet_t *outlet, bool published)
{
    outlet->engine->settle(outlet->self, published, outlet->step);
    if (published)
        outlet->published_constant_payload = outlet->constant_payload;
    outlet->constant_payload = outlet->published_constant_payload;
    outlet->block_count = outlet->payload = outlet->deferred.count = 0;
    weir_buffer_clear(&outlet->note);
}

weir_status_t outlet_commit(outlet_t *outlet, weir_status_t status, weir_record_t *record,
                            bool *published)
{
    report_t report = {0};
    outcome_t outcome = {.counters = outlet->counters};
    status = pass_report(outlet, status == WEIR_OK ? seal(outlet, &report) : status, &report);
    outcome.dropped = report.drop;
    if (status == WEIR_OK && outlet->group->rank == 0 && !outcome.dropped)
        status = publish(outlet, record, &outcome.counters);
    weir_status_t attended =
        outlet->engine->attend ? outlet->engine->attend(outlet->self) : WEIR_OK;
    status = status == WEIR_OK ? attended : status;
    status = group_agree(outlet->group, status);
    if (status == WEIR_OK)
        status = group_broadcast(outlet->group, &outcome, sizeof outcome);

    *published = status == WEIR_OK && !outcome.dropped;
    outlet->layout_changed = status != WEIR_OK; /* rank 0 may not have taken this report */
    if (status != WEIR_OK) {
        failure_t failure = {0};
        failure_keep(&failure, outlet_named(outlet, status));
        end_step(outlet, false);
        return failure_raise(&failure);
    }
    outlet->counters = outcome.counters;
    outlet->counters.dropped += outcome.dropped;
    outlet->step++;
    end_step(outlet, *published);
    return WEIR_OK;
}

weir_status_t outlet_signpost(outlet_t *outlet)
{
    bool published;
    return outlet_commit(outlet, WEIR_OK, &(weir_record_t){0}, &published);
}

weir_status_t outlet_advance(outlet_t *outlet, bool wait)
{
    if (!outlet->in_background)
        return WEIR_OK;
    TRY(outlet->engine->advance(outlet->self, wait, &outlet->pending));
    bulletin_visible(&outlet->bulletin, outlet->step - outlet->pending);
    return WEIR_OK;
}

void outlet_discard(outlet_t *outlet)
{
    end_step(outlet, false);
}

weir_status_t outlet_close(outlet_t *outlet, bool finished)
{
    weir_status_t status = outlet->engine->close(outlet->self, finished);
    if (finished)
        status = group_agree(outlet->group, status);
    bulletin_close(&outlet->bulletin, outlet->step, finished && status == WEIR_OK);
    layout_free(&outlet->layout);
    free(outlet->tallies.items);
    free(outlet->deferred.items);
    weir_buffer_free(&outlet->outline);
    weir_buffer_free(&outlet->placement);
    weir_buffer_free(&outlet->summaries);
    weir_buffer_free(&outlet->note);
    weir_buffer_free(&outlet->report);
    branches_free(&outlet->branches);
    digest_free(&outlet->digest);
    merge_close(&outlet->merge);
    return outlet_named(outlet, status);
}
