/* The state of the machines: Slurm's queues, and the monitor's metrics. */
#include <weir/monitor.h>

#include "web/api/routes.h"
#include "web/server/program.h"
#include "web/server/store.h"

/* In seconds. */
#define SLURM_PATIENCE 20.0
#define MONITOR_PATIENCE 3.0

enum { MOST_ROWS = 5000 };

static weir_status_t reply_if_available(request_t *request, weir_status_t status, json_t *answer)
{
    json_object_set_new(answer, "available", json_boolean(status == WEIR_OK));
    if (status != WEIR_OK)
        json_object_set_new(answer, "error", error_json());
    return reply_json(request, answer);
}

/* Appends an object for each line of fields parted by bars. The last field may hold bars itself. */
static weir_status_t ask_slurm(const json_t *machine, const char *program, const char *format,
                               const char *const *keys, json_t *rows, bool *truncated)
{
    outcome_t outcome;
    weir_status_t status =
        program_run(machine, (const char *const[]){program, "--noheader", format, NULL}, NULL,
                    SLURM_PATIENCE, &outcome);
    char *rest = status == WEIR_OK ? (char *)outcome.output.data : NULL;
    for (char *line; json_array_size(rows) < MOST_ROWS && (line = strsep(&rest, "\n"));) {
        json_t *row = json_object();
        const char *const *key = keys;
        for (; *key && line; key++)
            json_object_set_new(row, *key, text_json(strsep(&line, key[1] ? "|" : "")));
        json_array_append_new(*key ? NULL : rows, row);
    }
    *truncated |= rest && *rest;
    weir_buffer_free(&outcome.output);
    return status;
}

static weir_status_t get_queue(request_t *request)
{
    static const char *const job_keys[] = {"id",    "user",  "partition", "state", "time",
                                           "limit", "nodes", "reason",    "name",  NULL};
    static const char *const partition_keys[] = {"name",  "available", "limit",
                                                 "nodes", "state",     NULL};
    json_t *machine = NULL;
    if (parameter(request, "machine"))
        TRY(store_read("machines", parameter(request, "machine"), &machine));
    json_t *jobs = json_array(), *partitions = json_array();
    bool truncated = false;
    weir_status_t status = ask_slurm(machine, "squeue", "--format=%i|%u|%P|%T|%M|%l|%D|%R|%j",
                                     job_keys, jobs, &truncated);
    if (status == WEIR_OK)
        status = ask_slurm(machine, "sinfo", "--format=%P|%a|%l|%D|%T", partition_keys, partitions,
                           &truncated);
    json_t *answer =
        OBJECT("host", text_json(machine ? field_text(machine, "host") : site.host), "jobs", jobs,
               "partitions", partitions, "truncated", json_boolean(truncated));
    json_decref(machine);
    return reply_if_available(request, status, answer);
}

#ifdef WEIR_HAS_MONITOR
static json_t *metric_json(const weir_metric_t *metric)
{
    static const char *const kinds[] = {"gauge", "counter", "rate"};
    return OBJECT("group", text_json(metric->group), "name", text_json(metric->name), "job",
                  text_json(metric->job), "user", text_json(metric->user), "metric",
                  text_json(metric->metric), "kind",
                  text_json(metric->kind < COUNT_OF(kinds) ? kinds[metric->kind] : NULL), "level",
                  text_json(weir_level_name(metric->level)), "value", number_json(metric->value));
}

static void add_metrics(json_t *answer, const weir_metrics_t *metrics)
{
    json_t *items = json_object_get(answer, "metrics"), *alerts = json_object_get(answer, "alerts");
    for (size_t i = 0; i < MIN(metrics->count, MOST_ROWS); i++)
        json_array_append_new(items, metric_json(metrics->items[i]));
    for (const char *line = metrics->alerts; line && *line; line += strspn(line, "\n")) {
        json_array_append_new(alerts, bytes_json(line, strcspn(line, "\n")));
        line += strcspn(line, "\n");
    }
    json_object_update_new(
        answer, OBJECT("level", text_json(weir_level_name(metrics->level)), "time",
                       number_json(metrics->time), "age", number_json(metrics->age), "collectors",
                       count_json(metrics->collectors), "missing", count_json(metrics->missing),
                       "truncated", json_boolean(metrics->count > MOST_ROWS)));
}

static weir_status_t ask_monitor(const request_t *request, json_t *answer)
{
    if (!site.session && !getenv("WEIR_TREE_SESSION"))
        return fail(WEIR_NOT_FOUND, "no monitor is named; start `weir web` with --session NAME");
    weir_monitor_t *monitor;
    const weir_metrics_t *metrics = NULL;
    TRY(weir_monitor_open(&monitor, site.session, NULL));
    failure_t failure = {0};
    if (failure_keep(&failure, weir_monitor_latest(monitor, parameter(request, "group"),
                                                   parameter(request, "name"), MONITOR_PATIENCE,
                                                   &metrics)) == WEIR_OK)
        add_metrics(answer, metrics);
    weir_metrics_free(metrics);
    weir_monitor_close(monitor);
    return failure_raise(&failure);
}
#else
static weir_status_t ask_monitor(const request_t *request, json_t *answer)
{
    (void)request, (void)answer;
    return fail(WEIR_UNSUPPORTED, "for the monitor, build Weir with libgraphviz-dev");
}
#endif

static weir_status_t get_monitor(request_t *request)
{
    json_t *answer =
        OBJECT("metrics", json_array(), "alerts", json_array(), "truncated", json_false());
    return reply_if_available(request, ask_monitor(request, answer), answer);
}

const route_t machine_routes[] = {
    {"GET", "queue", ROLE_OWNER, "machine", get_queue, LOAD_LIGHT},
    {"GET", "monitor", ROLE_OWNER, "group name", get_monitor, LOAD_LIGHT},
    {0},
};
