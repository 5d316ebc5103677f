/* From DOT to a plan. */
#include "overlay/dot.h"
#include "overlay/filter/catalog.h"
#include "overlay/filter/plan.h"

enum { DOT_TEXT_MAX = 1 << 20 };

/* A graph whose vertices are still in the order of their mention. */
typedef struct draft {
    const dot_t *dot;
    unsigned count, source, sink;
    vertices_t next[MOST_VERTICES], previous[MOST_VERTICES];
} draft_t;

static const char *name_of(const draft_t *draft, unsigned vertex)
{
    return draft->dot->nodes.items[vertex].name;
}

static weir_status_t find_end(const draft_t *draft, const char *name, unsigned *end)
{
    *end = draft->count;
    for (unsigned i = 0; i < draft->count; i++) {
        if (!words_match(name_of(draft, i), name))
            continue;
        if (*end < draft->count)
            return fail(WEIR_INVALID, "'%s' and '%s' are different vertices in DOT; write %s",
                        name_of(draft, *end), name_of(draft, i), name);
        if (draft->dot->nodes.items[i].values[0])
            return fail(WEIR_INVALID, "%s is reserved, and takes no filter", name);
        *end = i;
    }
    if (*end == draft->count)
        return fail(WEIR_INVALID, "there is no %s; a graph leads from SRC to SNK", name);
    return WEIR_OK;
}

/* What lies one or more edges from `start`. */
static vertices_t beyond(const vertices_t *edges, unsigned start)
{
    vertices_t seen = 0;
    for (vertices_t fresh = edges[start]; fresh;) {
        unsigned vertex = take_lowest(&fresh);
        seen |= only(vertex);
        fresh |= edges[vertex] & ~seen;
    }
    return seen;
}

static weir_status_t refuse_cycle(const draft_t *draft, unsigned start)
{
    weir_buffer_t names = {0};
    for (vertices_t cycle = beyond(draft->next, start) & beyond(draft->previous, start); cycle;) {
        const char *name = name_of(draft, take_lowest(&cycle));
        weir_buffer_raw(&names, name, strlen(name));
        weir_buffer_raw(&names, cycle ? "', '" : "", cycle ? 4 : 1);
    }
    weir_status_t status =
        names.failed ? fail_memory()
                     : fail(WEIR_INVALID, "there is a cycle through '%s'", (char *)names.data);
    weir_buffer_free(&names);
    return status;
}

static weir_status_t check_shape(const draft_t *draft)
{
    for (unsigned i = 0; i < draft->count; i++)
        if (beyond(draft->next, i) & only(i))
            return refuse_cycle(draft, i);
    vertices_t fed = beyond(draft->next, draft->source) | only(draft->source);
    vertices_t drained = beyond(draft->previous, draft->sink) | only(draft->sink);
    for (unsigned i = 0; i < draft->count; i++)
        if (i != draft->sink && !(fed & only(i)))
            return fail(WEIR_INVALID, "'%s' cannot be reached from SRC", name_of(draft, i));
    for (unsigned i = 0; i < draft->count; i++)
        if (!draft->next[i] && !(drained & only(i)))
            return fail(WEIR_INVALID, "'%s' is a dead end: it does not lead to SNK",
                        name_of(draft, i));
    return WEIR_OK;
}

/* A vertex with no filter may be named after a built-in one. */
static weir_status_t find_filter(const draft_t *draft, unsigned vertex, const char **filter)
{
    const char *name = name_of(draft, vertex), *given = draft->dot->nodes.items[vertex].values[0];
    *filter = vertex == draft->source || vertex == draft->sink ? "" : given ? given : name;
    if (*filter != name || name_is_reserved(name))
        return WEIR_OK;
    for (size_t i = 0; i < draft->dot->attributes.count; i++) {
        nearest_t nearest = {.typed = draft->dot->attributes.items[i]};
        nearest_offer(&nearest, "filter");
        if (nearest.distance > 0 && nearest.distance <= 2)
            return fail(WEIR_INVALID, "'%s' has no filter; is '%s' meant to be 'filter'?", name,
                        nearest.typed);
    }
    return fail(WEIR_INVALID, "'%s' has no filter; add %s [filter=\"NAME\"]", name, name);
}

/* Of the vertices whose predecessors are all placed, the first mentioned comes next. */
static weir_status_t arrange(const draft_t *draft, plan_t *plan)
{
    unsigned places[MOST_VERTICES] = {0};
    for (vertices_t placed = 0; plan->count < draft->count; plan->count++) {
        unsigned i = 0;
        while (i + 1 < draft->count && ((placed & only(i)) || (draft->previous[i] & ~placed)))
            i++;
        placed |= only(i);
        places[i] = plan->count;
        planned_t *vertex = &plan->vertices[plan->count];
        vertex->name = name_of(draft, i);
        TRY(find_filter(draft, i, &vertex->filter));
        for (vertices_t previous = draft->previous[i]; previous;)
            plan->vertices[places[take_lowest(&previous)]].next |= only(plan->count);
    }
    return WEIR_OK;
}

static waves_t waves_of(const char *text)
{
    spec_t spec;
    const filter_t *filter = spec_parse(text, &spec) == WEIR_OK ? built_in_filter(spec.name) : NULL;
    return filter ? filter->waves : NO_WAVES;
}

/* Such a graph is sound, but its author may well have meant waves of the back ends. */
static void warn_of_late_waves(const draft_t *draft)
{
    for (unsigned i = 0; i < draft->count; i++) {
        vertices_t previous = draft->previous[i];
        const char *given = draft->dot->nodes.items[i].values[0], *name = name_of(draft, i);
        if (waves_of(given ? given : name) && !are_several(previous))
            log_warning("the wave filter '%s' waits only for '%s', and not for every back end; for "
                        "that, put it directly after SRC",
                        name, name_of(draft, take_lowest(&previous)));
    }
}

static weir_status_t compile(const dot_t *dot, bool upstream, weir_buffer_t *out)
{
    if (dot->nodes.count > MOST_VERTICES)
        return fail(WEIR_INVALID, "%zu vertices are over the limit of %d", dot->nodes.count,
                    MOST_VERTICES);
    draft_t draft = {.dot = dot, .count = (unsigned)dot->nodes.count};
    for (size_t i = 0; i < dot->edges.count; i++) {
        dot_edge_t edge = dot->edges.items[i];
        draft.next[edge.from] |= only((unsigned)edge.to);
        draft.previous[edge.to] |= only((unsigned)edge.from);
    }
    TRY(find_end(&draft, "SRC", &draft.source));
    TRY(find_end(&draft, "SNK", &draft.sink));
    TRY(check_shape(&draft));
    plan_t plan = {.upstream = upstream};
    TRY(arrange(&draft, &plan));
    plan.waves = plan.count > 2 ? waves_of(plan.vertices[1].filter) : NO_WAVES;
    TRY(plan_check(&plan));
    if (!plan.waves)
        warn_of_late_waves(&draft);
    plan_encode(&plan, out);
    return weir_buffer_status(out);
}

weir_status_t plan_compile(const char *dot, bool upstream, weir_buffer_t *plan)
{
    weir_bytes_t text = {dot, dot ? strlen(dot) : 0};
    dot_t parsed = {0};
    weir_status_t status = text.size > DOT_TEXT_MAX
                               ? fail(WEIR_INVALID, "its text is over the limit of 1 MiB")
                               : dot_parse(text, (const char *[]){"filter", NULL}, &parsed);
    if (status == WEIR_OK)
        status = compile(&parsed, upstream, plan);
    dot_free(&parsed);
    return status_context(status, "%s filter graph", upstream ? "upstream" : "downstream");
}
