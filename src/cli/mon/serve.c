/* `weir mon serve`: the hub, with its exports. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <signal.h>
#include <unistd.h>

#include "cli/interrupt.h"
#include "cli/mon/module/endpoint.h"
#include "cli/mon/mon.h"

typedef struct exports {
    sink_t **sinks;
    size_t count;
    const endpoint_module_t *endpoint;
    bool has_begun;
} exports_t;

static weir_status_t listen_at(const char *place, int *fd)
{
    struct addrinfo *address = NULL;
    TRY(address_resolve(place, &address));
    *fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    char host[NI_MAXHOST], port[NI_MAXSERV];
    weir_status_t status = WEIR_OK;
    if (*fd < 0 || setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(*fd, address->ai_addr, address->ai_addrlen) || listen(*fd, SOMAXCONN) ||
        getsockname(*fd, address->ai_addr, &address->ai_addrlen) ||
        getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV))
        status = weir_fail(WEIR_IO, "cannot listen at %s: %s", place, strerror(errno));
    else if (address->ai_family == AF_INET6)
        say("metrics are at http://[%s]:%s/metrics", host, port);
    else
        say("metrics are at http://%s:%s/metrics", host, port);
    freeaddrinfo(address);
    return status;
}

static weir_status_t open_endpoint(exports_t *exports, const char *place)
{
    void *handle = dlopen(beside_library("weir/command/endpoint.so").s, RTLD_NOW);
    const endpoint_module_t *module = handle ? dlsym(handle, "weir_endpoint_module") : NULL;
    if (!module)
        return weir_fail(WEIR_UNSUPPORTED,
                         "for --prometheus, build Weir with libmicrohttpd-dev (%s)", dlerror());
    int fd = -1;
    TRY(listen_at(place, &fd));
    if (!module->start(fd))
        return weir_fail(WEIR_IO, "cannot serve HTTP at %s", place);
    exports->endpoint = module;
    return WEIR_OK;
}

static weir_status_t turn(const weir_metrics_t *metrics, void *context)
{
    exports_t *exports = context;
    for (size_t i = 0; metrics && i < exports->count; i++)
        sink_offer(exports->sinks[i], metrics);
    if (metrics && exports->endpoint) {
        size_t size;
        char *text = format_text(write_prometheus, metrics, &size);
        exports->endpoint->publish(text, size);
    }
    if (!exports->has_begun)
        say("the hub is up");
    exports->has_begun = true;
    return interrupt_check();
}

static weir_status_t serve(mon_job_t *job, exports_t *exports, words_t places)
{
    for (; exports->count < places.count; exports->count++)
        TRY(sink_open(&exports->sinks[exports->count], places.items[exports->count]));
    if (flag_value(job->arguments, "prometheus"))
        TRY(open_endpoint(exports, flag_value(job->arguments, "prometheus")));
    job->options.turn = turn;
    job->options.context = exports;
    interrupt_catch();
    signal(SIGCHLD, SIG_DFL); /* the hub waits for the scheduler's command */
    double began = seconds_now();
    return mon_ended(weir_monitor_serve(&job->options), "hub", began);
}

int mon_serve(mon_job_t *job)
{
    words_t places = flag_values(job->arguments, "export");
    exports_t exports = {.sinks = must(calloc(places.count + 1, sizeof(sink_t *)))};
    int exit_status = conclude(serve(job, &exports, places));
    for (size_t i = 0; i < exports.count; i++)
        sink_close(exports.sinks[i]);
    if (exports.endpoint)
        exports.endpoint->stop();
    free(exports.sinks);
    return exit_status;
}
