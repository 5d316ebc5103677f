#include "web/server/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include <weir/flow.h>

#include "web/server/disk.h"
#include "web/server/history.h"
#include "web/server/program.h"
#include "web/server/site.h"
#include "web/server/store.h"

/* In seconds. */
#define START_PATIENCE 60.0
#define STOP_PATIENCE 240.0
#define LOOK_PAUSE 0.02

#define ENDED "weir run ended with status "

/* Its arguments are a log and a command. It ends once the command has a session of its own. */
static const char detach[] =
    "test -f \"$1\" || { echo \"it does not see $1, so it does not share the folder\" >&2; exit 1; "
    "}\n"
    "none=$(setsid -f sh -c 'exec >>\"$0\" 2>&1; \"$@\"; echo \"" ENDED "$?\"' \"$@\" </dev/null)";

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

path_t last_run_of(const char *workflow)
{
    char *folder = NULL;
    const char *run = weir_last_run(workflow, &folder) == WEIR_OK ? site_relative(folder) : NULL;
    path_t name = path_of("%s", run ? run : "");
    free(folder);
    return name;
}

static path_t path_on(const json_t *machine, const char *relative)
{
    const char *folder = field_text(machine, "folder");
    return path_of("%s/%s", folder ? folder : site.root.s, relative);
}

static const char *program_on(const json_t *machine)
{
    return field_text(machine, "program") ? field_text(machine, "program") : site.weir;
}

static weir_status_t run_quietly(const json_t *machine, const char *const *command,
                                 const char *folder, double timeout)
{
    outcome_t outcome;
    weir_status_t status = program_run(machine, command, folder, timeout, &outcome);
    weir_buffer_free(&outcome.output);
    return status;
}

static weir_status_t start(const launching_t *launching, const json_t *machine, const char *log)
{
    path_t log_there = path_on(machine, site_relative(log));
    path_t workflow = path_on(machine, site_relative(launching->workflow));
    path_t cores = path_of("--cores=%" PRIu64, launching->cores);
    const char *command[14] = {"env", "-u",        HDF5_LOCKING,        "sh",  "-c",      detach,
                               "sh",  log_there.s, program_on(machine), "run", workflow.s};
    size_t count = 11, first = !machine && site.has_set_locking ? 0 : 3;
    if (launching->resume)
        command[count++] = "--resume";
    if (launching->cores)
        command[count++] = cores.s;
    return run_quietly(machine, command + first, folder_of(workflow.s).s, START_PATIENCE);
}

/* WEIR_TIMEOUT while the runner has not ended. */
static weir_status_t read_ending(const char *log)
{
    char tail[2048] = "";
    int fd = open(log, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (fd < 0)
        return fail_errno("cannot open '%s'", log);
    off_t size = lseek(fd, 0, SEEK_END), room = sizeof tail - 1;
    char *ending =
        pread(fd, tail, sizeof tail - 1, MAX(size - room, 0)) > 0 ? strstr(tail, ENDED) : NULL;
    close(fd);
    if (!ending || ending[strlen(ENDED)] == '0')
        return ending ? WEIR_OK : WEIR_TIMEOUT;
    *ending = '\0';
    return fail(WEIR_INVALID, "%s", last_words(tail));
}

path_t launch_log(const char *run)
{
    return path_of("%s/logs/weir-run.log", run);
}

bool launch_is_going(const char *run)
{
    return read_ending(path_on(NULL, launch_log(run).s).s) == WEIR_TIMEOUT;
}

/* An earlier launch's log stays, under another name. */
static void keep_log(const char *log, const char *run)
{
    path_t kept = path_on(NULL, launch_log(run).s);
    rename(kept.s, path_of("%s/before-%s", folder_of(kept.s).s, basename(log)).s);
    rename(log, kept.s);
}

/* A run has begun once it has recorded something. */
static weir_status_t await_run(const char *workflow, const char *log, uint64_t version, path_t *run)
{
    for (double deadline = clock_deadline(START_PATIENCE);; clock_sleep(LOOK_PAUSE)) {
        failure_t failure = {0};
        weir_status_t ending = failure_keep(&failure, read_ending(log));
        *run = last_run_of(workflow);
        uint64_t now = *run->s ? history_version(run->s) : 0;
        if ((now && now != version) || (ending == WEIR_OK && *run->s))
            return WEIR_OK;
        if (ending != WEIR_TIMEOUT)
            return failure_raise(&failure);
        if (site.stopping || clock_now() > deadline)
            return fail(WEIR_TIMEOUT, "the run has not begun yet; its messages are in %s", log);
    }
}

static weir_status_t remember_machine(const launching_t *launching, const char *run)
{
    json_t *item = OBJECT("run", text_json(run), "machine", text_json(launching->machine),
                          "workflow", text_json(site_relative(launching->workflow)));
    weir_status_t status = store_write("launches", item);
    json_decref(item);
    return status;
}

static weir_status_t launch_on(const launching_t *launching, const json_t *machine, path_t *run)
{
    path_t before = last_run_of(launching->workflow), runs;
    if (*before.s && weir_run_check(path_on(NULL, before.s).s) == WEIR_OK)
        return fail(WEIR_BUSY, "%s is still going; stop it first", before.s);
    uint64_t version = *before.s ? history_version(before.s) : 0;
    const char *folder = site_relative(launching->workflow);
    TRY(site_confine(path_of("%s/" WEIR_RUNS_FOLDER, folder_of(folder).s).s, &runs));
    if (mkdir(runs.s, 0777) != 0 && errno != EEXIST)
        return fail_errno("cannot make '%s'", runs.s);
    path_t log = path_of("%s/weir-run-%.0f.log", runs.s, clock_wall() * 1000);
    TRY(file_store(log.s, "", 0666));

    weir_status_t status = start(launching, machine, log.s);
    if (status == WEIR_OK)
        status = await_run(launching->workflow, log.s, version, run);
    if (status == WEIR_OK)
        keep_log(log.s, run->s);
    else if (status != WEIR_TIMEOUT)
        unlink(log.s);
    TRY(status);
    return machine || launching->resume ? remember_machine(launching, run->s) : WEIR_OK;
}

weir_status_t launch_run(const launching_t *launching, path_t *run)
{
    json_t *machine = NULL;
    if (launching->machine)
        TRY(store_read("machines", launching->machine, &machine));
    pthread_mutex_lock(&lock);
    weir_status_t status = launch_on(launching, machine, run);
    pthread_mutex_unlock(&lock);
    json_decref(machine);
    return status;
}

/* A runner listens on its own host's loopback, so it is stopped from there. */
weir_status_t launch_stop(const char *run)
{
    json_t *launches = json_array(), *machine = NULL;
    weir_status_t status = store_list("launches", launches, NULL);
    list_sort(launches, "created", true);
    const json_t *launch = list_find(launches, "run", run);
    const char *id = field_text(launch, "machine"), *path = field_text(launch, "workflow");
    if (status == WEIR_OK && id && path && store_read("machines", id, &machine) == WEIR_OK &&
        strcmp(last_run_of(path_on(NULL, path).s).s, run) == 0) {
        path_t workflow = path_on(machine, path);
        const char *command[] = {program_on(machine), "run", workflow.s, "--stop", NULL};
        status = run_quietly(machine, command, NULL, STOP_PATIENCE);
    } else {
        status = weir_run_stop(path_on(NULL, run).s);
    }
    json_decref(machine);
    json_decref(launches);
    return status;
}
