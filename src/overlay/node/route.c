/* Letters take the shortest way: up only as far as they must, and either way round the ring. One
 * that finds no way is dropped, and its sender repeats it. */
#include "overlay/node/inside.h"

enum { MOST_HOPS = 4096 };

/* A member that has moved may still be counted at its old place, so the latest peer is asked first.
 */
static link_t *link_to_member(const node_t *node, const record_t *letter)
{
    const stream_t *stream = table_find(&node->streams, letter->stream);
    if (!stream)
        return NULL;
    FOR_EACH_VALUE (const share_t, share, stream->shares)
        if (weir_tree_set_has(ids_view(&share->backs), letter->to) ||
            weir_tree_set_has(ids_view(&share->fronts), letter->to))
            return share->peer->link;
    return NULL;
}

static link_t *link_to_any(const node_t *node, peer_kind_t kind, uint64_t domains)
{
    FOR_EACH_VALUE (const peer_t, peer, node->peers)
        if (peer->kind == kind && (peer->domains & domains))
            return peer->link;
    return NULL;
}

/* The next link of the way that passes the closing one, if that way is the shorter. */
static link_t *link_around(const node_t *node, uint64_t target)
{
    uint64_t own = (uint64_t)1 << node->settings.self.domain;
    uint64_t below = domains_below(node);
    uint64_t ring = node->above | own | below;
    int distance =
        abs(__builtin_popcountll(ring & (target - 1)) - __builtin_popcountll(ring & (own - 1)));
    if (!(ring & target) || 2 * distance <= __builtin_popcountll(ring))
        return NULL;
    if (target > own)
        return node->seeker.parent ? node->seeker.parent : link_to_any(node, PEER_CLOSING, below);
    if (below)
        return link_to_any(node, PEER_RING, below);
    return node->closing_is_up ? node->closing : NULL;
}

static link_t *link_to_domain(const node_t *node, record_t *letter)
{
    uint64_t target = (uint64_t)1 << weir_tree_domain(letter->to);
    link_t *link = letter->flags & LETTER_STRAIGHT ? NULL : link_around(node, target);
    if (link)
        return link;
    letter->flags |= LETTER_STRAIGHT;
    link = link_to_any(node, PEER_RING, target);
    return link ? link : node->seeker.parent;
}

void letter_route(node_t *node, const record_t *letter, bool from_parent)
{
    record_t next = *letter;
    unsigned domain = weir_tree_domain(letter->to);
    if (++next.generation > MOST_HOPS || domain >= MOST_DOMAINS)
        return;
    bool is_near = domain == node->settings.self.domain;
    link_t *link = is_near ? link_to_member(node, letter) : NULL;
    if (!is_near && node->is_manager)
        link = link_to_domain(node, &next);
    else if (!link && !node->is_manager && !from_parent)
        link = node->seeker.parent;
    if (link)
        link_pass(link, &next);
}
