/* The shepherd of one run: shepherd FOLDER GENERATION
 *
 * It serves one runner at a time, and stays for as long as that or any task lives. It prints one
 * line, which is empty if it is ready. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "flow/plan/paths.h"
#include "flow/shepherd/herd.h"

/* Seconds that it waits for its first runner, and that pools wait for a later one. */
#define FIRST_PATIENCE 10.0
#define POOL_PATIENCE 3600.0

typedef struct shepherd {
    herd_t herd;
    weir_endpoint_t *endpoint;
    int contact, signals;
    scratch_t memory;
    bool attended, finishing;
    ARRAY_OF(weir_call_t *) finishers;
    uint64_t inode;      /* of its contact file */
    double busy, pulsed; /* when it last was, and did */
} shepherd_t;

static void finish(shepherd_t *shepherd)
{
    shepherd->finishing = true;
    for (size_t i = 0; i < shepherd->herd.children.count; i++)
        herd_stop(shepherd->herd.children.items[i], OUTCOME_STOPPED);
}

static void on_event(const weir_event_t *event, void *context)
{
    herd_t *herd = context;
    if (event->connection == herd->runner &&
        (event->kind == WEIR_EVENT_CLOSED || event->kind == WEIR_EVENT_LOST))
        herd->runner = NULL;
}

static weir_status_t check_caller(const shepherd_t *shepherd, weir_cursor_t *in)
{
    return weir_cursor_u64(in) == shepherd->inode
               ? WEIR_OK
               : fail(WEIR_NOT_FOUND, "it is a copy of another run's folder");
}

static weir_status_t adopt_environment(shepherd_t *shepherd, weir_cursor_t in)
{
    const char *const *settings = cursor_words(&in, &shepherd->memory);
    if (in.failed)
        return fail(WEIR_CORRUPT, "the runner's environment is cut short");
    if (*settings)
        clearenv();
    for (; *settings; settings++) {
        size_t length = strcspn(*settings, "=");
        if ((*settings)[length])
            setenv(path_of("%.*s", (int)length, *settings).s, *settings + length + 1, 1);
    }
    return WEIR_OK;
}

static weir_status_t on_attach(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    shepherd_t *shepherd = context;
    herd_t *herd = &shepherd->herd;
    weir_cursor_t in = weir_cursor(arguments.data, arguments.size);
    TRY(check_caller(shepherd, &in));
    if (herd->runner)
        return fail(WEIR_BUSY, "%s is running it", weir_connection_peer(herd->runner));
    if (shepherd->finishing)
        return fail(WEIR_BUSY, "it is being stopped");
    TRY(adopt_environment(shepherd, in));
    weir_buffer_t reply = {0};
    for (size_t i = 0; i < herd->children.count; i++)
        weir_buffer_u64(&reply, herd->children.items[i]->id);
    weir_status_t status = reply.failed ? fail_memory() : weir_reply(call, reply.data, reply.size);
    weir_buffer_free(&reply);
    if (status == WEIR_OK)
        herd->runner = weir_call_connection(call);
    shepherd->attended = true;
    return status;
}

static weir_status_t on_finish(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    shepherd_t *shepherd = context;
    weir_cursor_t in = weir_cursor(arguments.data, arguments.size);
    TRY(check_caller(shepherd, &in));
    finish(shepherd);
    if (!ARRAY_PUSH(shepherd->finishers, NULL))
        return fail_memory();
    return weir_call_defer(call, &shepherd->finishers.items[shepherd->finishers.count - 1]);
}

static weir_status_t on_start(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)call;
    shepherd_t *shepherd = context;
    weir_cursor_t in = weir_cursor(arguments.data, arguments.size);
    order_t order;
    scratch_reset(&shepherd->memory);
    order_decode(&in, &order, &shepherd->memory);
    if (in.failed)
        finish(shepherd);
    else if (!shepherd->finishing)
        herd_start(&shepherd->herd, &order);
    return WEIR_OK;
}

static weir_status_t on_stop(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)call;
    herd_t *herd = &((shepherd_t *)context)->herd;
    weir_cursor_t in = weir_cursor(arguments.data, arguments.size);
    uint64_t id = weir_cursor_u64(&in);
    for (size_t i = 0; i < herd->children.count; i++)
        if (herd->children.items[i]->id == id)
            herd_stop(herd->children.items[i], OUTCOME_STOPPED);
    return WEIR_OK;
}

static weir_status_t watch(shepherd_t *shepherd, int fd, void *mark)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = mark};
    if (fd < 0 || epoll_ctl(shepherd->herd.poller, EPOLL_CTL_ADD, fd, &event) != 0)
        return fail_errno("cannot watch for events");
    return WEIR_OK;
}

static weir_status_t open_endpoint(shepherd_t *shepherd)
{
    weir_endpoint_options_t options = WEIR_ENDPOINT_OPTIONS_INIT;
    options.transport = "shm";
    options.thread = false;
    options.spin = 0;
    options.timeout = WEIR_FOREVER; /* a runner may be suspended for days */
    options.on_event = on_event;
    options.context = &shepherd->herd;
    TRY(weir_endpoint_open(&shepherd->endpoint, &options));
    TRY(weir_rpc_register(shepherd->endpoint, CALL_ATTACH, on_attach, shepherd));
    TRY(weir_rpc_register(shepherd->endpoint, CALL_FINISH, on_finish, shepherd));
    TRY(weir_rpc_register(shepherd->endpoint, TELL_START, on_start, shepherd));
    TRY(weir_rpc_register(shepherd->endpoint, TELL_STOP, on_stop, shepherd));

    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    sigprocmask(SIG_BLOCK, &stops, NULL);
    shepherd->signals = signalfd(-1, &stops, SFD_CLOEXEC | SFD_NONBLOCK);
    shepherd->herd.poller = epoll_create1(EPOLL_CLOEXEC);
    TRY(watch(shepherd, shepherd->signals, &shepherd->signals));
    return watch(shepherd, weir_endpoint_descriptor(shepherd->endpoint), NULL);
}

/* Of two that start at once, only one can link its contact file into place. */
static weir_status_t claim(shepherd_t *shepherd, const char *folder, unsigned generation)
{
    uint64_t random;
    TRY(io_random(&random, sizeof random));
    path_t path = path_of(SHEPHERD_FILE, folder, generation);
    path_t own = path_of("%s/.claim-%llx", folder, (unsigned long long)random);
    TRY(weir_contact_publish(shepherd->endpoint, own.s));
    shepherd->contact = open(own.s, O_WRONLY | O_CLOEXEC);
    weir_status_t status = WEIR_OK;
    struct stat about = {0};
    if (shepherd->contact < 0 || fstat(shepherd->contact, &about) != 0 || link(own.s, path.s) != 0)
        status = errno == EEXIST ? fail(WEIR_BUSY, "another runner has just taken the run")
                                 : fail_errno("cannot make %s", path.s);
    shepherd->inode = about.st_ino;
    unlink(own.s);
    TRY(status);
    return journal_open(&shepherd->herd.endings, path_of(ENDINGS_FILE, folder, generation).s, 0);
}

/* Nobody could resume or stop a run whose folder has been removed. */
static void pulse(shepherd_t *shepherd, double now)
{
    struct stat about;
    shepherd->pulsed = now;
    futimens(shepherd->contact, NULL);
    if (fstat(shepherd->contact, &about) == 0 && about.st_nlink == 0)
        finish(shepherd);
}

static bool is_needed(shepherd_t *shepherd, double now)
{
    const herd_t *herd = &shepherd->herd;
    if (shepherd->finishing)
        return herd->children.count > 0;
    if (herd->runner || herd->tasks > 0)
        shepherd->busy = now;
    else if (herd->children.count == 0)
        return !shepherd->attended && now < shepherd->busy + FIRST_PATIENCE;
    if (now > shepherd->busy + POOL_PATIENCE)
        finish(shepherd);
    return true;
}

static void serve(shepherd_t *shepherd)
{
    for (shepherd->busy = clock_now();;) {
        weir_endpoint_progress(shepherd->endpoint);
        bool has_relayed = relay_progress(&shepherd->herd.relay);
        double next = herd_keep_time(&shepherd->herd), now = clock_now();
        if (now >= shepherd->pulsed + PULSE_SECONDS)
            pulse(shepherd, now);
        if (!is_needed(shepherd, now))
            return;
        struct epoll_event events[32];
        double wait = has_relayed ? 0 : MAX(MIN(next, shepherd->pulsed + PULSE_SECONDS) - now, 0);
        int count =
            epoll_wait(shepherd->herd.poller, events, COUNT_OF(events), (int)ceil(wait * 1e3));
        for (int i = 0; i < count; i++) {
            struct signalfd_siginfo signal;
            if (events[i].data.ptr == &shepherd->signals) {
                if (read(shepherd->signals, &signal, sizeof signal) > 0)
                    finish(shepherd);
            } else if (events[i].data.ptr) {
                herd_serve(&shepherd->herd, events[i].data.ptr);
            }
        }
    }
}

int main(int argc, char **argv)
{
    static shepherd_t shepherd;
    if (argc != 3) {
        fputs("`weir run` starts this program\n", stderr);
        return 2;
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    shepherd.herd.relay = (relay_t){.folder = argv[1], .runner = &shepherd.herd.runner};
    weir_status_t status = open_endpoint(&shepherd);
    if (status == WEIR_OK)
        status = claim(&shepherd, argv[1], (unsigned)strtoul(argv[2], NULL, 10));
    dprintf(STDOUT_FILENO, "%s\n", status == WEIR_OK ? "" : weir_last_error());
    if (status == WEIR_OK) {
        serve(&shepherd);
        /* An empty contact file tells other hosts that it has gone. */
        status = ftruncate(shepherd.contact, 0) == 0 ? WEIR_OK : WEIR_IO;
    }
    for (size_t i = 0; i < shepherd.finishers.count; i++)
        if (shepherd.finishers.items[i])
            weir_reply(shepherd.finishers.items[i], NULL, 0);
    weir_endpoint_close(shepherd.endpoint, 1);
    relay_close(&shepherd.herd.relay);
    return status == WEIR_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
