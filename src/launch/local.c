#include "launch/launcher.h"

static void prepare(const weir_launch_options_t *options, invocation_t *invocation)
{
    invocation_add(invocation, options->command);
    invocation->environment = options->environment;
    invocation->folder = options->folder;
}

const launcher_t local_launcher = {.name = "local", .prepare = prepare};
