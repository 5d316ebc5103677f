#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <strings.h>

#include <weir/store.h>

#include "cli/command.h"
#include "cli/interrupt.h"
#include "cli/message.h"
#include "cli/support.h"
#include "cli/text.h"

typedef struct service {
    weir_server_options_t options;
    weir_serve_options_t pool;
    weir_server_t *server;
    atomic_int stops; /* that have been asked for */
    atomic_bool is_over;
} service_t;

/* ---- Flags ---- */

static weir_status_t parse_pool(const arguments_t *arguments, weir_serve_options_t *pool)
{
    const char *copies = flag_value(arguments, "replicas");
    uint64_t replicas = 0;
    uint64_t seat = WEIR_UNSET;
    if (copies && strcasecmp(copies, "all") == 0)
        replicas = WEIR_EVERY_MEMBER;
    else
        TRY(flag_within(arguments, "replicas", 1, WEIR_SEATS, &replicas));
    TRY(flag_within(arguments, "seat", 0, WEIR_SEATS - 1, &seat));
    pool->persist = flag_value(arguments, "persist");
    pool->write_behind = flag_value(arguments, "write-behind");
    if (pool->write_behind && !pool->persist)
        return weir_fail(WEIR_INVALID, "--write-behind needs --persist");
    pool->replicas = (unsigned)replicas;
    pool->seat = seat == WEIR_UNSET ? WEIR_ANY_SEAT : (int)seat;
    return WEIR_OK;
}

static weir_status_t parse_server(const arguments_t *arguments, weir_server_options_t *options)
{
    TRY(flag_parse(arguments, "memory", WEIR_OPTION_SIZE, &options->memory));
    if (flag_value(arguments, "memory") && options->memory < 1 << 20)
        return weir_fail(WEIR_INVALID, "--memory is at least 1MiB");
    TRY(flag_parse(arguments, "lease", WEIR_OPTION_SECONDS, &options->lease));
    TRY(flag_parse(arguments, "timeout", WEIR_OPTION_SECONDS, &options->timeout));
    TRY(flag_ports(arguments, &options->port_first, &options->port_last));
    options->directory = flag_value(arguments, "directory");
    options->host_directory = !flag_value(arguments, "no-host");
    options->transport = flag_value(arguments, "transport");
    options->listen = flag_value(arguments, "listen");
    options->contact_group = flag_value(arguments, "group");
    options->thread = false;
    return WEIR_OK;
}

/* ---- Serving ---- */

static void *await_signals(void *context)
{
    service_t *service = context;
    for (interrupt_await(); !service->is_over; interrupt_await()) {
        service->stops++;
        weir_server_interrupt(service->server);
    }
    return NULL;
}

static weir_status_t join_pools(const service_t *service, const arguments_t *arguments)
{
    words_t plugins = flag_values(arguments, "operators");
    for (size_t i = 0; i < plugins.count; i++)
        TRY(weir_server_load(service->server, plugins.items[i]));
    words_t pools = flag_values(arguments, "pool");
    for (size_t i = 0; i < pools.count && service->stops == 0; i++) {
        weir_member_t member;
        TRY(weir_server_join(service->server, pools.items[i], &service->pool));
        TRY(weir_server_status(service->server, pools.items[i], &member));
        say("serving %s at seat %d, with %s of memory", pools.items[i], member.seat,
            size_text(member.memory).s);
    }
    return WEIR_OK;
}

static weir_status_t drain(const service_t *service)
{
    const double between_looks = 0.1;
    const int looks_before_saying = 20;
    weir_status_t status;
    for (int looks = 1;
         (status = weir_server_drain(service->server, NULL, between_looks)) == WEIR_TIMEOUT;
         looks++) {
        if (service->stops > 1)
            return weir_fail(WEIR_CANCELLED, "stopped at once: %s", weir_last_error());
        if (looks == looks_before_saying)
            say("%s; another signal stops at once", weir_last_error());
    }
    return status;
}

static weir_status_t serve(service_t *service, const arguments_t *arguments)
{
    pthread_t listener;
    if (pthread_create(&listener, NULL, await_signals, service) != 0)
        return weir_fail(WEIR_NO_MEMORY, "cannot start a thread");
    weir_status_t status = join_pools(service, arguments);
    if (status == WEIR_OK) {
        weir_server_run(service->server, WEIR_FOREVER);
        status = drain(service);
    }
    service->is_over = true;
    pthread_kill(listener, SIGINT);
    pthread_join(listener, NULL);
    return status;
}

static int run(const arguments_t *arguments)
{
    service_t service = {.options = WEIR_SERVER_OPTIONS_INIT, .pool = WEIR_SERVE_OPTIONS_INIT};
    if (flag_values(arguments, "pool").count == 0)
        return misuse(arguments->command, "name a pool to serve, as in --pool /job7/pool");
    if (parse_server(arguments, &service.options) != WEIR_OK ||
        parse_pool(arguments, &service.pool) != WEIR_OK)
        return misuse(arguments->command, "%s", weir_last_error());

    allow_descriptors(UINT64_MAX); /* for its clients, and the other members */
    interrupt_block();
    weir_status_t status = weir_server_open(&service.server, &service.options);
    if (status == WEIR_OK)
        status = serve(&service, arguments);
    weir_server_close(service.server);
    return conclude(status);
}

const command_t serve_command = {
    .name = "serve",
    .operands = "--pool /POOL",
    .summary = "Hold a share of one or more pools in memory",
    .details = "SIGTERM or SIGINT hands its rows to the other members and ends it; a second one\n"
               "ends it at once. The rows of a pool's last member go with it, unless they persist.",
    .flags =
        {
            {"pool", "/POOL", "a pool to join, which is made if need be", .repeats = true},
            {"memory", "SIZE", "the budget for all its pools (half of this node's)", false},
            {"replicas", "N", "copies of each row, or all for one on every member (1)", false},
            {"seat", "N", "its number in each pool (the lowest that is free)", false},
            {"persist", "PLACE",
             "keep the values in a folder that all members see, or rados://POOL", false},
            {"write-behind", NULL, "acknowledge a change before it is persisted", false},
            {"operators", "PLUGIN", "a plugin to load, by name or by path", .repeats = true},
            DIRECTORY_FLAG,
            {"no-host", NULL, "never host the state folder", false},
            {"lease", "TIME", "how long it may be silent before its pools go on without it (10s)",
             false},
            {"timeout", "TIME", "how long to wait for the directory or a silent client (60s)",
             false},
            TRANSPORT_FLAG,
            LISTENING_FLAGS,
        },
    .run = run,
};
