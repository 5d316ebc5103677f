/* Parents, managers and the roster.
 *
 * A parent comes before its child in the order of domains, and of daemons within one, so no choice
 * of parents makes a cycle. A daemon prefers its ancestors, then its domain's earlier heirs, and
 * then, if it is an heir itself, the manager of the nearest earlier domain. */
#include "overlay/node/inside.h"

enum { FIRST_HEIR_CHOICE = 1 << 24, FIRST_RING_CHOICE = FIRST_HEIR_CHOICE + MOST_HEIRS };

static node_t *node_of(seeker_t *seeker)
{
    return (node_t *)seeker->machine;
}

static bool is_heir(const node_t *node)
{
    return node->settings.self.order < node->settings.heirs;
}

static bool is_ancestor(const node_t *node, uint32_t order)
{
    for (size_t i = 0; i < node->settings.lineage_count; i++)
        if (node->settings.lineage[i].order == order)
            return true;
    return false;
}

static uint32_t choice_of(const node_t *node, const acquaintance_t *heir)
{
    const acquaintance_t *self = &node->settings.self;
    if (heir->domain == self->domain && heir->order < self->order &&
        !is_ancestor(node, heir->order))
        return FIRST_HEIR_CHOICE + heir->order;
    if (heir->domain < self->domain && is_heir(node))
        return FIRST_RING_CHOICE + (self->domain - 1 - heir->domain) * MOST_HEIRS + heir->order;
    return NO_CHOICE;
}

static bool find_candidate(seeker_t *seeker, uint32_t least, candidate_t *best)
{
    const node_t *node = node_of(seeker);
    if (least < node->settings.lineage_count) {
        *best = (candidate_t){least, node->settings.lineage[least].address, false};
        return true;
    }
    best->choice = NO_CHOICE;
    FOR_EACH_VALUE (const acquaintance_t, heir, node->roster.heirs) {
        uint32_t choice = choice_of(node, heir);
        bool ring = choice >= FIRST_RING_CHOICE;
        if (choice >= least && choice < best->choice)
            *best = (candidate_t){choice, ring ? heir->ring_address : heir->address, ring};
    }
    return best->choice != NO_CHOICE;
}

bool node_parent(const node_t *node, uint32_t *domain, uint32_t *order)
{
    uint32_t choice = node->seeker.choice;
    if (!node->seeker.parent)
        return false;
    *domain = node->settings.self.domain;
    if (choice < FIRST_HEIR_CHOICE) {
        *order = node->settings.lineage[choice].order;
        return true;
    }
    *order = (choice - FIRST_HEIR_CHOICE) % MOST_HEIRS;
    *domain -= (choice - FIRST_HEIR_CHOICE) / MOST_HEIRS;
    return true;
}

void ring_stir(node_t *node, bool parent, bool peers)
{
    node->tell_parent |= parent;
    node->tell_peers |= peers;
    machine_got(&node->machine, !node->roster.failed);
    machine_wake(&node->machine, node->roster_pace.next);
}

/* Takes the next epoch, unless it holds the latest. */
static void claim(node_t *node)
{
    const acquaintance_t *self = &node->settings.self;
    tenure_t held = roster_tenure(&node->roster, self->domain);
    if (node->is_manager && held.epoch == node->epoch && held.order == self->order)
        return;
    node->is_manager = true;
    node->epoch = held.epoch + 1;
    roster_appoint(&node->roster, self->domain, (tenure_t){node->epoch, self->order});
    log_info("manages its domain, in epoch %llu", (unsigned long long)node->epoch);
    node->seeker.longest = node->settings.timeout / 4;
    ring_stir(node, true, true);
}

static void resign(node_t *node)
{
    node->is_manager = false;
    node->seeker.longest = 4 * node->settings.timeout;
    FOR_EACH_VALUE (peer_t, peer, node->peers)
        if (peer->kind >= PEER_RING)
            peer_close(node, peer);
}

uint64_t domains_below(const node_t *node)
{
    uint64_t domains = 0;
    if (node->is_manager) {
        FOR_EACH_VALUE (const peer_t, peer, node->peers)
            domains |= peer->kind == PEER_RING ? peer->domains : 0;
    }
    return domains;
}

static void introduce(seeker_t *seeker, link_t *link, uint32_t choice)
{
    node_t *node = node_of(seeker);
    if (choice >= FIRST_RING_CHOICE && !node->is_manager)
        claim(node);
    weir_buffer_t *body = body_begin(&node->machine);
    weir_buffer_varint(body, OVERLAY_VERSION);
    roster_write(&node->roster, body);
    link_send(link, .kind = RECORD_JOIN, .tag = node->settings.self.domain,
              .number = node->settings.self.order, .generation = node->epoch,
              .body = body_end(&node->machine));
}

static void exhausted(seeker_t *seeker)
{
    node_t *node = node_of(seeker);
    seeker->stagger = node->settings.grace / 4;
    if (node->is_root)
        return;
    node->is_root = true;
    if (node->parents > 0)
        node->unsure_until = machine_now(&node->machine) + node->settings.grace;
    seeker->longest = node->settings.timeout / 4;
    if (is_heir(node) && !node->is_manager)
        claim(node);
    ring_stir(node, false, true);
    streams_uproot(node);
}

void ring_start(node_t *node)
{
    static const seeker_hooks_t hooks = {find_candidate, introduce, exhausted};
    const node_settings_t *settings = &node->settings;
    for (size_t i = 0; i < settings->known_count; i++)
        roster_add(&node->roster, &settings->known[i]);
    if (is_heir(node))
        roster_add(&node->roster, &settings->self);
    machine_got(&node->machine, !node->roster.failed);
    /* While a session starts, a parent that is slow is only busy. */
    node->seeker = (seeker_t){&node->machine, &hooks, .stagger = settings->timeout / 2,
                              .longest = 4 * settings->timeout};
    seeker_start(&node->seeker);
}

/* What comes from below can only have known another manager that it no longer has. */
static void learn(node_t *node, weir_cursor_t *in, bool from_below)
{
    if (roster_learn(&node->roster, in))
        ring_stir(node, from_below, true);
    if (from_below && node->is_manager)
        claim(node);
}

/* A domain has one link to this one: its manager's in the latest epoch. */
static bool fence(node_t *node, const peer_t *joiner)
{
    FOR_EACH_VALUE (peer_t, peer, node->peers) {
        if (peer->kind != PEER_RING || peer->domain != joiner->domain)
            continue;
        if (tenure_beats(peer->tenure, joiner->tenure))
            return false;
        peer_close(node, peer);
    }
    return true;
}

const char *ring_screen(node_t *node, peer_t *peer, const record_t *join, weir_cursor_t *roster)
{
    const acquaintance_t *self = &node->settings.self;
    if (join->tag >= MOST_DOMAINS || join->tag < self->domain ||
        (join->tag == self->domain && join->number <= self->order))
        return "it comes later in the session";
    peer->domain = (uint32_t)join->tag;
    peer->tenure = (tenure_t){join->generation, (uint32_t)join->number};
    peer->domains = (uint64_t)1 << peer->domain;
    peer->kind = peer->domain == self->domain ? PEER_CHILD
                 : join->flags & JOIN_CLOSING ? PEER_CLOSING
                                              : PEER_RING;
    if (peer->kind != PEER_CHILD && !node->is_manager)
        return "it is not its domain's manager";
    if (peer->kind == PEER_RING && !fence(node, peer))
        return "this domain has a manager of a later epoch";
    if (peer->kind != PEER_CLOSING)
        learn(node, roster, true);
    if (peer->kind == PEER_RING)
        ring_stir(node, true, false);
    return NULL;
}

/* A member is told where it may go if this daemon dies. */
static void encode_refuges(const node_t *node, weir_buffer_t *out)
{
    weir_buffer_f64(out, node->settings.grace);
    for (size_t i = 0; i < node->settings.lineage_count; i++)
        weir_buffer_text(out, node->settings.lineage[i].address);
    for (size_t i = 0; i < node->roster.heirs.count; i++) {
        const acquaintance_t *heir = node->roster.heirs.items[i].value;
        if (heir->domain == node->settings.self.domain &&
            heir->order != node->settings.self.order && !is_ancestor(node, heir->order))
            weir_buffer_text(out, heir->address);
    }
}

void ring_brief(node_t *node, peer_t *peer, record_t record)
{
    if (peer->kind == PEER_MEMBER)
        encode_refuges(node, body_begin(&node->machine));
    else
        roster_write(&node->roster, body_begin(&node->machine));
    record.body = body_end(&node->machine);
    if (peer->kind == PEER_RING)
        record.from = node->above | (uint64_t)1 << node->settings.self.domain;
    link_pass(peer->link, &record);
}

bool ring_welcomed(node_t *node, link_t *link, const record_t *welcome)
{
    if (!seeker_adopt(&node->seeker, link))
        return false;
    node->parents++;
    if (node->is_root) /* no parent can take over what filters hold that run only at the root */
        streams_flush(node);
    node->is_root = false;
    node->seeker.stagger = node->settings.grace / 4;
    bool sound = ring_hear(node, NULL, welcome);
    if (node->seeker.choice >= FIRST_RING_CHOICE)
        claim(node);
    else
        resign(node);
    ring_stir(node, true, false);
    streams_uproot(node);
    return sound;
}

bool ring_hear(node_t *node, peer_t *peer, const record_t *record)
{
    weir_cursor_t in = record_cursor(record);
    learn(node, &in, peer);
    if (!peer && node->above != record->from) {
        node->above = record->from;
        ring_stir(node, false, true);
    }
    if (peer && peer->kind == PEER_RING) {
        uint64_t domains = record->from | (uint64_t)1 << peer->domain;
        peer->tenure.epoch = record->generation;
        ring_stir(node, domains != peer->domains, false);
        peer->domains = domains;
    }
    return !in.failed;
}

void ring_tick(node_t *node, double now)
{
    if ((!node->tell_parent && !node->tell_peers) || !pace_allows(node, &node->roster_pace, now))
        return;
    if (node->tell_parent && node->seeker.parent) {
        roster_write(&node->roster, body_begin(&node->machine));
        link_send(node->seeker.parent, .kind = RECORD_ROSTER, .from = domains_below(node),
                  .generation = node->epoch, .body = body_end(&node->machine));
    }
    if (node->tell_peers) {
        FOR_EACH_VALUE (peer_t, peer, node->peers)
            if (peer->kind != PEER_CLOSING)
                ring_brief(node, peer, (record_t){.kind = RECORD_ROSTER});
        seeker_look_again(&node->seeker);
    }
    node->tell_parent = node->tell_peers = false;
}
