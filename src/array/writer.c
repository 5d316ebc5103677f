/* Opening and closing a writer. */
#include "array/writer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "array/steering.h"

#define FIRST_REPORT 5.0 /* seconds after the open */

static void free_writer(weir_writer_t *writer)
{
    opened_close(&writer->opened);
    notes_free(&writer->notes);
    weir_buffer_free(&writer->statements);
    gathered_free(&writer->gathered);
    constants_free(&writer->constants);
    scratch_free(&writer->reserved);
    weir_buffer_free(&writer->packed);
    free(writer->name);
    free(writer);
}

static weir_status_t prepare(weir_writer_t *writer, const char *name)
{
    if (!writer || !(writer->name = strdup(name ? name : "")))
        return fail_memory();
    writer->attempt = 1;
    writer->meter.began = clock_now();
    writer->outlets = (outlets_t){.opened = &writer->opened,
                                  .notes = &writer->notes,
                                  .constants = &writer->constants,
                                  .meter = &writer->meter};
    return WEIR_OK;
}

static weir_status_t open_outlets(weir_writer_t *writer)
{
    const opened_t *opened = &writer->opened;
    meter_t *meter = &writer->meter;
    writer->constants.keeps_all = opened->locations.reloads;
    writer->may_be_ruled = opened->reporting && opened->locations.reloads;
    weir_status_t status = steering_parse(opened->locations.steer, &writer->outlets.steering);
    if (status == WEIR_OK)
        status = io_random(&meter->report.run, sizeof meter->report.run);
    TRY(group_agree(&opened->group, status));
    TRY(group_broadcast(&opened->group, &meter->report.run, sizeof meter->report.run));
    TRY(outlets_switch(&writer->outlets, &opened->locations));
    meter->next_report = meter_charge(meter, PHASE_OPEN, meter->began) + FIRST_REPORT;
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
        opened_open(&opened, name, options, WEIR_FOR_WRITER, prepare(writer, name));
    if (status != WEIR_OK || !writer) {
        free(writer ? writer->name : NULL);
        free(writer);
        return status;
    }
    writer->opened = opened;
    status = open_outlets(writer);
    if (status == WEIR_OK)
        *result = writer;
    else
        weir_writer_abort(writer);
    return status;
}

weir_status_t weir_writer_counters(const weir_writer_t *writer, weir_counters_t *counters)
{
    if (!writer)
        return fail(WEIR_INVALID, "the writer is NULL");
    const outlets_t *outlets = &writer->outlets;
    weir_counters_t sum = outlets->counters;
    sum.committed = writer->committed;
    for (size_t i = 0; i < outlets->total; i++)
        counters_add(&sum, &outlets->items[i]->counters);
    return sized_give(counters, &sum, sizeof sum);
}

static weir_status_t check_nothing_is_left(const weir_writer_t *writer)
{
    const char *label = writer->opened.locations.items[0].label;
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
    writer_discard_step(writer, 0);
    /* Few programs look at what close returns, so every loss is logged too. */
    if (uncommitted.status != WEIR_OK && is_root)
        log_warning("%s", uncommitted.text);
    /* One destination's close may wait for a reader that is waiting at another. */
    if (writer->is_communicating)
        weir_begin_computation(writer);
    failure_keep(&failure, outlets_close(&writer->outlets, true, writer->committed));
    free_writer(writer);
    return failure_raise(failure.status != WEIR_OK ? &failure : &uncommitted);
}

void weir_writer_abort(weir_writer_t *writer)
{
    if (!writer)
        return;
    failure_t cause = {0};
    failure_keep(&cause, WEIR_CANCELLED);
    writer_discard_step(writer, 0);
    (void)outlets_close(&writer->outlets, false, writer->committed);
    free_writer(writer);
    failure_raise(&cause);
}
