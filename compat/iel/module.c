/* One run of a module on this rank: what it is given, and what is put back after it. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <unistd.h>

#include "functions.h"
#include "tuples.h"

static IEL_module_info_t *descriptions;
static IEL_exec_info_t info;

static struct {
    pid_t process; /* 0 unless the module's function is running */
    jmp_buf place;
    int status;
} escape;

IEL_exec_info_t *IEL_current(void)
{
    return driver.module ? &info : NULL;
}

MPI_Comm IEL_module_comm(void)
{
    return driver.module ? info.module_comm : MPI_COMM_NULL;
}

MPI_Fint IEL_module_comm_f(void)
{
    return MPI_Comm_c2f(IEL_module_comm());
}

void IEL_exit(int status)
{
    if (escape.process != getpid() || !pthread_equal(pthread_self(), driver.thread))
        exit(status);
    escape.status = status;
    longjmp(escape.place, 1);
}

/* ---- Arguments ---- */

/* Under `weir run`, this team's WEIR_IEL_WHAT_i, or with `index` its WEIR_IEL_WHAT_i_INDEX. */
static const char *direction(const char *what, int index)
{
    char name[64];
    snprintf(name, sizeof name, index < 0 ? "WEIR_IEL_%s_%d" : "WEIR_IEL_%s_%d_%d", what,
             (int)(driver.team - driver.teams), index);
    return driver.directed ? getenv(name) : NULL;
}

/* The module may change its arguments, so each run gets them anew, in one allocation. */
static char **copy_arguments(const weir_module_t *module, int count)
{
    size_t size = ((size_t)count + 1) * sizeof(char *);
    for (int i = 0; i < count; i++)
        size += strlen(direction("ARG", i) ?: module->arguments[i]) + 1;
    char **words = must(calloc(1, size)), *next = (char *)(words + count + 1);
    for (int i = 0; i < count; i++) {
        words[i] = next;
        next = stpcpy(next, direction("ARG", i) ?: module->arguments[i]) + 1;
    }
    return words;
}

static void follow_directions(void)
{
    const char *log = direction("LOG", -1), *attempt = direction("ATTEMPT", -1);
    const char *config = direction("CONFIG", -1);
    if (attempt)
        setenv("WEIR_ATTEMPT", attempt, true);
    if (config)
        setenv("WEIR_CONFIG", config, true);
    if (!log)
        return;
    int descriptor = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (descriptor < 0) {
        report("cannot open the log %s: %s", log, strerror(errno));
        return;
    }
    fflush(NULL);
    dup2(descriptor, STDOUT_FILENO);
    dup2(descriptor, STDERR_FILENO);
    close(descriptor);
    setvbuf(stdout, NULL, _IOLBF, 0);
}

void modules_open(void)
{
    const weir_workflow_t *workflow = driver.workflow;
    descriptions = must(calloc(workflow->module_count + 1, sizeof *descriptions));
    for (size_t i = 0; i < workflow->module_count; i++) {
        const weir_module_t *module = workflow->modules[i];
        descriptions[i] = (IEL_module_info_t){module->name, module->function, module->size, 0,
                                              (char **)module->arguments};
        while (module->arguments[descriptions[i].mod_argc])
            descriptions[i].mod_argc++;
    }
    follow_directions();
}

void modules_close(void)
{
    free(descriptions);
    descriptions = NULL;
}

/* ---- Running ---- */

static size_t boundary_bytes(void)
{
    uint64_t size = driver.workflow->shared_bc_size;
    return size < SIZE_MAX / sizeof(double) ? (size + 1) * sizeof(double) : SIZE_MAX;
}

/* Addresses for the whole boundary, and memory for none of it until it is touched. */
static weir_status_t map_boundary(double **boundary)
{
    void *data = mmap(NULL, boundary_bytes(), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED)
        return weir_fail(WEIR_NO_MEMORY, "cannot reserve addresses for num_shared_bc = %llu: %s",
                         (unsigned long long)driver.workflow->shared_bc_size, strerror(errno));
    madvise(data, boundary_bytes(), MADV_NOHUGEPAGE);
    madvise(data, boundary_bytes(), MADV_DONTDUMP);
    *boundary = data;
    return WEIR_OK;
}

static int call(IEL_module_fn *function)
{
    optind = 0; /* so that getopt() starts again */
    escape.process = getpid();
    if (setjmp(escape.place) == 0)
        escape.status = function(&info);
    escape.process = 0;
    return escape.status;
}

static weir_status_t load_and_call(const weir_module_t *module)
{
    IEL_module_fn *function = NULL;
    void *library;
    weir_status_t status = function_load(module, &function, &library);
    int code = status == WEIR_OK ? call(function) : IEL_SUCCESS;
    requests_finish();
    fflush(NULL);
    if (library)
        dlclose(library);
    fflush(NULL); /* for what its destructors wrote */
    bool call_failed = take_failure();
    if (code != IEL_SUCCESS)
        return weir_fail(WEIR_PEER_LOST, "it ended with status %d", code);
    return call_failed ? weir_fail(WEIR_PEER_LOST, "one of its calls did, as reported") : status;
}

bool module_run(const weir_module_t *module, MPI_Comm comm)
{
    info = (IEL_exec_info_t){.num_shared_bc = driver.workflow->shared_bc_size,
                             .modules = descriptions,
                             .num_modules = (int)driver.workflow->module_count,
                             .module_num = module_number(module),
                             .module_comm = comm,
                             .module_copy_comm = comm,
                             .module_rank = driver.team_rank,
                             .module_size = module->size,
                             .IEL_comm = driver.modules_comm,
                             .IEL_rank = driver.rank,
                             .IEL_size = driver.ranks};
    IEL_module_info_t *description = &descriptions[info.module_num], before = *description;
    char **arguments = description->mod_argv = copy_arguments(module, description->mod_argc);
    int folder = open(".", O_PATH | O_CLOEXEC);
    double *boundary = NULL;

    weir_status_t status = map_boundary(&boundary);
    if (status == WEIR_OK) {
        info.shared_bc = boundary;
        driver.module = module;
        take_failure();
        status = load_and_call(module);
        driver.module = NULL;
        munmap(boundary, boundary_bytes());
    }
    if (fchdir(folder) != 0 && status == WEIR_OK)
        status = weir_fail(WEIR_IO, "cannot return to its folder: %s", strerror(errno));
    close(folder);
    free(arguments);
    *description = before;
    if (status != WEIR_OK)
        report("module '%s' failed on its rank %d: %s", module->name, driver.team_rank,
               weir_last_error());
    return status == WEIR_OK;
}
