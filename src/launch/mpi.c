/* The program goes in a script, since mpirun takes a lone colon among its arguments for the start
 * of another program, and since each MPI has its own way to pass variables to other nodes. */
#include <stdio.h>
#include <stdlib.h>

#include "launch/launcher.h"
#include "launch/script.h"

/* Left to themselves, several mpiruns bind their ranks to the same first cores. These are variables
 * and not options, so that each MPI passes over the others', and the user's own come first. */
static const struct {
    const char *name, *value;
} defaults[] = {
    {"OMPI_MCA_hwloc_base_binding_policy", "none"}, /* Open MPI 4 */
    {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
    {"PRTE_MCA_hwloc_default_binding_policy", "none"}, /* Open MPI 5 */
    {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
    {"HYDRA_BINDING", "none"}, /* MPICH */
};

/* Open MPI's mpiruns share a folder, which one that ends removes from under one that starts. */
#define SESSION "OMPI_MCA_orte_top_session_dir"

static short_text_t ranks_text(const weir_launch_options_t *options)
{
    short_text_t text;
    snprintf(text.s, sizeof text.s, "%d", MAX(options->ranks, 1));
    return text;
}

static void prepare(const weir_launch_options_t *options, invocation_t *invocation)
{
    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        if (!getenv(defaults[i].name))
            invocation_set(invocation, invocation_text(invocation, "%s=%s", defaults[i].name,
                                                       defaults[i].value));
    const char *temporary = getenv("TMPDIR");
    invocation_set(invocation,
                   invocation_text(invocation, SESSION "=%s/%s",
                                   temporary && *temporary ? temporary : "/tmp", unique_word().s));
    for (const char *const *setting = options->environment; setting && *setting; setting++)
        invocation_set(invocation, *setting);

    if (options->host)
        invocation_add(invocation, WORDS("-host", options->host));
    invocation_add(invocation,
                   WORDS("-n", invocation_text(invocation, "%s", ranks_text(options).s)));
    weir_buffer_t script = {0};
    script_add_program(&script, options);
    invocation_add_script(invocation, &script);
}

void mpi_add_to_script(weir_buffer_t *script, const weir_launch_options_t *options)
{
    for (size_t i = 0; i < COUNT_OF(defaults); i++) {
        char line[200];
        snprintf(line, sizeof line, "export %s=\"${%s-%s}\" && ", defaults[i].name,
                 defaults[i].name, defaults[i].value);
        script_add(script, line);
    }
    script_add_word(script, "export " SESSION "=\"${TMPDIR:-/tmp}\"/", unique_word().s);
    script_add(script, " && ");
    script_add_setting(script, options);

    weir_launch_options_t rank = *options;
    rank.folder = NULL; /* mpirun is in it, and starts the ranks there */
    weir_buffer_t inner = {0};
    script_add_program(&inner, &rank);
    weir_buffer_u8(&inner, 0);
    script_add_word(script, "exec mpirun -n ", ranks_text(options).s);
    if (inner.failed)
        script->failed = true;
    else
        script_add_word(script, " /bin/sh -c ", (const char *)inner.data);
    weir_buffer_free(&inner);
}

const launcher_t mpi_launcher = {
    .name = "mpi", .program = "mpirun", .needs_notice = true, .prepare = prepare};
