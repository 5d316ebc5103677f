/* Finds that functions wait for tuples which nobody is left to put.
 *
 * While all the ranks of a driver stay in their waits, each of its modules keeps a file with the
 * number and the age of that stall. If all that run have grown older in the same stalls, they were
 * all waiting at once, and nothing else can start. Removing the files tells them so. */
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "flow/run/run.h"

#define LOOK_PAUSE 0.5 /* seconds */

/* The first report after a look may tell of a time before it. */
enum { LEAST_AGEING = 2 };

static path_t stall_file(const run_t *run, const job_t *job)
{
    return path_of("%s/stall-%" PRIu64, run->folder.s, job->attempt);
}

static bool read_stall(const run_t *run, const job_t *job, stall_t *stall)
{
    unsigned char bytes[2 * sizeof(uint64_t)];
    int fd = job->task->module->public.function ? open(stall_file(run, job).s, O_RDONLY | O_CLOEXEC)
                                                : -1;
    if (fd < 0)
        return false;
    ssize_t size = read(fd, bytes, sizeof bytes);
    close(fd);
    weir_cursor_t in = weir_cursor(bytes, size > 0 ? (size_t)size : 0);
    stall->attempt = job->attempt;
    stall->number = weir_cursor_u64(&in);
    stall->age = weir_cursor_u64(&in);
    return !in.failed;
}

/* False unless all that run are in the stalls that were first seen. */
static bool follow_stalls(run_t *run, bool *have_aged)
{
    if (run->stalls.count == 0)
        run->stalled_attempts = run->attempts.count;
    else if (run->stalls.count != run->running.count)
        return false;
    *have_aged = true;
    for (size_t i = 0; i < run->running.count; i++) {
        stall_t now;
        if (!read_stall(run, run->running.items[i], &now) ||
            (i == run->stalls.count && !ARRAY_PUSH(run->stalls, now)))
            return false;
        const stall_t *first = &run->stalls.items[i];
        if (now.attempt != first->attempt || now.number != first->number)
            return false;
        *have_aged &= now.age >= first->age + LEAST_AGEING;
    }
    return run->stalled_attempts == run->attempts.count && run->delayed.count == 0;
}

void stalls_tend(run_t *run)
{
    /* Any program may put tuples through a directory of the user's. */
    if (run->flow->public.tuple_servers == 0 || clock_now() < run->stalls_due ||
        strncmp(run->directory.s, run->folder.s, strlen(run->folder.s)) != 0)
        return;
    run->stalls_due = clock_deadline(LOOK_PAUSE);

    bool have_aged = false, are_same = follow_stalls(run, &have_aged);
    for (size_t i = 0; are_same && have_aged && i < run->running.count; i++)
        unlink(stall_file(run, run->running.items[i]).s);
    if (!are_same || have_aged)
        run->stalls.count = 0;
}
