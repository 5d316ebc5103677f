/* A server's part in one pool: which shards it holds, from one epoch to the next. */
#include <stdio.h>

#include "store/server/persist.h"

static const double RETRY_PAUSE = 0.05;

void member_retry(member_t *member)
{
    if (!member->retrying)
        weir_timer_set(member->retry, RETRY_PAUSE);
    member->retrying = true;
}

static void review(void *context)
{
    member_t *member = context;
    membership_review(member);
    server_settle(member->server);
}

void member_review_soon(member_t *member)
{
    weir_timer_set(member->review, 0);
}

static void retry(void *context)
{
    member_t *member = context;
    member->retrying = false;
    member->unblocked = true;
    TAILQ_EACH (peer, &member->peers, node) {
        peer->resting = peer->starved = false;
        peer_flush_soon(peer);
    }
    primary_reach_out(member);
    weir_channel_resume(member->server->endpoint);
    review(member);
}

weir_status_t member_create(weir_server_t *server, const char *path, applicant_t self,
                            member_t **created)
{
    member_t *member = calloc(1, sizeof *member);
    if (!member)
        return fail_memory();
    member->server = server;
    member->self = self;
    TAILQ_INIT(&member->sessions);
    TAILQ_INIT(&member->peers);
    for (size_t i = 0; i < SHARDS; i++)
        TAILQ_INIT(&member->shards[i].backlog);
    TAILQ_INSERT_TAIL(&server->members, member, node);
    weir_status_t status = clients_open(member);
    if (status == WEIR_OK)
        status = (member->path = strdup(path)) ? table_open(&member->parked) : fail_memory();
    if (status == WEIR_OK)
        status = table_open(&member->minding);
    if (status == WEIR_OK)
        status = weir_timer_create(server->endpoint, retry, member, &member->retry);
    if (status == WEIR_OK)
        status = weir_timer_create(server->endpoint, review, member, &member->review);
    if (status != WEIR_OK)
        member_free(member);
    else
        *created = member;
    return status;
}

void shard_clear(member_t *member, shard_t *shard)
{
    shelf_clear(&member->server->heap, &shard->shelf);
    outcomes_clear(member, shard);
    unsaved_trim(member, shard_number(member, shard), 0);
    shard->version = 0;
}

static void give_up(member_t *member, shard_t *shard)
{
    shard_clear(member, shard);
    shard->role = ROLE_NONE;
    shard->source = 0;
}

/* Drops all that belongs to the present epoch. */
static void end_epoch(member_t *member)
{
    TAILQ_EACH (session, &member->sessions, node)
        jobs_discard(session);
    answers_discard(member, NULL);
    persist_end_epoch(member);
    stretches_drop(member);
    for (size_t i = 0; i < SHARDS; i++) {
        free(member->shards[i].followers);
        member->shards[i].followers = NULL;
        member->shards[i].follower_count = 0;
    }
    TAILQ_EACH (peer, &member->peers, node) {
        peer->credit += peer->copying ? peer->copy_cost : 0;
        peer->copying = NULL;
        peer->behind[false].count = peer->behind[true].count = 0;
        peer->last_copy = 0;
    }
    member->out_of_step = 0;
    member->reported_to = 0;
    member->layout.epoch = 0;
}

void member_reset(member_t *member)
{
    end_epoch(member);
    TAILQ_EACH (session, &member->sessions, node)
        session_end(session, true);
    TAILQ_EACH (peer, &member->peers, node)
        peer_free(peer);
    for (size_t i = 0; i < SHARDS; i++)
        give_up(member, &member->shards[i]);
    member->layout.count = 0;
    member->admitted = member->moving = false;
}

void member_free(member_t *member)
{
    member_reset(member);
    persist_free(member);
    clients_close(member);
    table_close(&member->parked);
    table_close(&member->minding);
    weir_timer_free(member->retry);
    weir_timer_free(member->review);
    weir_dir_entry_release(member->entry);
    TAILQ_REMOVE(&member->server->members, member, node);
    free(member->path);
    free(member);
}

/* ---- A new epoch ---- */

typedef struct placement {
    uint16_t members[2 * WEIR_SEATS]; /* the holders, and then the other heirs */
    size_t holders, count;
    bool orphaned;
} placement_t;

static bool is_among(const uint16_t *members, size_t count, int position)
{
    for (size_t i = 0; i < count; i++)
        if (members[i] == position)
            return true;
    return false;
}

static void place(const layout_t *layout, bool moving, unsigned shard, placement_t *placement)
{
    uint16_t heirs[WEIR_SEATS];
    placement->count = placement->holders =
        layout_holders(layout, shard, placement->members, &placement->orphaned);
    size_t heir_count = moving ? layout_heirs(layout, shard, heirs) : 0;
    for (size_t i = 0; i < heir_count; i++)
        if (!is_among(placement->members, placement->holders, heirs[i]))
            placement->members[placement->count++] = heirs[i];
}

static weir_status_t lead(member_t *member, const layout_t *layout, shard_t *shard)
{
    placement_t placement;
    place(layout, member->moving, shard_number(member, shard), &placement);
    /* What an heir had of an orphan may be out of date, and no value is better than a wrong one. */
    if (placement.orphaned && shard->role != ROLE_PRIMARY)
        give_up(member, shard);
    shard->role = ROLE_PRIMARY;
    if (shard->source && layout_find(layout, shard->source) < 0)
        shard->source = 0;
    if (shard->source && !peer_get(member, shard->source))
        return fail_memory();
    member->out_of_step += shard->source != 0;
    if (placement.count > 1 &&
        !(shard->followers = calloc(placement.count - 1, sizeof *shard->followers)))
        return fail_memory();
    for (size_t i = 1; i < placement.count; i++) {
        peer_t *peer = peer_get(member, layout->members[placement.members[i]].id);
        if (!peer)
            return fail_memory();
        shard->followers[shard->follower_count++] =
            (follower_t){.peer = peer, .required = i < placement.holders};
        member->out_of_step++;
    }
    return WEIR_OK;
}

weir_status_t member_adopt(member_t *member, const layout_t *layout)
{
    end_epoch(member);
    TAILQ_EACH (peer, &member->peers, node)
        if (layout_find(layout, peer->id) < 0)
            peer_free(peer);
    TAILQ_EACH (session, &member->sessions, node)
        if (!session->client && member->admitted &&
            layout_find(&member->layout, session->id) >= 0 && layout_find(layout, session->id) < 0)
            session_end(session, false);
    int self = layout_find(layout, member->self.id);
    member->moving = layout_is_moving(layout);
    for (unsigned number = 0; number < SHARDS; number++) {
        shard_t *shard = &member->shards[number];
        int primary =
            layout_involves(layout, number, (size_t)self) ? layout_primary(layout, number) : -1;
        if (layout->identity != member->layout.identity || primary < 0)
            give_up(member, shard);
        if (primary < 0)
            continue;
        shard->primary = layout->members[primary].id;
        if (primary == self)
            TRY(lead(member, layout, shard));
        else
            shard->role = ROLE_REPLICA;
    }
    member->layout = *layout;
    member->admitted = true;
    persist_begin_epoch(member);
    clients_begin_grace(member);
    primary_reach_out(member);
    weir_channel_resume(member->server->endpoint);
    return WEIR_OK;
}

void member_describe(const member_t *member, weir_member_t *description)
{
    const weir_server_t *server = member->server;
    memset(description, 0, sizeof *description);
    int position = layout_find(&member->layout, member->self.id);
    if (position >= 0)
        layout_describe(&member->layout.members[position], description);
    snprintf(description->name, sizeof description->name, "%s", server->name.s);
    description->answered = true;
    for (size_t i = 0; i < SHARDS; i++) {
        const shard_t *shard = &member->shards[i];
        bool leads = shard->role == ROLE_PRIMARY;
        *(leads ? &description->values : &description->replica_values) += shard->shelf.values;
        *(leads ? &description->bytes : &description->replica_bytes) += shard->shelf.bytes;
    }
    description->memory_used = heap_in_use(&server->heap);
    description->memory = server->heap.budget;
    description->unpersisted = member->persister ? member->persister->unsaved_count : 0;
    TAILQ_EACH (session, &member->sessions, node)
        description->clients += session->client != NULL;
}
