/* A job's script starts each program as a step, and leaves its exit code in a file: see job.h. */
#include <stdlib.h>
#include <unistd.h>

#include "launch/launcher.h"
#include "launch/script.h"
#include "launch/slurm.h"

static const char *absolute(invocation_t *invocation, const char *path)
{
    char *whole = io_absolute_path(path);
    invocation->failed |= !whole;
    const char *kept = invocation_text(invocation, "%s", whole ? whole : "");
    free(whole);
    return kept;
}

/* It lies beside the log, which is known to be on a file system that the job shares. */
static const char *verdict_path(const weir_launch_options_t *options, const char *tag,
                                invocation_t *invocation)
{
    const char *slash = options->log ? strrchr(options->log, '/') : NULL;
    int length = slash ? (int)(slash + 1 - options->log) : 0;
    return absolute(invocation, invocation_text(invocation, "%.*s.%s.exit", length,
                                                slash ? options->log : "", tag));
}

static void add_step(invocation_t *job, weir_launch_options_t program)
{
    invocation_t step = {0};
    program.host = program.tag = NULL;
    srun_add_step(&program, &step);
    script_add(&job->preamble, "{ srun");
    for (size_t i = 0; i < step.words.count; i++)
        script_add_word(&job->preamble, " ", step.words.items[i]);
    if (program.log)
        script_add_word(&job->preamble, " >>", absolute(job, program.log));
    script_add(&job->preamble, program.log ? " 2>&1; echo $?; } &\n" : " >&3; echo $?; } &\n");
    job->failed |= step.failed;
    invocation_free(&step);
}

/* Each step's exit code goes down a pipe, whose reader ends at the first that is not 0. Slurm ends
 * the other steps with the script. */
static void write_script(const weir_launch_options_t *options, invocation_t *invocation)
{
    weir_buffer_t *script = &invocation->preamble;
    script_add(script, "#!/bin/sh\ncut=\ntrap cut=143 TERM\n");
    if (options->log)
        script_add_word(script, "command exec >>", absolute(invocation, options->log));
    script_add(script, options->log ? " 2>&1\nexec 3>&1\n{\n" : "exec 3>&1\n{\n");
    add_step(invocation, *options);
    for (size_t i = 0; options->companions && options->companions[i]; i++)
        add_step(invocation, options_adopt(options->companions[i]));
    script_add(script, "} | while read -r code; do [ \"$code\" = 0 ] || exit \"$code\"; done\n");
    script_add_word(script, "code=${cut:-$?} verdict=", invocation->verdict);
    script_add(script, "\n[ -e \"$verdict\" ] && echo \"$code\" >\"$verdict\"\nexit \"$code\"\n");
}

static void prepare(const weir_launch_options_t *options, invocation_t *invocation)
{
    long ranks = MAX(options->ranks, 1);
    int cores = MAX(options->cores, 1);
    for (size_t i = 0; options->companions && options->companions[i]; i++) {
        weir_launch_options_t companion = options_adopt(options->companions[i]);
        ranks += MAX(companion.ranks, 1);
        cores = MAX(cores, companion.cores);
    }
    invocation->tag =
        options->tag ? options->tag : invocation_text(invocation, "%s", unique_word().s);
    invocation->verdict = verdict_path(options, invocation->tag, invocation);
    write_script(options, invocation);

    invocation_add(invocation, WORDS("--parsable", "--no-requeue"));
    invocation_print(invocation, "--job-name=%s", invocation->tag);
    invocation_print(invocation, "--ntasks=%ld", ranks);
    if (cores > 1)
        invocation_print(invocation, "--cpus-per-task=%d", cores);
    if (options->host)
        invocation_print(invocation, "--nodelist=%s", options->host);
    /* The script opens the log, since Slurm would read % and \ in its name as patterns. */
    if (options->log || options->output == WEIR_OUTLET_DISCARD)
        invocation_add(invocation, WORDS("--output=/dev/null"));
}

static weir_status_t cancel(const weir_launch_options_t *options)
{
    TRY(slurm_clear(options->tag, false));
    invocation_t memory = {0};
    unlink(verdict_path(options, options->tag, &memory));
    invocation_free(&memory);
    return WEIR_OK;
}

const launcher_t sbatch_launcher = {
    .name = "sbatch", .program = "sbatch", .batch = true, .prepare = prepare, .cancel = cancel};
