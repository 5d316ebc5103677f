/* Opening a reader's engine, and asking it for the profiles of the runs that wrote there. */
#include <stdlib.h>

#include "array/reader.h"
#include "array/remark.h"

weir_status_t inlet_open(const opened_t *opened, const location_t *location, locations_t *resolved,
                         inlet_t **result)
{
    inlet_t *inlet = calloc(1, sizeof *inlet);
    weir_status_t mine = inlet ? WEIR_OK : fail_memory();
    if (inlet) {
        inlet->location = location;
        inlet->opening = opening_for(opened, location);
        inlet->opening.follows_run = resolved || opened->locations.by_section;
        mine = location->engine->reader->open(&inlet->opening, &inlet->self);
    }
    failure_t failure = {0};
    failure_keep(&failure,
                 status_context(group_agree(&opened->group, mine), "%s", location->label));
    if (failure.status == WEIR_OK && inlet) {
        inlet->resolved = resolved ? *resolved : (locations_t){0};
        inlet->reporter = opened->reporter;
        if (inlet->reporter)
            inlet->place = reporter_place(inlet->reporter, location->engine->name,
                                          location->real_path, 0, false);
        *result = inlet;
        return WEIR_OK;
    }
    if (mine == WEIR_OK)
        location->engine->reader->close(inlet->self);
    if (resolved)
        locations_free(resolved);
    free(inlet);
    return failed_with(failure_raise(&failure));
}

void inlet_close(inlet_t *inlet)
{
    if (!inlet)
        return;
    inlet->location->engine->reader->close(inlet->self);
    if (inlet->reporter)
        reporter_close_place(inlet->reporter, inlet->place, true);
    view_free(&inlet->view);
    locations_free(&inlet->resolved);
    free(inlet);
}

/* Each remark has its run's figures so far, so a run's last one stands for all. */
static weir_status_t list_profiles(scratch_t *scratch, weir_bytes_t remarks,
                                   const weir_profile_t *const **result, size_t *count)
{
    ARRAY_OF(weir_profile_t *) list = {0};
    weir_status_t status = WEIR_OK;
    uint64_t run = 0;
    for (weir_cursor_t in = weir_cursor(remarks.data, remarks.size); in.left > 0;) {
        remark_t remark;
        if ((status = remark_next(&in, &remark)) != WEIR_OK)
            break;
        if (list.count > 0 && remark.run == run)
            remark.profile.first_step = list.items[--list.count]->first_step;
        run = remark.run;
        weir_profile_t *kept = scratch_copy(scratch, &remark.profile, sizeof *kept);
        if (!kept || !ARRAY_PUSH(list, kept)) {
            status = fail_memory();
            break;
        }
    }
    if (status == WEIR_OK && list.count > 0) {
        *result = scratch_copy(scratch, (void *)list.items, list.count * sizeof(void *));
        *count = *result ? list.count : 0;
        status = *result ? WEIR_OK : fail_memory();
    }
    free((void *)list.items);
    return status;
}

weir_status_t weir_profiles(weir_reader_t *reader, const weir_profile_t *const **profiles,
                            size_t *count)
{
    if (!reader || !profiles || !count)
        return fail(WEIR_INVALID, "weir_profiles() needs a reader and places for its results");
    *profiles = NULL;
    *count = 0;
    scratch_reset(&reader->profiles);
    const weir_engine_reader_t *engine = reader->home->location->engine->reader;
    weir_buffer_t remarks = {0};
    weir_status_t status =
        engine->remarks ? engine->remarks(reader->home->self, &remarks) : WEIR_OK;
    if (status == WEIR_OK)
        status = list_profiles(&reader->profiles, buffer_contents(&remarks), profiles, count);
    weir_buffer_free(&remarks);
    return reader_named(reader, status);
}
