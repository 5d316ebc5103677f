/* Moves packets through a graph, so that a tree of daemons gives what the root alone would.
 *
 * A packet's exit says how far it has come. One from a daemon below follows the only path to the
 * vertex that it left: the filters on the way may hold or group it, but do not change it. */
#include <math.h>

#include "overlay/filter/vertex.h"

static bool is_sink(const vertex_t *vertex)
{
    return !vertex->next;
}

/* Leaves the filter's results in the set. */
static weir_status_t apply(vertex_t *vertex, bundle_t *set)
{
    weir_status_t status = vertex->filter->run ? vertex->filter->run(vertex, set) : WEIR_OK;
    if (status == WEIR_OK && vertex->made.count > 0) {
        bundle_clear(set);
        status = bundle_move(set, &vertex->made);
    }
    if (status != WEIR_OK) {
        bundle_clear(&vertex->made);
        bundle_clear(set);
    }
    return status;
}

static weir_status_t feed(vertex_t *vertex, bundle_t *set)
{
    if (set->count == 0)
        return WEIR_OK;
    if (is_sink(vertex))
        return bundle_move(vertex->graph->out, set);
    TRY(apply(vertex, set));
    return vertex_pass(vertex, set);
}

static uint64_t exit_of(const packet_t *packet, const void *unused)
{
    (void)unused;
    return packet->exit;
}

weir_status_t sort_by_exit(bundle_t *set)
{
    return bundle_sort(set, exit_of, NULL);
}

static weir_status_t feed_join(vertex_t *vertex)
{
    TRY(sort_by_exit(&vertex->inbox));
    return feed(vertex, &vertex->inbox);
}

/* Below the root, SNK stands in for all the vertices that run only there. */
static vertices_t within_reach(const graph_t *graph, vertices_t wanted)
{
    if (graph->turn.at_root || !(wanted & ~graph->below_root))
        return wanted;
    return (wanted & graph->below_root) | only(graph->count - 1);
}

static vertices_t targets_of(const vertex_t *vertex, const packet_t *packet)
{
    const graph_t *graph = vertex->graph;
    if (is_new_to(vertex, packet))
        return within_reach(graph, vertex->next);
    if (packet->exit == vertex->exit) /* the other successors have had it */
        return within_reach(graph, vertex->next & ~graph->below_root);
    return vertex->next & graph->vertices[packet->exit - 1].path;
}

/* Takes the packet. */
static weir_status_t deal(vertex_t *vertex, packet_t *packet)
{
    vertices_t targets = targets_of(vertex, packet);
    packet->exit = MAX(packet->exit, vertex->exit);
    weir_status_t status = WEIR_OK;
    while (targets && status == WEIR_OK) {
        bundle_t *inbox = &vertex->graph->vertices[take_lowest(&targets)].inbox;
        if (!targets)
            return bundle_add(inbox, packet);
        status = bundle_add(inbox, packet_copy(packet));
    }
    free(packet);
    return status;
}

static weir_status_t branch(vertex_t *vertex, bundle_t *set)
{
    graph_t *graph = vertex->graph;
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; i < set->count; i++) {
        weir_status_t dealt = deal(vertex, set->items[i]);
        status = status == WEIR_OK ? dealt : status;
    }
    set->count = 0;
    TRY(status);
    vertex_t *sink = &graph->vertices[graph->count - 1];
    TRY(feed(sink, &sink->inbox));
    for (vertices_t next = vertex->next; next;) {
        vertex_t *successor = &graph->vertices[take_lowest(&next)];
        if (!successor->waits_for_fork)
            TRY(feed(successor, &successor->inbox));
    }
    for (vertices_t joins = vertex->joins; joins;)
        TRY(feed_join(&graph->vertices[take_lowest(&joins)]));
    return WEIR_OK;
}

weir_status_t vertex_pass(vertex_t *vertex, bundle_t *set)
{
    vertices_t next = within_reach(vertex->graph, vertex->next);
    vertex_t *successor = &vertex->graph->vertices[take_lowest(&next)];
    if (next || successor->waits_for_fork)
        return branch(vertex, set);
    for (size_t i = 0; i < set->count; i++)
        set->items[i]->exit = MAX(set->items[i]->exit, vertex->exit);
    weir_status_t status = feed(successor, set);
    bundle_clear(set);
    return status;
}

/* What a batch lets go may reach a join outside the turn of the vertex where its branches part. */
static weir_status_t release_due(graph_t *graph)
{
    for (unsigned i = 1; i + 1 < graph->count; i++) {
        vertex_t *vertex = &graph->vertices[i];
        TRY(feed_join(vertex));
        if (vertex->filter->release)
            TRY(vertex->filter->release(vertex));
    }
    return WEIR_OK;
}

static const char *stray(const vertex_t *source, const packet_t *packet)
{
    const graph_t *graph = source->graph;
    if (packet->exit == 0 ||
        (packet->exit <= graph->count && graph->exits & only(packet->exit - 1)))
        return NULL;
    return "it comes from another graph, or from filters of the same names and other kinds";
}

static weir_status_t run_upstream(graph_t *graph, bundle_t *in)
{
    vertex_sift(graph->vertices, in, stray);
    TRY(vertex_pass(graph->vertices, in));
    return graph->may_hold ? release_due(graph) : WEIR_OK;
}

/* Takes a packet that has been through the graph. Only a user's reducing filter sees it again. */
static weir_status_t descend(graph_t *graph, packet_t *packet)
{
    vertex_t *vertex = packet->exit <= graph->count ? &graph->vertices[packet->exit - 1] : NULL;
    if (!vertex || !vertex->user || vertex->role != REDUCES)
        return bundle_add(graph->out, packet);
    TRY(bundle_add(&vertex->inbox, packet));
    TRY(apply(vertex, &vertex->inbox));
    for (size_t i = 0; i < vertex->inbox.count; i++)
        vertex->inbox.items[i]->exit = vertex->exit;
    return bundle_move(graph->out, &vertex->inbox);
}

/* The whole graph runs at the first daemon, which has all its input. */
static weir_status_t run_downstream(graph_t *graph, bundle_t *in)
{
    size_t fresh = 0;
    weir_status_t status = WEIR_OK;
    graph->turn.at_root = false;
    for (size_t i = 0; i < in->count; i++) {
        packet_t *packet = in->items[i];
        if (packet->exit == 0 || status != WEIR_OK)
            in->items[fresh++] = packet;
        else
            status = descend(graph, packet);
    }
    in->count = fresh;
    TRY(status);
    graph->turn.at_root = true;
    return vertex_pass(graph->vertices, in);
}

weir_status_t graph_run(graph_t *graph, turn_t turn, bundle_t *in, bundle_t *out)
{
    graph->turn = turn;
    graph->out = out;
    weir_status_t status = graph->count == 0 ? bundle_move(out, in)
                           : graph->upstream ? run_upstream(graph, in)
                                             : run_downstream(graph, in);
    if (status == WEIR_OK)
        return WEIR_OK;
    bundle_clear(in);
    for (unsigned i = 0; i < graph->count; i++)
        bundle_clear(&graph->vertices[i].inbox);
    return status;
}

double graph_deadline(const graph_t *graph)
{
    double deadline = INFINITY;
    for (unsigned i = 0; graph->may_hold && i < graph->count; i++)
        deadline = MIN(deadline, graph->vertices[i].deadline);
    return deadline;
}

bool graph_may_hold(const graph_t *graph)
{
    return graph->may_hold;
}

bool graph_has_users(const graph_t *graph)
{
    return graph->has_users;
}
