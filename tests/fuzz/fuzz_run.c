/* Takes an input as a run's journal, and as its shepherd's endings, and resumes the run up to where
 * it would start tasks. Stand-ins replace the shepherd, the database and all that ends processes.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "flow/run/run.h"
#include "fuzz.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* It has each thing that a record can speak of. */
static const char text[] =
    "modules = ("
    " { name = \"w\"; command = [\"true\"]; outputs = { f = \"stream:s, a.weir, pool:/p/a\"; };"
    "   rules = ({ when = \"x > 1\"; switch = { f = \"b.weir\"; }; steer = { dt = 1; }; }); },"
    " { name = \"r\"; command = [\"true\"]; inputs = [\"stream:s\"]; on_failure = \"ignore\"; },"
    " { name = \"t\"; command = [\"true\"]; each_step = \"a.weir\"; outputs = [\"t{step}\"]; },"
    " { name = \"m\"; command = [\"true\"]; },"
    " { name = \"z\"; command = [\"true\"]; inputs = [\"pool:/p/a\"]; when = \"x == 2\"; });"
    "workflow = { s = { a = { order = [\"w\"]; }; b = { order = [\"r\"]; };"
    " c = { order = [\"t\"]; when = \"1\"; };"
    " g = { order = [\"m\"]; iterations = 3; until = \"x > 1\"; }; h = { order = [\"z\"]; }; }; };";

static weir_workflow_t *workflow;
static uint64_t survivor; /* the attempt that the shepherd still has */

weir_status_t __real_tether_endpoint(weir_endpoint_t **endpoint, bool listening,
                                     const char *listen);

/* It does not listen. It reads in /proc which host this is. */
weir_status_t __wrap_tether_endpoint(weir_endpoint_t **endpoint, bool listening, const char *listen)
{
    fence_leave();
    REQUIRE_OK(__real_tether_endpoint(endpoint, false, NULL));
    fence_enter();
    return WEIR_OK;
}

weir_status_t __wrap_tether_attach(tether_t *tether, weir_endpoint_t *endpoint, const char *folder,
                                   const char *const *environment)
{
    tether->generation = 1;
    REQUIRE(ARRAY_PUSH(tether->running, survivor));
    return WEIR_OK;
}

weir_status_t __wrap_tether_stop(tether_t *tether, uint64_t id)
{
    return WEIR_OK;
}

size_t __wrap_strays_kill(const char *folder, bool (*is_lost)(void *, uint64_t), void *context)
{
    return 0;
}

weir_status_t __wrap_weir_launch_cancel(const weir_launch_options_t *options)
{
    return WEIR_OK;
}

weir_status_t __wrap_replace_file(const char *path, weir_bytes_t contents)
{
    return WEIR_OK;
}

/* The last thing that a runner does before it starts tasks. */
weir_status_t __wrap_weir_contact_publish(weir_endpoint_t *endpoint, const char *path)
{
    return weir_fail(WEIR_END, "it is resumed");
}

weir_status_t __wrap_recorder_open(recorder_t **recorder, const recorder_setup_t *setup)
{
    return WEIR_OK;
}

void __wrap_recorder_started(recorder_t *recorder, const attempt_record_t *record)
{
    REQUIRE(record->attempt > 0 && record->task && record->command);
}

void __wrap_recorder_ended(recorder_t *recorder, const ending_record_t *record)
{
    REQUIRE(record->attempt > 0 && *record->outcome);
}

void __wrap_recorder_skipped(recorder_t *recorder, const char *task, const char *module,
                             const char *why)
{
    REQUIRE(strncmp(task, module, strlen(module)) == 0);
}

void __wrap_recorder_event(recorder_t *recorder, uint64_t number, double time, const char *event)
{
    REQUIRE(strstr(event, "holds"));
}

bool __wrap_recorder_collect(recorder_t *recorder, uint64_t attempt)
{
    (void)recorder, (void)attempt;
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (fence_enter()) {
        REQUIRE_OK(weir_workflow_read(&workflow, "w.cfg",
                                      WEIR_WORKFLOW(.text = text, .skip_programs = true)));
        for (size_t i = 0; i < workflow->module_count; i++)
            ((module_t *)workflow->modules[i])->fingerprint = 0; /* a checksum of a kind */
        REQUIRE(mkdir("weir-runs", 0777) == 0 && mkdir("weir-runs/w.1", 0777) == 0);
    }
    void *bytes = sealed_copy(data, size, false);
    put_file("weir-runs/w.1/journal", bytes, size);
    put_file("weir-runs/w.1/endings-1", bytes, size);
    free(bytes);
    survivor = size % 8;
    weir_status_t status = weir_workflow_run(workflow, WEIR_RUN(.resume = true));
    if (status != WEIR_CORRUPT && status != WEIR_UNSUPPORTED && status != WEIR_INVALID)
        REQUIRE_STATUS(status, WEIR_END);
    fence_leave();
    return 0;
}
