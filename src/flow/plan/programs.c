/* Checks that the programs, libraries and functions are there, before anything starts. */
#include "flow/plan/programs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <weir/launch.h>

#include "flow/plan/build.h"

#define LIST_PATIENCE 20.0 /* seconds */

path_t driver_path(const workflow_t *flow)
{
    bool has_static = false;
    for (size_t i = 0; i < flow->modules.count; i++) {
        const weir_module_t *module = &flow->modules.items[i].public;
        has_static |= module->function && !module->dynamic && !module->tuple_server;
    }
    if (!flow->driver && !has_static)
        return installed_file("iel-driver");
    return path_from(flow->public.folder, flow->driver ? flow->driver : USUAL_DRIVER);
}

static bool is_made_by_a_task(const workflow_t *flow, const char *path)
{
    const place_t *place = names_find(&flow->place_keys, path_of("%d%s", MEDIUM_FILE, path).s);
    for (uint32_t i = place ? place->first_use : NO_TASK; i != NO_TASK;
         i = flow->uses.items[i].next)
        if (flow->uses.items[i].role == ROLE_WRITE)
            return true;
    return false;
}

/* These give what is wrong, or NULL. */
static const char *fault_of_file(const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0)
        return "is missing";
    return S_ISDIR(about.st_mode) ? "is a folder" : access(path, X_OK) ? "is not executable" : NULL;
}

static path_t search_for(const char *name, const char *search, const char *folder)
{
    for (size_t length; *search; search += length + (search[length] == ':')) {
        length = strcspn(search, ":");
        path_t path = path_from(
            folder, path_of("%.*s/%s", (int)MAX(length, 1), length ? search : ".", name).s);
        if (!fault_of_file(path.s))
            return path;
    }
    return path_of("%s", "");
}

path_t program_on_own_path(const module_t *module, const char *name, bindings_t bindings,
                           const char *folder)
{
    weir_buffer_t search = {0};
    pairs_t own = module->manner->environment;
    for (size_t i = own.count; i-- > 0 && search.size == 0 && !strchr(name, '/');)
        if (strcmp(own.items[i].name, "PATH") == 0)
            fill_in(&search, own.items[i].value, bindings, false);
    path_t path =
        search_for(name, search.size && !search.failed ? (char *)search.data : "", folder);
    weir_buffer_free(&search);
    return path;
}

static const char *fault_on_path(const char *name, const char *folder)
{
    const char *search = getenv("PATH");
    if (*search_for(name, search ? search : "/usr/bin:/bin", folder).s)
        return NULL;
    return fault_of_file(path_from(folder, name).s)
               ? "is missing: it is not on $PATH"
               : "is missing: it is not on $PATH. For the one in this folder, put ./ before it";
}

static const char *fault_of(workflow_t *flow, const char *program, const char *folder)
{
    bool is_path = strchr(program, '/');
    path_t key = is_path ? path_from(folder, program) : path_of("%s", program);
    if (strcmp(program, "weir") == 0 || names_find(&flow->programs, key.s) ||
        (is_path && is_made_by_a_task(flow, key.s)))
        return NULL;
    const char *fault = is_path ? fault_of_file(key.s) : fault_on_path(program, folder);
    if (!fault)
        insist(flow, names_set(&flow->programs, kept_text(flow, key.s), flow) == WEIR_OK);
    return fault;
}

static void check_launcher(workflow_t *flow, const module_t *module)
{
    const char *launcher = module_launcher(module);
    const char *const *own = module->manner->launcher_command;
    const char *program = own ? own[0] : strcmp(launcher, "mpi") == 0 ? "mpirun" : launcher;
    const char *fault =
        strcmp(program, "local") == 0 ? NULL : fault_of(flow, program, flow->public.folder);
    if (fault)
        module_problem(flow, module, module->public.line, "launcher", "its launcher '%s' %s",
                       program, fault);
}

/* What runs by ssh, or under another program such as a container, is not to be seen from here. */
static bool is_in_sight(const module_t *module)
{
    const char *launcher = module_launcher(module);
    return strcmp(launcher, "ssh") != 0 &&
           (strcmp(launcher, "local") != 0 || !module->manner->launcher_command);
}

static void check_command(workflow_t *flow, const task_t *task)
{
    const module_t *module = task->module;
    uint64_t step = 0;
    path_t folder = task_folder(flow, task, &step, &flow->work);
    fill_in(&flow->work, module->public.command[0],
            (bindings_t){.scope = task->scope, .step = &step}, false);
    const char *program = work_text(flow);
    const char *fault = fault_of(flow, program, folder.s);
    if (fault && !*program_on_own_path(module, program,
                                       (bindings_t){.scope = task->scope, .step = &step}, folder.s)
                       .s)
        module_problem(flow, module, module->program.line, "command", "the program '%s' %s",
                       program, fault);
}

/* The driver's static functions, each between line ends; or NULL if it does not say. */
static const char *list_functions(workflow_t *flow, const char *driver)
{
    const char *command[] = {driver, "--list", NULL};
    weir_process_t *process = NULL;
    weir_exit_t exit;
    bool listed = weir_launch(&process, WEIR_LAUNCH(.command = command, .output = WEIR_OUTLET_KEEP,
                                                    .errors = WEIR_OUTLET_DISCARD)) == WEIR_OK &&
                  weir_process_wait(process, LIST_PATIENCE, &exit) == WEIR_OK && exit.code == 0 &&
                  exit.signal == 0;
    if (listed) {
        weir_buffer_u8(&flow->work, '\n');
        buffer_append(&flow->work, weir_process_output(process));
    }
    weir_process_free(process);
    return listed ? kept_text(flow, work_text(flow)) : NULL;
}

typedef struct driver {
    path_t path;
    const char *fault, *functions;
    bool asked;
} driver_t;

static void check_function(workflow_t *flow, const module_t *module, driver_t *driver)
{
    const weir_module_t *public = &module->public;
    if (!driver->asked) {
        driver->asked = true;
        driver->path = driver_path(flow);
        driver->fault = fault_of(flow, driver->path.s, "");
        if (!driver->fault && !is_made_by_a_task(flow, driver->path.s))
            driver->functions = list_functions(flow, driver->path.s);
    }
    path_t library = path_from(flow->public.folder, public->dynamic ? public->library : "");
    if (driver->fault)
        module_problem(flow, module, module->program.line, "function",
                       "the driver %s %s; build it, or set 'driver'", driver->path.s,
                       driver->fault);
    else if (public->dynamic && strchr(public->library, '/') && access(library.s, R_OK) != 0 &&
             !is_made_by_a_task(flow, library.s))
        module_problem(flow, module, module->program.line, "library", "the library %s is missing",
                       library.s);
    else if (!public->dynamic && driver->functions &&
             !strstr(driver->functions, path_of("\n%s\n", public->function).s))
        module_problem(flow, module, module->program.line, "function",
                       "the driver %s has no function '%s'", driver->path.s, public->function);
}

void check_programs(workflow_t *flow)
{
    driver_t driver = {0};
    bool *seen = zeroed(flow, flow->modules.count, sizeof *seen);
    for (size_t i = 0; i < flow->tasks.count; i++) {
        const task_t *task = &flow->tasks.items[i];
        if (!task_has_module(task))
            continue;
        const module_t *module = task->module;
        bool is_first = !seen[module->index];
        seen[module->index] = true;
        if (is_first)
            check_launcher(flow, module);
        if (!is_in_sight(module))
            continue;
        if (module->public.function && is_first)
            check_function(flow, module, &driver);
        if (!module->public.function &&
            (is_first || module->manner->folder || strchr(module->public.command[0], '{')))
            check_command(flow, task);
    }
    for (size_t i = 0; i < flow->hooks.count; i++) {
        const hook_t *hook = &flow->hooks.items[i];
        const char *fault = fault_of(flow, hook->command[0], flow->public.folder);
        if (fault)
            problem_at(flow, hook->line, printed(flow, "hooks.[%zu].command", i),
                       "the hook's program '%s' %s", hook->command[0], fault);
    }
}
