/* A primary's care of its shards' followers. In each epoch, and on each new connection, it asks a
 * follower for its version of the shard. One that differs gets a whole copy, for which the shard
 * stands still. From then on it is sent every change. */
#include "store/server/persist.h"

static follower_t *follower_of(const shard_t *shard, const peer_t *peer)
{
    for (size_t i = 0; i < shard->follower_count; i++)
        if (shard->followers[i].peer == peer)
            return &shard->followers[i];
    return NULL;
}

bool shard_can_change(const shard_t *shard)
{
    for (size_t i = 0; i < shard->follower_count; i++) {
        const follower_t *follower = &shard->followers[i];
        if (follower->state != FOLLOWER_IN_STEP &&
            (follower->required || follower->state == FOLLOWER_COPYING))
            return false;
    }
    return true;
}

bool shard_is_safe(const shard_t *shard, uint64_t serial)
{
    for (size_t i = 0; i < shard->follower_count; i++) {
        const follower_t *follower = &shard->followers[i];
        if (follower->required && (follower->state != FOLLOWER_IN_STEP ||
                                   follower->peer->applied < MAX(serial, follower->since)))
            return false;
    }
    return true;
}

weir_status_t shard_check_credit(const shard_t *shard, uint64_t bytes)
{
    for (size_t i = 0; i < shard->follower_count; i++)
        if (shard->followers[i].state == FOLLOWER_IN_STEP)
            TRY(peer_check_credit(shard->followers[i].peer, bytes));
    return WEIR_OK;
}

static void send_commit(peer_t *peer, relay_type_t type, const shard_t *shard, uint64_t serial,
                        uint64_t before, uint64_t cost)
{
    relay_t relay = {.type = type, .shard = shard_number(peer->member, shard), .number = serial};
    peer_send(peer, relay, (uint64_t[]){before, shard->version, cost}, 3);
}

void shard_replicate(const job_t *job, const edit_t *edits, size_t count, const result_t *result,
                     uint64_t cost)
{
    member_t *member = job->session->member;
    shard_t *shard = job->shard;
    uint64_t before = shard->version;
    shard->serial = ++member->serial;
    shard->version = member->self.id + shard->serial; /* the id is random, so no other has this */
    for (size_t i = 0; i < shard->follower_count; i++) {
        peer_t *peer = shard->followers[i].peer;
        if (shard->followers[i].state != FOLLOWER_IN_STEP)
            continue;
        for (const edit_t *edit = edits; edit != edits + count; edit++)
            peer_send_edit(peer, RELAY_EDIT, &job->ask.row,
                           item_column(edit->new ? edit->new : edit->old), edit->new);
        if (result)
            peer_send_outcome(peer, RELAY_OUTCOME, result);
        peer->credit -= cost;
        send_commit(peer, RELAY_COMMIT, shard, shard->serial, before, cost);
    }
}

/* ---- Getting in step ---- */

/* A predecessor that is alive would go on answering reads until it learns of the epoch. */
static bool take_over(member_t *member, shard_t *shard)
{
    peer_t *predecessor = peer_find(member, shard->source);
    if (predecessor && predecessor->epoch < member->layout.epoch) {
        predecessor->awaited = true;
        peer_greet(predecessor);
        return false;
    }
    shard->source = 0;
    member->out_of_step--;
    member->unblocked = true;
    return true;
}

void primary_reach_out(member_t *member)
{
    for (size_t number = 0; number < SHARDS && member->out_of_step > 0; number++) {
        shard_t *shard = &member->shards[number];
        if (shard->role != ROLE_PRIMARY || (shard->source && !take_over(member, shard)))
            continue;
        for (size_t i = 0; i < shard->follower_count; i++) {
            follower_t *follower = &shard->followers[i];
            if (follower->state != FOLLOWER_UNKNOWN || !peer_greet(follower->peer))
                continue;
            follower->state = FOLLOWER_ASKED;
            follower->since = ++member->serial;
            relay_t query = {0, RELAY_QUERY, 0, (uint16_t)number, follower->since};
            peer_send(follower->peer, query, NULL, 0);
        }
    }
}

static void fall_in_step(follower_t *follower)
{
    member_t *member = follower->peer->member;
    follower->state = FOLLOWER_IN_STEP;
    follower->required = true;
    follower->peer->last_copy = MAX(follower->peer->last_copy, follower->since);
    member->out_of_step--;
    member->unblocked = true;
}

void primary_hear_version(peer_t *peer, shard_t *shard, uint64_t serial, uint64_t version)
{
    follower_t *follower = follower_of(shard, peer);
    if (!follower || follower->state != FOLLOWER_ASKED || follower->since != serial)
        return;
    if (version == shard->version) {
        fall_in_step(follower);
        unsaved_send_count(peer, shard_number(peer->member, shard));
    } else if (ARRAY_PUSH(peer->behind[follower->required], shard_number(peer->member, shard))) {
        follower->state = FOLLOWER_BEHIND;
    } else {
        weir_connection_drop(peer->line.connection, fail_memory());
    }
}

/* A required follower holds about as much already, and the shard is stuck without it; so only the
 * others are asked whether they have room. */
static bool begin_copy(peer_t *peer)
{
    bool required = peer->behind[true].count > 0;
    shard_numbers_t *behind = &peer->behind[required];
    if (behind->count == 0 || (!required && peer->starved))
        return false;
    shard_t *shard = &peer->member->shards[behind->items[behind->count - 1]];
    peer->copy_cost = required ? 0 : shard->shelf.cost;
    weir_status_t status = peer_check_credit(peer, peer->copy_cost);
    if (status == WEIR_FULL) {
        if (!peer->warned_of_room)
            log_warning("pool '%s' cannot move its rows: %s", peer->member->path,
                        weir_last_error());
        peer->starved = peer->warned_of_room = true;
        member_retry(peer->member);
    }
    if (status != WEIR_OK)
        return false;
    peer->credit -= peer->copy_cost;
    behind->count--;
    follower_of(shard, peer)->state = FOLLOWER_COPYING;
    peer->copying = shard;
    peer->walk.slot = peer->walk.column_size = 0;
    return true;
}

static void end_copy(peer_t *peer)
{
    const shard_t *shard = peer->copying;
    const outcome_t *outcome;
    LIST_FOREACH (outcome, &shard->outcomes, node)
        peer_send_outcome(peer, RELAY_COPY_OUTCOME, &outcome->result);
    unsaved_send_copy(peer, shard_number(peer->member, shard));
    follower_t *follower = follower_of(shard, peer);
    follower->since = ++peer->member->serial;
    send_commit(peer, RELAY_COPY_COMMIT, shard, follower->since, 0, peer->copy_cost);
    fall_in_step(follower);
    peer->copying = NULL;
}

void primary_copy_some(peer_t *peer)
{
    enum { STEP_COST = 64 };
    for (uint64_t queued = 0; queued < BATCH_BYTES && (peer->copying || begin_copy(peer));) {
        row_name_t row;
        const item_t *item = shelf_next(&peer->copying->shelf, &peer->walk, &row);
        queued += STEP_COST + item_cost(item);
        if (item)
            peer_send_edit(peer, RELAY_COPY_EDIT, &row, item_column(item), item);
        else
            end_copy(peer);
    }
}

void primary_lose(peer_t *peer)
{
    member_t *member = peer->member;
    peer->copying = NULL;
    peer->behind[false].count = peer->behind[true].count = 0;
    peer->last_copy = 0;
    for (size_t number = 0; number < SHARDS; number++) {
        follower_t *follower = follower_of(&member->shards[number], peer);
        if (!follower)
            continue;
        member->out_of_step += follower->state == FOLLOWER_IN_STEP;
        follower->state = FOLLOWER_UNKNOWN;
    }
}

bool primary_heirs_are_in_step(const member_t *member)
{
    if (member->out_of_step > 0)
        return false;
    TAILQ_EACH (peer, &member->peers, node)
        if (peer->applied < peer->last_copy)
            return false;
    return true;
}
