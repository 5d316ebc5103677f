#include "launch/job.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launch/slurm.h"
#include "launch/spawned.h"

enum {
    LOOK_MILLISECONDS = 250, /* between looks at the verdict */
    ASK_SECONDS_FIRST = 4,
    ASK_SECONDS_MAX = 30,
    CLEANUP_SECONDS = 60, /* that a failed job may stay COMPLETING, as on a node that hangs */
    FREE_SECONDS = 10
};

struct job {
    char *tag, *verdict, *log;
    weir_process_t *sbatch;
    pthread_t thread;
    bool followed; /* the thread is yet to be joined */
    int wake, done;

    atomic_int signal; /* that it is to be cancelled for */
    atomic_bool abandoned;
    slurm_deadline_t deadline;

    weir_exit_t exit;
    failure_t failure;
};

/* What the thread knows. */
typedef struct pursuit {
    long id;
    int code; /* from the verdict, or -1 */
    bool cancelled;
    double next_question, pause;
    double cleanup_deadline;
} pursuit_t;

static void add_to_log(const job_t *job, const char *text)
{
    int fd = STDERR_FILENO;
    if (!*text || (job->log && log_open(job->log, &fd) != WEIR_OK))
        return;
    dprintf(fd, "%s", text);
    if (job->log)
        close(fd);
}

static int read_verdict(const job_t *job)
{
    char text[16] = "", *end;
    /* On NFS, only opening a file anew is sure to show what another host wrote. */
    int fd = open(job->verdict, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    long code = strtol(text, &end, 10);
    return size > 1 && *end == '\n' ? (int)code : -1;
}

static void ask_soon(pursuit_t *pursuit)
{
    pursuit->pause = 0.1;
    pursuit->next_question = clock_deadline(pursuit->pause);
}

static void conclude(job_t *job, const pursuit_t *pursuit, const slurm_job_t *found)
{
    int code = read_verdict(job);
    if (pursuit->cancelled) {
        job->exit.signal = job->signal;
        return;
    }
    bool by_itself = !strcmp(found->state, "COMPLETED") || !strcmp(found->state, "FAILED");
    if (code >= 0)
        job->exit.code = code;
    else if (by_itself && WIFEXITED(found->status))
        job->exit.code = WEXITSTATUS(found->status);
    else
        job->exit.signal = by_itself ? WTERMSIG(found->status) : SIGKILL;
    if (job->exit.signal != 0 || job->exit.code != 0) {
        char line[128];
        snprintf(line, sizeof line, "Slurm job %ld ended: %s\n", pursuit->id,
                 *found->state ? found->state : "it is no longer known");
        add_to_log(job, line);
    }
}

static weir_status_t question(job_t *job, pursuit_t *pursuit, bool *ended)
{
    pursuit->pause = MIN(pursuit->pause * 2, ASK_SECONDS_MAX);
    pursuit->next_question = clock_deadline(pursuit->pause);
    if (job->signal && !pursuit->cancelled) {
        TRY(slurm_cancel(job->tag, &job->deadline));
        pursuit->cancelled = true;
    }
    slurm_job_t found;
    TRY(slurm_find(job->tag, &job->deadline, &found));
    if (strcmp(found.state, "COMPLETING") == 0 && isinf(pursuit->cleanup_deadline)) {
        pursuit->cleanup_deadline = clock_deadline(CLEANUP_SECONDS);
        ask_soon(pursuit);
    }
    *ended = found.ended || clock_left(pursuit->cleanup_deadline) == 0;
    if (*ended)
        conclude(job, pursuit, &found);
    return WEIR_OK;
}

/* Success ends the wait at once. After a failure, other steps may run until Slurm has ended them.
 */
static weir_status_t pursue(job_t *job, long id)
{
    pursuit_t pursuit = {.id = id,
                         .code = -1,
                         .pause = ASK_SECONDS_FIRST,
                         .next_question = clock_deadline(ASK_SECONDS_FIRST),
                         .cleanup_deadline = INFINITY};
    bool ended = false, signalled = false;
    while (!ended && !job->abandoned && clock_left(job->deadline) != 0) {
        if (pursuit.code < 0 && (pursuit.code = read_verdict(job)) > 0)
            ask_soon(&pursuit);
        if (pursuit.code == 0 && !pursuit.cancelled)
            return WEIR_OK;
        if (job->signal && !signalled) {
            signalled = true;
            pursuit.pause = pursuit.next_question = 0.05;
        }
        weir_status_t status = WEIR_OK;
        if (clock_left(pursuit.next_question) == 0)
            status = question(job, &pursuit, &ended);
        if (status != WEIR_OK && status != WEIR_PEER_LOST) /* jobs outlast a controller's restart */
            return status;
        eventfd_t count;
        struct pollfd wake = {.fd = job->wake, .events = POLLIN};
        if (!ended && poll(&wake, 1, LOOK_MILLISECONDS) > 0)
            eventfd_read(job->wake, &count);
    }
    return WEIR_OK;
}

static weir_status_t await_submission(job_t *job)
{
    weir_status_t status;
    /* With its queue full, sbatch tries again for minutes. */
    double patience = INFINITY;
    while ((status = weir_process_wait(job->sbatch, 0.25, &job->exit)) == WEIR_TIMEOUT) {
        if (job->signal && isinf(patience))
            patience = clock_deadline(FREE_SECONDS / 2.0);
        if (clock_left(MIN(patience, job->deadline)) == 0)
            weir_process_signal(job->sbatch, SIGKILL);
    }
    add_to_log(job, weir_process_errors(job->sbatch).data);
    return status;
}

static weir_status_t follow(job_t *job)
{
    TRY(await_submission(job));
    long id = strtol(weir_process_output(job->sbatch).data, NULL, 10);
    weir_process_free(job->sbatch);
    job->sbatch = NULL;
    if (job->exit.code == 0 && job->exit.signal == 0)
        return pursue(job, id);
    /* It may have failed only to hear that the job was accepted. */
    if (!job->abandoned)
        slurm_cancel(job->tag, &job->deadline);
    return WEIR_OK;
}

static void *attend(void *argument)
{
    job_t *job = argument;
    failure_keep(&job->failure, follow(job));
    unlink(job->verdict);
    eventfd_write(job->done, 1);
    return NULL;
}

static weir_status_t create(const char *path, int flags)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666);
    if (fd < 0)
        return fail_errno("cannot create '%s' for the job", path);
    close(fd);
    return WEIR_OK;
}

weir_status_t job_submit(job_t **made, const weir_launch_options_t *options,
                         const invocation_t *invocation)
{
    job_t *job = *made = calloc(1, sizeof *job);
    if (!job)
        return fail_memory();
    job->deadline = INFINITY;
    job->wake = eventfd(0, EFD_CLOEXEC);
    job->done = eventfd(0, EFD_CLOEXEC);
    if (job->wake < 0 || job->done < 0)
        return fail_errno("cannot watch the job");
    job->tag = strdup(invocation->tag);
    job->verdict = strdup(invocation->verdict);
    job->log = options->log ? io_absolute_path(options->log) : NULL;
    if (!job->tag || !job->verdict || (options->log && !job->log))
        return fail_memory();
    if (job->log)
        TRY(create(job->log, 0));
    TRY(create(job->verdict, O_TRUNC));
    TRY(weir_launch(&job->sbatch,
                    WEIR_LAUNCH(.command = invocation->words.items,
                                .input = buffer_contents(&invocation->preamble),
                                .output = WEIR_OUTLET_KEEP, .errors = WEIR_OUTLET_KEEP)));
    TRY(thread_start(&job->thread, "weir-job", attend, job));
    job->followed = true;
    return WEIR_OK;
}

int job_descriptor(const job_t *job)
{
    return job->done;
}

static void join(job_t *job)
{
    if (job->followed)
        pthread_join(job->thread, NULL);
    job->followed = false;
}

weir_status_t job_exit(job_t *job, weir_exit_t *exit)
{
    join(job);
    *exit = job->exit;
    return failure_raise(&job->failure);
}

void job_cancel(job_t *job, int signal)
{
    int none = 0;
    atomic_compare_exchange_strong(&job->signal, &none, signal);
    eventfd_write(job->wake, 1);
}

void job_free(job_t *job, bool stay)
{
    if (!job)
        return;
    if (!job->followed && job->verdict)
        unlink(job->verdict);
    job->deadline = clock_deadline(FREE_SECONDS);
    job->abandoned = stay && !job->signal;
    job_cancel(job, stay ? 0 : SIGKILL);
    join(job);
    weir_process_free(job->sbatch);
    if (job->wake >= 0)
        close(job->wake);
    if (job->done >= 0)
        close(job->done);
    free(job->tag);
    free(job->verdict);
    free(job->log);
    free(job);
}
