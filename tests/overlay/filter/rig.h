/* Graphs and packets for tests, and trees of graphs that stand in for daemons. */
#ifndef WEIR_TESTS_FILTER_RIG_H
#define WEIR_TESTS_FILTER_RIG_H

#include "support/checks.h"

#include <weir/filter.h>

#include "overlay/filter/graph.h"

#define EXAMPLE_LIBRARY BUILD_DIR "/examples/filters.so"
#define TEST_LIBRARY BUILD_DIR "/tests/test_filters.so"
#define AT_ROOT_NOW ((turn_t){.at_root = true, .flush = true})

/* These take what stands within "digraph { }", and know the filters of both libraries. */
weir_buffer_t plan_of(const char *body, bool upstream);
graph_t *graph_from(const weir_buffer_t *plan);
graph_t *graph_of(const char *body, bool upstream);

void add_packet(bundle_t *bundle, weir_tree_id_t from, uint32_t tag, const void *data, size_t size);
void add_text(bundle_t *bundle, weir_tree_id_t from, uint32_t tag, const char *text);

/* Replaces the bundle with what leaves the graph. */
void run_in_place(graph_t *graph, turn_t turn, bundle_t *bundle);

/* Empties the bundle, and gives its packets' bytes with a space between each two. */
const char *take_texts(bundle_t *bundle);

/* Deals copies of the packets to the daemons of a random tree, and gives what leaves its root. A
 * member's packets stay together and in order. `result_max` is 0 for the usual limit. */
bundle_t run_tree(const weir_buffer_t *plan, const bundle_t *members, size_t result_max,
                  uint64_t *random);

/* What was logged between the two, valid until the next time. */
void start_log(void);
const char *end_log(void);

#endif
