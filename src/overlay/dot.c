/* cgraph keeps its scanner, its parser and its error handler in globals, so one thread at a time
 * goes in, and leaves them as it found them. */
#include "overlay/dot.h"

#include <cgraph.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char complaint[ERROR_TEXT_MAX];

static int take_complaint(char *text)
{
    size_t used = strlen(complaint);
    snprintf(complaint + used, sizeof complaint - used, "%s", text);
    return 0;
}

/* A warning counts too: cgraph's are about text that it goes on to misread. */
static weir_status_t raise_complaint(void)
{
    complaint[strcspn(complaint, "\n")] = '\0';
    const char *label = strstr(complaint, ": ");
    bool split = strstr(complaint, "badly delimited") != NULL;
    return fail(WEIR_INVALID, "%s%s", label ? label + 2 : complaint,
                split ? "; put the name in quotation marks"
                : strstr(complaint, " near ")
                    ? "; an edge is ->, and a name with - or . goes in \"double quotes\""
                    : "");
}

static int feed(void *self, char *out, int room)
{
    weir_cursor_t *in = self;
    size_t size = MIN(in->left, (size_t)room);
    if (size > 0)
        memcpy(out, weir_cursor_raw(in, size), size);
    return (int)size;
}

static Agraph_t *next_graph(weir_cursor_t *in)
{
    static Agiodisc_t input = {.afread = feed};
    static Agdisc_t discipline;
    discipline = AgDefaultDisc;
    discipline.io = &input;
    return agread(in, &discipline);
}

static bool is_word_byte(unsigned char c)
{
    return c >= 0x80 || c == '_' || c == '.' || (c >= '0' && c <= '9') ||
           (ascii_lower((char)c) >= 'a' && ascii_lower((char)c) <= 'z');
}

/* Leaves plain spaces and line ends. Words are limited since cgraph overruns a message that quotes
 * a very long one. */
static weir_status_t clean(weir_bytes_t text, weir_buffer_t *out)
{
    weir_cursor_t in = weir_cursor(text.data, text.size);
    for (size_t line = 1, word = 0; in.left > 0;) {
        char ahead[4] = "";
        memcpy(ahead, in.next, MIN(in.left, 3));
        size_t space = false_blank_length(ahead);
        weir_cursor_raw(&in, space ? space - 1 : strncmp(ahead, "\r\n", 2) == 0);
        uint8_t c = weir_cursor_u8(&in);
        if (c == '\0')
            return fail(WEIR_INVALID, "the graph is UTF-16 or not text; save it as UTF-8");
        c = space ? ' ' : c == '\r' ? '\n' : c;
        line += c == '\n';
        word = is_word_byte(c) ? word + 1 : 0;
        if (word > DOT_WORD_MAX)
            return fail(WEIR_INVALID, "a word in line %zu is over the limit of %d bytes", line,
                        DOT_WORD_MAX);
        weir_buffer_u8(out, c);
    }
    return weir_buffer_status(out);
}

static bool is_refused(const char *text)
{
    weir_cursor_t in = weir_cursor(text, strlen(text));
    *complaint = '\0';
    next_graph(&in);
    return *complaint != '\0';
}

/* A text may end within a comment, <a string> or "a string", and the scanner would start the next
 * one there. It has come out when it finds a syntax error again. */
static void reset_scanner(weir_bytes_t text)
{
    size_t rounds = 1;
    for (size_t i = 0; i < text.size; i++)
        rounds += ((const char *)text.data)[i] == '<';
    for (; rounds > 0; rounds--)
        if (is_refused("*/>"))
            return;
    is_refused("\"");
}

static weir_status_t copy_attributes(Agraph_t *graph, dot_t *dot)
{
    for (Agsym_t *symbol = NULL; (symbol = agnxtattr(graph, AGNODE, symbol));) {
        const char *name = scratch_text(&dot->memory, symbol->name);
        if (!name || !ARRAY_PUSH(dot->attributes, name))
            return fail_memory();
    }
    return WEIR_OK;
}

static weir_status_t copy_nodes(Agraph_t *graph, size_t value_count, dot_t *dot)
{
    for (Agnode_t *node = agfstnode(graph); node; node = agnxtnode(graph, node)) {
        size_t size = (value_count + 1) * sizeof(char *);
        dot_node_t copy = {scratch_text(&dot->memory, agnameof(node)),
                           scratch_take(&dot->memory, size)};
        if (!copy.name || !copy.values || !ARRAY_PUSH(dot->nodes, copy))
            return fail_memory();
        memset(copy.values, 0, size);
    }
    return WEIR_OK;
}

static weir_status_t copy_values(Agraph_t *graph, Agsym_t *symbol, size_t column, dot_t *dot)
{
    Agnode_t *node = agfstnode(graph);
    for (size_t i = 0; i < dot->nodes.count; i++, node = agnxtnode(graph, node)) {
        const char *value = agxget(node, symbol), **copy = &dot->nodes.items[i].values[column];
        if (!value || !*value)
            continue;
        if (*copy)
            return fail(WEIR_INVALID, "'%s' has %s twice, in different letter cases",
                        dot->nodes.items[i].name, symbol->name);
        if (!(*copy = scratch_text(&dot->memory, value)))
            return fail_memory();
    }
    return WEIR_OK;
}

typedef struct numbered_edge {
    size_t number;
    dot_edge_t edge;
} numbered_edge_t;

static int by_number(const void *a, const void *b)
{
    const numbered_edge_t *left = a, *right = b;
    return (left->number > right->number) - (left->number < right->number);
}

/* cgraph numbers nodes and edges as it meets them, and parsing deletes no node. */
static weir_status_t copy_edges(Agraph_t *graph, dot_t *dot)
{
    size_t count = (size_t)agnedges(graph), taken = 0;
    if (count == 0)
        return WEIR_OK;
    numbered_edge_t *edges = ARRAY_RESERVE(dot->edges, count) ? calloc(count, sizeof *edges) : NULL;
    if (!edges)
        return fail_memory();
    size_t first = AGSEQ(agfstnode(graph));
    for (Agnode_t *node = agfstnode(graph); node; node = agnxtnode(graph, node))
        for (Agedge_t *edge = agfstout(graph, node); edge; edge = agnxtout(graph, edge))
            edges[taken++] =
                (numbered_edge_t){AGSEQ(edge), {AGSEQ(node) - first, AGSEQ(aghead(edge)) - first}};
    qsort(edges, count, sizeof *edges, by_number);
    for (size_t i = 0; i < count; i++)
        dot->edges.items[dot->edges.count++] = edges[i].edge;
    free(edges);
    return WEIR_OK;
}

static weir_status_t copy_graph(Agraph_t *graph, const char *const *attributes, dot_t *dot)
{
    if (!agisdirected(graph))
        return fail(WEIR_INVALID, "the graph has no directions; write digraph { a -> b }");
    size_t count = 0;
    while (attributes && attributes[count])
        count++;
    TRY(copy_attributes(graph, dot));
    TRY(copy_nodes(graph, count, dot));
    for (Agsym_t *symbol = NULL; (symbol = agnxtattr(graph, AGNODE, symbol));)
        for (size_t i = 0; i < count; i++)
            if (words_match(symbol->name, attributes[i]))
                TRY(copy_values(graph, symbol, i, dot));
    return copy_edges(graph, dot);
}

static weir_status_t parse(weir_bytes_t text, const char *const *attributes, dot_t *dot)
{
    weir_cursor_t in = weir_cursor(text.data, text.size);
    Agraph_t *graph = next_graph(&in);
    Agraph_t *second = graph ? next_graph(&in) : NULL;
    weir_status_t status;
    if (*complaint)
        status = raise_complaint();
    else if (!graph)
        status = fail(WEIR_INVALID, "there is no graph; expected digraph { a -> b }");
    else if (second)
        status = fail(WEIR_INVALID, "there is more than one graph");
    else
        status = copy_graph(graph, attributes, dot);
    for (; second; second = next_graph(&in))
        agclose(second);
    if (graph)
        agclose(graph);
    return status;
}

static weir_status_t parse_alone(weir_bytes_t text, const char *const *attributes, dot_t *dot)
{
    pthread_mutex_lock(&lock);
    agusererrf handler = agseterrf(take_complaint);
    agerrlevel_t level = agseterr(AGWARN);
    *complaint = '\0';
    agsetfile(NULL); /* which starts the count of lines again */
    weir_status_t status = parse(text, attributes, dot);
    reset_scanner(text);
    agsetfile(NULL);
    agreseterrors();
    agseterr(level);
    agseterrf(handler);
    pthread_mutex_unlock(&lock);
    return status;
}

weir_status_t dot_parse(weir_bytes_t text, const char *const *attributes, dot_t *dot)
{
    *dot = (dot_t){0};
    weir_buffer_t plain = {0};
    weir_status_t status = clean(text, &plain);
    if (status == WEIR_OK)
        status = parse_alone(buffer_contents(&plain), attributes, dot);
    weir_buffer_free(&plain);
    return status;
}

void dot_free(dot_t *dot)
{
    free(dot->nodes.items);
    free(dot->edges.items);
    free(dot->attributes.items);
    scratch_free(&dot->memory);
    *dot = (dot_t){0};
}
