#include "web/server/program.h"

#include "web/server/site.h"

enum { KEPT_BYTES = 4 << 20, LAST_BYTES = 700 };

const char *last_words(char *text)
{
    text = words_trim(text);
    if (strlen(text) <= LAST_BYTES)
        return text;
    text += strlen(text) - LAST_BYTES;
    return strchr(text, '\n') ? strchr(text, '\n') + 1 : text;
}

static weir_status_t await_end(weir_process_t *process, const char *name, double timeout,
                               outcome_t *outcome)
{
    weir_status_t status;
    double deadline = clock_deadline(timeout);
    while ((status = weir_process_wait(process, 0.25, &outcome->exit)) == WEIR_TIMEOUT)
        if (site.stopping || clock_now() > deadline)
            return fail(WEIR_TIMEOUT, "%s did not answer within %g s", name, timeout);
    TRY(status);
    weir_bytes_t output = weir_process_output(process);
    put_bytes(&outcome->output, output.data, output.size);
    TRY(weir_buffer_status(&outcome->output));
    if (outcome->exit.signal)
        return fail(WEIR_PEER_LOST, "%s died of signal %d", name, outcome->exit.signal);
    if (outcome->exit.code == 0)
        return WEIR_OK;
    weir_bytes_t errors = weir_process_errors(process);
    size_t skipped = errors.size - MIN(errors.size, 2 * LAST_BYTES);
    path_t tail = path_of("%s", errors.size ? (const char *)errors.data + skipped : "");
    return fail(WEIR_PEER_LOST, "%s exited with %d: %s", name, outcome->exit.code,
                last_words(tail.s));
}

weir_status_t program_run(const json_t *machine, const char *const *command, const char *folder,
                          double timeout, outcome_t *outcome)
{
    *outcome = (outcome_t){0};
    const char **ssh = list_words(json_object_get(machine, "ssh"));
    if (!ssh)
        return fail_memory();
    weir_process_t *process = NULL;
    const char *host = field_text(machine, "host");
    weir_status_t status =
        weir_launch(&process, WEIR_LAUNCH(.command = command, .launcher = machine ? "ssh" : NULL,
                                          .host = host, .launcher_command = *ssh ? ssh : NULL,
                                          .folder = folder, .output = WEIR_OUTLET_KEEP,
                                          .errors = WEIR_OUTLET_KEEP, .keep = KEPT_BYTES));
    path_t name = path_of("%s%s%s", basename(command[0]), host ? " on " : "", host ? host : "");
    if (status == WEIR_OK)
        status = await_end(process, name.s, timeout, outcome);
    weir_process_free(process);
    free(ssh);
    return status;
}
