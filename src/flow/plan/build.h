/* The stages that make a workflow, and what they share. When memory runs out, these jump back to
 * weir_workflow_read(), so whatever a stage allocates must belong to the workflow. */
#ifndef WEIR_FLOW_PLAN_BUILD_H
#define WEIR_FLOW_PLAN_BUILD_H

#include <libconfig.h>

#include "flow/plan/model.h"

/* ---- Memory and problems: build.c ---- */

void insist(workflow_t *flow, bool allocated);
void *zeroed(workflow_t *flow, size_t count, size_t size);
const char *kept_text(workflow_t *flow, const char *text);
const char *printed(workflow_t *flow, const char *format, ...) WEIR_PRINTF(2, 3);
/* Ends `work` with a zero byte, and gives its text, which lasts until it is next used. */
char *work_text(workflow_t *flow);

#define MAKE_LIST(flow, list, length)                                                              \
    ((list).count = (length),                                                                      \
     (list).items = zeroed(flow, (list).count, sizeof(__typeof__(*(list).items))))

void problem_at(workflow_t *flow, int line, const char *setting, const char *format, ...)
    WEIR_PRINTF(4, 5);
/* Of the setting `key` of a module, which the text then names. */
void module_problem(workflow_t *flow, const module_t *module, int line, const char *key,
                    const char *format, ...) WEIR_PRINTF(5, 6);

/* Finds a module that `name` refers to, or notes the problem and gives NULL. */
module_t *find_module(workflow_t *flow, const char *name, int line, const char *setting);

/* ---- Reading ---- */

/* Puts the text in `work`, in the form that libconfig is to read. */
void source_prepare(workflow_t *flow, const char *text);

void read_manner(workflow_t *flow, const config_setting_t *setting, manner_t *manner);
void read_modules(workflow_t *flow, const config_setting_t *list);
/* `setting` is NULL if the file has no `workflow`. */
void read_sets(workflow_t *flow, const config_setting_t *setting);
void read_file(workflow_t *flow, const config_setting_t *root);

#define MANNER_KEYS                                                                                \
    "launcher launcher_command host folder environment cores retries retry_delay time_limit "      \
    "on_failure tunnel"

/* ---- Planning ---- */

void check_conditions(workflow_t *flow);
void join_boundaries(workflow_t *flow);
void unroll(workflow_t *flow);
/* Notes what the newest task writes and reads. */
void note_uses(workflow_t *flow);
void check_keys(workflow_t *flow);
void wire(workflow_t *flow);
void sort_tasks(workflow_t *flow);
void set_budget(workflow_t *flow);
void check_programs(workflow_t *flow);

uint32_t add_joint(workflow_t *flow);
void add_edge(workflow_t *flow, uint32_t from, uint32_t to, link_kind_t kind, int line);
void add_link(workflow_t *flow, const module_t *from, const module_t *to, link_kind_t kind,
              const char *label);
/* Adds a pool with the usual settings, unless it is there. */
pool_plan_t *need_pool(workflow_t *flow, const char *path);

#endif
