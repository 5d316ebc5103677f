#include <math.h>
#include <sched.h>
#include <time.h>

#include "link.h"
#include "watch.h"

enum { MOVED, UNFINISHED, IN_CALL, FOR_OTHERS, HOPELESS, FAILED, QUESTIONS };
enum { STILL_VOTES = 8, VOTES_A_REPORT = 3 };
static const double between_votes = 0.25, youth = 1e-3, longest_sleep = 5e-3;

static struct {
    bool open;
    MPI_Request request;
    int mine[QUESTIONS], all[QUESTIONS];
    uint64_t wait; /* in which it was cast */
    double time;
    uint64_t still;   /* votes in a row in which nobody had moved */
    uint64_t stall;   /* changes when anybody has */
    bool is_hopeless; /* as the runner says of this stall */
} vote;

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void cast_vote(const wait_t *wait, reason_t reason, double now)
{
    vote.mine[MOVED] = vote.wait != wait->number;
    vote.mine[UNFINISHED] = reason != WAIT_FOR_THE_END;
    vote.mine[IN_CALL] = reason == WAIT_IN_CALL;
    vote.mine[FOR_OTHERS] = reason == WAIT_FOR_OTHERS;
    vote.mine[HOPELESS] = vote.is_hopeless;
    vote.mine[FAILED] = driver.casualty != NULL;
    vote.wait = wait->number;
    vote.time = now;
    vote.open = true;
    /* NOLINTNEXTLINE(*MPI-Checker) */
    MPI_Iallreduce(vote.mine, vote.all, QUESTIONS, MPI_INT, MPI_MAX, driver.comm, &vote.request);
}

static void begin_stall(void)
{
    vote.still = 0;
    vote.stall++;
    vote.is_hopeless = false;
}

/* Counts a vote in which nobody had moved, and says whether nobody ever will. */
static bool has_lasted(void)
{
    vote.still++;
    if (!vote.all[FOR_OTHERS])
        return vote.still >= STILL_VOTES;
    if (vote.still % VOTES_A_REPORT == 0 && !vote.all[HOPELESS])
        vote.is_hopeless = stall_is_hopeless(vote.stall, vote.still / VOTES_A_REPORT);
    return vote.all[HOPELESS];
}

static weir_status_t count_vote(const wait_t *wait)
{
    int done;
    MPI_Test(&vote.request, &done, MPI_STATUS_IGNORE);
    if (!done)
        return WEIR_OK;
    vote.open = false;
    if (!vote.all[UNFINISHED])
        return WEIR_END;
    if (vote.all[MOVED]) {
        begin_stall();
        return WEIR_OK;
    }
    if (!has_lasted())
        return WEIR_OK;
    begin_stall();
    if (!vote.all[IN_CALL] && !vote.all[FOR_OTHERS]) {
        report("the groups of %s wait for each other", driver.workflow->path);
        MPI_Abort(driver.comm, EXIT_FAILURE);
    }
    return vote.wait == wait->number ? WEIR_CANCELLED : WEIR_OK;
}

weir_status_t watch(wait_t *wait, reason_t reason)
{
    static uint64_t waits;
    double now = seconds_now();
    bool delivered = links_serve();
    if ((!notices_serve() || !delivered) && reason == WAIT_FOR_THE_END)
        reason = WAIT_FOR_TURN;
    if (reason == WAIT_UNDER_WAY) {
        wait->number = 0;
        return WEIR_OK;
    }
    if (wait->number == 0) {
        wait->number = ++waits;
        wait->idle_since = now;
    }
    if (vote.open)
        return count_vote(wait);
    if (reason == WAIT_FOR_THE_END || now >= fmax(wait->idle_since, vote.time) + between_votes)
        cast_vote(wait, reason, now);
    return WEIR_OK;
}

weir_status_t watch_and_rest(wait_t *wait, reason_t reason)
{
    double now = seconds_now();
    if (wait->began == 0)
        wait->began = now;
    if (now - wait->began < youth && reason <= WAIT_IN_CALL) {
        sched_yield();
        return WEIR_OK;
    }
    TRY(watch(wait, reason));
    double rest = fmin((now - wait->began) / 32, longest_sleep);
    nanosleep(&(struct timespec){.tv_nsec = (long)(rest * 1e9)}, NULL);
    return WEIR_OK;
}

bool watch_saw_failure(void)
{
    return vote.all[FAILED];
}

int least_of_all(int value)
{
    int least, done = 0;
    MPI_Request request;
    MPI_Iallreduce(&value, &least, 1, MPI_INT, MPI_MIN, driver.comm, &request);
    for (uint64_t attempt = 0; !done; weir_backoff(attempt++))
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    return least; /* NOLINT(*MPI-Checker) */
}
