/* The calls that the command makes of libweir-flow, which is loaded at the first of them. Linking
 * it would put SQLite in every `weir`, and take the monitor's collector past its 8 MiB. */
#include <dlfcn.h>
#include <stdlib.h>

#include <weir/flow.h>
#include <weir/provenance.h>

#include "cli/message.h"
#include "cli/support.h"

static void *find(const char *name)
{
    void *handle = dlopen(beside_library(FLOW_LIBRARY).s, RTLD_NOW);
    void *function = handle ? dlsym(handle, name) : NULL;
    if (!function) {
        say("%s", dlerror());
        exit(EXIT_FAILURE);
    }
    return function;
}

#define REAL(function) ((__typeof__(&(function)))find(#function))

weir_status_t weir_workflow_read(weir_workflow_t **workflow, const char *path,
                                 const weir_workflow_options_t *options)
{
    return REAL(weir_workflow_read)(workflow, path, options);
}

void weir_workflow_free(weir_workflow_t *workflow)
{
    REAL(weir_workflow_free)(workflow);
}

weir_status_t weir_workflow_plan(const weir_workflow_t *workflow, weir_plan_format_t format,
                                 weir_buffer_t *out)
{
    return REAL(weir_workflow_plan)(workflow, format, out);
}

weir_status_t weir_workflow_run(const weir_workflow_t *workflow, const weir_run_options_t *options)
{
    return REAL(weir_workflow_run)(workflow, options);
}

weir_status_t weir_last_run(const char *workflow_path, char **folder)
{
    return REAL(weir_last_run)(workflow_path, folder);
}

weir_status_t weir_run_stop(const char *folder)
{
    return REAL(weir_run_stop)(folder);
}

weir_status_t weir_provenance(const char *folder, weir_topic_t topic,
                              const weir_question_t *question, weir_buffer_t *json)
{
    return REAL(weir_provenance)(folder, topic, question, json);
}
