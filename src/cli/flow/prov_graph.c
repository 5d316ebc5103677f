#include <stdlib.h>
#include <string.h>

#include "cli/flow/prov.h"
#include "cli/message.h"
#include "cli/support.h"
#include "cli/text.h"

enum { MOST_RANGES = 8 };

static json_int_t number_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static bool is_true_at(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static bool is_attempt(const json_t *node)
{
    return strcmp(text_at(node, "kind"), "attempt") == 0;
}

static const json_t *end_of(const json_t *answer, const json_t *edge, const char *key)
{
    return json_array_get(json_object_get(answer, "nodes"), (size_t)number_at(edge, key));
}

/* "T, P; steps 0-4, 7" */
static const char *extent_of(const json_t *edge)
{
    const json_t *steps = json_object_get(edge, "steps");
    const char *variables = joined_at(edge, "variables", ", "), *text = "";
    size_t count = json_array_size(steps);
    bool are_many = count > 1;
    for (size_t i = 0; i < count; i++) {
        json_int_t first = json_integer_value(json_array_get(json_array_get(steps, i), 0));
        json_int_t last = json_integer_value(json_array_get(json_array_get(steps, i), 1));
        are_many |= last > first;
        text =
            printed(last > first ? "%s%s%lld-%lld" : "%s%s%lld", text, i ? ", " : "", first, last);
        if (i + 2 == MOST_RANGES && count > MOST_RANGES) {
            text = printed("%s, ...", text);
            i = count - 2;
        }
    }
    return !count ? variables
                  : printed("%s%s%s %s", variables, *variables ? "; " : "",
                            are_many ? "steps" : "step", text);
}

static void show_edge(const json_t *answer, const json_t *edge)
{
    const char *kind = text_at(edge, "kind"), *extent = extent_of(edge);
    bool is_output = strcmp(kind, "wrote") == 0;
    const json_t *data = end_of(answer, edge, is_output ? "to" : "from");
    const char *origin =
        is_output ? ""
        : *text_at(data, "run")
            ? printed(" (of %s attempt %lld)", text_at(data, "run"), number_at(data, "attempt"))
            : " (made by no run)";
    print_line("  %-8s  %s%s%s%s%s", strcmp(kind, "fired") == 0 ? "fired by" : kind,
               text_at(data, "location"), *extent ? ": " : "", extent, origin,
               is_true_at(edge, "changed") ? ", which had changed since" : "");
}

/* For each node, the edges that it has as an attempt. */
static json_t *group_edges(const json_t *answer)
{
    const json_t *edges = json_object_get(answer, "edges");
    json_t *groups = must(json_array());
    for (size_t i = 0; i < json_array_size(json_object_get(answer, "nodes")); i++)
        json_array_append_new(groups, must(json_array()));
    for (int outputs = 0; outputs <= 1; outputs++)
        for (size_t i = 0; i < json_array_size(edges); i++) {
            json_t *edge = json_array_get(edges, i);
            if ((strcmp(text_at(edge, "kind"), "wrote") == 0) == outputs)
                json_array_append(
                    json_array_get(groups, (size_t)number_at(edge, outputs ? "from" : "to")), edge);
        }
    return groups;
}

void show_graph(const json_t *answer, bool is_first)
{
    const json_t *nodes = json_object_get(answer, "nodes");
    json_t *groups = group_edges(answer);
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i), *edges = json_array_get(groups, i);
        if (is_true_at(node, "changed"))
            say("%s has changed since %s made it", text_at(node, "location"), text_at(node, "run"));
        if (!is_attempt(node))
            continue;
        if (!is_first)
            putchar('\n');
        is_first = false;
        print_line("%s: %s attempt %lld, %s, %s%s%s", text_at(node, "task"), text_at(node, "run"),
                   number_at(node, "attempt"), state_of(node), time_at(node, "started"),
                   *text_at(node, "host") ? " on " : "", text_at(node, "host"));
        print_line("  %-8s  %s", "ran", command_of(node));
        for (size_t e = 0; e < json_array_size(edges); e++)
            show_edge(answer, json_array_get(edges, e));
        forget_texts();
    }
    if (is_first)
        say("no recorded task has used it");
    json_decref(groups);
}

/* Graphviz reads entities in a label, as well as escapes. */
static void put_label(const char *text)
{
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            printf("\\%c", *text);
        else if (*text == '&')
            fputs("&amp;", stdout);
        else if ((unsigned char)*text < ' ')
            printf("\\\\x%02x", *text);
        else
            putchar(*text);
    }
}

void show_dot(const json_t *answer, bool is_first)
{
    (void)is_first;
    const json_t *nodes = json_object_get(answer, "nodes"),
                 *edges = json_object_get(answer, "edges");
    puts("digraph lineage {\n  rankdir=LR;");
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        printf("  n%zu [shape=%s%s, label=\"", i, is_attempt(node) ? "box" : "ellipse",
               is_true_at(node, "subject") ? ", style=bold" : "");
        put_label(text_at(node, is_attempt(node) ? "task" : "location"));
        if (is_attempt(node)) {
            fputs("\\n", stdout);
            put_label(printed("%s attempt %lld, %s", text_at(node, "run"),
                              number_at(node, "attempt"), state_of(node)));
        }
        puts("\"];");
        forget_texts();
    }
    for (size_t i = 0; i < json_array_size(edges); i++) {
        const json_t *edge = json_array_get(edges, i);
        printf("  n%lld -> n%lld [%slabel=\"", number_at(edge, "from"), number_at(edge, "to"),
               strcmp(text_at(edge, "kind"), "fired") == 0 ? "style=dashed, " : "");
        put_label(extent_of(edge));
        puts("\"];");
        forget_texts();
    }
    puts("}");
}
