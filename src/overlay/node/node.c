/* A node's peers, and where each record goes. */
#include "overlay/node/inside.h"

bool pace_allows(node_t *node, pace_t *pace, double now)
{
    const double shortest = 1e-3;
    if (now < pace->next) {
        machine_wake(&node->machine, pace->next);
        return false;
    }
    if (now >= pace->next + 2 * pace->gap)
        pace->began = now;
    pace->gap = MAX(MIN(now - pace->began, node->settings.grace) / 8, shortest);
    pace->next = now + pace->gap;
    return true;
}

static void peer_forget(node_t *node, peer_t *peer, loss_t loss)
{
    table_remove(&node->peers, peer->serial);
    FOR_EACH_VALUE (share_t, share, peer->shares)
        share_lose(share, loss);
    if (peer->kind == PEER_RING)
        ring_stir(node, true, false);
    table_free(&peer->shares);
    free(peer);
}

void peer_close(node_t *node, peer_t *peer)
{
    peer->link->close(peer->link);
    peer_forget(node, peer, LOSS_CLOSED);
}

/* An id is never given twice, since its holder may live on at another daemon. */
static weir_tree_id_t new_id(node_t *node, uint64_t service)
{
    uint32_t *given = table_find(&node->slots, service);
    if (!given)
        given = table_make(&node->slots, service, sizeof *given);
    if (!machine_got(&node->machine, given))
        return 0;
    return id_of(node->settings.self.domain, node->settings.first_slot + ++*given,
                 node->settings.rank);
}

static bool join_hear(node_t *node, link_t *link, const record_t *join)
{
    peer_t joiner = {.link = link, .serial = ++node->serial};
    weir_cursor_t in = record_cursor(join);
    const char *refusal = NULL;
    link->machine = &node->machine;
    if (weir_cursor_varint(&in) != OVERLAY_VERSION)
        refusal = "it speaks another version of the overlay's protocol";
    else if (!(join->flags & JOIN_MEMBER))
        refusal = ring_screen(node, &joiner, join, &in);
    if (in.failed)
        return false;
    if (refusal) {
        link_send(link, .kind = RECORD_REFUSAL, .body = {refusal, strlen(refusal)});
        link->close(link);
        return true;
    }
    peer_t *peer = table_make(&node->peers, joiner.serial, sizeof *peer);
    if (!machine_got(&node->machine, peer))
        return false;
    *peer = joiner;
    link->owner = peer;
    record_t welcome = {.kind = RECORD_WELCOME};
    if (peer->kind == PEER_MEMBER)
        welcome.to = join->flags & JOIN_AGAIN ? join->from : new_id(node, join->stream);
    ring_brief(node, peer, welcome);
    return true;
}

void node_bring_down(node_t *node)
{
    if (node->is_down)
        return;
    node->is_down = true;
    if (node->seeker.parent)
        link_send(node->seeker.parent, .kind = RECORD_DOWN);
    FOR_EACH_VALUE (peer_t, peer, node->peers)
        link_send(peer->link, .kind = RECORD_DOWN);
}

uint64_t node_count_members(const node_t *node, uint64_t except)
{
    uint64_t count = 0;
    FOR_EACH_VALUE (const peer_t, peer, node->peers)
        count += peer->kind == PEER_MEMBER && !table_find(&peer->shares, except);
    return count;
}

static bool hear_share(share_t *share, const record_t *record)
{
    stream_t *stream = share->stream;
    switch (record->kind) {
    case RECORD_WAVE:
    case RECORD_DATA: {
        share->credit.owed += record_cost(record);
        bool sound =
            record->kind == RECORD_WAVE ? wave_hear(share, record) : data_hear(stream, record);
        flow_repay(share);
        return sound;
    }
    case RECORD_CAST:
        if (is_current(stream, record) && !stream->node->is_root) {
            link_pass(parent_of(stream), record);
            return true;
        }
        return cast_descend(stream, record);
    case RECORD_REPLY:
        return reply_hear(stream, record);
    case RECORD_HOLD:
        hold_hear(stream, record);
        return true;
    case RECORD_WITNESS:
        witness_hear(stream, record, false);
        return true;
    case RECORD_TAKEN:
        taken_hear(share, record);
        return true;
    case RECORD_CREDIT:
        credit_receive(&share->credit, record);
        flow_resume(stream);
        return true;
    default:
        return record->kind == RECORD_DESIGN && design_hear(share, record);
    }
}

static bool hear_peer(node_t *node, peer_t *peer, const record_t *record)
{
    if (record->kind == RECORD_CENSUS)
        return peer->kind != PEER_CLOSING && census_hear(node, peer, record);
    if (record->kind == RECORD_ROSTER)
        return peer->kind != PEER_MEMBER && ring_hear(node, peer, record);
    share_t *share = table_find(&peer->shares, record->stream);
    return !share || hear_share(share, record);
}

static bool hear_parent(node_t *node, const record_t *record)
{
    if (record->kind == RECORD_ROSTER)
        return ring_hear(node, NULL, record);
    stream_t *stream = table_find(&node->streams, record->stream);
    if (!stream)
        return true;
    switch (record->kind) {
    case RECORD_WAVE:
    case RECORD_DATA:
        flow_fall(stream, record);
        return true;
    case RECORD_CAST:
        return cast_descend(stream, record);
    case RECORD_REPLY:
        reply_pass(stream, record, true);
        return true;
    case RECORD_WITNESS:
        witness_hear(stream, record, true);
        return true;
    case RECORD_DONE:
        done_hear(stream, record);
        return true;
    case RECORD_CREDIT:
        credit_receive(&stream->credit, record);
        flow_resume(stream);
        return true;
    default:
        return record->kind == RECORD_STATE && state_hear(stream, record);
    }
}

static void keep_obstacle(node_t *node, weir_bytes_t text)
{
    free(node->obstacle);
    node->obstacle = strndup(text.size ? text.data : "", MIN(text.size, ERROR_TEXT_MAX));
    log_debug("cannot join a parent: %s", node->obstacle ? node->obstacle : "");
}

static bool hear_candidate(node_t *node, link_t *link, const record_t *record)
{
    if (record->kind == RECORD_WELCOME)
        return ring_welcomed(node, link, record);
    if (record->kind != RECORD_REFUSAL)
        return false;
    keep_obstacle(node, record->body);
    link->close(link);
    seeker_lose(&node->seeker, link);
    return true;
}

static bool receive(machine_t *machine, link_t *link, const record_t *record)
{
    node_t *node = (node_t *)machine;
    bool from_parent = link == node->seeker.parent;
    if (node->is_down)
        return true;
    if (!link->owner)
        return record->kind == RECORD_JOIN && join_hear(node, link, record);
    if (link->owner == &node->seeker && !from_parent)
        return hear_candidate(node, link, record);

    if (record->kind == RECORD_LETTER || record->kind == RECORD_RECEIPT)
        letter_route(node, record, from_parent);
    else if (link == node->closing)
        closing_hear(node, record);
    else if (record->kind != RECORD_DOWN)
        return from_parent ? hear_parent(node, record) : hear_peer(node, link->owner, record);
    else if (from_parent || ((peer_t *)link->owner)->kind != PEER_MEMBER)
        node_bring_down(node);
    return true;
}

static void lose(machine_t *machine, link_t *link, loss_t loss, const char *reason)
{
    node_t *node = (node_t *)machine;
    if (link == node->closing) {
        closing_forget(node);
    } else if (link->owner == &node->seeker) {
        if (link == node->seeker.parent) {
            if (!node->is_down)
                log_info("lost its parent: %s", reason);
            node->seeker.parent = NULL;
            node->above = 0;
            node->was_met_with_silence = loss == LOSS_SILENT;
            streams_uproot(node);
            if (!node->is_down)
                seeker_start(&node->seeker);
        } else {
            keep_obstacle(node, (weir_bytes_t){reason, strlen(reason)});
            seeker_lose(&node->seeker, link);
        }
    } else if (link->owner) {
        peer_forget(node, link->owner, loss);
    }
}

static void tick(machine_t *machine)
{
    node_t *node = (node_t *)machine;
    double now = machine_now(machine);
    if (node->is_down)
        return;
    seeker_tick(&node->seeker, now);
    ring_tick(node, now);
    closing_tick(node, now);
    FOR_EACH_VALUE (stream_t, stream, node->streams)
        stream_tick(stream, now);
}

void node_start(node_t *node, const node_settings_t *settings, driver_t *driver)
{
    *node = (node_t){.machine = {receive, lose, tick, driver, .alarm = INFINITY},
                     .settings = *settings};
    ring_start(node);
}

void node_free(node_t *node)
{
    seeker_stop(&node->seeker);
    if (node->closing)
        node->closing->close(node->closing);
    FOR_EACH_VALUE (stream_t, stream, node->streams)
        stream_free(stream);
    FOR_EACH_VALUE (peer_t, peer, node->peers)
        peer_close(node, peer);
    FOR_EACH_VALUE (uint32_t, given, node->slots)
        free(given);
    table_free(&node->peers);
    table_free(&node->streams);
    table_free(&node->slots);
    roster_free(&node->roster);
    free(node->obstacle);
    ids_free(&node->scratch);
    weir_buffer_free(&node->machine.scratch);
}
