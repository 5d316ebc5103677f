#include "cli/source.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/interrupt.h"
#include "cli/message.h"
#include "cli/support.h"
#include "cli/team.h"
#include "cli/text.h"

#define INTERRUPT_LATENCY 0.2 /* seconds */

static const weir_options_t *options_of(const source_t *source)
{
    return source->mode & SOURCE_TOGETHER ? team_options() : NULL;
}

weir_status_t source_open(source_t *source, const char *name, unsigned mode)
{
    *source = (source_t){.mode = mode};
    const char *overrides = mode & SOURCE_NEWEST_STEP ? "observe=on" : NULL;
    weir_status_t status =
        weir_resolve(name, WEIR_FOR_READER, overrides, NULL, &source->resolution);
    TRY(mode & SOURCE_TOGETHER ? team_agree(status) : status);
    source->location = source->resolution->locations[0];
    source->label = source->location->label;
    source->is_file = source->location->stores;
    if (mode & SOURCE_TOGETHER) /* the reader goes by rank 0's weir.ini */
        TRY(team_broadcast(&source->is_file, sizeof source->is_file));
    source->first_step = (peer_t){.role = "the writer", .location = source->label};
    source->later_step = (peer_t){.role = "the next step", .location = source->label};

    if (!source->is_file)
        return WEIR_OK;
    TRY(weir_reader_open(&source->reader, source->resolution->text, options_of(source)));
    return weir_step_count(source->reader, &source->count);
}

void source_close(source_t *source)
{
    (void)weir_reader_close(source->reader);
    weir_resolution_free(source->resolution);
}

/* A stream's writer is waited for without limit, unless the user has set `timeout`. */
static weir_status_t check_patience(const source_t *source, double waited)
{
    const weir_setting_t *setting = weir_find_setting(source->location, "timeout");
    if (source->is_file || source->next_index > 0 || !setting || !setting->given)
        return WEIR_OK;
    double limit;
    const weir_option_t option = {.key = "timeout", .kind = WEIR_OPTION_SECONDS};
    TRY(weir_option_parse(&option, setting->value, &limit));
    if (limit < 0 || waited < limit)
        return WEIR_OK;

    weir_stream_status_t *report = NULL;
    weir_status_t status = weir_stream_status(source->resolution->text, NULL, &report);
    free(report);
    if (status != WEIR_NOT_FOUND)
        return WEIR_OK;
    return weir_fail(WEIR_TIMEOUT, "%s: no writer came within timeout=%s", source->label,
                     setting->value);
}

static weir_status_t await_step(source_t *source)
{
    if (!source->reader)
        TRY(weir_reader_open(&source->reader, source->resolution->text, options_of(source)));
    for (double began = seconds_now();;) {
        TRY(interrupt_check());
        weir_status_t status = weir_next_step(source->reader, INTERRUPT_LATENCY);
        if (status != WEIR_TIMEOUT)
            return status;
        status = check_patience(source, seconds_now() - began);
        TRY(source->mode & SOURCE_TOGETHER ? team_agree(status) : status);
    }
}

/* Takes in the outcome of a move to another step. */
static weir_status_t arrive(source_t *source, weir_status_t status)
{
    source->step = status == WEIR_OK ? weir_current_step(source->reader) : NULL;
    if (source->step) {
        source->next_index = source->step->index + 1;
    } else if (status == WEIR_CORRUPT && source->is_file) {
        source->next_index++;
    } else if (status == WEIR_END) {
        source->writer = WRITER_FINISHED;
    } else if (status == WEIR_PEER_LOST && source->is_file) {
        if (!(source->mode & SOURCE_QUIET))
            say("warning: the writer of %s did not finish; using its %" PRIu64 " committed step%s",
                source->label, source->next_index, plural(source->next_index));
        source->writer = WRITER_LOST;
        status = WEIR_END;
    }
    source->ended |= status == WEIR_END;
    return status;
}

/* At the end of the steps that a file held: learns whether there were to be more. */
static weir_status_t probe_ending(source_t *source)
{
    source->ended = true;
    source->step = NULL;
    weir_status_t status = weir_next_step(source->reader, 0);
    if (status != WEIR_OK && status != WEIR_TIMEOUT)
        return arrive(source, status);
    if (!(source->mode & SOURCE_QUIET))
        say("%s is still being written; using its %" PRIu64 " step%s so far", source->label,
            source->count, plural(source->count));
    return WEIR_END;
}

weir_status_t source_next(source_t *source)
{
    bool observed = !source->is_file && source->mode & SOURCE_NEWEST_STEP && source->step;
    if (source->ended || observed)
        return WEIR_END;
    if (source->is_file && source->mode & SOURCE_FILE_AS_IT_IS &&
        source->next_index >= source->count)
        return probe_ending(source);
    /* A step that a file holds already may be slow to come, but that is no wait for a peer. */
    if (source->next_index >= source->count)
        progress_await(source->next_index ? &source->later_step : &source->first_step);
    weir_status_t status = await_step(source);
    progress_await(NULL);
    return arrive(source, status);
}

weir_status_t source_seek(source_t *source, uint64_t index)
{
    if (source->step && source->step->index == index)
        return WEIR_OK;
    if (source->count > 0) {
        bool is_fresh = source->next_index == 0;
        source->next_index = MIN(index, source->count - 1);
        weir_status_t status = arrive(source, weir_seek(source->reader, source->next_index));
        /* Where old steps are no longer kept, the first that is comes next. */
        TRY(status == WEIR_NOT_FOUND && is_fresh ? WEIR_OK : status);
    }
    while (!source->step || source->step->index < index)
        TRY(source_next(source));
    return WEIR_OK;
}

weir_status_t source_seek_exactly(source_t *source, uint64_t index)
{
    weir_status_t status = source_seek(source, index);
    if (status == WEIR_END)
        return weir_fail(WEIR_NOT_FOUND, "%s has no step %" PRIu64 "; it has %" PRIu64 ", from 0",
                         source->label, index, source->next_index);
    TRY(status);
    if (source->step->index != index)
        return weir_fail(WEIR_NOT_FOUND, "%s has passed step %" PRIu64 "; it is at %" PRIu64,
                         source->label, index, source->step->index);
    return WEIR_OK;
}

void source_leave(source_t *source)
{
    if (source->count > 0 && !source->ended &&
        weir_seek(source->reader, source->count - 1) == WEIR_OK) {
        source->next_index = source->count;
        (void)arrive(source, weir_next_step(source->reader, 0));
    }
    (void)weir_reader_close(source->reader);
    source->reader = NULL;
    source->step = NULL;
}

void source_report_damage(const source_t *source)
{
    if (source->ended) /* it lies outside the steps */
        say("%s", weir_last_error());
    else
        say("step %" PRIu64 ": %s", source->next_index - 1, weir_last_error());
}

weir_status_t source_lacks(const source_t *source, const char *variable)
{
    return weir_fail(WEIR_NOT_FOUND, "%s has no variable '%s'; `weir ls` lists them", source->label,
                     variable);
}
