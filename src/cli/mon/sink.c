/* Exports. Each has a thread, and holds two documents at most: the one going out, and the newest.
 */
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cli/mon/mon.h"
#include "cli/numbers.h"

struct sink {
    format_fn *format;
    const char *place;
    char *draft; /* of a file; NULL for a socket */
    int socket;

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    char *newest;
    size_t size;
    bool is_closing, has_dropped;
};

weir_status_t address_resolve(const char *text, struct addrinfo **addresses)
{
    const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text, *end = port;
    char host[NI_MAXHOST] = "127.0.0.1";
    int bracket = *text == '[';
    uint64_t number;
    if (!take_number(&end, &number) || *end || number > 65535 || colon == text)
        return weir_fail(WEIR_INVALID, "'%s' is not HOST:PORT, or a port", text);
    if (colon)
        snprintf(host, sizeof host, "%.*s", (int)(colon - text) - 2 * bracket, text + bracket);
    int error = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, addresses);
    return error ? weir_fail(WEIR_NOT_FOUND, "%s: %s", host, gai_strerror(error)) : WEIR_OK;
}

static weir_status_t write_all(int fd, const char *text, size_t size)
{
    for (ssize_t written; size > 0; text += written, size -= (size_t)written)
        if ((written = write(fd, text, size)) < 0)
            return weir_fail(WEIR_IO, "%s", strerror(errno));
    return WEIR_OK;
}

static weir_status_t to_socket(sink_t *sink, const char *text, size_t size)
{
    if (sink->socket < 0) {
        struct addrinfo *addresses = NULL;
        TRY(address_resolve(sink->place + strlen("tcp://"), &addresses));
        for (struct addrinfo *at = addresses; at && sink->socket < 0; at = at->ai_next) {
            int fd = socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
            if (fd >= 0 && connect(fd, at->ai_addr, at->ai_addrlen) == 0)
                sink->socket = fd;
            else
                weir_fail(WEIR_IO, "%s", strerror(errno));
            if (fd >= 0 && sink->socket < 0)
                close(fd);
        }
        freeaddrinfo(addresses);
        if (sink->socket < 0)
            return WEIR_IO;
    }
    weir_status_t status = write_all(sink->socket, text, size);
    if (status != WEIR_OK) {
        close(sink->socket);
        sink->socket = -1;
    }
    return status;
}

/* A reader never sees part of a document. With NULL text, this only tries the folder. */
static weir_status_t to_file(const sink_t *sink, const char *text, size_t size)
{
    unlink(sink->draft);
    int fd = open(sink->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return weir_fail(WEIR_IO, "%s", strerror(errno));
    weir_status_t status = write_all(fd, text, size);
    if (close(fd) != 0 || (status == WEIR_OK && text && rename(sink->draft, sink->place) != 0))
        status = weir_fail(WEIR_IO, "%s", strerror(errno));
    unlink(sink->draft);
    return status;
}

static void *deliver(void *argument)
{
    sink_t *sink = argument;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL); /* SIGPIPE among them */
    for (bool has_failed = false;;) {
        pthread_mutex_lock(&sink->lock);
        while (!sink->newest && !sink->is_closing)
            pthread_cond_wait(&sink->changed, &sink->lock);
        char *text = sink->newest;
        size_t size = sink->size;
        sink->newest = NULL;
        pthread_mutex_unlock(&sink->lock);
        if (!text)
            return NULL;
        weir_status_t status =
            sink->draft ? to_file(sink, text, size) : to_socket(sink, text, size);
        free(text);
        if (status != WEIR_OK && !has_failed)
            say("cannot export to %s, and will keep trying: %s", sink->place, weir_last_error());
        has_failed = status != WEIR_OK;
    }
}

static weir_status_t prepare(sink_t *sink)
{
    if (strncmp(sink->place, "tcp://", strlen("tcp://")) == 0) {
        struct addrinfo *addresses = NULL;
        weir_status_t status = address_resolve(sink->place + strlen("tcp://"), &addresses);
        if (addresses)
            freeaddrinfo(addresses);
        return status == WEIR_INVALID ? status : WEIR_OK;
    }
    struct stat about;
    if (lstat(sink->place, &about) == 0 && !S_ISREG(about.st_mode))
        return weir_fail(WEIR_INVALID, "it is not a plain file, which is all that is replaced");
    must(asprintf(&sink->draft, "%s.%d.tmp", sink->place, getpid()) < 0 ? NULL : sink);
    return to_file(sink, NULL, 0);
}

weir_status_t sink_open(sink_t **opened, const char *description)
{
    const char *colon = strchr(description, ':');
    if (!colon || !colon[1])
        return weir_fail(WEIR_INVALID, "--export takes FORMAT:FILE or FORMAT:tcp://HOST:PORT");
    char name[32];
    format_fn *format;
    snprintf(name, sizeof name, "%.*s", (int)(colon - description), description);
    TRY(format_find(name, &format));
    sink_t *sink = must(malloc(sizeof *sink));
    *sink = (sink_t){format, colon + 1, .socket = -1, .lock = PTHREAD_MUTEX_INITIALIZER,
                     .changed = PTHREAD_COND_INITIALIZER};
    weir_status_t status = prepare(sink);
    if (status == WEIR_OK && pthread_create(&sink->thread, NULL, deliver, sink) != 0)
        status = weir_fail(WEIR_IO, "no thread can be started");
    if (status == WEIR_OK) {
        *opened = sink;
        return WEIR_OK;
    }
    free(sink->draft);
    free(sink);
    return weir_fail(status, "cannot export to %s: %s", colon + 1, weir_last_error());
}

void sink_offer(sink_t *sink, const weir_metrics_t *metrics)
{
    size_t size;
    char *text = format_text(sink->format, metrics, &size);
    pthread_mutex_lock(&sink->lock);
    if (sink->newest && !sink->has_dropped && metrics->count > 0) {
        say("%s is not keeping up, and gets only the newest metrics", sink->place);
        sink->has_dropped = true;
    }
    free(sink->newest);
    sink->newest = text;
    sink->size = size;
    pthread_cond_signal(&sink->changed);
    pthread_mutex_unlock(&sink->lock);
}

/* A thread that is stalled is left to end with the process. */
void sink_close(sink_t *sink)
{
    pthread_mutex_lock(&sink->lock);
    sink->is_closing = true;
    pthread_cond_signal(&sink->changed);
    pthread_mutex_unlock(&sink->lock);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    if (pthread_timedjoin_np(sink->thread, NULL, &deadline) != 0)
        return;
    if (sink->socket >= 0)
        close(sink->socket);
    free(sink->draft);
    free(sink);
}
