/* Reads the list of modules. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include <weir/launch.h>

#include "flow/plan/settings.h"

enum { NAME_BYTES_MAX = 100, RANKS_MAX = 1 << 24 };

#define FUNCTION_KEYS "args libtype library shared_bc_read shared_bc_write"
#define RUNNER_KEYS "inputs outputs depends each_step parallel sweep when rules rejoin " MANNER_KEYS
#define VARIABLE_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

const char *module_launcher(const module_t *module)
{
    if (module->manner->launcher)
        return module->manner->launcher;
    if (module->manner->host)
        return "ssh";
    if (module->public.size == 1 && !module->public.function)
        return "local";
    return getenv("SLURM_JOB_ID") && !module->public.function ? "srun" : "mpi";
}

/* ---- How it runs ---- */

static void read_launcher(workflow_t *flow, setting_t *setting, manner_t *manner)
{
    setting_t *launcher = member(setting, "launcher"), *host = member(setting, "host");
    char *name = (char *)text_of(flow, launcher);
    if (name) {
        for (char *letter = name; *letter; letter++)
            *letter = ascii_lower(*letter);
        if (weir_launcher_check(name) != WEIR_OK)
            problem(flow, launcher, "%s", weir_last_error());
        if (!manner->launcher || strcmp(name, manner->launcher) != 0) {
            manner->launcher_command = NULL; /* those of the defaults are for theirs */
            manner->host = NULL;
        }
        manner->launcher = name;
    }
    if (host && (manner->host = text_of(flow, host)) && weir_host_check(manner->host) != WEIR_OK)
        problem(flow, host, "%s", weir_last_error());
    if (host && manner->launcher && strcmp(manner->launcher, "local") == 0)
        problem(flow, host, "the launcher \"local\" takes no host; use \"ssh\"");
    if (member(setting, "launcher_command"))
        manner->launcher_command = command_of(flow, member(setting, "launcher_command"));
    option_of(flow, member(setting, "tunnel"), WEIR_OPTION_SWITCH, NULL, &manner->tunnel);
}

/* Of two settings of a variable, the later stands. */
static void add_environment(workflow_t *flow, setting_t *setting, pairs_t *environment)
{
    pairs_t before = *environment, own = named_pairs_of(flow, setting);
    MAKE_LIST(flow, *environment, before.count + own.count);
    for (size_t i = 0; i < environment->count; i++)
        environment->items[i] = i < before.count ? before.items[i] : own.items[i - before.count];
    for (size_t i = 0; i < own.count; i++)
        if (own.items[i].name[strspn(own.items[i].name, VARIABLE_LETTERS)])
            problem(flow, setting, "'%s' cannot be the name of a variable", own.items[i].name);
}

void read_manner(workflow_t *flow, setting_t *setting, manner_t *manner)
{
    read_launcher(flow, setting, manner);
    if (member(setting, "folder"))
        manner->folder = text_of(flow, member(setting, "folder"));
    if (member(setting, "environment"))
        add_environment(flow, member(setting, "environment"), &manner->environment);
    manner->cores = (int)count_of(flow, member(setting, "cores"), 1, 4096, (uint64_t)manner->cores);
    manner->retries =
        (int)count_of(flow, member(setting, "retries"), 0, TASKS_MAX, (uint64_t)manner->retries);
    setting_t *delay = member(setting, "retry_delay"), *limit = member(setting, "time_limit");
    if (option_of(flow, delay, WEIR_OPTION_SECONDS, NULL, &manner->retry_delay) &&
        manner->retry_delay < 0)
        problem(flow, delay, "'retry_delay' cannot be never; set retries = 0");
    if (option_of(flow, limit, WEIR_OPTION_SECONDS, NULL, &manner->time_limit) &&
        manner->time_limit == 0)
        problem(flow, limit, "a 'time_limit' of 0 leaves no time; \"never\" sets none");
    int policy;
    if (option_of(flow, member(setting, "on_failure"), WEIR_OPTION_CHOICE, "stop|abort|ignore",
                  &policy))
        manner->on_failure = (policy_t)policy;
}

static const manner_t *manner_of(workflow_t *flow, setting_t *setting)
{
    for (int i = 0; i < config_setting_length(setting); i++) {
        if (is_among(config_setting_name(config_setting_get_elem(setting, (unsigned)i)),
                     MANNER_KEYS)) {
            manner_t *manner = zeroed(flow, 1, sizeof *manner);
            *manner = flow->defaults;
            read_manner(flow, setting, manner);
            return manner;
        }
    }
    return &flow->defaults;
}

/* ---- Functions ---- */

static int compare_ranges(const void *a, const void *b)
{
    const weir_span_t *left = a, *right = b;
    return (left->first > right->first) - (left->first < right->first);
}

static weir_span_t range_of(workflow_t *flow, setting_t *setting)
{
    if (item_count(setting) != 2) {
        problem(flow, setting, "a range is two numbers: [FIRST, LAST]");
        return (weir_span_t){0};
    }
    weir_span_t range = {count_of(flow, item(setting, 0), 0, INT64_MAX, 0),
                         count_of(flow, item(setting, 1), 0, INT64_MAX, 0)};
    if (range.first > range.last)
        problem(flow, setting, "the range [%" PRIu64 ", %" PRIu64 "] runs backwards", range.first,
                range.last);
    else if (range.last > flow->public.shared_bc_size || flow->public.shared_bc_size == 0)
        problem(flow, setting, "the range ends at %" PRIu64 ", but num_shared_bc is %" PRIu64,
                range.last, flow->public.shared_bc_size);
    return range;
}

static const weir_span_t *ranges_of(workflow_t *flow, setting_t *list, size_t *count)
{
    size_t given = item_count(list);
    if (given == 0)
        return NULL;
    bool single = !config_setting_is_list(item(list, 0));
    given = single ? 1 : given;
    weir_span_t *ranges = zeroed(flow, given, sizeof *ranges);
    for (size_t i = 0; i < given; i++)
        ranges[i] = range_of(flow, single ? list : item(list, i));
    qsort(ranges, given, sizeof *ranges, compare_ranges);
    for (size_t i = 0; i < given; i++) {
        weir_span_t *last = *count ? &ranges[*count - 1] : NULL;
        if (!last || ranges[i].first > last->last)
            ranges[(*count)++] = ranges[i];
        else if (words_match(config_setting_name(list), "shared_bc_write"))
            problem(flow, list, "its write ranges overlap at %" PRIu64, ranges[i].first);
        else
            last->last = MAX(last->last, ranges[i].last);
    }
    return ranges;
}

static void refuse_keys(workflow_t *flow, setting_t *setting, const char *keys, const char *why)
{
    for (int i = 0; i < config_setting_length(setting); i++) {
        setting_t *one = config_setting_get_elem(setting, (unsigned)i);
        if (is_among(config_setting_name(one), keys))
            problem(flow, one, "'%s' %s", config_setting_name(one), why);
    }
}

static void read_function(workflow_t *flow, setting_t *setting, module_t *module)
{
    weir_module_t *public = &module->public;
    int libtype = 0;
    option_of(flow, member(setting, "libtype"), WEIR_OPTION_CHOICE, "static|dynamic", &libtype);
    public->dynamic = libtype == 1;
    public->library = text_of(flow, member(setting, "library"));
    public->tuple_server = strcmp(public->function, TUPLE_SERVER) == 0;
    public->reads = ranges_of(flow, member(setting, "shared_bc_read"), &public->read_count);
    public->writes = ranges_of(flow, member(setting, "shared_bc_write"), &public->write_count);
    module->writes_line = line_of(member(setting, "shared_bc_write"));
    module->program.value = public->dynamic ? public->library
                            : flow->driver  ? flow->driver
                                            : USUAL_DRIVER;
    if (public->dynamic && !public->library && !public->tuple_server)
        problem(flow, member(setting, "libtype"), "a dynamic module needs its 'library'");
    if (public->tuple_server)
        refuse_keys(flow, setting, RUNNER_KEYS, "does not apply to the built-in " TUPLE_SERVER);
    if (public->read_count + public->write_count > 0)
        refuse_keys(flow, setting, "each_step sweep rejoin",
                    "cannot be set on a module that shares boundaries");
}

/* ---- Dataflow ---- */

static pairs_t ports_of(workflow_t *flow, setting_t *setting)
{
    pairs_t ports = pairs_of(flow, setting);
    for (size_t i = 0; i < ports.count; i++) {
        pair_t *port = &ports.items[i];
        if (*port->value)
            port->value = words_trim((char *)port->value);
        if (has_control_character(port->value))
            problem(flow, setting,
                    "an input or output has a tab, a line break or the like; write / between "
                    "folders, not \\");
        if (!*port->value)
            problem(flow, setting, "an input or output is empty");
        if (port->name && strlen(port->name) > CONFIG_WORD_MAX)
            problem(flow, setting, "the name '%s' is over %d bytes", port->name, CONFIG_WORD_MAX);
    }
    return ports;
}

static bool has_name(pairs_t pairs, const char *name)
{
    for (size_t i = 0; i < pairs.count; i++)
        if (pairs.items[i].name && words_match(pairs.items[i].name, name))
            return true;
    return false;
}

static void read_rule(workflow_t *flow, setting_t *setting, const module_t *module, rule_t *rule)
{
    if (!check_group(flow, setting, "when switch steer"))
        return;
    rule->when = condition_of(flow, member(setting, "when"));
    rule->switches = named_pairs_of(flow, member(setting, "switch"));
    rule->steering = named_pairs_of(flow, member(setting, "steer"));
    if (!member(setting, "when"))
        problem(flow, setting, "a rule needs 'when'");
    if (rule->steering.count > 0 && (module->outputs.count == 0 || !module->outputs.items->name))
        problem(
            flow, member(setting, "steer"),
            "values reach a program through an output with a name: outputs = { fields = ...; }");
    for (size_t i = 0; i < rule->switches.count; i++)
        if (!has_name(module->outputs, rule->switches.items[i].name))
            problem(flow, member(setting, "switch"), "the module has no output named '%s'",
                    rule->switches.items[i].name);
}

static void read_dataflow(workflow_t *flow, setting_t *setting, module_t *module)
{
    module->inputs = ports_of(flow, member(setting, "inputs"));
    module->outputs = ports_of(flow, member(setting, "outputs"));
    module->depends = pairs_of(flow, member(setting, "depends"));
    module->sweep = sweep_of(flow, member(setting, "sweep"));
    module->when = condition_of(flow, member(setting, "when"));
    option_of(flow, member(setting, "rejoin"), WEIR_OPTION_SWITCH, NULL, &module->rejoin);
    module->parallel = (int)count_of(flow, member(setting, "parallel"), 1, 4096, 1);

    setting_t *each_step = member(setting, "each_step");
    pairs_t watched = ports_of(flow, each_step);
    module->each_step = watched.count == 1 ? watched.items : NULL;
    if (each_step && (watched.count != 1 || watched.items->name))
        problem(flow, each_step, "'each_step' takes one location, or the name of an input");
    module->public.each_step = module->each_step ? module->each_step->value : NULL;
    if (!each_step)
        refuse_keys(flow, setting, "parallel", "needs 'each_step'");

    setting_t *rules = member(setting, "rules");
    if (item_count(rules) > 64)
        problem(flow, rules, "a module has at most 64 rules");
    else if (rules)
        MAKE_LIST(flow, module->rules, item_count(rules));
    for (size_t i = 0; i < module->rules.count; i++)
        read_rule(flow, item(rules, i), module, &module->rules.items[i]);
}

/* ---- The list ---- */

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return XXH3_64bits_withSeed(text, text ? strlen(text) + 1 : 0, hash);
}

static uint64_t hash_pairs(uint64_t hash, pairs_t pairs)
{
    for (size_t i = 0; i < pairs.count; i++)
        hash = hash_text(hash_text(hash, pairs.items[i].name), pairs.items[i].value);
    return hash_text(hash, NULL);
}

static uint64_t fingerprint(const module_t *module)
{
    const weir_module_t *public = &module->public;
    uint64_t hash = hash_text(hash_text(0, public->function), module->manner->folder);
    for (const char *const *word = public->function ? public->arguments : public->command; *word;)
        hash = hash_text(hash, *word++);
    return hash_pairs(hash_pairs(hash, module->inputs), module->outputs);
}

static void enter_name(workflow_t *flow, setting_t *setting, module_t *module)
{
    setting_t *own = member(setting, "name");
    if (!own && !module->public.function)
        own = member(setting, "function");
    const char *name = own ? text_of(flow, own) : module->public.function;
    if (!own && !name && module->public.command[0])
        name = basename(module->public.command[0]);
    module->public.name = name ? name : "";
    if (!name)
        return;
    const module_t *other = names_find(&flow->module_names, name);
    if (!*name || strlen(name) > NAME_BYTES_MAX || has_control_character(name))
        problem(flow, own ? own : setting, "a module's name is 1 to %d bytes, on one line",
                NAME_BYTES_MAX);
    else if (!other)
        insist(flow, names_set(&flow->module_names, name, module) == WEIR_OK);
    else if (!other->public.tuple_server || !module->public.tuple_server)
        problem(flow, own ? own : setting,
                "the module on line %d is called '%s' too; give each its own 'name'",
                other->public.line, name);
}

static void read_module(workflow_t *flow, setting_t *setting, module_t *module)
{
    weir_module_t *public = &module->public;
    setting_t *command = member(setting, "command"), *function = member(setting, "function");
    public->line = line_of(setting);
    public->size = (int)count_of(flow, member(setting, "size"), 1, RANKS_MAX, 1);
    public->command = command_of(flow, command);
    public->arguments = words_of(flow, member(setting, "args"));
    public->function = command ? NULL : text_of(flow, function);
    module->program = (pair_t){NULL, public->command[0], line_of(command ? command : function)};
    module->manner = manner_of(flow, setting);
    if (public->function)
        read_function(flow, setting, module);
    else if (command)
        refuse_keys(flow, setting,
                    member(setting, "name") ? "function " FUNCTION_KEYS : FUNCTION_KEYS,
                    "does not go with 'command'");
    else
        problem(flow, setting, "a module needs a 'command' or a 'function'");
    enter_name(flow, setting, module);
    read_dataflow(flow, setting, module);
    module->fingerprint = fingerprint(module);

    const char *launcher = module_launcher(module);
    if (strcmp(launcher, "ssh") == 0 && !module->manner->host)
        problem(flow, setting, "the launcher \"ssh\" needs a 'host'");
    if (module->manner->tunnel && strcmp(launcher, "ssh") != 0 && member(setting, "tunnel"))
        problem(flow, member(setting, "tunnel"), "a 'tunnel' needs the launcher \"ssh\"");
    if (module->manner->tunnel && strcmp(launcher, "ssh") == 0 && public->function &&
        !public->tuple_server)
        problem(flow, setting, "a function needs the run's folder, and so cannot have a 'tunnel'");
    if (strcmp(launcher, "local") == 0 && public->size > 1 && command)
        problem(flow, member(setting, "size"),
                "the launcher \"local\" starts one process; use \"mpi\", or set 'cores' instead");
    note_beyond_driver(flow, setting, "command " RUNNER_KEYS);
}

void read_modules(workflow_t *flow, setting_t *list)
{
    MAKE_LIST(flow, flow->modules, item_count(list));
    const weir_module_t **publics = zeroed(flow, flow->modules.count, sizeof(void *));
    for (size_t i = 0; i < flow->modules.count; i++) {
        module_t *module = &flow->modules.items[i];
        const char *const *none = words_of(flow, NULL);
        *module = (module_t){.public = {.name = "", .command = none, .arguments = none},
                             .index = (uint32_t)i,
                             .manner = &flow->defaults,
                             .end = NO_TASK};
        publics[i] = &module->public;
        if (check_group(flow, item(list, i),
                        "name command function size " FUNCTION_KEYS " " RUNNER_KEYS))
            read_module(flow, item(list, i), module);
    }
    flow->public.modules = publics;
    flow->public.module_count = flow->modules.count;
}
