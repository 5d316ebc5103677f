#include "cli/mon/mon.h"

#include <openssl/crypto.h>
#include <strings.h>
#include <unistd.h>

#include "cli/interrupt.h"
#include "cli/progress.h"
#include "cli/table.h"
#include "cli/usage.h"

weir_status_t mon_open(mon_job_t *job)
{
    return job->monitor ? WEIR_OK
                        : weir_monitor_open(&job->monitor, job->options.session, &job->tree);
}

weir_status_t mon_fetch(mon_job_t *job, const char *group, const char *name,
                        const weir_metrics_t **metrics)
{
    TRY(mon_open(job));
    return weir_monitor_latest(job->monitor, group, name, job->timeout, metrics);
}

static int print_raw(const mon_job_t *job, weir_status_t status, const weir_metrics_t *metrics)
{
    if (status != WEIR_OK)
        return conclude(status);
    table_t table = {.columns = 6};
    for (size_t i = 0; !job->format && i < metrics->count; i++) {
        const weir_metric_t *row = metrics->items[i];
        figure_t figure = figure_of(row);
        const char *cells[] = {row->host, row->group, row->name, row->job, row->metric, figure.s};
        for (size_t j = 0; j < COUNT_OF(cells); j++)
            table_cell(&table, "%s", cells[j]);
    }
    if (job->format)
        job->format(stdout, metrics);
    else
        table_print(&table);
    if (metrics->missing)
        status = weir_fail(WEIR_TIMEOUT, "%s", metrics->alerts);
    weir_metrics_free(metrics);
    return conclude(status);
}

static int sample(mon_job_t *job)
{
    const weir_metrics_t *metrics;
    weir_status_t status = weir_monitor_sample(&job->options, &metrics);
    return print_raw(job, status, metrics);
}

static int query(mon_job_t *job)
{
    const weir_metrics_t *metrics = NULL;
    weir_status_t status = mon_open(job);
    if (status == WEIR_OK)
        status = weir_monitor_query(job->monitor, job->operands.items[0], job->options.classes,
                                    job->timeout, &metrics);
    return print_raw(job, status, metrics);
}

weir_status_t mon_ended(weir_status_t status, const char *role, double began)
{
    if (status != WEIR_END && status != WEIR_CANCELLED)
        return status;
    report_usage(role, began);
    return WEIR_OK;
}

static weir_status_t collecting(const weir_metrics_t *metrics, void *has_begun)
{
    (void)metrics;
    if (!*(bool *)has_begun)
        say("collecting");
    *(bool *)has_begun = true;
    return interrupt_check();
}

static int collect(mon_job_t *job)
{
    /* All that a collector asks of OpenSSL is an HMAC, and these tables take half a MiB. */
    OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CRYPTO_STRINGS | OPENSSL_INIT_NO_ADD_ALL_CIPHERS |
                            OPENSSL_INIT_NO_ADD_ALL_DIGESTS,
                        NULL);
    weir_monitor_options_t options = job->options;
    options.turn = collecting;
    options.context = &(bool){false};
    interrupt_catch();
    double began = seconds_now();
    return conclude(mon_ended(weir_monitor_collect(&options), "collector", began));
}

/* A script that starts the hub may well come here first. */
static weir_status_t set_once_served(mon_job_t *job, const char *settings)
{
    double began = seconds_now();
    weir_status_t status;
    for (int tries = 0;
         (status = weir_monitor_set(job->monitor, settings, job->timeout)) == WEIR_NOT_FOUND &&
         (job->timeout < 0 || seconds_now() - began < job->timeout);
         tries++) {
        if (tries == 4)
            say("waiting for a hub");
        usleep(50000);
    }
    return status;
}

static int set(mon_job_t *job)
{
    weir_buffer_t settings = {0};
    for (size_t i = 0; i < job->operands.count; i++) {
        weir_buffer_raw(&settings, job->operands.items[i], strlen(job->operands.items[i]));
        weir_buffer_u8(&settings, i + 1 < job->operands.count ? ' ' : 0);
    }
    weir_status_t status = mon_open(job);
    if (status == WEIR_OK)
        status = set_once_served(job, must(settings.failed ? NULL : settings.data));
    weir_buffer_free(&settings);
    return conclude(status);
}

typedef struct task {
    action_t action;
    const char *format; /* the usual one */
    int (*run)(mon_job_t *job);
} task_t;

#define ATTACH "session state "

static const task_t tasks[] = {
    {{"sample", "", 0, 0, "root host classes format json",
      .help = "print this node's raw counters, now; it needs no session"},
     "json",
     sample},
    {{"collect", "", 0, 0, ATTACH "root host",
      .help = "be this node's collector, in a session of `weir tree`"},
     "table",
     collect},
    {{"serve", "", 0, 0, ATTACH "config export prometheus",
      .help = "be the session's hub, which gathers, judges and exports"},
     "table",
     mon_serve},
    {{"status", "", 0, 0, ATTACH "timeout by name format json",
      .help = "show the load on each system, file system and server"},
     "table",
     mon_status},
    {{"top", "", 0, 0, ATTACH "timeout by name sort times interval",
      .help = "show the busiest jobs, live on a terminal"},
     "table",
     mon_top},
    /* To Nagios, the usual status of a misuse would mean CRITICAL. */
    {{"check", "[FILE]", 0, 1, ATTACH "timeout",
      .help = "be a Nagios plugin, on the hub or on the JSON file that it exports",
      .misused = WEIR_LEVEL_UNKNOWN},
     "table",
     mon_check},
    {{"query", "HOSTS", 1, 1, ATTACH "timeout classes format json",
      .help = "print the raw counters of such as node[01-04], now"},
     "json",
     query},
    {{"set", "KEY=VALUE...", 1, SIZE_MAX, ATTACH "timeout",
      .help = "change intervals and classes: interval=2s io=1s lock=off"},
     "table",
     set},
};

static weir_status_t parse(mon_job_t *job, const task_t *task)
{
    const arguments_t *arguments = job->arguments;
    TRY(flag_parse(arguments, "timeout", WEIR_OPTION_SECONDS, &job->timeout));
    TRY(flag_parse(arguments, "interval", WEIR_OPTION_SECONDS, &job->every));
    TRY(flag_within(arguments, "times", 1, UINT64_MAX, &job->count));
    if (job->every < 0.01 || job->every > 86400)
        return weir_fail(WEIR_INVALID, "--interval is from 10ms to a day");
    const char *sort = flag_value(arguments, "sort"), *format = flag_value(arguments, "format");
    static const char *const sorts[] = {"read_bytes", "write_bytes", "operations",
                                        "full",       "cpu",         "busy"};
    bool is_known = !sort;
    for (size_t i = 0; i < COUNT_OF(sorts); i++)
        is_known = is_known || strcmp(sort, sorts[i]) == 0;
    if (!is_known)
        return weir_fail(WEIR_INVALID,
                         "--sort is read_bytes, write_bytes, operations, full, cpu or busy");
    job->tree.state = flag_value(arguments, "state");
    job->options =
        *WEIR_MONITOR(.session = flag_value(arguments, "session"), .tree = &job->tree,
                      .root = flag_value(arguments, "root"), .host = flag_value(arguments, "host"),
                      .classes = flag_value(arguments, "classes"),
                      .config = flag_value(arguments, "config"));
    if (format && flag_value(arguments, "json"))
        return weir_fail(WEIR_INVALID, "give --format or --json, not both");
    format = format ? format : flag_value(arguments, "json") ? "json" : task->format;
    return strcasecmp(format, "table") == 0 ? WEIR_OK : format_find(format, &job->format);
}

static int run(const arguments_t *arguments)
{
    const task_t *task = (const task_t *)arguments->command->action;
    mon_job_t job = {arguments,
                     {arguments->operands.items + 1, arguments->operands.count - 1},
                     WEIR_TREE_OPTIONS_INIT,
                     .timeout = 10,
                     .every = 2};
    if (parse(&job, task) != WEIR_OK)
        return misuse(arguments->command, "%s", weir_last_error());
    int exit_status = task->run(&job);
    weir_monitor_close(job.monitor);
    return exit_status;
}

const command_t mon_command = {
    .name = "mon",
    .summary = "Watch the load on Lustre and on hosts, and name the jobs behind it",
    .details = "The classes are io, meta, load, rpc, lock, job_stats and process.",
    .actions = ACTIONS(tasks),
    .flags =
        {
            {"session", "NAME", "the session ($WEIR_TREE_SESSION)", false},
            {"format", "FORMAT", "json, xml, yaml, prometheus or table", false},
            {"json", NULL, "print it as JSON, as --format json does", false},
            {"root", "DIR", "the folder that holds proc/ and sys/ (/)", false},
            {"host", "NAME", "this node's name, as the scheduler has it", false},
            {"classes", "LIST", "only these, such as io,meta", false},
            {"by", "GROUP", "job, user, project, system, filesystem, server, target or host",
             false},
            {"name", "NAME", "only this one; top lists the jobs on that server", false},
            {"sort", "KEY", "read_bytes, write_bytes, operations, full, cpu or busy", false},
            {"times", "N", "how many screens (endless on a terminal, or else 1)", false},
            {"interval", "TIME", "between them (2s)", false},
            {"config", "FILE", "intervals, the scheduler, thresholds and notices", false},
            {"export", "TO", "to FORMAT:FILE or FORMAT:tcp://HOST:PORT", true},
            {"prometheus", "PORT", "/metrics on loopback, or at ADDRESS:PORT", false},
            {"timeout", "TIME", "how long to wait for an answer (10s)", false},
            {"state", "DIR", "where sessions are ($WEIR_TREE_STATE, /tmp/weir-UID)", false},
        },
    .run = run,
};
