/* Joins the tasks that use the same place: a file orders them, a stream or a boundary makes them
 * start together, and `each_step` makes one fire for the other's steps. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "flow/plan/build.h"
#include "flow/plan/scope.h"

enum { WRITERS_MAX = 64 };                  /* the positions in groups that write one file */
enum { FIRING_PAIRS_MAX = 10 * TASKS_MAX }; /* of a writer and a task that fires on its steps */

/* One place's uses. */
typedef struct users {
    const place_t *place;
    use_t **items;
    size_t count;
} users_t;

static task_t *task_of(const workflow_t *flow, const use_t *use)
{
    return &flow->tasks.items[use->task];
}

static const char *shown_path(const workflow_t *flow, const place_t *place)
{
    const char *path = place_path(place), *folder = flow->public.folder;
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : path;
}

static void link_uses(workflow_t *flow, const use_t *writer, const use_t *reader, link_kind_t kind)
{
    add_link(flow, task_of(flow, writer)->module, task_of(flow, reader)->module, kind,
             reader->port->value);
}

static void refuse_second_writer(workflow_t *flow, const use_t *first, const use_t *second)
{
    const module_t *other = task_of(flow, first)->module, *module = task_of(flow, second)->module;
    if (other == module)
        module_problem(flow, module, second->port->line, "outputs",
                       "several of its tasks would write '%s' at once; put the sweep's parameters "
                       "in the name, as in \"out-{n}.weir\"",
                       shown_path(flow, second->place));
    else
        module_problem(flow, module, second->port->line, "outputs", "'%s' writes '%s' too",
                       other->public.name, shown_path(flow, second->place));
}

/* ---- Starting together ---- */

static uint32_t gang_of(workflow_t *flow, uint32_t index)
{
    task_t *tasks = flow->tasks.items;
    while (tasks[index].gang != index)
        index = tasks[index].gang = tasks[tasks[index].gang].gang;
    return index;
}

static void join_gangs(workflow_t *flow, const use_t *one, const use_t *other)
{
    uint32_t a = gang_of(flow, one->task), b = gang_of(flow, other->task);
    flow->tasks.items[MAX(a, b)].gang = MIN(a, b);
}

static void list_gangs(workflow_t *flow)
{
    task_t *tasks = flow->tasks.items;
    for (uint32_t i = (uint32_t)flow->tasks.count; i-- > 0;) {
        uint32_t first = tasks[i].gang = gang_of(flow, i);
        if (first != i) {
            tasks[i].next = tasks[first].next;
            tasks[first].next = i;
        }
    }
}

static int compare_rounds(const void *a, const void *b, void *flow)
{
    const use_t *left = *(use_t *const *)a, *right = *(use_t *const *)b;
    uint32_t first = task_of(flow, left)->round, second = task_of(flow, right)->round;
    if (first != second)
        return first < second ? -1 : 1;
    return left->role != right->role ? left->role - right->role : (left > right) - (left < right);
}

static void wire_boundary(workflow_t *flow, users_t round)
{
    const module_t *module = task_of(flow, round.items[0])->module;
    for (size_t i = 1; i < round.count; i++)
        join_gangs(flow, round.items[0], round.items[i]);
    if (round.count != module->neighbour->neighbours)
        module_problem(flow, module, module->public.line, "",
                       "modules that share boundaries run together, so each must be in one group, "
                       "with as many iterations and runs as the others");
}

static void wire_stream(workflow_t *flow, users_t round, bool is_written, bool is_read)
{
    use_t *writer = round.items[0];
    const module_t *module = task_of(flow, writer)->module;
    int readers = 0;
    for (size_t i = 1; i < round.count && writer->role == ROLE_WRITE; i++) {
        const use_t *use = round.items[i];
        if (use->role == ROLE_WRITE)
            refuse_second_writer(flow, writer, use);
        writer->readers = readers += use->role == ROLE_READ;
        if (use->role != ROLE_FIRE) {
            join_gangs(flow, writer, use);
            link_uses(flow, writer, use, LINK_STREAM);
        }
    }
    if (writer->role == ROLE_WRITE ? is_read && readers == 0
                                   : is_written && writer->role != ROLE_FIRE)
        module_problem(flow, module, writer->port->line,
                       writer->role == ROLE_WRITE ? "outputs" : "inputs",
                       "it runs more often than the other end of the stream '%s'",
                       shown_path(flow, round.place));
}

/* ---- Firing ---- */

/* Whether one of the writer's rules leaves this place out of the output. */
static bool may_leave(const workflow_t *flow, const use_t *writer)
{
    const task_t *task = task_of(flow, writer);
    if (!writer->port->name || writer->is_incidental || task->kind != TASK_MODULE)
        return false;
    for (size_t i = 0; i < task->module->rules.count; i++) {
        pairs_t switches = task->module->rules.items[i].switches;
        for (const pair_t *port = switches.items; port < switches.items + switches.count; port++) {
            bool leaves = words_match(port->name, writer->port->name);
            for (const use_t *use = writer;
                 leaves && use < flow->uses.items + flow->uses.count && use->task == writer->task;
                 use++)
                leaves = use->port != port || use->place != writer->place;
            if (leaves)
                return true;
        }
    }
    return false;
}

/* As a word of its own, also within a shell's script. */
static bool has_word(const char *text, const char *word)
{
    const char *around = BLANKS "\"'=;";
    for (const char *at = text; *word && (at = strstr(at, word)); at++)
        if ((at == text || strchr(around, at[-1])) && strchr(around, at[strlen(word)]))
            return true;
    return false;
}

/* Such a module would read the wrong step, or none, after the switch. */
static void refuse_fixed_place(workflow_t *flow, const use_t *writer, const use_t *trigger)
{
    const module_t *module = task_of(flow, trigger)->module;
    const weir_module_t *public = &module->public;
    bool names_it = false, follows = false;
    for (const char *const *word = public->function ? public->arguments : public->command; *word;
         word++) {
        names_it |= has_word(*word, trigger->port->value);
        follows |= strcasestr(*word, "step_location") != NULL;
    }
    if (names_it && !follows && may_leave(flow, writer))
        module_problem(flow, module, trigger->port->line, "each_step",
                       "a rule of '%s' switches away from '%s', which the command names; read "
                       "step {step_index} of {step_location} instead",
                       task_of(flow, writer)->module->public.name, trigger->port->value);
}

static void fire_on(workflow_t *flow, use_t *writer, const use_t *trigger)
{
    const edge_t *last = &flow->edges.items[flow->edges.count - 1];
    if (last->from == writer->task && last->to == trigger->task) /* a rule names the place again */
        return;
    flow->firing_pairs++;
    add_edge(flow, writer->task, trigger->task, LINK_STEP, trigger->port->line);
    link_uses(flow, writer, trigger, LINK_STEP);
    if (place_medium(writer->place) == MEDIUM_STREAM)
        writer->readers = MAX(writer->readers, 0);
    else if (task_of(flow, writer)->module->rules.count > 0)
        refuse_fixed_place(flow, writer, trigger);
}

/* A module that runs once fires for all of the writers' rounds, and otherwise for its own. */
static void wire_triggers(workflow_t *flow, users_t writers, users_t round)
{
    for (size_t i = 0; i < round.count; i++) {
        const use_t *trigger = round.items[i];
        if (trigger->role != ROLE_FIRE)
            continue;
        const task_t *task = task_of(flow, trigger);
        const weir_module_group_t *group = &task->group->public;
        users_t heard = group->iterations * group->set->runs == 1 ? writers : round;
        size_t before = flow->firing_pairs;
        /* A round's writers come first. */
        for (size_t j = 0; j < heard.count && heard.items[j]->role == ROLE_WRITE &&
                           flow->firing_pairs <= FIRING_PAIRS_MAX;
             j++)
            if (heard.items[j]->task != trigger->task)
                fire_on(flow, heard.items[j], trigger);
        if (flow->firing_pairs > FIRING_PAIRS_MAX)
            module_problem(flow, task->module, trigger->port->line, "each_step",
                           "over %d pairs of a writer and a task that fires on it",
                           FIRING_PAIRS_MAX);
        else if (flow->firing_pairs == before)
            module_problem(flow, task->module, trigger->port->line, "each_step",
                           "no module that runs with it has '%s' among its outputs",
                           shown_path(flow, round.place));
    }
}

static void wire_rounds(workflow_t *flow, users_t users, const size_t *roles)
{
    qsort_r(users.items, users.count, sizeof(void *), compare_rounds, flow);
    users_t writers = {users.place, zeroed(flow, roles[ROLE_WRITE], sizeof(void *)), 0};
    for (size_t i = 0; i < users.count; i++)
        if (users.items[i]->role == ROLE_WRITE)
            writers.items[writers.count++] = users.items[i];
    for (size_t first = 0, end; first < users.count; first = end) {
        uint32_t number = task_of(flow, users.items[first])->round;
        for (end = first; end < users.count && task_of(flow, users.items[end])->round == number;)
            end++;
        users_t round = {users.place, users.items + first, end - first};
        if (place_medium(users.place) == MEDIUM_BOUNDARY)
            wire_boundary(flow, round);
        if (place_medium(users.place) == MEDIUM_STREAM)
            wire_stream(flow, round, roles[ROLE_WRITE] > 0, roles[ROLE_READ] > 0);
        wire_triggers(flow, writers, round);
    }
}

/* ---- Ordering ---- */

/* The newest writer from each position in a group. */
typedef struct writers {
    const use_t *items[WRITERS_MAX];
    size_t count;
} writers_t;

static bool are_same_points(const scope_t *a, const scope_t *b)
{
    for (; a && b; a = a->outer, b = b->outer)
        if (a->sweep && a->number != b->number)
            return false;
    return true;
}

static void add_writer(workflow_t *flow, writers_t *writers, const use_t *use)
{
    const task_t *task = task_of(flow, use);
    size_t i = 0;
    for (; i < writers->count; i++) {
        const task_t *other = task_of(flow, writers->items[i]);
        if (other->group != task->group || other->position != task->position)
            continue;
        if (!are_same_points(other->scope, task->scope))
            refuse_second_writer(flow, writers->items[i], use);
        break;
    }
    if (i == WRITERS_MAX) {
        module_problem(flow, task->module, use->port->line, "outputs", "over %d modules write '%s'",
                       WRITERS_MAX, shown_path(flow, use->place));
        return;
    }
    writers->items[i] = use;
    writers->count = MAX(writers->count, i + 1);
}

static bool fires_on(const workflow_t *flow, const use_t *use)
{
    const use_t *first = &flow->uses.items[task_of(flow, use)->first_use];
    return first->role == ROLE_FIRE && first->place == use->place;
}

static void await_writers(workflow_t *flow, const use_t *reader, const writers_t *writers,
                          bool of_own_set)
{
    const task_t *task = task_of(flow, reader);
    link_kind_t kind = (link_kind_t)place_medium(reader->place);
    for (size_t i = 0; i < writers->count; i++) {
        const task_t *writer = task_of(flow, writers->items[i]);
        if ((writer->group->public.set == task->group->public.set) != of_own_set)
            continue;
        link_uses(flow, writers->items[i], reader, kind);
        if (writer->group != task->group)
            add_edge(flow, writers->items[i]->task, reader->task, kind, reader->port->line);
    }
}

static bool are_in_one_run(const task_t *a, const task_t *b)
{
    const weir_module_group_t *first = &a->group->public, *second = &b->group->public;
    return first->set == second->set &&
           a->round / first->iterations == b->round / second->iterations;
}

/* A reader waits for the other groups of its set in the same run, and for other sets to the end.
 * Within a group, its order decides. */
static void wire_file(workflow_t *flow, users_t users)
{
    writers_t all = {0};
    for (size_t i = 0; i < users.count; i++)
        if (users.items[i]->role == ROLE_WRITE)
            add_writer(flow, &all, users.items[i]);
    for (size_t first = 0, end; first < users.count; first = end) {
        writers_t near = {0};
        const task_t *task = task_of(flow, users.items[first]);
        for (end = first;
             end < users.count && are_in_one_run(task, task_of(flow, users.items[end])); end++)
            if (users.items[end]->role == ROLE_WRITE)
                add_writer(flow, &near, users.items[end]);
        for (size_t i = first; i < end; i++) {
            if (users.items[i]->role == ROLE_READ && !fires_on(flow, users.items[i])) {
                await_writers(flow, users.items[i], &near, true);
                await_writers(flow, users.items[i], &all, false);
            }
        }
    }
}

/* ---- Patterns ---- */

static int compare_keys(const void *a, const void *b)
{
    return strcmp((*(place_t *const *)a)->key, (*(place_t *const *)b)->key);
}

/* The first of the sorted places whose key is not below the `length` bytes of `prefix`. */
static size_t first_from(const workflow_t *flow, const char *prefix, size_t length)
{
    BISECT(at, flow->places.count, strncmp(flow->places.items[at]->key, prefix, length) < 0);
    return at;
}

/* An input with a star waits for all the outputs that match, but those of its own groups. */
static void wire_pattern(workflow_t *flow, users_t readers)
{
    const char *key = readers.place->key;
    size_t length = strcspn(key, "*");
    weir_buffer_t *work = &flow->work;
    words_escape(work, key, "?[");
    const char *pattern = kept_text(flow, work_text(flow));
    const module_group_t *own = task_of(flow, readers.items[0])->group;
    uint32_t joint = add_joint(flow);
    for (size_t i = first_from(flow, key, length);
         i < flow->places.count && strncmp(flow->places.items[i]->key, key, length) == 0; i++) {
        const place_t *place = flow->places.items[i];
        if (fnmatch(pattern, place->key, FNM_PATHNAME) != 0)
            continue;
        for (uint32_t j = place->first_use; j != NO_TASK; j = flow->uses.items[j].next) {
            const use_t *use = &flow->uses.items[j];
            if (use->role != ROLE_WRITE)
                continue;
            link_uses(flow, use, readers.items[0], LINK_FILE);
            if (task_of(flow, use)->group != own)
                add_edge(flow, use->task, joint, LINK_FILE, use->port->line);
        }
    }
    for (size_t i = 0; i < readers.count; i++)
        if (readers.items[i]->role == ROLE_READ)
            add_edge(flow, joint, readers.items[i]->task, LINK_FILE, readers.items[i]->port->line);
}

/* ---- All places ---- */

static bool is_pattern(const place_t *place)
{
    return place_medium(place) == MEDIUM_FILE && strchr(place->key, '*');
}

static bool is_whole_pool(const workflow_t *flow, const place_t *place)
{
    for (size_t i = 0; i < flow->pools.count && place_medium(place) == MEDIUM_POOL; i++)
        if (strcmp(flow->pools.items[i].path, place_path(place)) == 0)
            return true;
    return false;
}

static void wire_place(workflow_t *flow, const place_t *place, use_t **room)
{
    users_t users = {place, room, 0};
    size_t roles[ROLE_FIRE + 1] = {0};
    for (uint32_t i = place->first_use; i != NO_TASK; i = flow->uses.items[i].next) {
        users.items[users.count++] = &flow->uses.items[i];
        roles[flow->uses.items[i].role]++;
    }
    bool is_live = place_medium(place) == MEDIUM_STREAM || place_medium(place) == MEDIUM_BOUNDARY;
    if (is_pattern(place) && roles[ROLE_READ] > 0)
        wire_pattern(flow, users);
    else if (is_whole_pool(flow, place))
        for (size_t i = 0; i < users.count; i++)
            flow->modules.items[task_of(flow, users.items[i])->module->index].shares_pool = true;
    else if (!is_live)
        wire_file(flow, users);
    if (is_live || roles[ROLE_FIRE] > 0)
        wire_rounds(flow, users, roles);
}

void wire(workflow_t *flow)
{
    use_t **room = zeroed(flow, flow->uses.count, sizeof(void *));
    for (size_t i = 0; i < flow->places.count; i++) {
        if (is_pattern(flow->places.items[i])) {
            qsort(flow->places.items, flow->places.count, sizeof(void *), compare_keys);
            break;
        }
    }
    for (size_t i = 0; i < flow->places.count; i++)
        wire_place(flow, flow->places.items[i], room);
    list_gangs(flow);
}
