/* Typed values from libconfig's tree. A wrong one is noted as a problem, and reads as absent. Keys
 * match in any letter case. */
#ifndef WEIR_FLOW_PLAN_SETTINGS_H
#define WEIR_FLOW_PLAN_SETTINGS_H

#include "flow/plan/build.h"

typedef const config_setting_t setting_t;

int line_of(setting_t *setting);
short_text_t setting_path(setting_t *setting);
void problem(workflow_t *flow, setting_t *setting, const char *format, ...) WEIR_PRINTF(3, 4);

/* NULL if it is absent. */
setting_t *member(setting_t *group, const char *key);

/* Whether `name` is among `keys`, which blanks part. */
bool is_among(const char *name, const char *keys);
/* Notes that a setting is unknown, with the nearest of `keys`. */
void unknown_key(workflow_t *flow, setting_t *setting, const char *keys);
/* False if it is no group. Also notes each key that is unknown or repeated. */
bool check_group(workflow_t *flow, setting_t *group, const char *keys);
/* Notes the first of `keys` that the file has, as one that a driver cannot act on. */
void note_beyond_driver(workflow_t *flow, setting_t *group, const char *keys);

/* A list's items; anything else stands for a list of one, and NULL for none. */
size_t item_count(setting_t *list);
setting_t *item(setting_t *list, size_t index);

/* Each of these takes NULL for a setting that is absent. */
const char *text_of(workflow_t *flow, setting_t *setting);
uint64_t count_of(workflow_t *flow, setting_t *setting, uint64_t least, uint64_t most,
                  uint64_t usual);
bool option_of(workflow_t *flow, setting_t *setting, weir_option_kind_t kind, const char *choices,
               void *field);
const char *const *words_of(workflow_t *flow, setting_t *setting);
const char *const *command_of(workflow_t *flow, setting_t *setting);
/* From a group of names and values, or from a list of values. */
pairs_t pairs_of(workflow_t *flow, setting_t *setting);
pairs_t named_pairs_of(workflow_t *flow, setting_t *setting);
const sweep_t *sweep_of(workflow_t *flow, setting_t *setting);
const condition_t *condition_of(workflow_t *flow, setting_t *setting);

#endif
