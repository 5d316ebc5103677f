/* Connections that a member has accepted, and the blobs that it has lent on them. */
#include "store/server/relay.h"

void session_flush_soon(session_t *session)
{
    if (!session->unflushed)
        TAILQ_INSERT_TAIL(&session->member->server->unflushed_sessions, session, flushing);
    session->unflushed = true;
}

void session_flush(session_t *session)
{
    if (session->unflushed)
        TAILQ_REMOVE(&session->member->server->unflushed_sessions, session, flushing);
    session->unflushed = false;
    line_send(&session->line, CHANNEL_FROM_MEMBER, &session->out);
}

/* ---- Loans ---- */

weir_status_t session_lend(session_t *session, blob_t *blob, extent_t *extent)
{
    if (!session->free_loan) {
        if (!ARRAY_PUSH(session->loans, (loan_t){0}))
            return fail_memory();
        session->free_loan = session->loans.count;
    }
    extent->loan = session->free_loan - 1;
    extent->key = blob_region(blob, &extent->offset);
    extent->size = blob->size;
    session->free_loan = session->loans.items[extent->loan].next_free;
    session->loans.items[extent->loan].blob = blob_retain(blob);
    return WEIR_OK;
}

blob_t *session_loan(const session_t *session, uint64_t loan)
{
    return loan < session->loans.count ? session->loans.items[loan].blob : NULL;
}

void session_take_back(session_t *session, uint64_t loan)
{
    blob_t *blob = session_loan(session, loan);
    if (!blob)
        return;
    session->loans.items[loan] = (loan_t){NULL, session->free_loan};
    session->free_loan = loan + 1;
    blob_release(blob);
}

/* This can come in the middle of an answer, and so goes in a message of its own. */
void sessions_announce_unmap(weir_region_key_t key, void *server)
{
    answer_header_t header = {sizeof header + sizeof key, ANSWER_UNMAP, .body_size = sizeof key};
    weir_bytes_t parts[] = {{&header, sizeof header}, {&key, sizeof key}};
    TAILQ_EACH (member, &((weir_server_t *)server)->members, node) {
        session_t *session;
        TAILQ_FOREACH (session, &member->sessions, node)
            if (session->loans.count > 0)
                weir_channel_send(session->line.connection, CHANNEL_FROM_MEMBER, parts, 2);
    }
}

/* ---- Beginning and end ---- */

void session_end(session_t *session, bool gently)
{
    member_t *member = session->member;
    TAILQ_REMOVE(&member->sessions, session, node);
    jobs_discard(session);
    answers_discard(member, session);
    for (size_t i = 0; i < session->loans.count; i++) {
        if (session_loan(session, i))
            blob_taint(session_loan(session, i));
        session_take_back(session, i);
    }
    if (session->client)
        client_depart(session);
    replica_close(session);
    if (session->unflushed)
        TAILQ_REMOVE(&member->server->unflushed_sessions, session, flushing);
    line_hang_up(&session->line, gently);
    weir_buffer_free(&session->out);
    free(session->jobs.items);
    free(session->backlogged);
    free(session->loans.items);
    free(session);
}

static void on_end(weir_request_t *request, weir_status_t status, void *context)
{
    (void)request;
    (void)status;
    session_t *session = context;
    weir_server_t *server = session->member->server;
    session_end(session, false);
    server_settle(server);
}

/* What is still to come on an earlier connection must not follow what comes on this one. */
static void end_earlier_session(member_t *member, const introduction_t *introduction)
{
    if (introduction->caller == CALLER_CLIENT) {
        const client_t *client = client_find(member, introduction->from);
        if (client && client->session)
            session_end(client->session, false);
        return;
    }
    TAILQ_EACH (session, &member->sessions, node)
        if (!session->client && session->id == introduction->from)
            session_end(session, false);
}

static weir_status_t begin(weir_server_t *server, weir_connection_t *connection,
                           weir_bytes_t message)
{
    introduction_t introduction = {0};
    memcpy(&introduction, message.data, MIN(message.size, sizeof introduction));
    if (introduction.protocol != STORE_PROTOCOL)
        return fail(WEIR_UNSUPPORTED, "it speaks another version of the store's protocol");
    member_t *member = TAILQ_FIRST(&server->members);
    while (member && member->self.id != introduction.to)
        member = TAILQ_NEXT(member, node);
    if (!member)
        return fail(WEIR_NOT_FOUND, "it asked for a member that has left");
    end_earlier_session(member, &introduction);

    session_t *session = calloc(1, sizeof *session);
    if (!session)
        return fail_memory();
    session->member = member;
    session->id = introduction.from;
    TAILQ_INSERT_TAIL(&member->sessions, session, node);
    weir_status_t status = line_accept(&session->line, connection, on_end, session);
    if (status == WEIR_OK && introduction.caller == CALLER_CLIENT)
        status = client_arrive(session);
    if (status != WEIR_OK)
        session_end(session, false);
    else if (session->client)
        session_flush_soon(session);
    return status;
}

static weir_status_t take_records(session_t *session, weir_bytes_t message)
{
    weir_cursor_t in = weir_cursor(message.data, message.size);
    weir_cursor_raw(&in, session->consumed);
    weir_status_t status =
        session->client ? jobs_receive(session, &in) : replica_receive(session, &in);
    session->consumed = status == WEIR_BUSY ? message.size - in.left : 0;
    if (status == WEIR_OK && session->client)
        session_flush_soon(session);
    return status;
}

static weir_status_t receive(weir_connection_t *connection, weir_bytes_t message, void *server)
{
    session_t *session = weir_connection_data(connection);
    weir_status_t status =
        session ? take_records(session, message) : begin(server, connection, message);
    server_settle(server);
    return status;
}

const weir_channel_t session_channel = {.size = sizeof(weir_channel_t), .receive = receive};
