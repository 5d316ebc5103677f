/* Runs the user's programs on a run's events, one at a time and in order. */
#include <stdlib.h>
#include <string.h>

#include "flow/run/run.h"

enum { NOTICES_MAX = 100 }; /* that wait; past it, only the end is still told */

/* Seconds that a hook gets, as a rule and after Ctrl-C. */
#define HOOK_PATIENCE 30.0
#define HURRIED_PATIENCE 5.0

struct notice {
    struct notice *next;
    const hook_t *hook;
    hook_event_t event;
    path_t settings[5];
};

static void add_notice(run_t *run, const hook_t *hook, hook_event_t event, const job_t *job,
                       const char *message)
{
    static const char *const names[] = {"start", "retry", "failure", "rule", "end"};
    struct notice **end = &run->notices;
    size_t waiting = 0;
    for (; *end; end = &(*end)->next)
        waiting++;
    if (waiting >= NOTICES_MAX && event != ON_END) {
        if (!run->hooks_have_missed)
            tell(run, true, "%d events wait for their hooks, so some will not be told",
                 NOTICES_MAX);
        run->hooks_have_missed = true;
        return;
    }
    *end = malloc(sizeof **end);
    if (!*end)
        return;
    const char *outcome = event != ON_END ? "" : run_outcome(run);
    **end = (struct notice){
        .hook = hook,
        .event = event,
        .settings = {
            path_of("WEIR_EVENT=%s", names[event]), path_of("WEIR_MESSAGE=%.4000s", message),
            path_of("WEIR_MODULE=%s", job ? job->task->module->public.name : ""),
            path_of("WEIR_OUTCOME=%s", outcome), path_of("WEIR_RUN_FOLDER=%s", run->folder.s)}};
}

void hooks_notify(run_t *run, hook_event_t event, const job_t *job, const char *message)
{
    for (size_t i = 0; i < run->flow->hooks.count; i++)
        if (run->flow->hooks.items[i].events & 1U << event)
            add_notice(run, &run->flow->hooks.items[i], event, job, message);
}

static weir_status_t start(run_t *run, const struct notice *notice)
{
    const char *environment[COUNT_OF(notice->settings) + 1] = {NULL};
    for (size_t i = 0; i < COUNT_OF(notice->settings); i++)
        environment[i] = notice->settings[i].s;
    path_t log = path_of("%s/hooks.log", run->folder.s);
    path_t line = path_of("%s\n", strchr(notice->settings[1].s, '=') + 1);
    run->hook_deadline = clock_deadline(run->hooks_hurry ? HURRIED_PATIENCE : HOOK_PATIENCE);
    size_t count = 1;
    while (notice->hook->command[count])
        count++;
    const char **command =
        scratch_copy(&run->passing, notice->hook->command, (count + 1) * sizeof *command);
    if (!command)
        return fail_memory();
    if (strcmp(command[0], "weir") == 0 && run->options.program)
        command[0] = run->options.program;
    return weir_launch(&run->hook, WEIR_LAUNCH(.command = command, .environment = environment,
                                               .folder = run->flow->public.folder,
                                               .input = {line.s, strlen(line.s)}, .log = log.s));
}

void hooks_hurry(run_t *run)
{
    if (!run->hooks_hurry)
        run->hook_deadline = MIN(run->hook_deadline, clock_deadline(HURRIED_PATIENCE));
    run->hooks_hurry = true;
    for (struct notice **at = run->hook ? &run->notices->next : &run->notices, *one; (one = *at);) {
        if (one->event == ON_END) {
            at = &one->next;
        } else {
            *at = one->next;
            free(one);
        }
    }
}

bool hooks_tend(run_t *run)
{
    for (struct notice *notice; (notice = run->notices); free(notice)) {
        weir_exit_t exit = {0};
        weir_status_t status = run->hook ? WEIR_OK : start(run, notice);
        if (status == WEIR_OK)
            status = weir_process_wait(run->hook, 0, &exit);
        if (status == WEIR_TIMEOUT && clock_left(run->hook_deadline) > 0)
            return true;
        if (status != WEIR_OK || exit.code != 0 || exit.signal != 0)
            tell(run, true, "the hook '%s' %s; see %s/hooks.log", notice->hook->command[0],
                 status == WEIR_TIMEOUT ? "took too long" : "failed", run->folder.s);
        weir_process_free(run->hook);
        run->hook = NULL;
        run->notices = notice->next;
    }
    return false;
}
