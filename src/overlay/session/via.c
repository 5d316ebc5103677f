/* Starting a session's daemons through those of another. */
#include <stdio.h>

#include "overlay/session/session.h"

typedef struct start {
    scratch_t *memory;
    acquaintance_t *started;
    failure_t failure;
    char errors[ERROR_TEXT_MAX / 2];
} start_t;

static void hear(weir_exec_kind_t kind, weir_tree_set_t from, weir_bytes_t data, void *context)
{
    (void)from;
    start_t *start = context;
    const char *text = data.data;
    if (kind == WEIR_EXEC_OUTPUT && greeting_find(data))
        failure_keep(&start->failure,
                     greeting_read(greeting_find(data), start->memory, start->started));
    else if (kind == WEIR_EXEC_ERRORS)
        snprintf(start->errors, sizeof start->errors, ": %.*s",
                 (int)data.size - (text[data.size - 1] == '\n'), text);
    else if (kind == WEIR_EXEC_FAILURE)
        failure_keep(&start->failure,
                     fail(WEIR_PEER_LOST, "%.*s%s", (int)data.size, text, start->errors));
}

static weir_status_t start_one(weir_session_t *via, const names_t *hosts, const charter_t *charter,
                               double deadline, start_t *start)
{
    const char *host = charter->places.items->host;
    const weir_daemon_info_t *there = names_find(hosts, host);
    if (!there)
        return fail(WEIR_NOT_FOUND, "session '%s' has no daemon on %s", via->name, host);
    weir_buffer_t bytes = {0};
    charter_encode(charter, &bytes);
    if (failure_keep(&start->failure, weir_buffer_status(&bytes)) == WEIR_OK)
        failure_keep(
            &start->failure,
            session_run(via,
                        WEIR_EXEC(.daemons = SET_OF_ONE(there->id),
                                  .command = DAEMON_COMMAND(charter),
                                  .input = buffer_contents(&bytes),
                                  .timeout = isinf(deadline) ? 0 : fmax(clock_left(deadline), 1e-3),
                                  .report = hear, .context = start),
                        RUN_DAEMON));
    weir_buffer_free(&bytes);
    return status_context(failure_raise(&start->failure), "the daemon on %s did not start", host);
}

static weir_status_t start_child(weir_session_t *via, const names_t *hosts,
                                 const charter_t *charter, size_t child,
                                 const acquaintance_t *parent, double deadline);

/* The recursion is as deep as the tree. */
static weir_status_t start_tree(weir_session_t *via, const names_t *hosts, const charter_t *charter,
                                double deadline, start_t *start)
{
    TRY(start_one(via, hosts, charter, deadline, start));
    const place_t *places = charter->places.items;
    acquaintance_t parent = {charter->domain_index, places->order, start->started->address, ""};
    for (size_t i = 1; i <= places->descendants; i += places[i].descendants + 1)
        TRY(start_child(via, hosts, charter, i, &parent, deadline));
    return WEIR_OK;
}

static weir_status_t start_child(weir_session_t *via, const names_t *hosts,
                                 const charter_t *charter, size_t child,
                                 const acquaintance_t *parent, double deadline)
{
    weir_buffer_t bytes = {0};
    charter_t its = {0};
    acquaintance_t started = {0};
    charter_encode_child(charter, child, parent, &bytes);
    weir_status_t status = weir_buffer_status(&bytes);
    if (status == WEIR_OK)
        status = charter_decode(buffer_contents(&bytes), &its);
    weir_buffer_free(&bytes);
    if (status == WEIR_OK)
        status = start_tree(via, hosts, &its, deadline,
                            &(start_t){.memory = &its.memory, .started = &started});
    charter_free(&its);
    return status;
}

weir_status_t via_launch(weir_session_t *via, const weir_survey_t *survey, const charter_t *charter,
                         double deadline, scratch_t *memory, acquaintance_t *started)
{
    names_t hosts = {0};
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; i < survey->count && status == WEIR_OK; i++)
        status = names_set(&hosts, survey->daemons[i]->host, (void *)survey->daemons[i]);
    if (status == WEIR_OK)
        status = start_tree(via, &hosts, charter, deadline,
                            &(start_t){.memory = memory, .started = started});
    names_free(&hosts);
    return status;
}
