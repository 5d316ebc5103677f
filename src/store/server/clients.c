/* What a member knows of each client: whether it is alive, and how its latest changes ended. The
 * outcomes go wherever their shards do, so a retry finds its own at any later primary. */
#include "store/server/relay.h"

client_t *client_find(const member_t *member, uint64_t id)
{
    table_node_t *node = table_find(&member->clients, client_key(id), NULL);
    return node ? OWNER_OF(node, client_t, node) : NULL;
}

static void note_absence(member_t *member, client_t *client)
{
    if (TAILQ_EMPTY(&member->absent))
        weir_timer_set(member->forgetting, OUTCOME_SECONDS);
    client->absent_since = clock_now();
    TAILQ_INSERT_TAIL(&member->absent, client, absence);
}

/* One that is in no list. NULL if out of memory. */
static client_t *take_client(member_t *member, uint64_t id)
{
    client_t *client = client_find(member, id);
    if (client && !client->session)
        TAILQ_REMOVE(&member->absent, client, absence);
    if (client || !(client = calloc(1, sizeof *client)))
        return client;
    heap_charge(&member->server->heap, sizeof *client);
    table_add(&member->clients, &client->node, client_key(id));
    return client;
}

/* ---- Outcomes ---- */

static uint64_t reply_cost(weir_bytes_t reply)
{
    return reply_is_large(reply) ? 0 : reply.size;
}

static void erase(member_t *member, outcome_t *outcome)
{
    if (outcome->result.sequence == 0)
        return;
    LIST_REMOVE(outcome, node);
    if (outcome->result.reply.size > 0) {
        heap_refund(&member->server->heap, reply_cost(outcome->result.reply));
        free((void *)outcome->result.reply.data);
    }
    outcome->result.sequence = 0;
}

static outcome_t *outcome_in_slot(member_t *member, client_t *client, size_t slot)
{
    while (client->outcomes.count <= slot)
        if (!ARRAY_PUSH(client->outcomes, NULL))
            return NULL;
    outcome_t **outcome = &client->outcomes.items[slot];
    if (!*outcome && (*outcome = calloc(1, sizeof **outcome)))
        heap_charge(&member->server->heap, sizeof **outcome);
    return *outcome;
}

weir_status_t outcome_keep(member_t *member, shard_t *shard, client_t *client,
                           const result_t *result)
{
    if (!client && (client = take_client(member, result->client)) && !client->session)
        note_absence(member, client);
    outcome_t *outcome = client ? outcome_in_slot(member, client, result->slot) : NULL;
    if (!outcome)
        return fail_memory();
    if (outcome->result.sequence > result->sequence || result->sequence == 0)
        return WEIR_OK;
    void *reply = NULL;
    if (result->reply.size > 0) {
        if (!(reply = malloc(result->reply.size)))
            return fail_memory();
        append_bytes(reply, result->reply);
        heap_charge(&member->server->heap, reply_cost(result->reply));
    }
    erase(member, outcome);
    outcome->result = *result;
    outcome->result.reply.data = reply;
    LIST_INSERT_HEAD(&shard->outcomes, outcome, node);
    return WEIR_OK;
}

void outcomes_clear(member_t *member, shard_t *shard)
{
    for (outcome_t *outcome = LIST_FIRST(&shard->outcomes), *next; outcome; outcome = next) {
        next = LIST_NEXT(outcome, node);
        erase(member, outcome);
    }
}

static void client_forget_outcomes(member_t *member, client_t *client)
{
    for (size_t slot = 0; slot < client->outcomes.count; slot++) {
        outcome_t *outcome = client->outcomes.items[slot];
        if (!outcome)
            continue;
        erase(member, outcome);
        heap_refund(&member->server->heap, sizeof *outcome);
        free(outcome);
    }
    client->outcomes.count = 0;
}

/* The outcome stays, so that a request that is still on its way is not run again. */
static bool shed_large_reply(const client_t *client, uint64_t slot, uint64_t sequence)
{
    outcome_t *outcome =
        client && slot < client->outcomes.count ? client->outcomes.items[slot] : NULL;
    if (!outcome || sequence == 0 || outcome->result.sequence != sequence ||
        !reply_is_large(outcome->result.reply))
        return false;
    free((void *)outcome->result.reply.data);
    outcome->result.reply = (weir_bytes_t){0};
    return true;
}

void client_say_dismissal(session_t *session, uint64_t slot, uint64_t sequence)
{
    if (!shed_large_reply(session->client, slot, sequence))
        return;
    TAILQ_EACH (peer, &session->member->peers, node)
        if (peer->line.connection)
            peer_send(peer, (relay_t){.type = RELAY_DISMISSAL, .number = session->id},
                      (uint64_t[]){slot, sequence}, 2);
}

void client_hear_dismissal(member_t *member, uint64_t id, uint64_t slot, uint64_t sequence)
{
    shed_large_reply(client_find(member, id), slot, sequence);
}

/* ---- Coming and going ---- */

static void forget(member_t *member, client_t *client)
{
    client_forget_outcomes(member, client);
    TAILQ_REMOVE(&member->absent, client, absence);
    table_remove(&member->clients, &client->node);
    heap_refund(&member->server->heap, sizeof *client);
    free(client->outcomes.items);
    free(client);
}

static void forget_the_long_absent(void *context)
{
    member_t *member = context;
    TAILQ_EACH (client, &member->absent, absence) {
        double left = client->absent_since + OUTCOME_SECONDS - clock_now();
        if (left > 0) {
            weir_timer_set(member->forgetting, left + 1);
            return;
        }
        forget(member, client);
    }
}

void client_say_goodbye(session_t *session)
{
    if (session->client->outcomes.count == 0)
        return;
    client_forget_outcomes(session->member, session->client);
    TAILQ_EACH (peer, &session->member->peers, node)
        if (peer->line.connection)
            peer_send(peer, (relay_t){.type = RELAY_GOODBYE, .number = session->id}, NULL, 0);
}

void client_hear_goodbye(member_t *member, uint64_t id)
{
    client_t *client = client_find(member, id);
    if (!client || client->session)
        return;
    if (client->attached)
        client_forget_outcomes(member, client);
    else
        forget(member, client);
}

static void note_departure(member_t *member, uint64_t client)
{
    member->departures++;
    park_announce_departure(member, client);
}

weir_status_t client_arrive(session_t *session)
{
    if (!(session->client = take_client(session->member, session->id)))
        return fail_memory();
    session->client->session = session;
    return WEIR_OK;
}

void client_depart(session_t *session)
{
    client_t *client = session->client;
    client->session = NULL;
    client->departed = true;
    note_absence(session->member, client);
    if (client->attached)
        note_departure(session->member, session->id);
    else if (client->outcomes.count == 0)
        forget(session->member, client);
}

bool client_is_alive(const member_t *member, uint64_t id)
{
    const client_t *client = client_find(member, id);
    if (client && (client->session || client->departed))
        return client->session != NULL;
    return member->in_grace;
}

static void end_grace(void *context)
{
    member_t *member = context;
    member->in_grace = false;
    note_departure(member, ANY_CLIENT);
    server_settle(member->server);
}

void clients_begin_grace(member_t *member)
{
    member->in_grace = true;
    member->departures++;
    weir_timer_set(member->grace, member->server->lease);
}

weir_status_t clients_open(member_t *member)
{
    weir_endpoint_t *endpoint = member->server->endpoint;
    TAILQ_INIT(&member->absent);
    TRY(table_open(&member->clients));
    TRY(random_identity(&member->departures));
    TRY(weir_timer_create(endpoint, end_grace, member, &member->grace));
    return weir_timer_create(endpoint, forget_the_long_absent, member, &member->forgetting);
}

void clients_close(member_t *member)
{
    TAILQ_EACH (client, &member->absent, absence)
        forget(member, client);
    table_close(&member->clients);
    weir_timer_free(member->grace);
    weir_timer_free(member->forgetting);
}
