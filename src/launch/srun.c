/* The program goes in a script, since srun takes a lone colon among its arguments for the start of
 * another program, and runs in /tmp if it cannot enter the folder. */
#include "launch/launcher.h"
#include "launch/script.h"
#include "launch/slurm.h"

void srun_add_step(const weir_launch_options_t *options, invocation_t *invocation)
{
    if (options->host || options->ranks <= 1)
        invocation_add(invocation, WORDS("--nodes=1"));
    invocation_print(invocation, "--ntasks=%d", MAX(options->ranks, 1));
    /* Without --overlap a step waits until the node's other steps have ended. */
    invocation_add(invocation, WORDS("--overlap", "--quiet"));
    if (options->ranks > 1)
        invocation_add(invocation, WORDS("--kill-on-bad-exit=1"));
    /* Without --whole, steps that overlap would be confined to the same few cores. */
    if (options->cores > 1)
        invocation_add(
            invocation,
            WORDS(invocation_text(invocation, "--cpus-per-task=%d", options->cores), "--whole"));
    if (options->host)
        invocation_print(invocation, "--nodelist=%s", options->host);
    if (options->tag)
        invocation_print(invocation, "--job-name=%s", options->tag);
    weir_buffer_t script = {0};
    script_add_program(&script, options);
    invocation_add_script(invocation, &script);
}

/* It is a step of the allocation that the caller was in, or else a job. */
static weir_status_t cancel(const weir_launch_options_t *options)
{
    return slurm_clear(options->tag, true);
}

const launcher_t srun_launcher = {.name = "srun",
                                  .program = "srun",
                                  .needs_notice = true,
                                  .prepare = srun_add_step,
                                  .cancel = cancel};
