/* A process's handle: its input, its output and its end, behind one descriptor. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "launch/job.h"
#include "launch/spawned.h"

enum { KEEP_DEFAULT = 16 << 20, CHUNK = 16 << 10, NOTICE_SECONDS = 5 };

typedef struct capture {
    int fd;
    weir_buffer_t kept; /* has a zero byte beyond its size, unless it is empty */
} capture_t;

struct weir_process {
    spawned_t child;
    job_t *job; /* in place of a child */
    int poller;
    bool detached;
    bool needs_notice, has_notice; /* see launcher_t */
    int fuse;                      /* a timer, after which it is killed */

    int lifeline;         /* a socket, since a pipe would raise SIGPIPE */
    weir_buffer_t unsent; /* from `sent` on */
    size_t sent;

    capture_t output, errors;
    size_t keep;
    bool overflowed;

    bool ended;
    weir_exit_t exit;
};

static weir_status_t watch(weir_process_t *process, int operation, int fd, uint32_t events)
{
    struct epoll_event event = {.events = events, .data.fd = fd};
    if (epoll_ctl(process->poller, operation, fd, &event) != 0)
        return fail_errno("cannot watch the program");
    return WEIR_OK;
}

/* Closing alone would leave it in the set for as long as a forked process has a copy. */
static void hang_up(weir_process_t *process, int *fd)
{
    if (*fd < 0)
        return;
    epoll_ctl(process->poller, EPOLL_CTL_DEL, *fd, NULL);
    close(*fd);
    *fd = -1;
}

static void hang_up_all(weir_process_t *process)
{
    hang_up(process, &process->fuse);
    hang_up(process, &process->lifeline);
    hang_up(process, &process->output.fd);
    hang_up(process, &process->errors.fd);
}

/* ---- Input ---- */

static weir_status_t feed(weir_process_t *process)
{
    weir_buffer_t *unsent = &process->unsent;
    ssize_t size = send(process->lifeline, unsent->data + process->sent,
                        unsent->size - process->sent, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (size < 0 && errno != EAGAIN) {
        hang_up(process, &process->lifeline);
        return WEIR_OK;
    }
    process->sent += (size_t)MAX(size, 0);
    if (process->sent == unsent->size) {
        weir_buffer_free(unsent);
        process->sent = 0;
    }
    return watch(process, EPOLL_CTL_MOD, process->lifeline, unsent->size > 0 ? EPOLLOUT : 0);
}

static weir_status_t open_lifeline(weir_process_t *process, weir_bytes_t preamble,
                                   weir_bytes_t input, int *far)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno("cannot make a socket for the program's input");
    process->lifeline = ends[0];
    *far = ends[1];
    buffer_append(&process->unsent, preamble);
    buffer_append(&process->unsent, input);
    TRY(weir_buffer_status(&process->unsent));
    TRY(watch(process, EPOLL_CTL_ADD, process->lifeline, 0));
    return feed(process);
}

/* A file in memory needs no feeding, so the program has all of it whatever the caller does next. */
static weir_status_t open_input_file(weir_bytes_t preamble, weir_bytes_t input, int *far)
{
    static const char name[] = "the program's input";
    if (preamble.size + input.size == 0)
        return WEIR_OK;
    int fd = memfd_create("weir-input", MFD_CLOEXEC);
    if (fd < 0)
        return fail_errno("cannot hold %s", name);
    *far = fd;
    TRY(io_write_at(fd, preamble.data, preamble.size, 0, name));
    return io_write_at(fd, input.data, input.size, preamble.size, name);
}

/* ---- Output ---- */

static weir_status_t open_outlet(weir_process_t *process, weir_outlet_t outlet, capture_t *capture,
                                 int *far)
{
    *far = outlet == WEIR_OUTLET_SHARE ? STREAM_SHARED : STREAM_NULL;
    if (outlet != WEIR_OUTLET_KEEP)
        return WEIR_OK;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno("cannot make a pipe for the program's output");
    capture->fd = ends[0];
    *far = ends[1];
    return watch(process, EPOLL_CTL_ADD, capture->fd, EPOLLIN);
}

static weir_status_t keep(weir_process_t *process, weir_buffer_t *kept, const char *data,
                          size_t size)
{
    size_t taken = MIN(size, process->keep - kept->size);
    process->overflowed |= taken < size;
    char *room = weir_buffer_extend(kept, taken + 1);
    if (!room)
        return fail_memory();
    *(char *)mempcpy(room, data, taken) = '\0';
    kept->size--;
    return WEIR_OK;
}

/* Takes what the pipe holds now and no more, since its writers may never stop. */
static weir_status_t gather(weir_process_t *process, capture_t *capture)
{
    int waiting = 0;
    if (capture->fd >= 0 && ioctl(capture->fd, FIONREAD, &waiting) != 0)
        return fail_errno("cannot read the program's output");
    while (waiting > 0) {
        char chunk[CHUNK];
        ssize_t size = read(capture->fd, chunk, (size_t)MIN(waiting, CHUNK));
        if (size <= 0)
            return fail_errno("cannot read the program's output");
        TRY(keep(process, &capture->kept, chunk, (size_t)size));
        waiting -= (int)size;
    }
    return WEIR_OK;
}

static weir_bytes_t kept_bytes(const capture_t *capture)
{
    return capture->kept.size > 0 ? buffer_contents(&capture->kept) : (weir_bytes_t){"", 0};
}

weir_bytes_t weir_process_output(const weir_process_t *process)
{
    return kept_bytes(&process->output);
}

weir_bytes_t weir_process_errors(const weir_process_t *process)
{
    return kept_bytes(&process->errors);
}

bool weir_process_overflowed(const weir_process_t *process)
{
    return process->overflowed;
}

/* ---- Starting ---- */

/* If the caller has closed its stdin, say, a new descriptor may have the number of another stream.
 */
static weir_status_t lift(int *fd)
{
    if (*fd < 0 || *fd > STDERR_FILENO)
        return WEIR_OK;
    int lifted = fcntl(*fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (lifted < 0)
        return fail_errno("cannot make a descriptor for the program");
    close(*fd);
    *fd = lifted;
    return WEIR_OK;
}

static weir_status_t open_outlets(weir_process_t *process, const weir_launch_options_t *options,
                                  int streams[3])
{
    if (!options->log) {
        TRY(open_outlet(process, options->output, &process->output, &streams[1]));
        return open_outlet(process, options->errors, &process->errors, &streams[2]);
    }
    streams[2] = STREAM_OUTPUT;
    return log_open(options->log, &streams[1]);
}

static weir_status_t start(weir_process_t *process, const weir_launch_options_t *options,
                           const invocation_t *invocation, int streams[3])
{
    weir_bytes_t preamble = buffer_contents(&invocation->preamble);
    TRY(invocation->lifeline ? open_lifeline(process, preamble, options->input, &streams[0])
                             : open_input_file(preamble, options->input, &streams[0]));
    TRY(open_outlets(process, options, streams));
    for (int i = 0; i < 3; i++)
        TRY(lift(&streams[i]));
    TRY(spawned_start(&process->child, invocation, streams, options->detach));
    return watch(process, EPOLL_CTL_ADD, process->child.pidfd, EPOLLIN);
}

static weir_status_t submit(weir_process_t *process, const weir_launch_options_t *options,
                            const invocation_t *invocation)
{
    TRY(job_submit(&process->job, options, invocation));
    return watch(process, EPOLL_CTL_ADD, job_descriptor(process->job), EPOLLIN);
}

static weir_status_t launch(weir_process_t *process, const weir_launch_options_t *options)
{
    const launcher_t *launcher = NULL;
    invocation_t invocation = {0};
    int streams[3] = {STREAM_NULL, STREAM_NULL, STREAM_NULL};
    weir_status_t status = launcher_prepare(options, &launcher, &invocation);
    if (status == WEIR_OK && (process->poller = epoll_create1(EPOLL_CLOEXEC)) < 0)
        status = fail_errno("cannot watch the program");
    if (status == WEIR_OK)
        status = launcher->batch ? submit(process, options, &invocation)
                                 : start(process, options, &invocation, streams);
    process->needs_notice = launcher->needs_notice;
    process->detached = status == WEIR_OK && options->detach;
    for (int i = 0; i < 3; i++)
        if (streams[i] >= 0)
            close(streams[i]);
    invocation_free(&invocation);
    return status;
}

weir_status_t weir_launch(weir_process_t **process, const weir_launch_options_t *given)
{
    *process = NULL;
    weir_launch_options_t options = {0};
    TRY(sized_adopt(&options, sizeof options, given, "WEIR_LAUNCH()"));
    weir_process_t *made = malloc(sizeof *made);
    if (!made)
        return fail_memory();
    *made = (weir_process_t){.poller = -1,
                             .fuse = -1,
                             .lifeline = -1,
                             .output.fd = -1,
                             .errors.fd = -1,
                             .keep = options.keep ? options.keep : KEEP_DEFAULT};
    weir_status_t status = launch(made, &options);
    if (status == WEIR_OK)
        *process = made;
    else
        weir_process_free(made);
    return status;
}

/* ---- Waiting and ending ---- */

int weir_process_descriptor(const weir_process_t *process)
{
    return process->poller;
}

/* What the program wrote is in the pipes by now. Others may hold them open, and are not awaited. */
static weir_status_t finish(weir_process_t *process)
{
    TRY(gather(process, &process->output));
    TRY(gather(process, &process->errors));
    hang_up_all(process);
    TRY(spawned_exit(&process->child, &process->exit));
    process->ended = true;
    return watch(process, EPOLL_CTL_DEL, process->child.pidfd, 0);
}

static weir_status_t serve(weir_process_t *process, const struct epoll_event *event)
{
    int fd = event->data.fd;
    if (process->job) {
        TRY(job_exit(process->job, &process->exit));
        process->ended = true;
        return watch(process, EPOLL_CTL_DEL, fd, 0);
    }
    if (fd == process->child.pidfd)
        return finish(process);
    if (fd == process->fuse) {
        spawned_signal(&process->child, SIGKILL);
        hang_up(process, &process->fuse);
        return WEIR_OK;
    }
    if (fd == process->lifeline && event->events == EPOLLOUT)
        return feed(process);
    if (fd == process->lifeline) {
        hang_up(process, &process->lifeline);
        return WEIR_OK;
    }
    capture_t *capture = fd == process->output.fd ? &process->output : &process->errors;
    TRY(gather(process, capture));
    if (event->events & EPOLLHUP)
        hang_up(process, &capture->fd);
    return WEIR_OK;
}

static weir_status_t serve_until(weir_process_t *process, double deadline)
{
    struct epoll_event events[4];
    double left = clock_left(deadline);
    int milliseconds = left < 0 ? -1 : (int)MIN(ceil(left * 1e3), INT_MAX);
    int count = epoll_wait(process->poller, events, COUNT_OF(events), milliseconds);
    if (count < 0 && errno != EINTR)
        return fail_errno("cannot wait for the program");
    for (int i = 0; i < count && !process->ended; i++)
        TRY(serve(process, &events[i]));
    return WEIR_OK;
}

weir_status_t weir_process_wait(weir_process_t *process, double timeout, weir_exit_t *exit)
{
    double deadline = clock_deadline(timeout);
    while (!process->ended) {
        TRY(serve_until(process, deadline));
        if (!process->ended && clock_left(deadline) == 0)
            return fail(WEIR_TIMEOUT, "the program is still running");
    }
    if (exit)
        *exit = process->exit;
    return WEIR_OK;
}

static void give_notice(weir_process_t *process)
{
    if (!process->has_notice)
        spawned_signal(&process->child, SIGTERM);
    process->has_notice = true;
}

static void kill_after_notice(weir_process_t *process)
{
    if (process->fuse >= 0 || process->ended)
        return;
    struct itimerspec delay = {.it_value.tv_sec = NOTICE_SECONDS};
    process->fuse = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (process->fuse < 0 || timerfd_settime(process->fuse, 0, &delay, NULL) != 0 ||
        watch(process, EPOLL_CTL_ADD, process->fuse, EPOLLIN) != WEIR_OK)
        spawned_signal(&process->child, SIGKILL);
}

static bool is_meant_to_end(int signal)
{
    return signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM ||
           signal == SIGKILL;
}

void weir_process_signal(weir_process_t *process, int signal)
{
    if (process->job) {
        job_cancel(process->job, signal);
        return;
    }
    if (process->needs_notice && is_meant_to_end(signal)) {
        give_notice(process);
        if (signal == SIGKILL)
            kill_after_notice(process);
        return;
    }
    const char *name = process->lifeline >= 0 ? lifeline_signal_name(signal) : NULL;
    if (name) {
        weir_buffer_raw(&process->unsent, name, strlen(name));
        weir_buffer_u8(&process->unsent, '\n');
    }
    if (!name || process->unsent.failed || feed(process) != WEIR_OK)
        spawned_signal(&process->child, signal);
}

static void stop(weir_process_t *process)
{
    if (process->needs_notice && !process->ended) {
        give_notice(process);
        spawned_await(&process->child, NOTICE_SECONDS);
    }
    spawned_signal(&process->child, SIGKILL);
    if (!process->ended)
        spawned_await(&process->child, 1);
}

void weir_process_free(weir_process_t *process)
{
    if (!process)
        return;
    job_free(process->job, process->detached);
    if (!process->detached)
        stop(process);
    hang_up_all(process);
    spawned_release(&process->child);
    if (process->poller >= 0)
        close(process->poller);
    weir_buffer_free(&process->unsent);
    weir_buffer_free(&process->output.kept);
    weir_buffer_free(&process->errors.kept);
    free(process);
}
