/* The programs that a daemon runs for `exec`. */
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "overlay/daemon/daemon.h"

enum { MOST_ERRORS = 64 << 10 };

typedef struct program {
    watched_t watched;
    uint64_t serial;
    weir_tree_id_t asker;
    uint64_t number;
    run_mode_t mode;
    /* Each is NULL while it is not there to be replied to. */
    const weir_tree_message_t *question, *outcome_question;
    weir_buffer_t outcome; /* empty until it is known */
    bool is_cancelled;
    bool is_settled; /* nobody is waiting for it */
} program_t;

static void program_free(weir_daemon_t *daemon, program_t *program)
{
    table_remove(&daemon->programs, program->serial);
    daemon_unwatch(daemon, &program->watched);
    weir_tree_release(program->question);
    weir_tree_release(program->outcome_question);
    weir_buffer_free(&program->outcome);
    free(program);
}

/* One that is detached is kept until it ends, to be reaped. */
static void tidy(weir_daemon_t *daemon, program_t *program)
{
    if (program->outcome_question && !program->question) {
        weir_bytes_t outcome = buffer_contents(&program->outcome);
        agent_reply(daemon, program->outcome_question, outcome.size ? &outcome : NULL);
        program->outcome_question = NULL;
        program->is_settled = true;
    }
    if (program->is_settled && (!program->watched.process || program->mode < RUN_DETACHED))
        program_free(daemon, program);
}

static void conclude(weir_daemon_t *daemon, program_t *program, const char *failure,
                     const weir_bytes_t *output)
{
    weir_buffer_raw(&program->outcome, failure, strlen(failure) + 1);
    if (program->watched.process) {
        weir_bytes_t errors = weir_process_errors(program->watched.process);
        buffer_append(&program->outcome,
                      (weir_bytes_t){errors.data, MIN(errors.size, MOST_ERRORS)});
    }
    agent_reply(daemon, program->question, output);
    program->question = NULL;
}

static weir_status_t read_numbers(weir_bytes_t output, weir_buffer_t *numbers)
{
    const char *text = output.size ? output.data : "";
    const char *end = text + output.size;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    weir_status_t status = WEIR_OK;
    while (status == WEIR_OK && (text += strspn(text, BLANKS)) < end) {
        char *after;
        weir_buffer_f64(numbers, strtod_l(text, &after, plain));
        if (after != text + strcspn(text, BLANKS) || after == text)
            status = fail(WEIR_INVALID, "'%.*s' in its output is not a number",
                          (int)MIN(strcspn(text, BLANKS), 40), text);
        text = after;
    }
    freelocale(plain);
    if (status == WEIR_OK && numbers->size == 0)
        return fail(WEIR_INVALID, "it printed no number");
    return status == WEIR_OK ? weir_buffer_status(numbers) : status;
}

static weir_status_t judge(const program_t *program, weir_exit_t exit)
{
    if (program->is_cancelled && exit.signal)
        return fail(WEIR_TIMEOUT, "timed out");
    if (exit.code != 0 || exit.signal != 0 || program->mode == RUN_DAEMON)
        return fail(WEIR_IO, "%s", exit_text(exit).s);
    if (weir_process_overflowed(program->watched.process))
        return fail(WEIR_FULL, "it printed more than %s", size_text(WEIR_EXEC_OUTPUT_MAX).s);
    return WEIR_OK;
}

static void ended(weir_daemon_t *daemon, program_t *program, weir_exit_t exit)
{
    weir_bytes_t output = weir_process_output(program->watched.process);
    weir_buffer_t numbers = {0};
    failure_t failure = {0};
    if (failure_keep(&failure, judge(program, exit)) == WEIR_OK && program->mode == RUN_NUMBERS) {
        failure_keep(&failure, read_numbers(output, &numbers));
        output = buffer_contents(&numbers);
    }
    conclude(daemon, program, failure.text,
             failure.status == WEIR_OK || program->mode == RUN_TEXT ? &output : NULL);
    weir_buffer_free(&numbers);
}

static void stirred(weir_daemon_t *daemon, watched_t *watched)
{
    program_t *program = (program_t *)watched;
    weir_exit_t exit = {0};
    bool has_ended = weir_process_wait(watched->process, 0, &exit) != WEIR_TIMEOUT;
    weir_bytes_t output = weir_process_output(watched->process);
    if (program->question && program->mode == RUN_DAEMON && greeting_find(output))
        conclude(daemon, program, "", &output);
    if (program->question && has_ended)
        ended(daemon, program, exit);
    if (has_ended)
        daemon_unwatch(daemon, watched);
    tidy(daemon, program);
}

static weir_status_t launch(weir_daemon_t *daemon, const run_t *run, program_t *program)
{
    const charter_t *charter = &daemon->charter;
    char leaf[32], domain[128], session[128], state[PATH_MAX + 32];
    snprintf(leaf, sizeof leaf, "WEIR_LEAF=%u", own_place(daemon)->rank);
    snprintf(domain, sizeof domain, "WEIR_TREE_DOMAIN=%s", charter->domain.name);
    snprintf(session, sizeof session, "WEIR_TREE_SESSION=%s", charter->session.name);
    snprintf(state, sizeof state, "WEIR_TREE_STATE=%s", daemon->folder.state.s);
    const char *environment[] = {leaf, domain, charter->is_transient ? NULL : session, state, NULL};
    struct stat folder;
    weir_outlet_t outlet = run->mode == RUN_DETACHED ? WEIR_OUTLET_SHARE : WEIR_OUTLET_KEEP;
    TRY(weir_launch(&program->watched.process,
                    WEIR_LAUNCH(.command = run->command,
                                .environment = run->mode == RUN_DAEMON ? NULL : environment,
                                .folder = stat(run->folder, &folder) == 0 ? run->folder : NULL,
                                .input = run->input, .output = outlet, .errors = outlet,
                                .keep = WEIR_EXEC_OUTPUT_MAX,
                                .detach = run->mode >= RUN_DETACHED)));
    return daemon_watch(daemon, &program->watched);
}

void program_run(weir_daemon_t *daemon, const weir_tree_message_t *question)
{
    program_t *program = table_make(&daemon->programs, ++daemon->program_serial, sizeof *program);
    if (!program) {
        agent_reply(daemon, question, NULL);
        return;
    }
    weir_cursor_t in = weir_cursor(question->data.data, question->data.size);
    run_t run;
    run_decode(&in, &run);
    *program =
        (program_t){{stirred, NULL}, daemon->program_serial, question->sender, question->number,
                    run.mode,        .question = question};
    failure_t failure = {0};
    if (!daemon->charter.session.launching)
        failure_keep(&failure, fail(WEIR_DENIED, "launching is off in this session"));
    else if (in.failed)
        failure_keep(&failure, fail(WEIR_CORRUPT, "the request is damaged"));
    else
        failure_keep(&failure, launch(daemon, &run, program));
    free((void *)run.command);
    if (failure.status != WEIR_OK || run.mode == RUN_DETACHED)
        conclude(daemon, program, failure.text, NULL);
}

/* The request's data is the number of its RUN. */
static program_t *program_meant(const weir_daemon_t *daemon, const weir_tree_message_t *request)
{
    weir_cursor_t in = weir_cursor(request->data.data, request->data.size);
    uint64_t number = weir_cursor_u64(&in);
    FOR_EACH_VALUE (program_t, program, daemon->programs)
        if (program->asker == request->sender && program->number == number && !program->is_settled)
            return program;
    return NULL;
}

void program_ask_outcome(weir_daemon_t *daemon, const weir_tree_message_t *question)
{
    program_t *program = program_meant(daemon, question);
    if (!program || program->outcome_question) {
        agent_reply(daemon, question, NULL);
        return;
    }
    program->outcome_question = question;
    tidy(daemon, program);
}

void program_cancel(weir_daemon_t *daemon, const weir_tree_message_t *cast)
{
    program_t *program = cast->tag == REQUEST_CANCEL ? program_meant(daemon, cast) : NULL;
    if (program && program->question) {
        program->is_cancelled = true;
        weir_process_signal(program->watched.process, SIGKILL);
    }
    weir_tree_release(cast);
}

void programs_review(weir_daemon_t *daemon, weir_tree_set_t askers)
{
    FOR_EACH_VALUE (program_t, program, daemon->programs) {
        program->is_settled |= !weir_tree_set_has(askers, program->asker);
        tidy(daemon, program);
    }
}

void programs_free(weir_daemon_t *daemon)
{
    FOR_EACH_VALUE (program_t, program, daemon->programs)
        program_free(daemon, program);
    table_free(&daemon->programs);
}
