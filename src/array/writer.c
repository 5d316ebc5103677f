/* The collective calls on a writer. */
#include "array/writer.h"

#include <inttypes.h>
#include <stdlib.h>

static void free_writer(weir_writer_t *writer)
{
    opened_close(&writer->opened);
    notes_free(&writer->notes);
    weir_buffer_free(&writer->statements);
    gathered_free(&writer->gathered);
    constants_free(&writer->constants);
    scratch_free(&writer->reserved);
    weir_buffer_free(&writer->packed);
    free(writer->outlets);
    free(writer);
}

static weir_status_t open_outlets(weir_writer_t *writer)
{
    const locations_t *locations = &writer->opened.locations;
    if (locations->count > MOST_OUTLETS)
        return fail(WEIR_INVALID, "a writer may have %d destinations, not %zu", MOST_OUTLETS,
                    locations->count);
    writer->outlets = calloc(locations->count, sizeof *writer->outlets);
    TRY(group_agree(&writer->opened.group, writer->outlets ? WEIR_OK : fail_memory()));
    for (size_t i = 0; writer->outlets && i < locations->count; i++) {
        TRY(outlet_open(&writer->outlets[i], &writer->opened, &locations->items[i],
                        &writer->notes));
        writer->outlet_count++;
    }
    return WEIR_OK;
}

weir_status_t weir_writer_open(weir_writer_t **result, const char *name,
                               const weir_options_t *options)
{
    if (!result)
        return fail(WEIR_INVALID, "weir_writer_open() has nowhere to put the writer");
    *result = NULL;
    opened_t opened;
    weir_writer_t *writer = calloc(1, sizeof *writer);
    weir_status_t status =
        opened_open(&opened, name, options, WEIR_FOR_WRITER, writer ? WEIR_OK : fail_memory());
    if (status != WEIR_OK || !writer) {
        free(writer);
        return status;
    }
    writer->opened = opened;
    writer->attempt = 1;
    status = open_outlets(writer);
    if (status == WEIR_OK)
        *result = writer;
    else
        weir_writer_abort(writer);
    return status;
}

/* Applying the highest rank's statements first lets the lowest rank win. */
static weir_status_t hear_ranks(weir_writer_t *writer)
{
    for (int rank = writer->opened.group.ranks - 1; rank >= 0; rank--) {
        weir_cursor_t in =
            weir_cursor(writer->gathered.parts[rank].data, writer->gathered.parts[rank].size);
        weir_bytes_t statements = {0};
        statements.size = in.left - sizeof(double) - 1;
        statements.data = weir_cursor_raw(&in, statements.size);
        bool has_time = weir_cursor_u8(&in);
        double time = weir_cursor_f64(&in);
        if (in.failed)
            return fail_memory();
        TRY(notes_apply(&writer->notes, statements));
        writer->has_time |= has_time;
        writer->time = has_time ? time : writer->time;
    }
    return WEIR_OK;
}

/* Tells rank 0 the attributes and time that the other ranks set, if it has anything to learn. */
static weir_status_t share_statements(weir_writer_t *writer)
{
    enum { HAS_STATEMENTS, ROOT_HAS_TIME, HAS_TIME, HAS_NOTHING };
    const group_t *group = &writer->opened.group;
    weir_buffer_t *statements = &writer->statements;
    int64_t news = group->rank > 0 && statements->size > 0 ? HAS_STATEMENTS
                   : !writer->has_time                     ? HAS_NOTHING
                   : group->rank == 0                      ? ROOT_HAS_TIME
                                                           : HAS_TIME;
    TRY(group_minimum(group, &news));
    if (news != HAS_STATEMENTS && news != HAS_TIME)
        return WEIR_OK;

    size_t size = statements->size;
    weir_buffer_u8(statements, writer->has_time);
    weir_buffer_f64(statements, writer->time);
    weir_bytes_t message = statements->failed ? (weir_bytes_t){0} : buffer_contents(statements);
    statements->size = size;
    statements->failed = false;
    TRY(group_gather(group, message, &writer->gathered));
    return group_agree(group, group->rank == 0 ? hear_ranks(writer) : WEIR_OK);
}

static weir_status_t finish_blocks(weir_writer_t *writer, size_t index)
{
    outlet_t *outlet = &writer->outlets[index];
    TRY(outlet_flush(outlet));
    return constants_deliver(&writer->constants, outlet, (uint64_t)1 << index);
}

/* One destination's reserved memory may be another's source, so every destination takes its blocks
 * before any ends the step. A failure there is reported when that destination's turn comes. */
static weir_status_t commit_outlets(weir_writer_t *writer, size_t *ended)
{
    failure_t *failure = &writer->spoiled;
    size_t failed = 0;
    while (failed < writer->outlet_count &&
           (!outlet_is_due(writer, &writer->outlets[failed]) ||
            failure_keep(failure, finish_blocks(writer, failed)) == WEIR_OK))
        failed++;

    for (size_t i = 0; i < writer->outlet_count; i++) {
        outlet_t *outlet = &writer->outlets[i];
        weir_record_t record = {.has_time = writer->has_time, .time = writer->time};
        bool published = false;
        *ended = i + 1;
        if (outlet_is_due(writer, outlet))
            TRY(outlet_commit(outlet, i == failed ? failure_raise(failure) : WEIR_OK, &record,
                              &published));
        if (published)
            constants_delivered(&writer->constants, (uint64_t)1 << i);
    }
    return WEIR_OK;
}

static weir_status_t commit_step(weir_writer_t *writer, size_t *ended)
{
    weir_status_t status = group_agree(&writer->opened.group, failure_raise(&writer->spoiled));
    if (status != WEIR_OK)
        return status_context(status, "the step is discarded, because a write failed");
    TRY(share_statements(writer));
    weir_buffer_clear(&writer->statements);
    return commit_outlets(writer, ended);
}

/* Discards the step at the destinations from `first` on. A failed commit may have left this step's
 * constants at some destinations, so a retry must be able to replace them there. */
static void discard_step(weir_writer_t *writer, size_t first)
{
    for (size_t i = 0; i < writer->outlet_count; i++) {
        outlet_t *outlet = &writer->outlets[i];
        if (i >= first)
            outlet_discard(outlet);
        else
            outlet->merge.replaceable_before = outlet->step;
    }
}

weir_status_t weir_commit(weir_writer_t *writer)
{
    if (!writer)
        return fail(WEIR_INVALID, "the writer is NULL");
    size_t ended = 0;
    weir_status_t status = commit_step(writer, &ended);
    writer->spoiled.status = WEIR_OK;
    if (status != WEIR_OK) {
        failure_keep(&writer->spoiled, status);
        discard_step(writer, ended);
        failure_raise(&writer->spoiled);
        writer->spoiled.status = WEIR_OK;
    }
    constants_end_step(&writer->constants, writer->attempt++, status == WEIR_OK, ended > 1);
    scratch_reset(&writer->reserved);
    writer->committed += status == WEIR_OK;
    writer->has_blocks = writer->has_time = false;
    return status;
}

weir_status_t weir_writer_counters(const weir_writer_t *writer, weir_counters_t *counters)
{
    if (!writer)
        return fail(WEIR_INVALID, "the writer is NULL");
    weir_counters_t sum = {.committed = writer->committed};
    for (size_t i = 0; i < writer->outlet_count; i++) {
        sum.dropped += writer->outlets[i].counters.dropped;
        sum.discarded += writer->outlets[i].counters.discarded;
        sum.spilled += writer->outlets[i].counters.spilled;
    }
    return sized_give(counters, &sum, sizeof sum);
}

static weir_status_t check_nothing_is_left(const weir_writer_t *writer)
{
    const char *label = writer->outlets[0].location->label;
    if (writer->has_blocks)
        return fail(WEIR_INVALID,
                    "%s: closing discarded the uncommitted step %" PRIu64
                    "; call weir_commit() first",
                    label, writer->committed);
    if (writer->statements.size > 0 && writer->opened.group.rank == 0)
        log_warning("%s: attributes set after the last commit are not kept", label);
    return WEIR_OK;
}

weir_status_t weir_writer_close(weir_writer_t *writer)
{
    if (!writer)
        return WEIR_OK;
    failure_t uncommitted = {0};
    failure_t failure = {0};
    bool is_root = writer->opened.group.rank == 0;
    failure_keep(&uncommitted, group_agree(&writer->opened.group, check_nothing_is_left(writer)));
    discard_step(writer, 0);
    /* Few programs look at what close returns, so every loss is logged too. */
    if (uncommitted.status != WEIR_OK && is_root)
        log_warning("%s", uncommitted.text);
    for (size_t i = 0; i < writer->outlet_count; i++)
        if (failure_keep(&failure, outlet_close(&writer->outlets[i], true)) != WEIR_OK && is_root)
            log_warning("%s", weir_last_error());
    free_writer(writer);
    return failure_raise(failure.status != WEIR_OK ? &failure : &uncommitted);
}

void weir_writer_abort(weir_writer_t *writer)
{
    if (!writer)
        return;
    failure_t cause = {0};
    failure_keep(&cause, WEIR_CANCELLED);
    discard_step(writer, 0);
    for (size_t i = 0; i < writer->outlet_count; i++)
        (void)outlet_close(&writer->outlets[i], false);
    free_writer(writer);
    failure_raise(&cause);
}
