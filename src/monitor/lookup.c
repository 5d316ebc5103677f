/* Asking the scheduler for its jobs. After a failure, the last answer stands. */
#include "monitor/hub.h"
#include "monitor/metrics.h"

enum { MOST_WORDS = 64, PATIENCE_SECONDS = 60 };

static weir_status_t start(hub_t *hub)
{
    const char *usual = hub->config.jobs == JOBS_SLURM ? SQUEUE_COMMAND : APSTAT_COMMAND;
    char *text = strdup(hub->config.jobs_command ? hub->config.jobs_command : usual), *rest = text;
    if (!text)
        return fail_memory();
    const char *words[MOST_WORDS + 1];
    size_t count = 0;
    while (count <= MOST_WORDS && (words[count] = strtok_r(rest, BLANKS, &rest)))
        count++;
    weir_status_t status =
        count > MOST_WORDS
            ? fail(WEIR_INVALID, "jobs_command has over %d words", MOST_WORDS)
            : weir_launch(&hub->lookup, WEIR_LAUNCH(.command = words, .output = WEIR_OUTLET_KEEP,
                                                    .errors = WEIR_OUTLET_KEEP, .keep = 64 * MIB));
    free(text);
    return status;
}

static weir_status_t finish(hub_t *hub, weir_exit_t exit)
{
    const char *errors = weir_process_errors(hub->lookup).data;
    if (exit.code != 0 || exit.signal != 0)
        return fail(WEIR_IO, "the command failed: %.*s", (int)strcspn(errors, "\n"), errors);
    if (weir_process_overflowed(hub->lookup))
        return fail(WEIR_FULL, "the command wrote over 64 MiB");
    char *text = strdup(weir_process_output(hub->lookup).data);
    if (!text)
        return fail_memory();
    weir_buffer_t table = {0};
    (hub->config.jobs == JOBS_SLURM ? table_from_squeue : table_from_apstat)(text, &table);
    free(text);
    weir_status_t status = weir_buffer_status(&table);
    if (status != WEIR_OK || bytes_equal(buffer_contents(&table), buffer_contents(&hub->table))) {
        weir_buffer_free(&table);
        return status;
    }
    weir_buffer_free(&hub->table);
    hub->table = table;
    hub->table_number++;
    hub->table_is_wanted = true;
    pthread_mutex_lock(&hub->lock);
    status = jobs_load(&hub->jobs, buffer_contents(&table), NULL);
    pthread_mutex_unlock(&hub->lock);
    return status;
}

weir_status_t lookup_advance(hub_t *hub)
{
    bool is_first = hub->looked_up_at == 0;
    double waited = clock_now() - hub->looked_up_at;
    weir_status_t status;
    if (hub->lookup) {
        weir_exit_t exit;
        status = weir_process_wait(hub->lookup, 0.005, &exit);
        if (status == WEIR_TIMEOUT && waited < PATIENCE_SECONDS)
            return WEIR_OK;
        if (status == WEIR_TIMEOUT)
            fail(status, "the command has not ended within %d s", PATIENCE_SECONDS);
        else if (status == WEIR_OK)
            status = finish(hub, exit);
    } else if (hub->config.jobs == JOBS_NONE || (!is_first && waited < hub->config.jobs_interval)) {
        return WEIR_OK;
    } else {
        hub->looked_up_at = clock_now();
        /* A command that cannot be started at all is a mistake in the settings. */
        if ((status = start(hub)) == WEIR_OK || is_first)
            return status_context(status, "cannot look up the jobs");
    }
    if (status != WEIR_OK && !hub->lookup_has_failed)
        log_warning("cannot look up the jobs: %s", weir_last_error());
    hub->lookup_has_failed = status != WEIR_OK;
    weir_process_free(hub->lookup);
    hub->lookup = NULL;
    return WEIR_OK;
}
