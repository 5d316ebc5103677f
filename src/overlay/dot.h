/* A DOT digraph as plain arrays. Any thread may call this. */
#ifndef WEIR_OVERLAY_DOT_H
#define WEIR_OVERLAY_DOT_H

#include "base/support.h"

enum { DOT_WORD_MAX = 512 }; /* bytes in a word, within quotation marks or not */

typedef struct dot_node {
    const char *name;
    const char **values; /* of the attributes asked for; NULL for one that is absent or empty */
} dot_node_t;

typedef struct dot_edge {
    size_t from, to; /* positions in `nodes` */
} dot_edge_t;

/* Nodes and edges are in the order of their first mention. Only a strict digraph drops an edge
 * that is repeated. */
typedef struct dot {
    ARRAY_OF(dot_node_t) nodes;
    ARRAY_OF(dot_edge_t) edges;
    /* The names of all the attributes that nodes have, asked for or not, to find a misspelt one. */
    ARRAY_OF(const char *) attributes;
    scratch_t memory;
} dot_t;

/* Reads one digraph. `attributes` ends with NULL, or is NULL; their letter case does not matter.
 * Fails with WEIR_INVALID, naming the line where there is one. *dot must be freed even then. */
weir_status_t dot_parse(weir_bytes_t text, const char *const *attributes, dot_t *dot);
void dot_free(dot_t *dot);

#endif
