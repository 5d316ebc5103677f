/* Moving from step to step, and looking things up in the current one. */
#include "array/reader.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "array/loan.h"
#include "array/record.h"

static weir_status_t no_reader(void)
{
    return fail(WEIR_INVALID, "the reader is NULL");
}

static void free_reader(weir_reader_t *reader)
{
    inlet_close(reader->detour);
    inlet_close(reader->home);
    weir_buffer_free(&reader->trail.bytes);
    scratch_free(&reader->profiles);
    usage_free(&reader->usage);
    reader_forget_lookups(reader);
    free(reader->lookups.items);
    free(reader->located.items);
    batch_free(&reader->batch);
    view_free(&reader->view);
    scratch_free(&reader->lent);
    weir_buffer_free(&reader->shared_record);
    opened_close(&reader->opened);
    free(reader);
}

static weir_status_t open_engine(weir_reader_t *reader, const location_t *location)
{
    TRY(inlet_open(&reader->opened, location, NULL, &reader->home));
    return reader_use(reader, reader->home);
}

weir_status_t weir_reader_open(weir_reader_t **result, const char *name,
                               const weir_options_t *options)
{
    if (!result)
        return fail(WEIR_INVALID, "weir_reader_open() has nowhere to put the reader");
    *result = NULL;
    opened_t opened;
    weir_reader_t *reader = calloc(1, sizeof *reader);
    weir_status_t status =
        opened_open(&opened, name, options, WEIR_FOR_READER, reader ? WEIR_OK : fail_memory());
    if (status != WEIR_OK || !reader) {
        free(reader);
        return status;
    }
    reader->opened = opened;
    status = open_engine(reader, &opened.locations.items[0]);
    if (status == WEIR_OK)
        *result = reader;
    else
        free_reader(reader);
    return status;
}

/* The engine may hand the step's memory back, so no rank leaves until all have finished with it. */
static weir_status_t leave_step(weir_reader_t *reader)
{
    if (!reader->owes_leave)
        return WEIR_OK;
    loans_recall(&reader->loans);
    weir_status_t status = reader->opened.reporting ? usage_leave(&reader->usage, &reader->opened)
                                                    : group_agree(&reader->opened.group, WEIR_OK);
    if (reader->engine->leave)
        reader->engine->leave(reader->self);
    scratch_reset(&reader->lent);
    reader->owes_leave = reader->in_step = false;
    return status;
}

weir_status_t reader_use(weir_reader_t *reader, inlet_t *inlet)
{
    weir_status_t status = leave_step(reader);
    if (inlet == reader->inlet)
        return status;
    if (reader->inlet)
        reader->inlet->view = reader->view;
    reader->view = inlet->view;
    inlet->view = (view_t){0};
    reader_forget_lookups(reader);
    reader->inlet = inlet;
    reader->label = inlet->location->label;
    reader->engine = inlet->location->engine->reader;
    reader->self = inlet->self;
    return status;
}

static weir_status_t share_record(weir_reader_t *reader, weir_status_t status,
                                  weir_record_t *record)
{
    const group_t *group = &reader->opened.group;
    weir_buffer_t *shared = &reader->shared_record;
    if (group->ranks == 1)
        return status;
    weir_buffer_clear(shared);
    if (group->rank == 0 && status == WEIR_OK)
        record_encode(record, shared);
    TRY(group_share(group, status, shared));
    return record_decode(buffer_contents(shared), record);
}

/* `status` and `record` are what the engine gave rank 0. */
static weir_status_t enter_step(weir_reader_t *reader, weir_status_t status, weir_record_t *record)
{
    TRY(share_record(reader, status, record));
    reader->owes_leave = true;
    reader->expected_variable = 0;
    status = view_update(&reader->view, record);
    if (status == WEIR_OK)
        status = reader->engine->enter(reader->self, &reader->view.step, record->directions);
    TRY(group_agree(&reader->opened.group, status));
    reader->in_step = true;
    if (reader->opened.reporting)
        usage_enter(&reader->usage, &reader->opened, reader->inlet->place, record->step);
    return WEIR_OK;
}

weir_status_t reader_next(weir_reader_t *reader, double timeout)
{
    weir_record_t record = {0};
    weir_status_t status = leave_step(reader);
    if (status == WEIR_OK && reader->opened.group.rank == 0)
        status = isnan(timeout) ? fail(WEIR_INVALID, "the time to wait is NaN")
                                : reader->engine->next(reader->self, timeout, &record);
    return enter_step(reader, status, &record);
}

weir_status_t weir_release_step(weir_reader_t *reader)
{
    return reader ? leave_step(reader) : no_reader();
}

static weir_status_t no_random_access(void)
{
    return fail(WEIR_UNSUPPORTED, "its steps can only be read in order, with weir_next_step()");
}

static const weir_engine_reader_t *home_engine(const weir_reader_t *reader)
{
    return reader->home->location->engine->reader;
}

weir_status_t reader_enter(weir_reader_t *reader, uint64_t index)
{
    weir_record_t record = {0};
    weir_status_t status = leave_step(reader);
    if (status == WEIR_OK && reader->opened.group.rank == 0)
        status = reader->engine->seek(reader->self, index, &record);
    return enter_step(reader, status, &record);
}

weir_status_t reader_seek(weir_reader_t *reader, uint64_t index)
{
    if (!home_engine(reader)->seek)
        return no_random_access();
    TRY(reader_use(reader, reader->home));
    uint64_t shift = reader->trail.shift;
    TRY(reader_enter(reader, index - shift));
    reader->trail = (trail_t){.leg = reader->view.route.leg,
                              .next_index = index - shift + 1,
                              .shift = shift,
                              .bytes = reader->trail.bytes};
    reader->view.step.index += shift;
    return WEIR_OK;
}

weir_status_t weir_seek(weir_reader_t *reader, uint64_t index)
{
    return reader ? reader_named(reader, reader_seek(reader, index)) : no_reader();
}

weir_status_t reader_history(weir_reader_t *reader, weir_reader_t **result)
{
    if (!home_engine(reader)->seek)
        return no_random_access();
    if (!reader->history) {
        weir_reader_t *history = calloc(1, sizeof *history);
        if (!history)
            return fail_memory();
        weir_status_t status = group_open(&history->opened.group, (weir_group_t){0});
        if (reader->opened.reporter)
            history->opened.reporting = reporter_open(
                &history->opened.reporter, reader->home->location->label, WEIR_FOR_READER, 1);
        if (status == WEIR_OK)
            status = open_engine(history, reader->home->location);
        if (status != WEIR_OK) {
            free_reader(history);
            return status;
        }
        history->trail.shift = reader->trail.shift;
        reader->history = history;
    }
    *result = reader->history;
    return WEIR_OK;
}

weir_status_t weir_step_count(weir_reader_t *reader, uint64_t *count)
{
    if (!reader || !count)
        return fail(WEIR_INVALID, "weir_step_count() needs a reader and a place for the count");
    if (!home_engine(reader)->count)
        return reader_named(reader, no_random_access());
    const group_t *group = &reader->opened.group;
    *count = 0;
    weir_status_t status =
        group->rank == 0 ? home_engine(reader)->count(reader->home->self, count) : WEIR_OK;
    TRY(reader_named(reader, group_agree(group, status)));
    *count += reader->trail.shift;
    return group_broadcast(group, count, sizeof *count);
}

weir_status_t weir_reader_close(weir_reader_t *reader)
{
    if (!reader)
        return WEIR_OK;
    (void)weir_reader_close(reader->history);
    weir_status_t status = leave_step(reader);
    free_reader(reader);
    return status;
}

const weir_step_t *weir_current_step(const weir_reader_t *reader)
{
    return reader && reader->in_step ? &reader->view.step : NULL;
}

static weir_status_t check_in_step(const weir_reader_t *reader)
{
    if (!reader)
        return no_reader();
    if (!reader->in_step)
        return fail(WEIR_INVALID, "there is no current step; call weir_next_step() first");
    return WEIR_OK;
}

weir_status_t reader_find(weir_reader_t *reader, const char *name, const weir_variable_t **variable)
{
    TRY(check_in_step(reader));
    if (!name)
        return fail(WEIR_INVALID, "the variable's name is NULL");
    /* Programs mostly read in the order that was written, which saves the hashing. */
    const layout_t *layout = &reader->view.layout;
    size_t expected = reader->expected_variable;
    const variable_t *found =
        expected < layout->variables.count ? layout->variables.items[expected] : NULL;
    if (!found || strcmp(found->shown.name, name) != 0)
        found = names_find(&layout->by_name, name);
    if (!found)
        return fail(WEIR_NOT_FOUND, "step %" PRIu64 " has no variable '%s'",
                    reader->view.step.index, name);
    reader->expected_variable = found->position + 1;
    *variable = &found->shown;
    return WEIR_OK;
}

weir_status_t reader_find_to_read(weir_reader_t *reader, const char *name,
                                  const weir_variable_t **variable)
{
    TRY(reader_find(reader, name, variable));
    if (reader->opened.reporting)
        usage_mark(&reader->usage, &reader->opened, name);
    return WEIR_OK;
}

weir_status_t reader_find_block(const weir_variable_t *variable, size_t index,
                                const weir_block_t **block)
{
    if (index >= variable->block_count)
        return fail(WEIR_NOT_FOUND, "variable '%s' has %zu blocks, so none is number %zu",
                    variable->name, variable->block_count, index);
    *block = variable->blocks[index];
    return WEIR_OK;
}

weir_status_t weir_find_variable(weir_reader_t *reader, const char *name,
                                 const weir_variable_t **variable)
{
    if (!variable)
        return fail(WEIR_INVALID, "weir_find_variable() has nowhere to put the variable");
    *variable = NULL;
    return reader_named(reader, reader_find(reader, name, variable));
}

static weir_status_t find_attribute(weir_reader_t *reader, const char *variable, const char *name,
                                    const weir_attribute_t **attribute)
{
    const weir_variable_t *found;
    TRY(variable ? reader_find(reader, variable, &found) : check_in_step(reader));
    const note_t *note = notes_find(&reader->view.notes, variable);
    *attribute = note ? names_find(&note->by_name, name) : NULL;
    if (*attribute)
        return WEIR_OK;
    if (variable)
        return fail(WEIR_NOT_FOUND, "variable '%s' has no attribute '%s'", variable, name);
    return fail(WEIR_NOT_FOUND, "there is no global attribute '%s'", name);
}

weir_status_t weir_find_attribute(weir_reader_t *reader, const char *variable, const char *name,
                                  const weir_attribute_t **attribute)
{
    if (!name || !attribute)
        return fail(WEIR_INVALID,
                    "weir_find_attribute() needs a name and a place for the attribute");
    *attribute = NULL;
    return reader_named(reader, find_attribute(reader, variable, name, attribute));
}
