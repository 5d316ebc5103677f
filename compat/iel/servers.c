/* The tuple servers of a driver that runs alone. Each serves on a thread. */
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <unistd.h>

#include "tuples.h"
#include "watch.h"

static weir_server_t *servers[WEIR_SEATS];
static char folder[PATH_MAX];

static int server_ranks_of(const team_t *team)
{
    for (size_t i = 0; i < team->module_count; i++)
        if (team->modules[i]->tuple_server)
            return team->modules[i]->size;
    return 0;
}

int server_count(void)
{
    return driver.workflow->tuple_servers;
}

const char *servers_private_folder(void)
{
    return folder[0] ? folder : NULL;
}

/* The seats go in turn to the ranks of ielTupleServer or, if there is none, to all. */
static bool hosts(int seat)
{
    int count = 0, mine = -1;
    for (const team_t *team = driver.teams; team < driver.teams + driver.team_count; team++) {
        if (team == driver.team && driver.team_rank < server_ranks_of(team))
            mine = count + driver.team_rank;
        count += server_ranks_of(team);
    }
    return count > 0 ? seat % count == mine : seat % driver.ranks == driver.rank;
}

/* So that two runs in one folder do not meet. */
static weir_status_t make_folder(void)
{
    weir_status_t status = WEIR_OK;
    if (driver.rank == 0 && !getenv("WEIR_DIRECTORY")) {
        snprintf(folder, sizeof folder, "%s/.weir-tuples-XXXXXX", driver.workflow->folder);
        if (!mkdtemp(folder)) {
            status = weir_fail(WEIR_IO, "cannot make %s: %s; set WEIR_DIRECTORY to another folder",
                               folder, strerror(errno));
            folder[0] = '\0';
        }
    }
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, driver.comm);
    return status;
}

weir_status_t servers_start(void)
{
    if (driver.directed || server_count() == 0)
        return WEIR_OK;
    weir_status_t status = make_folder();
    if (!least_of_all(status == WEIR_OK))
        return status;
    weir_server_options_t options = WEIR_SERVER_OPTIONS_INIT;
    options.directory = servers_private_folder();
    options.listen = driver.workflow->listen;
    weir_serve_options_t place = WEIR_SERVE_OPTIONS_INIT;
    for (place.seat = 0; place.seat < server_count() && place.seat < WEIR_SEATS; place.seat++) {
        if (!hosts(place.seat))
            continue;
        TRY(weir_server_open(&servers[place.seat], &options));
        TRY(weir_server_join(servers[place.seat], TUPLE_POOL, &place));
    }
    return WEIR_OK;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk)
{
    (void)facts, (void)kind, (void)walk;
    remove(path);
    return 0;
}

void servers_stop(void)
{
    if (driver.directed || server_count() == 0)
        return;
    for (int seat = WEIR_SEATS; seat-- > 0;) {
        weir_server_close(servers[seat]);
        servers[seat] = NULL;
    }
    least_of_all(0);
    if (driver.rank == 0 && folder[0])
        nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    folder[0] = '\0';
}
