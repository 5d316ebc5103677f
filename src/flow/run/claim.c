/* Chooses a run's folder, and becomes its one runner. Two runs of a file at once would write the
 * same outputs, so each runner first shows itself, and then looks for the other. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "flow/run/past.h"

static path_t folder_of(const run_t *run, unsigned number)
{
    return run_folder(run->flow->public.folder, run->flow->public.name, number);
}

static unsigned last_number(const run_t *run)
{
    return last_run_number(run->flow->public.folder, run->flow->public.name);
}

/* Pools that only wait for a resume are ended, as are tasks that have lost their shepherd. */
static weir_status_t check_run_is_over(run_t *run, const char *folder)
{
    tether_t *tether = &run->tether;
    weir_status_t status = tether_attach(tether, run->endpoint, folder, NULL);
    if (status == WEIR_OK && tether->running.count > 0 && !(tether->running.items[0] & SERVICE_BIT))
        status =
            fail(WEIR_BUSY, "its tasks are still running; add --resume, or end them with --stop");
    else if (status == WEIR_OK)
        status = tether_finish(tether);
    else if (status == WEIR_NOT_FOUND)
        status = tether->is_unsettled ? orphans_end(folder) : WEIR_OK;
    tether_free(tether);
    return status_context(status, "%s", folder);
}

static bool has_journal(const char *folder)
{
    return access(path_of(JOURNAL_FILE, folder).s, F_OK) == 0;
}

/* A folder without a journal may be that of a runner that is about to give way. */
static weir_status_t check_earlier_runs(run_t *run, unsigned number)
{
    for (bool is_settled = false; --number > 0 && !is_settled;) {
        path_t folder = folder_of(run, number);
        is_settled = has_journal(folder.s) || access(folder.s, F_OK) != 0;
        TRY(check_run_is_over(run, folder.s));
    }
    return WEIR_OK;
}

static unsigned count_shepherds(const run_t *run, unsigned number)
{
    unsigned count = 0;
    while (access(path_of(SHEPHERD_FILE, folder_of(run, number).s, count + 1).s, F_OK) == 0)
        count++;
    return count;
}

static weir_status_t make_folder(run_t *run, unsigned number)
{
    unsigned shepherds = count_shepherds(run, number - 1);
    TRY(check_earlier_runs(run, number));
    TRY(make_folders_for(run->folder.s));
    if (mkdir(run->folder.s, 0777) != 0)
        return errno == EEXIST
                   ? fail(WEIR_BUSY, "another runner has just started %s", run->folder.s)
                   : fail_errno("cannot make %s", run->folder.s);
    /* A second look may take ten seconds, so it is spared where nothing can have changed. */
    bool is_same =
        count_shepherds(run, number - 1) == shepherds && has_journal(folder_of(run, number - 1).s);
    weir_status_t status = is_same ? WEIR_OK : check_earlier_runs(run, number);
    if (status != WEIR_OK)
        rmdir(run->folder.s);
    return status;
}

weir_status_t run_claim(run_t *run, const char *const *environment)
{
    unsigned number = last_number(run);
    bool is_new = number == 0 || !run->options.resume;
    number += is_new;
    run->folder = folder_of(run, number);
    if (is_new)
        TRY(make_folder(run, number));
    else if (!has_journal(run->folder.s))
        TRY(check_earlier_runs(run, number));
    weir_status_t status = tether_attach(&run->tether, run->endpoint, run->folder.s, environment);
    if (status == WEIR_NOT_FOUND)
        status = tether_create(&run->tether, run->endpoint, run->folder.s, environment);
    if (status == WEIR_OK && last_number(run) > number)
        status = fail(WEIR_BUSY, "another runner has just started a later run");
    return status_context(status, "%s", run->folder.s);
}
