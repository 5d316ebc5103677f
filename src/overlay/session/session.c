/* Opening a session, asking its agents, and stopping it. */
#include "overlay/session/session.h"

#include <stdio.h>
#include <unistd.h>

weir_status_t session_attach_at(const weir_contact_t *contact, void *context)
{
    weir_session_t *session = context;
    attaching_t attaching = {AGENT_SERVICE, WEIR_TREE_FRONT, .thread = true};
    TRY(client_attach_at(contact, &attaching));
    session->client = attaching.attached;
    return WEIR_OK;
}

weir_status_t weir_session_open(weir_session_t **opened, const char *name,
                                const weir_tree_options_t *options)
{
    *opened = NULL;
    weir_session_t *session = calloc(1, sizeof *session);
    if (!session)
        return fail_memory();
    attaching_t attaching = {.service = AGENT_SERVICE, .role = WEIR_TREE_FRONT};
    weir_status_t status = client_attach(&name, options, &session->folder, &attaching);
    if (status != WEIR_OK) {
        free(session);
        return status;
    }
    session->client = attaching.attached;
    snprintf(session->name, sizeof session->name, "%s", name);
    *opened = session;
    return WEIR_OK;
}

void weir_session_close(weir_session_t *session)
{
    if (session && session->client)
        client_free(session->client);
    free(session);
}

const char *weir_session_name(const weir_session_t *session)
{
    return session->name;
}

weir_status_t session_ask(weir_session_t *session, const weir_tree_set_t *to, outgoing_t request,
                          const char *filter, uint64_t *number)
{
    char dot[128];
    snprintf(dot, sizeof dot, "digraph { SRC -> %s -> SNK }", filter ? filter : "");
    weir_buffer_t plan = {0};
    weir_status_t status = filter ? plan_compile(dot, true, &plan) : WEIR_OK;
    casting_t casting = {request, to, true, buffer_contents(&plan), 0};
    if (status == WEIR_OK)
        status =
            client_cast(own_stream(session->client), &casting, session->client->member.timeout);
    weir_buffer_free(&plan);
    *number = casting.number;
    return status;
}

weir_status_t session_receive(weir_session_t *session, uint64_t first, double deadline,
                              const weir_tree_message_t **message)
{
    for (;;) {
        weir_status_t status =
            weir_tree_receive(own_stream(session->client), clock_left(deadline), message);
        if (status == WEIR_TIMEOUT)
            return fail(status, "session '%s' has not answered in time", session->name);
        if (status != WEIR_OK || (*message)->number >= first)
            return status_context(status, "session '%s'", session->name);
        weir_tree_release(*message);
    }
}

static weir_status_t ask_nearest(weir_session_t *session, uint32_t tag, double deadline,
                                 const weir_tree_message_t **answer)
{
    weir_tree_members_t *members;
    TRY(weir_tree_members(session->client, 1, clock_left(deadline), &members));
    weir_tree_id_t self = weir_tree_self(session->client);
    weir_tree_id_t id = id_of(weir_tree_domain(self), 0, weir_tree_rank(self));
    if (!weir_tree_set_has(members->backs, id))
        id = members->backs.ranges->first;
    free(members);
    uint64_t number;
    TRY(session_ask(session, &SET_OF_ONE(id), (outgoing_t){.tag = tag}, NULL, &number));
    return session_receive(session, number, deadline, answer);
}

/* For what any daemon can answer. If that one is lost meanwhile, another is asked. */
static weir_status_t ask_one(weir_session_t *session, uint32_t tag, double timeout,
                             const weir_tree_message_t **answer)
{
    double deadline = clock_deadline(timeout);
    for (;;) {
        TRY(ask_nearest(session, tag, deadline, answer));
        if ((*answer)->weight > 0)
            return WEIR_OK;
        weir_tree_release(*answer);
        if (clock_left(deadline) == 0)
            return fail(WEIR_TIMEOUT, "no daemon of session '%s' answers", session->name);
    }
}

static weir_status_t stop_reachable(weir_session_t *session, double timeout)
{
    const weir_tree_message_t *refusal;
    weir_status_t status = ask_one(session, REQUEST_STOP, timeout, &refusal);
    if (status != WEIR_OK)
        return status == WEIR_END ? WEIR_OK : status;
    weir_cursor_t in = weir_cursor(refusal->data.data, refusal->data.size);
    status = fail(WEIR_DENIED, "%s", weir_cursor_text(&in));
    weir_tree_release(refusal);
    return status;
}

weir_status_t weir_session_stop(weir_session_t *session, double timeout)
{
    double deadline = clock_deadline(timeout);
    TRY(stop_reachable(session, timeout));
    /* Some may have been cut off from the rest. This also waits for this host's to end. */
    while (!session->is_transient && clock_left(deadline) != 0) {
        weir_session_t island = *session;
        if (folder_try(&session->folder, NULL, -1, session_attach_at, &island) != WEIR_OK)
            break;
        stop_reachable(&island, clock_left(deadline));
        client_free(island.client);
    }
    for (int i = 0; !session->is_transient; i++)
        if (unlink(folder_file(&session->folder, ".far-%d.contact", i).s) != 0)
            break;
    return WEIR_OK;
}

weir_status_t weir_session_pool(weir_session_t *session, weir_pool_t **pool,
                                const weir_pool_options_t *given)
{
    *pool = NULL;
    weir_pool_options_t options = WEIR_POOL_OPTIONS_INIT;
    TRY(sized_adopt(&options, sizeof options, given, "WEIR_POOL_OPTIONS_INIT"));
    const weir_tree_message_t *answer;
    TRY(ask_one(session, REQUEST_STORE, options.timeout, &answer));
    weir_cursor_t in = weir_cursor(answer->data.data, answer->data.size);
    options.directory = weir_cursor_text(&in);
    const char *path = weir_cursor_text(&in);
    weir_status_t status = *path ? weir_pool_open(pool, path, &options)
                                 : fail(WEIR_NOT_FOUND, "it has no store; set one under [session]");
    weir_tree_release(answer);
    return status_context(status, "session '%s'", session->name);
}
