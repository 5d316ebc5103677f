/* The driver from start to end. */
#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "functions.h"
#include "link.h"
#include "tuples.h"
#include "watch.h"

driver_t driver;

/* The lowest rank that has failed says why. */
static bool all_succeeded(weir_status_t status)
{
    int first = least_of_all(status == WEIR_OK ? driver.ranks : driver.rank);
    if (first == driver.rank) {
        const weir_workflow_t *workflow = driver.workflow;
        report("%s", weir_last_error());
        for (size_t i = 1; workflow && i < workflow->problem_count; i++)
            report("%s:%d: %s", workflow->path, workflow->problems[i]->line,
                   workflow->problems[i]->text);
    }
    return first == driver.ranks;
}

/* Under a runner it is the run's copy, since the user may have edited the file meanwhile. */
static weir_status_t read_workflow(const char *path)
{
    const char *folder = getenv("WEIR_IEL_MODULES") ? getenv("WEIR_RUN") : NULL;
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s/workflow.cfg", folder ? folder : "");
    FILE *file = folder ? fopen(copy, "re") : NULL;
    char *text = NULL;
    size_t room;
    weir_status_t status =
        folder && (!file || getdelim(&text, &room, '\0', file) < 0)
            ? weir_fail(WEIR_IO, "cannot read %s: %s", copy, strerror(errno))
            : weir_workflow_read(&driver.workflow, path,
                                 WEIR_WORKFLOW(.text = text, .skip_programs = true));
    if (file)
        fclose(file);
    free(text);
    return status;
}

static weir_status_t prepare(const char *path)
{
    if (!path)
        return weir_fail(WEIR_INVALID, "name a workflow's file, as in: mpirun -n N %s workflow.cfg",
                         program_invocation_name);
    TRY(read_workflow(path));
    TRY(teams_form());
    for (size_t i = 0; i < driver.team->module_count; i++)
        TRY(function_check(driver.team->modules[i]));
    if (!driver.directed && chdir(driver.workflow->folder) != 0)
        return weir_fail(WEIR_IO, "cannot enter %s: %s", driver.workflow->folder, strerror(errno));
    return links_open();
}

static bool run(const char *path)
{
    if (!all_succeeded(prepare(path)))
        return false;
    bool succeeded = all_succeeded(servers_start());
    if (succeeded) {
        modules_open();
        succeeded = schedule_run();
        modules_close();
    }
    servers_stop();
    return succeeded;
}

int IELExecutive(MPI_Comm comm, const char *path)
{
    if (path && strcmp(path, "--list") == 0)
        return conclude("--list", functions_list()) != IEL_SUCCESS;
    int started;
    MPI_Initialized(&started);
    if (!started || driver.ranks > 0) {
        report("call IELExecutive() after MPI_Init(), and not from a module");
        return EXIT_FAILURE;
    }
    driver.thread = pthread_self();
    MPI_Comm_dup(comm, &driver.comm);
    MPI_Comm_set_errhandler(driver.comm, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_dup(comm, &driver.modules_comm);
    MPI_Comm_rank(comm, &driver.rank);
    MPI_Comm_size(comm, &driver.ranks);
    char *folder = getcwd(NULL, 0);

    bool succeeded = run(path);

    if (folder && chdir(folder) != 0)
        report("cannot return to %s: %s", folder, strerror(errno));
    free(folder);
    links_close();
    free(driver.teams);
    weir_workflow_free(driver.workflow);
    MPI_Comm_free(&driver.modules_comm);
    MPI_Comm_free(&driver.comm);
    memset(&driver, 0, sizeof driver);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
