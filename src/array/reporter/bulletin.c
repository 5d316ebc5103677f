#include "array/reporter/bulletin.h"

#include <stdlib.h>

#include "array/record.h"
#include "array/registry.h"
#include "array/summary.h"

void bulletin_open(bulletin_t *bulletin, reporter_t *reporter, const location_t *location,
                   uint64_t first_step, bool in_background)
{
    if (!reporter)
        return;
    *bulletin = (bulletin_t){.reporter = reporter, .visible = first_step};
    bulletin->is_deferred = in_background || registry_shows_at_close(location->engine->name);
    bulletin->place = reporter_place(reporter, location->engine->name, location->real_path,
                                     first_step, bulletin->is_deferred);
}

/* The record is taken back if it says nothing new. */
static bool describe(bulletin_t *bulletin, const weir_variable_t *variable)
{
    uint64_t number = reporter_variable(bulletin->reporter, variable->name);
    while (bulletin->said.count <= number)
        if (!ARRAY_PUSH(bulletin->said, (said_t){0}))
            return false;
    weir_buffer_t *out = reporter_record(bulletin->reporter, WEIR_SPOOL_SHAPE);
    size_t start = out->size - 1;
    weir_buffer_varint(out, number);
    weir_buffer_u8(out, (uint8_t)variable->type);
    weir_buffer_u8(out, (uint8_t)variable->kind);
    weir_buffer_u8(out, variable->constant);
    weir_buffer_u8(out, (uint8_t)variable->ndim);
    for (int d = 0; d < variable->ndim; d++)
        weir_buffer_varint(out, variable->shape[d]);
    if (out->failed)
        return false;
    uint64_t checksum = kernel_checksum(out->data + start, out->size - start);
    weir_buffer_varint(out, bulletin->place);
    weir_buffer_varint(out, bulletin->view.step.index);
    if (checksum == bulletin->said.items[number].shape)
        out->size = start;
    bulletin->said.items[number].shape = checksum;
    return ARRAY_PUSH(bulletin->numbers, number);
}

static bool describe_all(bulletin_t *bulletin)
{
    const view_t *view = &bulletin->view;
    if (bulletin->layout_version == view->layout_version)
        return true;
    bulletin->layout_version = view->layout_version;
    bulletin->numbers.count = 0;
    for (size_t i = 0; i < view->step.variable_count; i++)
        if (!describe(bulletin, view->step.variables[i]))
            return false;
    return true;
}

/* A rank that was not told of the fill values has counted them, unless they lie out of its range.
 */
static bool decode_unaware(weir_bytes_t summary, const fills_t *fills, tally_t *tally)
{
    tally_start(tally, tally->type, NULL);
    bool is_sound = summary_decode(summary, tally);
    for (int i = 0; is_sound && i < fills->count; i++) {
        tally_t fill;
        tally_start(&fill, tally->type, NULL);
        kernel_pass(&(pass_t){.tally = &fill}, fills->values[i], weir_type_size(tally->type));
        double value = summary_rounded(fill.type, fill.min);
        is_sound = !fill.count || value < summary_rounded(tally->type, tally->min) ||
                   value > summary_rounded(tally->type, tally->max);
    }
    return is_sound;
}

static void widen(bulletin_t *bulletin, int rank, const tally_t *tally)
{
    size_t index = (size_t)rank / bulletin->reporter->stride;
    if (index >= bulletin->ranges.count || tally->count == 0)
        return;
    rank_range_t *range = &bulletin->ranges.items[index];
    range->min = fmin(range->min, summary_rounded(tally->type, tally->min));
    range->max = fmax(range->max, summary_rounded(tally->type, tally->max));
}

/* False unless every block has a summary. */
static bool add_up(bulletin_t *bulletin, const weir_variable_t *variable, bool by_rank,
                   tally_t *sum)
{
    view_t *view = &bulletin->view;
    if (!type_has_statistics(variable->type))
        return false;
    fills_t fills = note_fills(notes_find(&view->notes, variable->name), variable->type);
    tally_start(sum, variable->type, &fills);
    for (size_t i = 0; i < variable->block_count; i++) {
        const weir_block_t *block = variable->blocks[i];
        weir_bytes_t summary = view_summary(view, block);
        tally_t tally;
        tally_start(&tally, variable->type, &fills);
        if (block->bytes == 0)
            continue;
        if (!summary_decode(summary, &tally) && !decode_unaware(summary, &fills, &tally))
            return false;
        if (tally_is_empty(&tally))
            return false;
        tally_merge(sum, &tally);
        if (by_rank)
            widen(bulletin, block->rank, &tally);
        if (variable->kind == WEIR_SCALAR) /* the lowest rank's is the value */
            break;
    }
    return sum->count > 0;
}

static void report_ranks(bulletin_t *bulletin, const weir_variable_t *variable, uint64_t number)
{
    reporter_t *reporter = bulletin->reporter;
    rank_range_t *ranges = bulletin->ranges.items;
    size_t count = bulletin->ranges.count;
    for (size_t i = 0; i < count; i++)
        ranges[i] = (rank_range_t){NAN, NAN};
    tally_t sum;
    if (variable->kind == WEIR_SCALAR || !add_up(bulletin, variable, true, &sum))
        return;
    uint64_t checksum = kernel_checksum(ranges, count * sizeof *ranges);
    if (checksum == bulletin->said.items[number].ranks)
        return;
    bulletin->said.items[number].ranks = checksum;
    weir_buffer_t *out = reporter_record(reporter, WEIR_SPOOL_RANKS);
    weir_buffer_varint(out, bulletin->place);
    weir_buffer_varint(out, bulletin->view.step.index);
    weir_buffer_varint(out, number);
    weir_buffer_varint(out, reporter->stride);
    weir_buffer_varint(out, count);
    for (size_t i = 0; i < count; i++) {
        weir_buffer_f64(out, ranges[i].min);
        weir_buffer_f64(out, ranges[i].max);
    }
    reporter_flush_if_long(reporter);
}

/* What is reported only when it changes comes before the step that changes it. */
static bool report_changes(bulletin_t *bulletin, const weir_record_t *record)
{
    reporter_t *reporter = bulletin->reporter;
    view_t *view = &bulletin->view;
    weir_record_t news = *record;
    news.changed = bulletin->is_current ? record->changed : ALL_SECTIONS;
    if (view_update(view, &news) != WEIR_OK || !describe_all(bulletin) ||
        !ARRAY_RESERVE(bulletin->ranges, reporter->ranges))
        return false;
    if (news.changed & 1U << WEIR_SECTION_NOTES)
        said_attributes_update(&bulletin->attributes, reporter, &view->notes, bulletin->place,
                               record->step);
    bulletin->ranges.count = reporter->ranges;
    for (size_t i = 0; reporter->ranges > 0 && i < bulletin->numbers.count; i++)
        report_ranks(bulletin, view->step.variables[i], bulletin->numbers.items[i]);
    return true;
}

static void encode_values(bulletin_t *bulletin, const weir_variable_t *variable, weir_buffer_t *out)
{
    tally_t sum;
    if (!add_up(bulletin, variable, false, &sum)) {
        weir_buffer_u8(out, 0);
        return;
    }
    bool is_one = sum.min.u == sum.max.u;
    weir_buffer_u8(out, is_one ? 1 : 3);
    weir_buffer_f64(out, summary_rounded(sum.type, sum.min));
    if (is_one)
        return;
    weir_buffer_f64(out, summary_rounded(sum.type, sum.max));
    weir_buffer_f64(out, sum.mean);
}

void bulletin_step(bulletin_t *bulletin, const weir_record_t *record, double began)
{
    reporter_t *reporter = bulletin->reporter;
    view_t *view = &bulletin->view;
    if (!report_changes(bulletin, record))
        reporter->frame.failed = true;
    weir_buffer_t *out = reporter_record(reporter, WEIR_SPOOL_STEP);
    weir_buffer_varint(out, bulletin->place);
    weir_buffer_varint(out, record->step);
    weir_buffer_f64(out, began);
    weir_buffer_f64(out, record->has_time ? record->time : NAN);
    weir_buffer_varint(out, view->step.variable_count);
    for (size_t i = 0; !out->failed && i < MIN(view->step.variable_count, bulletin->numbers.count);
         i++) {
        weir_buffer_varint(out, bulletin->numbers.items[i]);
        encode_values(bulletin, view->step.variables[i], out);
    }
    reporter_flush(reporter);
}

void bulletin_visible(bulletin_t *bulletin, uint64_t end)
{
    if (!bulletin->is_deferred || end <= bulletin->visible)
        return;
    bulletin->visible = end;
    weir_buffer_t *out = reporter_record(bulletin->reporter, WEIR_SPOOL_VISIBLE);
    weir_buffer_varint(out, bulletin->place);
    weir_buffer_varint(out, end);
    reporter_flush(bulletin->reporter);
}

void bulletin_close(bulletin_t *bulletin, uint64_t end, bool finished)
{
    if (!bulletin->reporter)
        return;
    if (finished)
        bulletin_visible(bulletin, end);
    reporter_close_place(bulletin->reporter, bulletin->place, finished);
    view_free(&bulletin->view);
    free(bulletin->numbers.items);
    free(bulletin->said.items);
    free(bulletin->ranges.items);
    said_attributes_free(&bulletin->attributes);
}
