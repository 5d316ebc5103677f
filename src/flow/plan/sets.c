/* Reads the sets and their groups, and finds what each depends on. */
#include <string.h>

#include "flow/plan/settings.h"

enum { USUAL_ROUNDS_UNTIL = 1000 };

#define LOOP_KEYS "depends sweep when until"
#define SET_KEYS "num_set_runs " LOOP_KEYS

static uint64_t read_loop(workflow_t *flow, setting_t *setting, const char *rounds, loop_t *loop)
{
    loop->path = kept_text(flow, setting_path(setting).s);
    loop->sweep = sweep_of(flow, member(setting, "sweep"));
    loop->when = condition_of(flow, member(setting, "when"));
    loop->until = condition_of(flow, member(setting, "until"));
    loop->depends = pairs_of(flow, member(setting, "depends"));
    note_beyond_driver(flow, setting, "sweep when until");
    return count_of(flow, member(setting, rounds), 1, TASKS_MAX,
                    loop->until ? USUAL_ROUNDS_UNTIL : 1);
}

static void read_group(workflow_t *flow, setting_t *setting, module_group_t *group)
{
    weir_module_group_t *public = &group->public;
    public->name = kept_text(flow, config_setting_name(setting));
    public->line = line_of(setting);
    check_group(flow, setting, "order iterations " LOOP_KEYS);
    public->iterations = read_loop(flow, setting, "iterations", &group->loop);

    setting_t *order = member(setting, "order");
    const weir_module_t **modules = zeroed(flow, item_count(order), sizeof(void *));
    if (item_count(order) == 0)
        problem(flow, order ? order : setting,
                "the group '%s' needs an 'order' with at least one module", public->name);
    for (size_t i = 0; i < item_count(order); i++) {
        const char *name = text_of(flow, item(order, i));
        module_t *module =
            name ? find_module(flow, name, line_of(order), setting_path(order).s) : NULL;
        if (module) {
            module->mentions++;
            modules[public->module_count++] = &module->public;
        }
    }
    public->modules = modules;
}

static void read_set(workflow_t *flow, setting_t *setting, set_t *set)
{
    weir_module_set_t *public = &set->public;
    public->name = kept_text(flow, config_setting_name(setting));
    public->line = line_of(setting);
    if (!config_setting_is_group(setting)) {
        problem(flow, setting, "unknown key '%s'; 'workflow' holds only sets, in braces",
                public->name);
        return;
    }
    public->runs = read_loop(flow, setting, "num_set_runs", &set->loop);
    size_t count = (size_t)config_setting_length(setting);
    const weir_module_group_t **groups = zeroed(flow, count, sizeof(void *));
    for (size_t i = 0; i < count; i++) {
        setting_t *one = config_setting_get_elem(setting, (unsigned)i);
        const char *name = config_setting_name(one);
        if (is_among(name, SET_KEYS))
            continue;
        if (config_setting_is_group(one)) {
            module_group_t *group = zeroed(flow, 1, sizeof *group);
            group->public.set = public;
            groups[public->group_count++] = &group->public;
            read_group(flow, one, group);
        } else if (is_among(name, "order iterations")) {
            problem(flow, one, "'%s' belongs in a group, within the set '%s'", name, public->name);
        } else {
            unknown_key(flow, one, SET_KEYS);
        }
    }
    public->groups = groups;
    if (public->group_count == 0)
        problem(flow, setting, "the set '%s' has no group", public->name);
}

static void make_group_a_module(workflow_t *flow, set_t *set)
{
    size_t count = flow->modules.count;
    const weir_module_group_t **groups = zeroed(flow, count, sizeof(void *));
    module_group_t *all = zeroed(flow, count, sizeof *all);
    for (size_t i = 0; i < count; i++) {
        module_t *module = &flow->modules.items[i];
        module->mentions = 1;
        all[i].public = (weir_module_group_t){.name = module->public.name,
                                              .line = module->public.line,
                                              .set = &set->public,
                                              .iterations = 1,
                                              .module_count = 1,
                                              .modules = &flow->public.modules[i]};
        groups[i] = &all[i].public;
    }
    set->public =
        (weir_module_set_t){.name = "all", .runs = 1, .group_count = count, .groups = groups};
}

/* ---- Dependencies ---- */

/* What a name stands for: one group, or all of a set's. */
typedef struct target {
    const weir_module_group_t *const *groups;
    size_t count;
    bool ambiguous;
} target_t;

static void enter_target(workflow_t *flow, const char *name, target_t target)
{
    const char *key = printed(flow, "@%s", name);
    target_t *known = names_find(&flow->group_names, key);
    if (known) {
        known->ambiguous = true;
        return;
    }
    known = zeroed(flow, 1, sizeof *known);
    *known = target;
    insist(flow, names_set(&flow->group_names, key, known) == WEIR_OK);
}

static void explain_unknown(workflow_t *flow, const pair_t *name, const char *setting)
{
    nearest_t nearest = {.typed = name->value};
    for (size_t i = 0; i < flow->sets.count && flow->public.problem_count < PROBLEMS_MAX; i++) {
        const weir_module_set_t *set = &flow->sets.items[i].public;
        nearest_offer(&nearest, set->name);
        for (size_t j = 0; j < set->group_count; j++)
            nearest_offer(&nearest, set->groups[j]->name);
    }
    problem_at(flow, name->line, setting, "unknown group or set '%s'; the nearest is '%s'",
               name->value, nearest.word ? nearest.word : "");
}

/* A group of the same set goes before any other of that name. */
static target_t find_target(workflow_t *flow, const set_t *set, const loop_t *loop, size_t index)
{
    const pair_t *name = &loop->depends.items[index];
    const target_t *target = NULL;
    if (loop != &set->loop)
        target =
            names_find(&flow->group_names, printed(flow, "@%s.%s", set->public.name, name->value));
    if (!target)
        target = names_find(&flow->group_names, printed(flow, "@%s", name->value));
    if (target && !target->ambiguous)
        return *target;
    const char *setting = printed(flow, "%s.depends", loop->path);
    if (target)
        problem_at(flow, name->line, setting, "several are called '%s'; write \"SET.%s\"",
                   name->value, name->value);
    else
        explain_unknown(flow, name, setting);
    return (target_t){0};
}

/* A group takes on what its set depends on. */
static void resolve_depends(workflow_t *flow, set_t *set, module_group_t *group)
{
    const loop_t *loops[] = {&set->loop, &group->loop};
    for (size_t i = 0; i < COUNT_OF(loops); i++) {
        for (size_t j = 0; j < loops[i]->depends.count && group->public.depend_count <= TASKS_MAX;
             j++) {
            target_t target = find_target(flow, set, loops[i], j);
            buffer_append(&flow->work,
                          (weir_bytes_t){target.groups, target.count * sizeof(void *)});
            group->public.depend_count += target.count;
        }
        if (loops[i] == &set->loop)
            set->loop.awaited = group->public.depend_count;
    }
    size_t bytes = flow->work.size;
    void *depends = zeroed(flow, bytes, 1);
    group->public.depends = memcpy(depends, work_text(flow), bytes);
}

static void resolve_all(workflow_t *flow)
{
    for (size_t i = 0; i < flow->sets.count; i++) {
        const weir_module_set_t *set = &flow->sets.items[i].public;
        enter_target(flow, set->name, (target_t){set->groups, set->group_count, false});
        for (size_t j = 0; j < set->group_count; j++) {
            target_t one = {&set->groups[j], 1, false};
            enter_target(flow, printed(flow, "%s.%s", set->name, set->groups[j]->name), one);
            enter_target(flow, set->groups[j]->name, one);
        }
    }
    uint64_t total = 0;
    for (size_t i = 0; i < flow->sets.count && total <= TASKS_MAX; i++) {
        set_t *set = &flow->sets.items[i];
        for (size_t j = 0; j < set->public.group_count && total <= TASKS_MAX; j++) {
            resolve_depends(flow, set, (module_group_t *)set->public.groups[j]);
            total += set->public.groups[j]->depend_count;
        }
    }
    if (total > TASKS_MAX)
        problem_at(flow, 0, "workflow", "over %d pairs of groups depend on each other", TASKS_MAX);
}

void read_sets(workflow_t *flow, setting_t *setting)
{
    if (setting && (!config_setting_is_group(setting) || config_setting_length(setting) == 0)) {
        problem(flow, setting,
                "'workflow' holds sets of groups: { set1 = { group1 = { ... }; }; }");
        return;
    }
    MAKE_LIST(flow, flow->sets, setting ? (size_t)config_setting_length(setting) : 1);
    const weir_module_set_t **publics = zeroed(flow, flow->sets.count, sizeof(void *));
    for (size_t i = 0; i < flow->sets.count; i++) {
        publics[i] = &flow->sets.items[i].public;
        if (setting)
            read_set(flow, config_setting_get_elem(setting, (unsigned)i), &flow->sets.items[i]);
        else
            make_group_a_module(flow, &flow->sets.items[i]);
    }
    flow->public.sets = publics;
    flow->public.set_count = flow->sets.count;
    if (setting)
        resolve_all(flow);
}
