/* From a plan to a graph. */
#include <math.h>

#include "overlay/filter/catalog.h"

static weir_status_t check_place(const plan_t *plan, const vertex_t *vertex)
{
    const filter_t *filter = vertex->filter;
    if (!plan->upstream && (filter->waves || filter->release))
        return fail(WEIR_INVALID, "%s waits for buffers, and so works only upstream", filter->name);
    if (filter->waves && (vertex->previous & only(0)) && are_several(plan->vertices[0].next))
        return fail(WEIR_INVALID,
                    "%s makes waves of the back ends, and so must be the only successor of SRC",
                    filter->name);
    if (filter->release && plan->waves)
        return fail(WEIR_INVALID,
                    "%s cannot follow waves of the back ends, which are never held back",
                    filter->name);
    return WEIR_OK;
}

/* The nearest vertex that every way here leads through: for a join, where its branches part. */
static unsigned fork_of(const vertex_t *vertex)
{
    vertices_t before = vertex->path & ~only(vertex->exit - 1U);
    return MOST_VERTICES - 1 - (unsigned)__builtin_clzll(before | 1);
}

/* Chooses what does the work of a wave filter that follows other filters. */
static void place_inner_wave(vertex_t *vertex)
{
    bool by_tag = vertex->filter->waves == TAG_WAVES;
    if (vertex->holders >> (fork_of(vertex) + 1))
        vertex->filter = by_tag ? &waiting_tag_wave_filter : &waiting_wave_filter;
    else if (by_tag)
        vertex->filter = &sync_tag_filter;
}

static weir_status_t start(vertex_t *vertex, const spec_t *spec)
{
    const filter_t *filter = vertex->filter;
    if (spec->count < filter->fewest || spec->count > filter->most)
        return fail(WEIR_INVALID, "%s has too %s parameters; expected %s%s", filter->name,
                    spec->count < filter->fewest ? "few" : "many", filter->name, filter->usage);
    vertex->role = filter->role;
    if (!filter->open)
        return WEIR_OK;
    if (!(vertex->state = calloc(1, filter->state_size)))
        return fail_memory();
    weir_status_t status = filter->open(vertex, spec);
    if (status != WEIR_OK) {
        free(vertex->state);
        vertex->state = NULL;
    }
    return status_context(status, "%s", spec->name);
}

static weir_status_t open_vertex(const plan_t *plan, const filters_t *filters, bool with_users,
                                 vertex_t *vertex)
{
    spec_t spec;
    TRY(spec_parse(plan->vertices[vertex->exit - 1].filter, &spec));
    if (!with_users && !name_is_reserved(spec.name))
        return WEIR_OK;
    TRY(filters_find(filters, spec.name, vertex));
    TRY(check_place(plan, vertex));
    if (vertex->filter->waves && vertex->previous != only(0))
        place_inner_wave(vertex);
    vertex->graph->may_hold |= vertex->filter->release != NULL;
    vertex->graph->has_users |= vertex->user != NULL;
    return start(vertex, &spec);
}

/* Its predecessors are open already. */
static void trace(graph_t *graph, unsigned index)
{
    vertex_t *vertex = &graph->vertices[index];
    vertices_t common = index > 0 ? ~(vertices_t)0 : 0;
    for (vertices_t previous = vertex->previous; previous;) {
        unsigned i = take_lowest(&previous);
        const vertex_t *before = &graph->vertices[i];
        common &= before->path;
        vertex->holders |= before->holders;
        if (before->filter && before->filter->release)
            vertex->holders |= only(i);
    }
    vertex->path = common | only(index);
    vertex->waits_for_fork = are_several(vertex->previous) && vertex->next;
}

/* Batches that were merged from those of daemons below could differ from branch to branch. They
 * cannot if a filter before the fork has brought the branches to the root already. */
static void raise_batches(graph_t *graph, const vertex_t *join)
{
    for (vertices_t before = graph->vertices[fork_of(join)].path; before;)
        if (graph->vertices[take_lowest(&before)].role != FORWARDS)
            return;
    for (vertices_t holders = join->holders; holders;)
        graph->vertices[take_lowest(&holders)].role = AT_ROOT;
}

/* Its predecessors are wired already. */
static void wire(graph_t *graph, unsigned index)
{
    const vertex_t *vertex = &graph->vertices[index];
    unsigned parent = fork_of(vertex);
    if (vertex->waits_for_fork)
        graph->vertices[parent].joins |= only(index);
    else if ((graph->below_root & only(parent)) && graph->vertices[parent].role == FORWARDS &&
             vertex->role != AT_ROOT)
        graph->below_root |= only(index);
}

static void wire_all(graph_t *graph)
{
    for (unsigned i = 1; i + 1 < graph->count; i++)
        if (are_several(graph->vertices[i].previous))
            raise_batches(graph, &graph->vertices[i]);
    graph->below_root = only(0);
    for (unsigned i = 1; i + 1 < graph->count; i++)
        wire(graph, i);
    for (vertices_t below = graph->below_root; below;) {
        unsigned i = take_lowest(&below);
        if (graph->vertices[i].next & ~graph->below_root)
            graph->exits |= only(i);
    }
}

static weir_status_t fill(graph_t *graph, const plan_t *plan, const filters_t *filters,
                          bool with_users)
{
    for (unsigned i = 0; i < plan->count; i++) {
        vertex_t *vertex = &graph->vertices[i];
        vertex->graph = graph;
        vertex->exit = (uint8_t)(1 + i);
        vertex->deadline = INFINITY;
        vertex->quiet_until = -INFINITY;
        vertex->next = plan->vertices[i].next;
        for (vertices_t next = vertex->next; next;)
            graph->vertices[take_lowest(&next)].previous |= only(i);
        trace(graph, i);
        if (!(vertex->name = strdup(plan->vertices[i].name)))
            return fail_memory();
        if (i > 0 && i < plan->count - 1)
            TRY(status_context(open_vertex(plan, filters, with_users, vertex), "vertex '%s'",
                               vertex->name));
    }
    const filter_t *first = plan->count > 2 ? graph->vertices[1].filter : NULL;
    if (plan->waves != (first ? first->waves : NO_WAVES))
        return fail(WEIR_CORRUPT, "the plan of a filter graph is wrong about its waves");
    wire_all(graph);
    return WEIR_OK;
}

static weir_status_t open_plan(const plan_t *plan, const filters_t *filters, bool with_users,
                               graph_t **opened)
{
    graph_t *graph = calloc(1, sizeof *graph + plan->count * sizeof *graph->vertices);
    if (!graph)
        return fail_memory();
    graph->upstream = plan->upstream;
    graph->result_max = WEIR_TREE_BUFFER_MAX;
    graph->count = plan->count;
    weir_status_t status = plan->count > 0 ? fill(graph, plan, filters, with_users) : WEIR_OK;
    if (status == WEIR_OK)
        *opened = graph;
    else
        graph_free(graph);
    return status;
}

weir_status_t graph_open(weir_bytes_t plan, const filters_t *filters, graph_t **graph)
{
    *graph = NULL;
    plan_t decoded = {0};
    if (plan.size > 0 && !plan_decode(plan, &decoded))
        return fail(WEIR_CORRUPT, "the plan of a filter graph is damaged, or from a later Weir");
    return open_plan(&decoded, filters, true, graph);
}

weir_status_t plan_check(const plan_t *plan)
{
    graph_t *graph;
    TRY(open_plan(plan, NULL, false, &graph));
    graph_free(graph);
    return WEIR_OK;
}

void graph_limit_results(graph_t *graph, size_t bytes)
{
    graph->result_max = MIN(bytes, WEIR_TREE_BUFFER_MAX);
}

void graph_free(graph_t *graph)
{
    if (!graph)
        return;
    for (unsigned i = 0; i < graph->count; i++) {
        vertex_t *vertex = &graph->vertices[i];
        if (vertex->state && vertex->filter->close)
            vertex->filter->close(vertex);
        free(vertex->state);
        free(vertex->name);
        bundle_free(&vertex->inbox);
        bundle_free(&vertex->made);
    }
    ids_free(&graph->senders);
    free(graph);
}
