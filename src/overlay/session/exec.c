/* Running a command on many daemons. Their output and their outcomes are reduced apart. */
#include "overlay/session/session.h"

typedef struct reduction {
    const char *name, *filter;
    run_mode_t mode;
} reduction_t;

static const reduction_t reductions[] = {
    {"group", "DATA_GROUP", RUN_TEXT}, {"concat", "DATA_GATHER", RUN_TEXT},
    {"sum", "DATA_SUM", RUN_NUMBERS},  {"min", "DATA_MIN", RUN_NUMBERS},
    {"max", "DATA_MAX", RUN_NUMBERS},  {"mean", "DATA_MEAN", RUN_NUMBERS}};

typedef struct execution {
    weir_session_t *session;
    const weir_exec_options_t *options;
    const reduction_t *reduction;
    ids_t targets;
    uint64_t run_number, outcome_number;
    ids_t unexplained; /* the daemons that no report has named */
    ids_t uncounted;   /* those that succeeded, and that the output does not include */
    queue_t outcomes;  /* which are reported after the output */
} execution_t;

static const reduction_t *find_reduction(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(reductions); i++)
        if (!name || words_match(name, reductions[i].name))
            return &reductions[i];
    fail(WEIR_INVALID, "'%.40s' is not a reduction; they are group, concat, sum, min, max and mean",
         name);
    return NULL;
}

weir_status_t weir_exec_reduction_check(const char *name)
{
    return find_reduction(name) ? WEIR_OK : WEIR_INVALID;
}

static void report(const execution_t *execution, weir_exec_kind_t kind, weir_tree_set_t from,
                   weir_bytes_t data)
{
    if (execution->options->report && from.range_count > 0 && data.size > 0)
        execution->options->report(kind, from, data, execution->options->context);
}

static void report_failure(const execution_t *execution, const ids_t *who, const char *why)
{
    report(execution, WEIR_EXEC_FAILURE, ids_view(who), (weir_bytes_t){why, strlen(why)});
}

static void report_output(execution_t *execution, const weir_tree_message_t *message)
{
    ids_remove(&execution->uncounted, message->from);
    weir_bytes_t rest = message->data;
    if (execution->reduction->mode == RUN_NUMBERS) {
        report(execution, WEIR_EXEC_NUMBERS, message->from, rest);
        return;
    }
    for (weir_tree_part_t part; weir_tree_next_part(&rest, &part);)
        report(execution, WEIR_EXEC_OUTPUT, part.from, part.data);
}

static void report_outcomes(execution_t *execution, const weir_tree_message_t *message)
{
    ids_remove(&execution->unexplained, message->from);
    weir_bytes_t rest = message->data;
    for (weir_tree_part_t part; weir_tree_next_part(&rest, &part) && part.data.size > 0;) {
        const char *text = part.data.data;
        size_t length = strnlen(text, part.data.size - 1);
        report(execution, WEIR_EXEC_ERRORS, part.from,
               (weir_bytes_t){text + length + 1, part.data.size - length - 1});
        report(execution, WEIR_EXEC_FAILURE, part.from, (weir_bytes_t){text, length});
        if (length > 0)
            ids_remove(&execution->uncounted, part.from);
    }
}

static weir_status_t send_number(execution_t *execution, uint32_t tag)
{
    weir_buffer_t number = {0};
    weir_buffer_u64(&number, execution->run_number);
    outgoing_t request = {tag, buffer_contents(&number)};
    weir_tree_set_t targets = ids_view(&execution->targets);
    weir_status_t status = weir_buffer_status(&number);
    if (status == WEIR_OK && tag == REQUEST_OUTCOME)
        status = session_ask(execution->session, &targets, request, "DATA_GROUP",
                             &execution->outcome_number);
    else if (status == WEIR_OK)
        status = client_cast(own_stream(execution->session->client),
                             &(casting_t){.buffer = request}, WEIR_FOREVER);
    weir_buffer_free(&number);
    return status;
}

static weir_status_t begin(execution_t *execution, run_mode_t mode)
{
    const weir_exec_options_t *options = execution->options;
    weir_tree_members_t *members;
    TRY(weir_tree_members(execution->session->client, 0, 0, &members));
    ids_t absent = {0};
    ids_assign(&absent, options->daemons);
    ids_remove(&absent, members->backs);
    free(members);
    ids_assign(&execution->unexplained, options->daemons);
    ids_assign(&execution->uncounted, options->daemons);
    ids_assign(&execution->targets, options->daemons);
    ids_remove(&execution->targets, ids_view(&absent));
    bool starved = absent.failed || execution->targets.failed;
    ids_free(&absent);

    weir_buffer_t bytes = {0};
    run_encode(
        &(run_t){mode, options->folder ? options->folder : "", options->input, options->command},
        &bytes);
    weir_tree_set_t targets = ids_view(&execution->targets);
    weir_status_t status = starved ? fail_memory() : weir_buffer_status(&bytes);
    if (status == WEIR_OK)
        status = session_ask(execution->session, &targets,
                             (outgoing_t){REQUEST_RUN, buffer_contents(&bytes)},
                             execution->reduction->filter, &execution->run_number);
    weir_buffer_free(&bytes);
    return status == WEIR_OK ? send_number(execution, REQUEST_OUTCOME) : status;
}

static weir_status_t await_answers(execution_t *execution)
{
    double timeout = execution->options->timeout;
    double deadline = timeout > 0 ? clock_deadline(timeout) : INFINITY;
    for (int answers = 0; answers < 2;) {
        const weir_tree_message_t *message;
        weir_status_t status =
            session_receive(execution->session, execution->run_number, deadline, &message);
        if (status == WEIR_TIMEOUT && timeout > 0) {
            TRY(send_number(execution, REQUEST_CANCEL));
            timeout = 0;
            deadline = clock_deadline(4 * execution->session->client->member.timeout);
            continue;
        }
        TRY(status);
        answers += !message->more;
        bool is_output = message->number == execution->run_number;
        if (is_output)
            report_output(execution, message);
        if (is_output || !queue_push(&execution->outcomes, (void *)message)) {
            weir_tree_release(message);
            TRY(is_output ? WEIR_OK : fail_memory());
        }
    }
    return WEIR_OK;
}

static void release(void *message)
{
    weir_tree_release(message);
}

weir_status_t session_run(weir_session_t *session, const weir_exec_options_t *options,
                          run_mode_t mode)
{
    execution_t execution = {session, options, .reduction = find_reduction(options->reduce)};
    weir_status_t status = execution.reduction ? begin(&execution, mode) : WEIR_INVALID;
    if (status == WEIR_OK)
        status = await_answers(&execution);
    if (status == WEIR_OK) {
        for (size_t i = 0; i < execution.outcomes.count; i++)
            report_outcomes(&execution, queue_at(&execution.outcomes, i));
        ids_remove(&execution.uncounted, ids_view(&execution.unexplained));
        if (mode != RUN_DETACHED)
            report_failure(&execution, &execution.uncounted,
                           mode == RUN_NUMBERS ? "it printed another count of numbers than most"
                                               : "its output was lost");
        report_failure(&execution, &execution.unexplained, "its daemon is not within reach");
        status =
            execution.uncounted.failed || execution.unexplained.failed ? fail_memory() : status;
    }
    queue_free(&execution.outcomes, release);
    ids_free(&execution.targets);
    ids_free(&execution.unexplained);
    ids_free(&execution.uncounted);
    return status;
}

weir_status_t weir_session_exec(weir_session_t *session, const weir_exec_options_t *given)
{
    weir_exec_options_t options = {0};
    TRY(sized_adopt(&options, sizeof options, given, "WEIR_EXEC"));
    const reduction_t *reduction = find_reduction(options.reduce);
    if (!reduction)
        return WEIR_INVALID;
    if (!options.command || !options.command[0])
        return fail(WEIR_INVALID, "there is no command to run");
    if (!set_is_sound(options.daemons))
        return fail(WEIR_INVALID, "a set's ranges must ascend, and neither overlap nor touch");
    return session_run(session, &options, options.detach ? RUN_DETACHED : reduction->mode);
}
