/* A domain's tree from a DOT file. */
#include <stdlib.h>

#include "overlay/dot.h"
#include "overlay/setup/parts.h"

/* Nodes count from 1 here, so that 0 is none. */
typedef struct kin {
    size_t parent, first_child, next_sibling;
    bool reached;
} kin_t;

typedef struct graph {
    dot_t dot;
    kin_t *kin;
    size_t *queue; /* breadth first */
    sprout_t *sprouts;
} graph_t;

static const char *name_of(const graph_t *graph, size_t node)
{
    return graph->dot.nodes.items[node - 1].name;
}

static weir_status_t check_attribute(const char *name)
{
    static const char *const known[] = {
        "host",   "label",     "xlabel",    "tooltip",  "comment",  "shape",      "style",
        "color",  "fillcolor", "penwidth",  "fontname", "fontsize", "fontcolor",  "width",
        "height", "margin",    "fixedsize", "group",    "pos",      "peripheries"};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (words_match(name, known[i]))
            return WEIR_OK;
    return fail(WEIR_INVALID,
                "the attribute '%.100s' is unknown; a daemon has 'host', and those for drawing it, "
                "such as label, shape and color",
                name);
}

/* Goes through the edges backwards, which leaves each list of children in the file's order. */
static weir_status_t link_nodes(graph_t *graph)
{
    kin_t *kin = graph->kin;
    for (size_t i = graph->dot.edges.count; i-- > 0;) {
        size_t from = graph->dot.edges.items[i].from + 1, to = graph->dot.edges.items[i].to + 1;
        if (kin[to].parent == from)
            continue;
        if (kin[to].parent)
            return fail(WEIR_INVALID, "'%s' has two parents, '%s' and '%s'", name_of(graph, to),
                        name_of(graph, from), name_of(graph, kin[to].parent));
        kin[to].parent = from;
        kin[to].next_sibling = kin[from].first_child;
        kin[from].first_child = to;
    }
    return WEIR_OK;
}

/* With no root above it, a node's ancestors go round. */
static weir_status_t refuse_cycle(const graph_t *graph, size_t node, size_t root)
{
    for (size_t i = 0; i < graph->dot.nodes.count; i++)
        node = graph->kin[node].parent;
    return fail(WEIR_INVALID, "there is a cycle through '%s' -> '%s'%s",
                name_of(graph, graph->kin[node].parent), name_of(graph, node),
                root ? ", which is disconnected from the root" : "");
}

static weir_status_t find_root(const graph_t *graph, size_t *root)
{
    *root = 0;
    for (size_t node = 1; node <= graph->dot.nodes.count; node++) {
        if (graph->kin[node].parent)
            continue;
        if (*root)
            return fail(WEIR_INVALID, "the tree is disconnected: it has two roots, '%s' and '%s'",
                        name_of(graph, *root), name_of(graph, node));
        *root = node;
    }
    return *root ? WEIR_OK : refuse_cycle(graph, 1, 0);
}

static weir_status_t walk(graph_t *graph, size_t root)
{
    kin_t *kin = graph->kin;
    size_t count = 1;
    graph->queue[0] = root;
    for (uint32_t i = 0; i < count; i++) {
        kin[graph->queue[i]].reached = true;
        for (size_t child = kin[graph->queue[i]].first_child; child;
             child = kin[child].next_sibling) {
            graph->sprouts[count].parent = i;
            graph->queue[count++] = child;
        }
    }
    for (size_t node = 1; node <= graph->dot.nodes.count; node++)
        if (!kin[node].reached)
            return refuse_cycle(graph, node, root);
    return WEIR_OK;
}

static weir_status_t name_hosts(graph_t *graph, scratch_t *memory)
{
    for (size_t i = 0; i < graph->dot.nodes.count; i++) {
        const dot_node_t *node = &graph->dot.nodes.items[graph->queue[i] - 1];
        const char *host = node->values[0] ? node->values[0] : node->name;
        TRY(status_context(weir_host_check(host), "the host of '%.100s'", node->name));
        if (!(graph->sprouts[i].host = scratch_text(memory, host)))
            return fail_memory();
    }
    return WEIR_OK;
}

static weir_status_t read_graph(graph_t *graph, weir_bytes_t text, domain_t *domain,
                                scratch_t *memory)
{
    TRY(dot_parse(text, (const char *[]){"host", NULL}, &graph->dot));
    for (size_t i = 0; i < graph->dot.attributes.count; i++)
        TRY(check_attribute(graph->dot.attributes.items[i]));
    size_t count = graph->dot.nodes.count, root;
    if (count == 0 || count > MOST_DAEMONS)
        return fail(WEIR_INVALID, "a domain has from 1 to %d daemons, not %zu", MOST_DAEMONS,
                    count);
    graph->kin = calloc(count + 1, sizeof *graph->kin);
    graph->queue = calloc(count, sizeof *graph->queue);
    graph->sprouts = calloc(count, sizeof *graph->sprouts);
    if (!graph->kin || !graph->queue || !graph->sprouts)
        return fail_memory();
    TRY(link_nodes(graph));
    TRY(find_root(graph, &root));
    TRY(walk(graph, root));
    TRY(name_hosts(graph, memory));
    return domain_arrange(domain, graph->sprouts, count);
}

weir_status_t domain_read_topology(domain_t *domain, const char *path, scratch_t *memory)
{
    weir_buffer_t text = {0};
    graph_t graph = {0};
    weir_status_t status = config_file_text(path, &text);
    if (status == WEIR_OK) {
        status = read_graph(&graph, (weir_bytes_t){text.data, text.size - 1}, domain, memory);
        status_context(status, "%s", path);
    }
    free(graph.kin);
    free(graph.queue);
    free(graph.sprouts);
    dot_free(&graph.dot);
    weir_buffer_free(&text);
    return status;
}
