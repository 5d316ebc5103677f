/* Filter graphs: from DOT to a plan, which travels, and from a plan to a graph, which runs. */
#ifndef WEIR_OVERLAY_GRAPH_H
#define WEIR_OVERLAY_GRAPH_H

#include "overlay/packet.h"

/* Appends the plan, which is never empty. It checks all but the names and parameters of users'
 * filters. An empty plan stands for SRC -> SNK. Any thread may call this. */
weir_status_t plan_compile(const char *dot, bool upstream, weir_buffer_t *plan);

/* Whether SRC leads to SYNC_WAVE or SYNC_TAG_WAVE. The protocol makes those waves, and gives the
 * graph each one whole. */
typedef enum waves { NO_WAVES, WAVES, TAG_WAVES } waves_t;
waves_t plan_waves(weir_bytes_t plan);

/* The DOT name of the vertex that a packet left, pointing into the plan; "" for 0 or an unknown
 * one. */
const char *plan_exit_name(weir_bytes_t plan, uint8_t exit);

/* The filters of a domain's libraries, besides the built-in ones. NULL is none. */
typedef struct filters filters_t;
weir_status_t filters_load(const char *const *libraries, size_t count, filters_t **filters);
void filters_free(filters_t *filters);

/* One thread at a time may use a graph, and different graphs share nothing that changes. */
typedef struct graph graph_t;

/* The plan may come from a peer. Fails by name for an unknown filter or a bad parameter. The graph
 * needs neither `plan` nor `filters` afterwards. */
weir_status_t graph_open(weir_bytes_t plan, const filters_t *filters, graph_t **graph);
void graph_free(graph_t *graph);

/* Lowers the size of a result from WEIR_TREE_BUFFER_MAX. */
void graph_limit_results(graph_t *graph, size_t bytes);

typedef struct turn {
    bool at_root;
    bool flush; /* nothing may be held back */
    double now;
} turn_t;

/* Empties `in`, which may be empty already, and adds to `out` what leaves. After a failure the
 * graph is still usable. */
weir_status_t graph_run(graph_t *graph, turn_t turn, bundle_t *in, bundle_t *out);

/* When it must be run again to let something go, or INFINITY. */
double graph_deadline(const graph_t *graph);

/* Whether it has a filter that can hold packets from one turn to another. */
bool graph_may_hold(const graph_t *graph);
/* Whether it has a filter from a user's library. */
bool graph_has_users(const graph_t *graph);

#endif
