/* Notes the places that each task writes and reads. */
#include <string.h>

#include <weir/array.h>

#include "flow/plan/build.h"
#include "flow/plan/scope.h"

static const char *const port_keys[] = {[ROLE_WRITE] = "outputs",
                                        [ROLE_READ] = "inputs",
                                        [ROLE_OBSERVE] = "inputs",
                                        [ROLE_FIRE] = "each_step",
                                        [ROLE_SWITCH] = "rules"};

static place_t *place_for(workflow_t *flow, medium_t medium, const char *path)
{
    path_t key = path_of("%d%s", (int)medium, path);
    place_t *place = names_find(&flow->place_keys, key.s);
    if (place)
        return place;
    place = zeroed(flow, 1, sizeof *place);
    *place = (place_t){kept_text(flow, key.s), (uint32_t)flow->places.count, NO_TASK, NO_TASK};
    insist(flow, ARRAY_PUSH(flow->places, place));
    insist(flow, names_set(&flow->place_keys, place->key, place) == WEIR_OK);
    return place;
}

static void add_use(workflow_t *flow, place_t *place, const pair_t *port, role_t role)
{
    uint32_t index = (uint32_t)flow->uses.count;
    role_t kept = role == ROLE_SWITCH ? ROLE_WRITE : role == ROLE_EXECUTE ? ROLE_READ : role;
    use_t use = {place,         port,        (uint32_t)flow->tasks.count - 1, NO_TASK, -1,
                 (uint8_t)kept, kept != role};
    insist(flow, ARRAY_PUSH(flow->uses, use));
    if (place->last_use == NO_TASK)
        place->first_use = index;
    else
        flow->uses.items[place->last_use].next = index;
    place->last_use = index;
}

static bool is_observer(const location_t *location)
{
    const char *value = location_option(location, "observe");
    bool on = false;
    if (value)
        weir_option_parse(&(weir_option_t){.key = "observe", .kind = WEIR_OPTION_SWITCH},
                          path_of("%.*s", (int)strcspn(value, "&" BLANKS), value).s, &on);
    return on;
}

/* In pool:/POOL/NAME the last part names the steps, unless `pools` has the whole path. False if
 * that makes too many. */
static bool use_pool(workflow_t *flow, const location_t *location)
{
    path_t pool = location->path;
    for (size_t i = 0; i < flow->pools.count; i++)
        if (strcmp(flow->pools.items[i].path, pool.s) == 0)
            return true;
    char *slash = strrchr(pool.s, '/');
    if (slash > pool.s)
        *slash = '\0';
    if (flow->pools.count <= POOLS_MAX && !location_option(location, "directory"))
        need_pool(flow, pool.s);
    return flow->pools.count <= POOLS_MAX;
}

static void use_location(workflow_t *flow, const task_t *task, const pair_t *port, role_t role,
                         const location_t *location)
{
    const module_t *module = task->module;
    if (location->discards || (role == ROLE_SWITCH && location->medium == MEDIUM_STREAM))
        return;
    if (!*location->path.s || strlen(location->path.s) > PATH_MAX - 2) {
        module_problem(flow, module, port->line, port_keys[role], "a path is empty or too long");
        return;
    }
    if (location->medium == MEDIUM_POOL && !use_pool(flow, location))
        module_problem(flow, module, port->line, port_keys[role], "a workflow has at most %d pools",
                       POOLS_MAX);
    if (location->medium == MEDIUM_STREAM && role == ROLE_READ &&
        (module->rejoin || is_observer(location)))
        role = ROLE_OBSERVE;
    if (role == ROLE_FIRE && strchr(port->value, '*'))
        module_problem(flow, module, port->line, "each_step",
                       "'each_step' takes no pattern. To follow another module's firings, name "
                       "its output, as in \"images/{step}.png\"");
    if (location->medium == MEDIUM_STREAM && role != ROLE_FIRE && module->each_step)
        module_problem(flow, module, port->line, port_keys[role],
                       "a stream's step is gone before a module with 'each_step' starts; use a "
                       "file or a pool, or let one task read all the steps");
    add_use(flow, place_for(flow, location->medium, location->path.s), port, role);
}

/* Every task of a module would fail alike, so only the first is tried. */
static void check_locations(workflow_t *flow, const task_t *task, const pair_t *port,
                            const char *key, unsigned side)
{
    if (!port->name || task->module->tasks > 0)
        return;
    uint64_t step = 0;
    fill_in(&flow->work, port->value, (bindings_t){.scope = task->scope, .step = &step}, true);
    weir_options_t options = WEIR_OPTIONS_INIT;
    options.config = "/dev/null";
    weir_resolution_t *resolution;
    const char *text = work_text(flow);
    if (has_control_character(text))
        module_problem(flow, task->module, port->line, key, "a location must be on one line");
    else if (weir_resolve(text, side, NULL, &options, &resolution) != WEIR_OK)
        module_problem(flow, task->module, port->line, key,
                       "%s. Files that are not Weir's go in a plain list: %s = [\"a.txt\"]",
                       weir_last_error(), key);
    else
        weir_resolution_free(resolution);
}

static void use_port(workflow_t *flow, const task_t *task, const pair_t *port, role_t role,
                     const char *folder)
{
    fill_in(&flow->work, port->value, (bindings_t){.scope = task->scope}, port->name != NULL);
    for (char *rest = work_text(flow); rest;) {
        char *text = port->name ? words_cut(&rest, ',') : strsep(&rest, "");
        location_t location = location_parse(text, port->name != NULL, folder);
        use_location(flow, task, port, role, &location);
    }
}

static const pair_t *watched_port(const module_t *module)
{
    for (size_t i = 0; i < module->inputs.count; i++) {
        const pair_t *input = &module->inputs.items[i];
        if (input->name && words_match(input->name, module->each_step->value))
            return input;
    }
    return module->each_step;
}

static void use_switches(workflow_t *flow, const task_t *task, const char *folder)
{
    for (size_t i = 0; i < task->module->rules.count; i++) {
        pairs_t switches = task->module->rules.items[i].switches;
        for (size_t j = 0; j < switches.count; j++) {
            check_locations(flow, task, &switches.items[j], "rules", WEIR_FOR_WRITER);
            use_port(flow, task, &switches.items[j], ROLE_SWITCH, folder);
        }
    }
}

/* Another task may be the one that builds it. */
static void use_program(workflow_t *flow, const task_t *task, const char *folder)
{
    const module_t *module = task->module;
    fill_in(&flow->work, module->program.value, (bindings_t){.scope = task->scope}, false);
    const char *word = work_text(flow);
    path_t path = path_from(module->public.function ? flow->public.folder : folder, word);
    if ((module->public.function || strchr(word, '/')) && *path.s &&
        strlen(path.s) < PATH_MAX - 1 && !strchr(path.s, '*'))
        add_use(flow, place_for(flow, MEDIUM_FILE, path.s), &module->program, ROLE_EXECUTE);
}

void note_uses(workflow_t *flow)
{
    const task_t *task = &flow->tasks.items[flow->tasks.count - 1];
    const module_t *module = task->module;
    const module_t *boundary = module->neighbour;
    if (boundary) {
        const scope_t *lane = lane_of(task->scope);
        path_t key = path_of("%u %u", boundary->index, lane ? lane->id : 0);
        add_use(flow, place_for(flow, MEDIUM_BOUNDARY, key.s), NULL, ROLE_WRITE);
    }
    path_t folder = task_folder(flow, task, NULL, &flow->work);
    if (module->each_step)
        use_port(flow, task, watched_port(module), ROLE_FIRE, folder.s);
    for (size_t i = 0; i < module->inputs.count; i++) {
        check_locations(flow, task, &module->inputs.items[i], "inputs", WEIR_FOR_READER);
        use_port(flow, task, &module->inputs.items[i], ROLE_READ, folder.s);
    }
    for (size_t i = 0; i < module->outputs.count; i++) {
        check_locations(flow, task, &module->outputs.items[i], "outputs", WEIR_FOR_WRITER);
        use_port(flow, task, &module->outputs.items[i], ROLE_WRITE, folder.s);
    }
    use_switches(flow, task, folder.s);
    use_program(flow, task, folder.s);
}
