/* Each rank follows its own team's order, and hears from the teams that it must wait for. */
#include "link.h"
#include "tuples.h"
#include "watch.h"

/* The other ranks of a failed module may be in MPI calls that only an abort can end. */
static const double grace = 5;

static void announce_failure(const weir_module_t *module)
{
    if (!driver.casualty)
        driver.casualty = module;
    for (int rank = 0; rank < driver.ranks; rank++)
        if (rank != driver.rank)
            notice_send(rank, NOTICE_FAILURE, module_number(module), 0);
}

static bool team_agrees(const weir_module_t *module, bool succeeded)
{
    int mine = succeeded, all, done;
    MPI_Request request;
    MPI_Iallreduce(&mine, &all, 1, MPI_INT, MPI_MIN, driver.team_comm, &request);
    for (wait_t wait = {0}; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;) {
        watch_and_rest(&wait, WAIT_FOR_TURN);
        if (!succeeded && seconds_now() > wait.began + grace) {
            report("module '%s' has failed, and its other ranks go on; ending all modules",
                   module->name);
            MPI_Abort(driver.comm, EXIT_FAILURE);
        }
    }
    return all; /* NOLINT(*MPI-Checker) */
}

static bool run_module(const weir_module_t *module)
{
    if (module->tuple_server)
        return true;
    MPI_Comm comm;
    bool takes_part = driver.team_rank < module->size, succeeded = true;
    MPI_Comm_split(driver.team_comm, takes_part ? 0 : MPI_UNDEFINED, 0, &comm);
    if (takes_part) {
        succeeded = module_run(module, comm);
        links_end_run(module, !succeeded);
        if (!succeeded)
            announce_failure(module);
        links_serve();
        notices_serve();
    }
    succeeded = team_agrees(module, succeeded);
    if (takes_part)
        MPI_Comm_free(&comm);
    return succeeded;
}

static bool run_order(uint64_t iterations)
{
    for (uint64_t i = 0; i < iterations; i++)
        for (size_t j = 0; j < driver.team->module_count; j++)
            if (!run_module(driver.team->modules[j]))
                return false;
    return true;
}

/* ---- Groups ---- */

static bool waits_for(const weir_module_group_t *group, const weir_module_group_t *other)
{
    for (size_t i = 0; i < group->depend_count; i++)
        if (group->depends[i] == other)
            return true;
    return group != other && group->set == other->set && group->set->runs > 1;
}

static void tell_those_waiting(notice_t notice, uint64_t number)
{
    if (driver.team_rank > 0)
        return;
    for (const team_t *team = driver.teams; team < driver.teams + driver.team_count; team++)
        if (waits_for(team->group, driver.team->group))
            for (int rank = team->first; rank < team->first + team->size; rank++)
                notice_send(rank, notice, (int)(driver.team - driver.teams), (double)number);
}

/* False if the team has stopped short of so many runs. */
static bool await_team(const team_t *team, uint64_t runs)
{
    for (wait_t wait = {0}; team->size > 0 && team->runs < runs;) {
        if (team->over) {
            if (driver.team_rank == 0)
                report("group '%s' is stopped, since '%s' did not finish", driver.team->group->name,
                       team->group->name);
            return false;
        }
        watch_and_rest(&wait, WAIT_FOR_TURN);
    }
    return true;
}

/* `run` counts from 1. */
static bool await_turn(const weir_module_group_t *group, uint64_t run)
{
    const team_t *first = team_of_group(group->set->groups[0]);
    for (const team_t *team = first; team < first + group->set->group_count; team++)
        if (team != driver.team && !await_team(team, run - 1))
            return false;
    for (size_t i = 0; i < group->depend_count; i++) {
        const weir_module_set_t *set = group->depends[i]->set;
        if (!await_team(team_of_group(group->depends[i]), set == group->set ? run : set->runs))
            return false;
    }
    return true;
}

static void run_group(const weir_module_group_t *group)
{
    for (uint64_t run = 1; run <= group->set->runs; run++) {
        if (!await_turn(group, run) || !run_order(group->iterations))
            break;
        tell_those_waiting(NOTICE_RUN_DONE, run);
    }
    tell_those_waiting(NOTICE_TEAM_OVER, 0);
}

bool schedule_run(void)
{
    MPI_Comm_split(driver.comm, driver.team->first, 0, &driver.team_comm);
    stall_prepare();
    if (driver.directed)
        run_order(1);
    else
        run_group(driver.team->group);
    links_end_run(NULL, false);
    tuples_disconnect();
    for (wait_t wait = {0}; watch_and_rest(&wait, WAIT_FOR_THE_END) != WEIR_END;)
        continue;
    stall_withdraw();
    MPI_Comm_free(&driver.team_comm);
    return !watch_saw_failure();
}
