/* A group of forked processes, whose collectives run over a socket for each pair. */
#include <errno.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/harness.h"

enum { MOST_RANKS = 64 };

typedef struct team {
    int rank, ranks;
    int links[MOST_RANKS][MOST_RANKS]; /* [A][B] is rank A's end of its link to B */
    void (*run)(weir_group_t group, int rank, int ranks, void *argument);
    void *argument;
} team_t;

static team_t team;

static weir_status_t move(int other, void *data, size_t size, bool sending)
{
    int link = team.links[team.rank][other];
    for (size_t done = 0; done < size;) {
        char *next = (char *)data + done;
        ssize_t moved = sending ? send(link, next, size - done, MSG_NOSIGNAL)
                                : recv(link, next, size - done, 0);
        if (moved == 0 || (moved < 0 && errno != EINTR))
            return weir_fail(WEIR_PEER_LOST, "rank %d of the test group is gone", other);
        done += moved > 0 ? (size_t)moved : 0;
    }
    return WEIR_OK;
}

static weir_status_t team_duplicate(uint64_t handle, uint64_t *copy, int *rank, int *ranks)
{
    *copy = handle;
    *rank = team.rank;
    *ranks = team.ranks;
    return WEIR_OK;
}

static void team_release(uint64_t copy)
{
    (void)copy;
}

static weir_status_t team_broadcast(uint64_t copy, void *data, size_t bytes)
{
    (void)copy;
    if (team.rank != 0)
        return move(0, data, bytes, false);
    weir_status_t status = WEIR_OK;
    for (int rank = 1; rank < team.ranks && status == WEIR_OK; rank++)
        status = move(rank, data, bytes, true);
    return status;
}

static weir_status_t team_send(uint64_t copy, int to, const void *data, size_t bytes)
{
    (void)copy;
    return move(to, (void *)data, bytes, true);
}

static weir_status_t team_receive(uint64_t copy, int from, void *data, size_t bytes)
{
    (void)copy;
    return move(from, data, bytes, false);
}

static weir_status_t team_minimum(uint64_t copy, int64_t *value)
{
    weir_status_t status = team.rank == 0 ? WEIR_OK : move(0, value, sizeof *value, true);
    for (int rank = 1; team.rank == 0 && rank < team.ranks && status == WEIR_OK; rank++) {
        int64_t theirs = INT64_MAX;
        status = move(rank, &theirs, sizeof theirs, false);
        *value = theirs < *value ? theirs : *value;
    }
    return status == WEIR_OK ? team_broadcast(copy, value, sizeof *value) : status;
}

/* Closes every end but those of `rank`, so that a death shows as the end of a socket. */
static void keep_links_of(int rank)
{
    for (int owner = 0; owner < team.ranks; owner++)
        for (int other = 0; owner != rank && other < team.ranks; other++)
            if (other != owner)
                close(team.links[owner][other]);
}

static void run_rank(void *unused)
{
    static const weir_collectives_t collectives = {
        sizeof collectives, team_duplicate, team_release, team_broadcast,
        team_minimum,       team_send,      team_receive,
    };
    (void)unused;
    keep_links_of(team.rank);
    team.run((weir_group_t){&collectives, 0}, team.rank, team.ranks, team.argument);
}

void spawn_ranks(child_t *children, int ranks,
                 void (*run)(weir_group_t group, int rank, int ranks, void *argument),
                 void *argument)
{
    REQUIRE(ranks <= MOST_RANKS);
    team = (team_t){.ranks = ranks, .run = run, .argument = argument};
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_cur < (rlim_t)ranks * (rlim_t)ranks + 16)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    for (int a = 0; a < ranks; a++) {
        for (int b = 0, ends[2]; b < a; b++) {
            REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
            team.links[a][b] = ends[0];
            team.links[b][a] = ends[1];
        }
    }
    for (team.rank = 0; team.rank < ranks; team.rank++)
        children[team.rank] = spawn(run_rank, NULL);
    keep_links_of(-1);
}
