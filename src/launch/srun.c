/* The program goes in a script, since srun takes a lone colon among its arguments for the start of
 * another program, and runs in /tmp if it cannot enter the folder. */
#include <signal.h>

#include "launch/launcher.h"
#include "launch/script.h"

static void prepare(const weir_launch_options_t *options, invocation_t *invocation)
{
    /* Without --overlap a step waits until the node's other steps have ended. */
    invocation_add(invocation, WORDS("--nodes=1", "--ntasks=1", "--overlap", "--quiet"));
    invocation_print(invocation, "--nodelist=%s", options->host);
    invocation_add(invocation, WORDS("/bin/sh", "-c"));

    weir_buffer_t script = {0};
    script_add_program(&script, options);
    weir_buffer_u8(&script, 0);
    if (script.failed)
        invocation->failed = true;
    else
        invocation_print(invocation, "%s", (const char *)script.data);
    weir_buffer_free(&script);
}

/* On SIGTERM srun kills its tasks, which SIGKILL would leave it no time for. */
const launcher_t srun_launcher = {
    .name = "srun", .remote = true, .stop_signal = SIGTERM, .prepare = prepare};
