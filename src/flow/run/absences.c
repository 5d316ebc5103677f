/* A stream's writer keeps its steps until its readers have attached, and fails if they never do. So
 * the runner attaches in place of one that has ended first, and leaves again.
 *
 * The writer only counts its readers. To take no living reader's place, the runner waits until each
 * of those has had a step. */
#include <stdlib.h>

#include <weir/array.h>

#include "flow/run/run.h"

void absences_note(run_t *run, job_t *reader)
{
    FOR_USES(use, run, reader->task)
    {
        absence_t absence = {reader, reader->attempt, use->place};
        if (use->role == ROLE_READ && place_medium(use->place) == MEDIUM_STREAM &&
            !(reader->streams & stream_bit(run, use)))
            check(run, ARRAY_PUSH(run->absences, absence) ? WEIR_OK : fail_memory());
    }
}

/* False if the writer may yet wait: it has not opened the stream, has no step, or is silent. */
static bool stand_in(run_t *run, const absence_t *absence)
{
    weir_options_t options = WEIR_OPTIONS_INIT;
    options.config = getenv("WEIR_CONFIG") ? getenv("WEIR_CONFIG") : "/dev/null";
    buffer_print(&run->work, "stream:");
    words_escape(&run->work, place_path(absence->stream), SPECIAL_MARKS);
    buffer_print(&run->work, "?timeout=1s");
    const char *location = work_copy(run);

    weir_stream_status_t *status = NULL;
    if (weir_stream_status(location, &options, &status) != WEIR_OK || !status)
        return false;
    bool is_awaited = status->awaited_readers > 0, has_step = status->held_steps > 0;
    free(status);
    if (!is_awaited || !has_step)
        return !is_awaited;

    weir_reader_t *reader = NULL;
    bool has_attached = weir_reader_open(&reader, location, &options) == WEIR_OK &&
                        weir_next_step(reader, 1) == WEIR_OK;
    (void)weir_reader_close(reader);
    if (has_attached)
        tell(run, true, "%s ended without reading stream:%s, whose writer goes on",
             job_name(run, absence->reader), basename(place_path(absence->stream)));
    return has_attached;
}

static bool settle(run_t *run, const absence_t *absence)
{
    bool has_writer = false, has_latecomer = false;
    FOR_GANG (member, run, first_of_gang(run, absence->reader)) {
        FOR_USES(use, run, member->task)
        {
            if (use->place != absence->stream || member->state != STATE_RUNNING)
                continue;
            has_writer |= use->role == ROLE_WRITE && !member->stopping;
            has_latecomer |= use->role == ROLE_READ && !(member->streams & stream_bit(run, use));
        }
    }
    return !has_writer || absence->reader->attempt != absence->attempt ||
           (!has_latecomer && stand_in(run, absence));
}

void absences_tend(run_t *run)
{
    double began = clock_now();
    if (began < run->absences_due)
        return;
    for (size_t i = run->absences.count; i-- > 0; scratch_reset(&run->passing))
        if (settle(run, &run->absences.items[i]))
            run->absences.items[i] = run->absences.items[--run->absences.count];
    /* A writer that does not answer takes no more than a tenth of the runner's time. */
    run->absences_due = clock_deadline(9 * (clock_now() - began));
}
