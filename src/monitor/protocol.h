/* What the hub, the collectors and their clients say to each other. Each message begins with
 * MONITOR_VERSION, as one byte.
 *
 * Collectors are the back ends of NODES_SERVICE:
 *   GATHER  the hub's question: each class's interval, the number of the table of jobs, and the
 *           table itself or nothing. The replies are sums, with no version, for DATA_MERGE.
 *   QUERY   a client's cast: a number, classes and hosts. Each of those hosts writes it a letter,
 *           with that number as its tag: its name, and rows.
 *
 * The hub is the back end of HUB_SERVICE, and replies with a status and then its error or result:
 *   LATEST  a group and a name, or "" for all. The result is metrics.
 *   SET     settings, and "". */
#ifndef WEIR_MONITOR_PROTOCOL_H
#define WEIR_MONITOR_PROTOCOL_H

#include "monitor/sheet.h"

#define NODES_SERVICE "weir-monitor"
#define HUB_SERVICE "weir-monitor-hub"
#define NODES_GRAPH "digraph { SRC -> SYNC_WAVE -> DATA_MERGE -> SNK }"

/* Among the sums: how many collectors lack the table of jobs. */
#define LACKING_JOBS ((fields_t){"", .metric = "lacking"})

enum { MONITOR_VERSION = 1, TAG_GATHER = 1, TAG_QUERY, TAG_LATEST, TAG_SET };

typedef struct link {
    weir_tree_service_t *service;
    weir_tree_stream_t *stream;
} link_t;

/* Attaches, and subscribes to the service's one stream. link_close() is due even after a failure.
 */
weir_status_t link_open(link_t *link, const weir_monitor_options_t *options, const char *service,
                        weir_tree_role_t role, bool thread);
void link_close(link_t *link);
weir_status_t link_count_backs(link_t *link, double timeout, uint64_t *backs);

/* Reads a message, after its version. It has failed if that is another. */
weir_cursor_t message_cursor(const weir_tree_message_t *message);

/* Calls options->turn, if there is one. */
weir_status_t take_turn(const weir_monitor_options_t *options, const weir_metrics_t *metrics);

#endif
