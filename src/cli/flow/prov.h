/* The answers of `weir prov`, for people: prov_text.c has the lists, and prov_graph.c the graphs.
 */
#ifndef WEIR_CLI_FLOW_PROV_H
#define WEIR_CLI_FLOW_PROV_H

#include <jansson.h>

#include <weir/base.h>

/* Those of a paged topic are given each page in turn. */
typedef void show_fn(const json_t *answer, bool is_first);

show_fn show_runs, show_run, show_attempts, show_skips, show_events, show_data, show_system;
show_fn show_series, show_attributes, show_ranks, show_graph, show_dot;

/* "" if it is not text. */
const char *text_at(const json_t *object, const char *key);

/* These give text that lasts until forget_texts(). */
const char *printed(const char *format, ...) WEIR_PRINTF(1, 2);
const char *time_at(const json_t *object, const char *key);
const char *joined_at(const json_t *object, const char *key, const char *separator);
const char *command_of(const json_t *attempt); /* as a shell would take it */
const char *state_of(const json_t *attempt);
void forget_texts(void);

#endif
