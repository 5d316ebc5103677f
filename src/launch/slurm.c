#include "launch/slurm.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "launch/launcher.h"

enum { CLEAR_SECONDS = 120 };

static weir_status_t await_command(weir_process_t *command, const slurm_deadline_t *deadline,
                                   weir_exit_t *exit)
{
    weir_status_t status;
    while ((status = weir_process_wait(command, 0.25, exit)) == WEIR_TIMEOUT)
        if (clock_left(*deadline) == 0)
            return fail(WEIR_TIMEOUT, "Slurm does not answer");
    return status;
}

/* The caller frees *output, if it asks for it. */
static weir_status_t ask(const char *const *words, const slurm_deadline_t *deadline, char **output)
{
    weir_process_t *command;
    weir_exit_t exit;
    TRY(weir_launch(&command, WEIR_LAUNCH(.command = words, .output = WEIR_OUTLET_KEEP,
                                          .errors = WEIR_OUTLET_KEEP)));
    weir_status_t status = await_command(command, deadline, &exit);
    const char *errors = weir_process_errors(command).data;
    if (status == WEIR_OK && (exit.code != 0 || exit.signal != 0))
        status =
            fail(WEIR_PEER_LOST, "%s failed: %.*s", words[0], (int)strcspn(errors, "\n"), errors);
    if (status == WEIR_OK && output && !(*output = strdup(weir_process_output(command).data)))
        status = fail_memory();
    weir_process_free(command);
    return status;
}

static bool is_final(const char *state)
{
    static const char *const finals[] = {"COMPLETED", "FAILED",    "CANCELLED",
                                         "TIMEOUT",   "NODE_FAIL", "PREEMPTED",
                                         "BOOT_FAIL", "DEADLINE",  "OUT_OF_MEMORY"};
    for (size_t i = 0; i < COUNT_OF(finals); i++)
        if (strcmp(state, finals[i]) == 0)
            return true;
    return false;
}

weir_status_t slurm_find(const char *tag, const slurm_deadline_t *deadline, slurm_job_t *job)
{
    char *listing = NULL, *rest;
    TRY(ask(WORDS("squeue", "--noheader", "--me", "--all", "--states=all", "--sort=i", "--name",
                  tag, "--Format=State:31,exit_code:12"),
            deadline, &listing));
    *job = (slurm_job_t){.ended = true};
    for (char *line = strtok_r(listing, "\n", &rest); line && job->ended;
         line = strtok_r(NULL, "\n", &rest)) {
        int length = (int)strcspn(line, " ");
        if (line[length - (length > 0)] == ':') /* the heading of a cluster */
            continue;
        snprintf(job->state, sizeof job->state, "%.*s", length, line);
        job->status = (int)strtol(line + length, NULL, 10);
        job->ended = is_final(job->state);
    }
    free(listing);
    return WEIR_OK;
}

weir_status_t slurm_cancel(const char *tag, const slurm_deadline_t *deadline)
{
    char user[32];
    snprintf(user, sizeof user, "--user=%u", getuid());
    return ask(WORDS("scancel", "--quiet", user, "--name", tag), deadline, NULL);
}

/* squeue cannot choose steps by name, nor scancel. */
static weir_status_t cancel_steps(const char *tag, const slurm_deadline_t *deadline, bool *gone)
{
    char *listing = NULL, *rest;
    TRY(ask(WORDS("squeue", "--noheader", "--me", "--all", "--steps", "--format=%i %j"), deadline,
            &listing));
    weir_status_t status = WEIR_OK;
    for (char *line = strtok_r(listing, "\n", &rest); line && status == WEIR_OK;
         line = strtok_r(NULL, "\n", &rest)) {
        const char *id = strsep(&line, " ");
        if (line && strcmp(line, tag) == 0) {
            *gone = false;
            status = ask(WORDS("scancel", "--quiet", id), deadline, NULL);
        }
    }
    free(listing);
    return status;
}

static weir_status_t clear_once(const char *tag, bool steps_too, const slurm_deadline_t *deadline,
                                bool *gone)
{
    slurm_job_t job;
    TRY(slurm_find(tag, deadline, &job));
    *gone = job.ended;
    if (!job.ended && strcmp(job.state, "COMPLETING") != 0)
        return slurm_cancel(tag, deadline);
    return steps_too && job.ended ? cancel_steps(tag, deadline, gone) : WEIR_OK;
}

weir_status_t slurm_clear(const char *tag, bool steps_too)
{
    slurm_deadline_t deadline = clock_deadline(CLEAR_SECONDS);
    double pause = 0.1;
    while (clock_left(deadline) > 0) {
        bool gone = false;
        weir_status_t status = clear_once(tag, steps_too, &deadline, &gone);
        if (status == WEIR_OK ? gone : status != WEIR_PEER_LOST)
            return status_context(status, "cannot cancel '%s'", tag);
        clock_sleep(pause);
        pause = MIN(pause * 2, 5);
    }
    return fail(WEIR_TIMEOUT, "Slurm has not ended '%s' after %d s; see squeue", tag,
                CLEAR_SECONDS);
}
