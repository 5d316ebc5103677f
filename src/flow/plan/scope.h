/* The values that a task has from its sweeps and loops, and the texts that they fill in. */
#ifndef WEIR_FLOW_PLAN_SCOPE_H
#define WEIR_FLOW_PLAN_SCOPE_H

#include "flow/plan/paths.h"

typedef struct bindings {
    const scope_t *scope;
    const uint64_t *step; /* of a firing, or NULL */
    const char *location; /* that has a firing's step, or NULL */
    uint64_t index;       /* of the step there */
} bindings_t;

/* NaN unless all of the text is a number. */
double number_in(const char *text);

/* NULL if the name has no value here. A number is printed in `room`. */
const char *binding_of(bindings_t bindings, const char *name, size_t length, short_text_t *room);

/* Appends `text` with its placeholders filled in, and a zero byte. In a list of locations, a value
 * is escaped so that it stays one word. */
void fill_in(weir_buffer_t *out, const char *text, bindings_t bindings, bool in_locations);

/* Appends NAME=VALUE for each value that tells this task from others, and `after` behind each.
 * Gives their number. */
size_t print_bindings(weir_buffer_t *out, bindings_t bindings, char after);

/* Appends a name that no other task has, such as "plot[n=64,step=3]", and a zero byte. */
void print_task_name(weir_buffer_t *out, const task_t *task, const uint64_t *step);

/* The same without a run or iteration of 0, so that it stays as it is when rounds are added. */
void print_task_key(weir_buffer_t *out, const task_t *task);

/* The innermost point of a set's or group's sweep around a scope, or NULL. */
const scope_t *lane_of(const scope_t *scope);

/* Where a task runs. `work` is used, and left as it was. */
path_t task_folder(const workflow_t *flow, const task_t *task, const uint64_t *step,
                   weir_buffer_t *work);

#endif
