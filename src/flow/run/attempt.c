/* Starts a gang: each member's command and environment, and the processes that carry them. */
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "flow/plan/programs.h"
#include "flow/run/entries.h"

#define GRACE 5.0 /* seconds from asking a task to stop until it is killed */

/* A list of words that grows in `passing`, and always ends with NULL. */
typedef struct words {
    const char **items;
    size_t count, capacity;
} words_t;

typedef struct member {
    job_t *job;
    attempt_record_t record;
    words_t environment, launcher_command;
    const char *log, *config;
    order_t order;
    struct member *carrier; /* whose order starts it */
    bool in_driver;         /* of another member's; otherwise it is a companion in a batch job */
} member_t;

static void add_word(run_t *run, words_t *words, const char *word)
{
    if (words->count + 1 >= words->capacity) {
        size_t capacity = MAX(2 * words->capacity, 8);
        const char **items = scratch_take(&run->passing, capacity * sizeof *items);
        if (!check(run, items ? WEIR_OK : fail_memory()) || !items)
            return;
        if (words->count > 0)
            memcpy(items, words->items, words->count * sizeof *items);
        *words = (words_t){items, words->count, capacity};
    }
    words->items[words->count++] = word;
    words->items[words->count] = NULL;
}

static const char *const *listed(words_t words)
{
    static const char *const none[] = {NULL};
    return words.items ? words.items : none;
}

static const char *WEIR_PRINTF(2, 3) text(run_t *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *room = scratch_take(&run->passing, size);
    if (!check(run, room ? WEIR_OK : fail_memory()) || !room)
        return "";
    va_start(arguments, format);
    vsnprintf(room, size, format, arguments);
    va_end(arguments);
    return room;
}

static const char *filled(run_t *run, const job_t *job, const char *word)
{
    if (!strchr(word, '{'))
        return word;
    fill_in(&run->work, word, bindings_of(job), false);
    return work_copy(run);
}

static bool is_launched_by(const job_t *job, const char *launcher)
{
    return strcmp(module_launcher(job->task->module), launcher) == 0;
}

path_t attempt_tag(uint64_t mark, uint64_t attempt)
{
    return path_of("weir-%016" PRIx64 "-%" PRIu64, mark, attempt);
}

void running_add(run_t *run, job_t *job)
{
    const module_t *module = job->task->module;
    job->slot = (uint32_t)run->running.count;
    if (!check(run, ARRAY_PUSH(run->running, job) ? WEIR_OK : fail_memory()))
        return;
    set_state(run, job, STATE_RUNNING);
    run->held[module_resource(module)] += module_cost(module);
    run->steered += module->rules.count > 0;
}

void running_remove(run_t *run, job_t *job)
{
    const module_t *module = job->task->module;
    job_t *last = run->running.items[--run->running.count];
    run->running.items[last->slot = job->slot] = last;
    run->held[module_resource(module)] -= module_cost(module);
    run->steered -= module->rules.count > 0;
}

/* ---- One member ---- */

static const char *const *command_of(run_t *run, const job_t *job, const char *folder)
{
    const weir_module_t *module = &job->task->module->public;
    words_t command = {0};
    if (module->function)
        add_word(run, &command, module->function);
    for (const char *const *word = module->function ? module->arguments : module->command; *word;)
        add_word(run, &command, filled(run, job, *word++));
    if (command.count == 0 || module->function || is_launched_by(job, "ssh"))
        return listed(command);
    path_t own = program_on_own_path(job->task->module, command.items[0], bindings_of(job), folder);
    if (strcmp(command.items[0], "weir") == 0 && run->options.program)
        command.items[0] = run->options.program;
    else if (*own.s && !job->task->module->manner->launcher_command)
        command.items[0] = text(run, "%s", own.s);
    return listed(command);
}

static const char *const *parameters_of(run_t *run, const job_t *job)
{
    words_t parameters = {0};
    size_t count = print_bindings(&run->work, bindings_of(job), '\0');
    const char *next = work_copy(run);
    for (; count > 0 && *next; count--, next += strlen(next) + 1)
        add_word(run, &parameters, next);
    return listed(parameters);
}

static words_t files_of(run_t *run, const job_t *job, pairs_t ports, const char *folder)
{
    words_t files = {0};
    for (size_t i = 0; i < ports.count; i++) {
        bool named = ports.items[i].name != NULL;
        fill_in(&run->work, ports.items[i].value, bindings_of(job), named);
        for (char *rest = scratch_text(&run->passing, work_copy(run)); rest;) {
            location_t location =
                location_parse(named ? words_cut(&rest, ',') : strsep(&rest, ""), named, folder);
            if (location.medium == MEDIUM_FILE && !location.discards)
                add_word(run, &files, text(run, "%s", location.path.s));
        }
    }
    return files;
}

/* After a switch, the file that has the step counts in place of the one that the module names. */
static words_t follow_switch(run_t *run, const job_t *job, words_t files)
{
    words_t followed = {0};
    location_t place = leg_place(run, job->firing->source, leg_of(job));
    for (size_t i = 0; i < files.count; i++)
        if (strcmp(files.items[i], place_path(use_at(run, job->task, 0)->place)) != 0 &&
            strcmp(files.items[i], place.path.s) != 0)
            add_word(run, &followed, files.items[i]);
    if (place.medium == MEDIUM_FILE)
        add_word(run, &followed, text(run, "%s", place.path.s));
    return followed;
}

/* The file that another firing made for this one counts as an input. */
static words_t inputs_of(run_t *run, const job_t *job, const char *folder)
{
    words_t files = files_of(run, job, job->task->module->inputs, folder);
    if (job->firing && job->firing->source->course.legs.count > 0)
        return follow_switch(run, job, files);
    if (!job->firing || !follows_firings(run, job->task))
        return files;
    const char *path = filled(run, job, place_path(use_at(run, job->task, 0)->place));
    for (size_t i = 0; i < files.count; i++)
        if (strcmp(files.items[i], path) == 0)
            return files;
    add_word(run, &files, path);
    return files;
}

static void add_environment(run_t *run, member_t *member)
{
    const job_t *job = member->job;
    words_t *words = &member->environment;
    pairs_t own = job->task->module->manner->environment;
    for (size_t i = 0; i < own.count; i++)
        add_word(run, words,
                 text(run, "%s=%s", own.items[i].name, filled(run, job, own.items[i].value)));
    add_word(run, words, text(run, "WEIR_RUN=%s", run->folder.s));
    add_word(run, words, text(run, "WEIR_ATTEMPT=%" PRIu64, job->attempt));
    if (job->firing)
        add_word(run, words, text(run, "WEIR_STEP=%" PRIu64, job->firing->step));
    bindings_t bindings = bindings_of(job);
    if (bindings.location) {
        add_word(run, words, text(run, "WEIR_STEP_LOCATION=%s", bindings.location));
        add_word(run, words, text(run, "WEIR_STEP_INDEX=%" PRIu64, bindings.index));
    }
    if (member->config)
        add_word(run, words, text(run, "WEIR_CONFIG=%s", member->config));
    if (*run->directory.s)
        add_word(run, words, text(run, "WEIR_DIRECTORY=%s", run->directory.s));
    if (run->flow->conditions.count > 0)
        add_word(run, words,
                 text(run, "WEIR_VALUES=%s/values/%" PRIu64, run->folder.s, job->attempt));
}

/* A folder that cannot be made fails the task, whose own message is then the clearer one. A host
 * that is reached by ssh is known to share only the workflow's. */
static void make_folder_for(const run_t *run, const job_t *job, const char *path)
{
    const char *shared = run->flow->public.folder;
    size_t length = strlen(shared);
    if (!is_launched_by(job, "ssh") || (strncmp(path, shared, length) == 0 && path[length] == '/'))
        (void)make_folders_for(path);
}

static void make_folders(run_t *run, const member_t *member, const char *folder)
{
    if (member->job->task->module->manner->folder)
        make_folder_for(run, member->job, text(run, "%s/", folder));
    for (const char *const *output = member->record.outputs; *output; output++)
        if (strcspn(*output, "*") >= (size_t)(basename(*output) - *output))
            make_folder_for(run, member->job, *output);
}

static void begin_attempt(run_t *run, job_t *job)
{
    firing_t *firing = job->firing;
    const stretch_t *committed = firing ? ledger_find(&firing->source->ledger, firing->step) : NULL;
    if (committed)
        firing->cause = committed->cause;
    if (firing && job->attempt)
        run->attempts.items[job->attempt] = firing->source->trigger;
    job->attempt = job->carrier = run->attempts.count;
    check(run, ARRAY_PUSH(run->attempts, job) ? WEIR_OK : fail_memory());
    job->due = 0;
    job->streams = 0;
    job->want = WANT_NOTHING;
    job->stopping = false;
    job->is_open = true;
    steering_reset(run, job);
    running_add(run, job);
}

static void describe(run_t *run, member_t *member)
{
    const job_t *job = member->job;
    const module_t *module = job->task->module;
    const manner_t *manner = module->manner;
    const char *folder =
        text(run, "%s", task_folder(run->flow, job->task, step_of(job), &run->work).s);
    const char *log = text(run, "%s", job_file(run, job, "logs", "log").s);
    member->log = text(run, "%s/%s", run->folder.s, log);
    if (has_config(module)) {
        member->config = text(run, "%s/%s", run->folder.s, job_file(run, job, "config", "ini").s);
        config_write(run, job);
    }
    add_environment(run, member);
    member->record = (attempt_record_t){
        .attempt = job->attempt,
        .task = job_name(run, job),
        .module = module->public.name,
        .command = command_of(run, job, folder),
        .environment = listed(member->environment),
        .parameters = parameters_of(run, job),
        .launcher = module_launcher(module),
        .host = manner->host,
        .folder = folder,
        .ranks = module->public.size,
        .log = log,
        .inputs = listed(inputs_of(run, job, folder)),
        .outputs = listed(files_of(run, job, module->outputs, folder)),
        .cause = job->firing && !follows_firings(run, job->task) ? job->firing->cause : 0,
        .step = leg_of(job).index,
        .time = clock_wall()};
    make_folders(run, member, folder);
    for (const char *const *word = manner->launcher_command; word && *word; word++)
        add_word(run, &member->launcher_command, filled(run, job, *word));
    member->carrier = member;
    member->order = (order_t){
        job->attempt,
        manner->time_limit,
        GRACE,
        *WEIR_LAUNCH(.command = member->record.command, .launcher = member->record.launcher,
                     .host = manner->host, .folder = folder, .ranks = module->public.size,
                     .cores = manner->cores, .log = member->log,
                     .tag = text(run, "%s", attempt_tag(run->mark, job->attempt).s)),
        manner->tunnel && is_launched_by(job, "ssh"),
        member->config};
}

/* ---- Members that share a process ---- */

static void carry(member_t *carrier, member_t *member)
{
    double *limit = &carrier->order.time_limit, other = member->order.time_limit;
    *limit = *limit < 0 ? other : other < 0 ? *limit : MIN(*limit, other);
    member->carrier = carrier;
}

static void add_function(run_t *run, member_t *carrier, const member_t *member, int position)
{
    words_t *words = &carrier->environment;
    add_word(run, words, text(run, "WEIR_IEL_LOG_%d=%s", position, member->log));
    add_word(run, words, text(run, "WEIR_IEL_ATTEMPT_%d=%" PRIu64, position, member->job->attempt));
    if (member->config)
        add_word(run, words, text(run, "WEIR_IEL_CONFIG_%d=%s", position, member->config));
    for (size_t i = 1; member->record.command[0] && member->record.command[i]; i++)
        add_word(run, words,
                 text(run, "WEIR_IEL_ARG_%d_%zu=%s", position, i - 1, member->record.command[i]));
}

/* Functions that share boundaries are ranks of one driver. */
static void fill_driver(run_t *run, member_t *carrier, const member_t *end)
{
    const module_t *boundary = carrier->job->task->module->neighbour;
    weir_launch_options_t *launch = &carrier->order.launch;
    const char *modules = "";
    words_t own = carrier->environment;
    carrier->environment = (words_t){0};
    for (size_t i = 0; i < own.count; i++)
        if (strncmp(own.items[i], "WEIR_CONFIG=", strlen("WEIR_CONFIG=")) != 0)
            add_word(run, &carrier->environment, own.items[i]);
    int position = 0;
    launch->ranks = 0;
    for (member_t *member = carrier; member < end; member++) {
        const module_t *module = member->job->task->module;
        if (member != carrier && (!boundary || module->neighbour != boundary))
            continue;
        carry(carrier, member);
        member->in_driver = member != carrier;
        modules = text(run, "%s%s%u", modules, position ? "," : "", module->index);
        launch->ranks += module->public.size;
        add_function(run, carrier, member, position++);
    }
    add_word(run, &carrier->environment, text(run, "WEIR_IEL_MODULES=%s", modules));
    words_t command = {0};
    add_word(run, &command, text(run, "%s", driver_path(run->flow).s));
    add_word(run, &command,
             text(run, "%s/%s", run->flow->public.folder, basename(run->flow->public.path)));
    launch->command = listed(command);
    if (is_launched_by(carrier->job, "local") && launch->ranks > 1)
        launch->launcher = "mpi";
}

/* Those of a gang that go by sbatch are one job, since two jobs need not start together. Slurm
 * keeps its time limit, so that the wait in the queue does not count. */
static void fill_batch_job(run_t *run, member_t *carrier, const member_t *end)
{
    const weir_launch_options_t **next =
        scratch_take(&run->passing, (size_t)(end - carrier) * sizeof(void *));
    if (!check(run, next ? WEIR_OK : fail_memory()) || !next)
        return;
    carrier->order.launch.companions = next;
    for (member_t *member = carrier + 1; member < end; member++) {
        if (!is_launched_by(member->job, "sbatch"))
            continue;
        if (!member->in_driver)
            *next++ = &member->order.launch;
        carry(carrier, member);
    }
    *next = NULL;
    if (carrier->order.time_limit < 0)
        return;
    if (carrier->launcher_command.count == 0)
        add_word(run, &carrier->launcher_command, "sbatch");
    add_word(run, &carrier->launcher_command,
             text(run, "--time=%.0f", ceil(carrier->order.time_limit / 60)));
    carrier->order.time_limit = WEIR_FOREVER;
}

static void share_processes(run_t *run, member_t *members, const member_t *end)
{
    for (member_t *member = members; member < end; member++)
        if (member->carrier == member && member->job->task->module->public.function)
            fill_driver(run, member, end);
    for (member_t *member = members; member < end; member++)
        if (member->carrier == member && is_launched_by(member->job, "sbatch"))
            fill_batch_job(run, member, end);
    for (member_t *member = members; member < end; member++) {
        member->job->carrier = member->carrier->job->attempt;
        member->order.launch.environment = listed(member->environment);
        member->order.launch.launcher_command = member->launcher_command.items;
    }
}

/* The journal comes first: an attempt that it lacks could be started twice. */
void gang_start(run_t *run, job_t *first, bool alone)
{
    size_t count = 1;
    first = first_unskipped(run, first);
    FOR_GANG (job, run, alone ? NULL : job_at(run, first->task->next))
        count++;
    member_t *members = scratch_take(&run->passing, count * sizeof *members);
    if (!check(run, members ? WEIR_OK : fail_memory()) || !members)
        return;
    job_t *job = first;
    for (size_t i = 0; i < count; i++, job = first_unskipped(run, job_at(run, job->task->next))) {
        members[i] = (member_t){.job = job};
        begin_attempt(run, job);
        describe(run, &members[i]);
    }
    share_processes(run, members, members + count);
    for (size_t i = 0; i < count; i++)
        note_started(run, members[i].job, &members[i].record);
    if (!check(run, journal_write(&run->journal)))
        return;
    for (size_t i = 0; i < count; i++)
        if (members[i].carrier == &members[i] && run->failure.status == WEIR_OK)
            check(run, tether_start(&run->tether, &members[i].order));
    for (size_t i = 0; i < count; i++)
        recorder_started(run->recorder, &members[i].record);
}
