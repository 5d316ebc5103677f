#include "web/data/source.h"

static weir_status_t attach(source_t *source, const char *location)
{
    TRY(weir_resolve(location, WEIR_FOR_READER, "observe=on&unsupported=skip", &source->options,
                     &source->resolution));
    source->is_stream = !source->resolution->locations[0]->stores;
    return weir_reader_open(&source->reader, source->resolution->text, &source->options);
}

weir_status_t source_open(source_t **opened, const char *name, const char *location,
                          const char *config)
{
    source_t *source = *opened = calloc(1, sizeof *source);
    if (!source)
        return fail_memory();
    *source = (source_t){.name = strdup(name), .options = WEIR_OPTIONS_INIT};
    source->options.config = config;
    weir_status_t status = source->name ? attach(source, location) : fail_memory();
    if (status != WEIR_OK) {
        source_close(source);
        *opened = NULL;
    }
    return status;
}

void source_close(source_t *source)
{
    if (!source)
        return;
    failure_t earlier = {0};
    failure_keep(&earlier, WEIR_IO);
    (void)weir_reader_close(source->reader);
    weir_resolution_free(source->resolution);
    free(source->name);
    free(source);
    failure_raise(&earlier);
}

/* Asking for a step gives up the current one, so first ask whether there is a newer. */
static weir_status_t observe(source_t *source)
{
    const weir_step_t *step = weir_current_step(source->reader);
    weir_stream_status_t *report = NULL;
    weir_status_t status = weir_stream_status(source->resolution->text, &source->options, &report);
    uint64_t committed = report ? report->committed : 0;
    free(report);
    if (source->patience == 0)
        TRY(status);
    if (step && committed <= step->index + 1)
        return WEIR_OK;
    if (committed == 0 && source->patience == 0)
        return fail(WEIR_NOT_FOUND, "%s has no steps yet", source->name);
    if (committed == 0)
        log_warning("waiting for a step of %s", source->name);
    status = weir_next_step(source->reader, fmax(source->patience, STREAM_ANSWER));
    return status == WEIR_END ? fail(WEIR_NOT_FOUND, "%s has ended", source->name) : status;
}

weir_status_t source_steps(source_t *source, steps_t *steps)
{
    *steps = (steps_t){0};
    if (source->is_stream) {
        TRY(observe(source));
        uint64_t index = weir_current_step(source->reader)->index;
        *steps = (steps_t){index, index + 1};
        return WEIR_OK;
    }
    TRY(weir_step_count(source->reader, &steps->end));
    /* Under keep=N the old steps are gone. */
    if (steps->end == 0 || source_seek(source, 0) != WEIR_NOT_FOUND)
        return WEIR_OK;
    for (uint64_t kept = steps->end - 1; steps->first < kept;) {
        uint64_t middle = steps->first + (kept - steps->first) / 2;
        if (source_seek(source, middle) == WEIR_NOT_FOUND)
            steps->first = middle + 1;
        else
            kept = middle;
    }
    return WEIR_OK;
}

weir_status_t source_seek(source_t *source, uint64_t step)
{
    const weir_step_t *current = weir_current_step(source->reader);
    if (current && (source->is_stream || current->index == step))
        return WEIR_OK;
    return source->is_stream ? observe(source) : weir_seek(source->reader, step);
}

const char *source_state(source_t *source, steps_t steps)
{
    if (source->is_stream)
        return "live";
    if (steps.end > 0)
        (void)source_seek(source, steps.end - 1);
    weir_status_t status = weir_next_step(source->reader, 0);
    return status == WEIR_OK || status == WEIR_TIMEOUT ? "live"
           : status == WEIR_PEER_LOST                  ? "lost"
                                                       : "finished";
}
