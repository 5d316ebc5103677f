#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/tree/tree.h"
#include "cli/usage.h"

static weir_status_t read_charter(weir_buffer_t *charter)
{
    char block[4096];
    for (ssize_t size; (size = read(STDIN_FILENO, block, sizeof block)) != 0;) {
        if (size < 0)
            return weir_fail(WEIR_IO, "cannot read the charter: %s", strerror(errno));
        weir_buffer_raw(charter, block, (size_t)size);
    }
    return weir_buffer_status(charter);
}

/* Whoever started it stops listening once it has greeted them. */
static weir_status_t greet(const weir_daemon_t *daemon)
{
    int log = open(weir_daemon_log(daemon), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (log < 0)
        return weir_fail(WEIR_IO, "cannot write %s: %s", weir_daemon_log(daemon), strerror(errno));
    dprintf(STDOUT_FILENO, "%s\n", weir_daemon_greeting(daemon));
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    close(log);
    return WEIR_OK;
}

static weir_status_t serve(weir_daemon_t *daemon, int signals)
{
    struct pollfd watched[] = {{.fd = weir_daemon_descriptor(daemon), .events = POLLIN},
                               {.fd = signals, .events = POLLIN}};
    weir_status_t status;
    while ((status = weir_daemon_progress(daemon)) == WEIR_OK) {
        struct signalfd_siginfo signal;
        if (poll(watched, COUNT_OF(watched), -1) <= 0 || !watched[1].revents ||
            read(signals, &signal, sizeof signal) != sizeof signal)
            continue;
        if (signal.ssi_signo != SIGUSR1)
            return WEIR_OK;
        weir_daemon_end_session(daemon);
    }
    return status == WEIR_END ? WEIR_OK : status;
}

static weir_status_t live(const weir_daemon_options_t *options)
{
    allow_descriptors(1 << 16); /* a child takes six */
    /* Once there are threads, each growth of the table of descriptors takes some 10 ms. */
    close(fcntl(STDIN_FILENO, F_DUPFD, 1023));
    signal(SIGPIPE, SIG_IGN);

    double began = seconds_now();
    weir_daemon_t *daemon;
    TRY(weir_daemon_open(&daemon, options));
    sigset_t handled;
    sigemptyset(&handled);
    sigaddset(&handled, SIGTERM);
    sigaddset(&handled, SIGINT);
    sigaddset(&handled, SIGUSR1);
    sigprocmask(SIG_BLOCK, &handled, NULL);
    int signals = signalfd(-1, &handled, SFD_CLOEXEC);
    weir_status_t status = options->file ? WEIR_OK : greet(daemon);
    if (status == WEIR_OK)
        status = serve(daemon, signals);
    if (status == WEIR_OK) /* before the close, which removes an empty log */
        report_usage("daemon", began);
    char cause[512];
    snprintf(cause, sizeof cause, "%s", weir_last_error());
    weir_daemon_close(daemon);
    return status == WEIR_OK ? WEIR_OK : weir_fail(status, "%s", cause);
}

int tree_daemon(tree_job_t *job)
{
    const arguments_t *arguments = job->arguments;
    const char *file = job->operands.count ? job->operands.items[0] : NULL;
    uint64_t rank = 0;
    if (flag_parse(arguments, "rank", WEIR_OPTION_COUNT, &rank) != WEIR_OK)
        return misuse(arguments->command, "%s", weir_last_error());
    if (!file && isatty(STDIN_FILENO))
        return misuse(arguments->command, "name the session's file");
    weir_buffer_t charter = {0};
    weir_status_t status = file ? WEIR_OK : read_charter(&charter);
    if (status == WEIR_OK)
        status = live(WEIR_DAEMON(.charter = {charter.data, charter.size}, .file = file,
                                  .domain = flag_value(arguments, "domain"),
                                  .rank = flag_value(arguments, "rank")
                                              ? &(uint32_t){MIN(rank, UINT32_MAX)}
                                              : NULL));
    weir_buffer_free(&charter);
    return conclude(status);
}
