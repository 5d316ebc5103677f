#include "monitor/sums.h"

#include <stdio.h>

#include "monitor/reading.h"

#define TRAFFIC " read_bytes write_bytes operations "
#define GAUGES                                                                                     \
    " hosts cpu memory load busy locks unhealthy exports full size_bytes free_bytes free_files "
#define RATES                                                                                      \
    " rpcs rpc_wait lock_rpcs received_bytes sent_bytes lnet_sent_bytes lnet_received_bytes "      \
    "lnet_routed_bytes lnet_dropped lnet_errors "

typedef struct field {
    char s[FIELD_MAX + 1];
} field_t;

typedef struct adder {
    sheet_t *sums;
    const node_t *node;
    fields_t raw;
    double value;
} adder_t;

/* Of "server_write_bytes" and the like, "write_bytes"; or NULL. */
static const char *traffic_in(const char *metric)
{
    static const char *const views[] = {"server_", "client_", "process_", "disk_"};
    for (size_t i = 0; i < COUNT_OF(views); i++)
        if (after(metric, views[i]) && is_among(after(metric, views[i]), TRAFFIC))
            return after(metric, views[i]);
    return NULL;
}

bool is_metric(const char *name)
{
    return traffic_in(name) || is_among(name, TRAFFIC GAUGES RATES);
}

const char *groups_of(const char *metric)
{
    if (after(metric, "process_"))
        return " system host job user project ";
    if (after(metric, "client_"))
        return " system host job user project filesystem server ";
    if (after(metric, "server_") || is_among(metric, TRAFFIC))
        return GROUPS;
    if (is_among(metric, " rpcs rpc_wait "))
        return " system host filesystem server ";
    if (is_among(metric, " size_bytes free_bytes full free_files "))
        return " filesystem server target ";
    return is(metric, "exports") ? " target " : is(metric, "busy") ? " host " : " system host ";
}

void rates_find(sheet_t *now, const sheet_t *before)
{
    for (size_t i = 0; i < now->entries.count; i++) {
        entry_t *entry = now->entries.items[i];
        const entry_t *old = sheet_find_key(before, entry->key);
        if (entry->kind == WEIR_METRIC_COUNTER && old && entry->count >= old->count &&
            entry->read_at > old->read_at) {
            entry->value = (double)(entry->count - old->count) / (entry->read_at - old->read_at);
            entry->kind = WEIR_METRIC_RATE;
        }
    }
}

static void add(const adder_t *adder, const char *group, const char *name, const char *job,
                const char *metric)
{
    if (*name)
        sheet_add(adder->sums, (fields_t){group, name, job, metric}, adder->value);
}

static void add_to_node(const adder_t *adder, const char *metric)
{
    add(adder, "host", adder->node->host, NULL, metric);
    add(adder, "system", adder->node->system, NULL, metric);
}

/* Of "scratch-OST0003", "scratch-OST0003-osc-ffff8810" or a mount's "scratch-ffff8810". */
static field_t filesystem_of(const char *name)
{
    const char *end = strstr(name, "-OST");
    end = end ? end : strstr(name, "-MDT");
    end = end ? end : strrchr(name, '-');
    field_t text;
    snprintf(text.s, sizeof text.s, "%.*s", end ? (int)(end - name) : 0, name);
    return text;
}

static void add_to_target(const adder_t *adder, const char *metric)
{
    add(adder, "target", adder->raw.name, NULL, metric);
    add(adder, "server", adder->node->host, NULL, metric);
    add(adder, "filesystem", filesystem_of(adder->raw.name).s, NULL, metric);
}

/* Gives the id of the job that it was added to, or NULL. */
static const char *add_to_job(const adder_t *adder, const char *metric)
{
    const jobs_t *jobs = adder->node->jobs;
    const job_t *job = *adder->raw.job ? jobs_find(jobs, adder->raw.job) : jobs->alone;
    const char *id = job ? job->id : adder->raw.job;
    if (!*id || adder->value == 0)
        return NULL;
    add(adder, "job", id, NULL, metric);
    if (job) {
        add(adder, "user", job->user, NULL, metric);
        add(adder, "project", job->project, NULL, metric);
    }
    return id;
}

static void add_traffic(const adder_t *adder, const char *what)
{
    const char *group = adder->raw.group, *name = adder->raw.name, *job;
    const job_t *alone = adder->node->jobs->alone;
    char metric[64];
    snprintf(metric, sizeof metric, "%s_%s",
             is_among(group, " llite osc ")      ? "client"
             : is_among(group, " disk process ") ? group
                                                 : "server",
             what);
    if (is(group, "osc")) {
        /* Only the hub can learn which server has this target. */
        field_t target;
        const char *end = strstr(name, "-osc-");
        snprintf(target.s, sizeof target.s, "%.*s", end ? (int)(end - name) : 0, name);
        if (alone && adder->value > 0)
            add(adder, "uses", target.s, alone->id, metric);
        return;
    }
    if (!is(group, "job_stats"))
        add_to_node(adder, metric);
    if (is(group, "llite"))
        add(adder, "filesystem", filesystem_of(name).s, NULL, metric);
    if (is_among(group, " obdfilter mdt ")) {
        add_to_target(adder, metric);
        sheet_at(adder->sums, (fields_t){"serves", name, .metric = adder->node->host});
    } else if (!is(group, "disk") && (job = add_to_job(adder, metric)) && !is(group, "process")) {
        add(adder, "filesystem", filesystem_of(name).s, job, metric);
        if (is(group, "job_stats"))
            add(adder, "server", adder->node->host, job, metric);
    }
}

static void add_capacity(adder_t *adder)
{
    const char *metric = adder->raw.metric;
    bool is_ost = strstr(adder->raw.name, "-OST");
    if (is(metric, "num_exports")) {
        add(adder, "target", adder->raw.name, NULL, "exports");
    } else if (is(metric, "filesfree") && strstr(adder->raw.name, "-MDT")) {
        add_to_target(adder, "free_files");
    } else if (after(metric, "kbytes")) {
        adder->value *= 1024;
        metric = is(metric, "kbytesfree") ? "free_bytes" : "size_bytes";
        if (is_ost)
            add_to_target(adder, metric);
        else
            add(adder, "target", adder->raw.name, NULL, metric);
    }
}

static void add_requests(adder_t *adder)
{
    const char *group = adder->raw.group, *metric = "rpcs";
    if (is(adder->raw.metric, "req_waittime_sum")) {
        adder->value *= 1e-6;
        metric = "rpc_wait";
    }
    if (is(group, "ldlm")) {
        if (is(metric, "rpcs"))
            add_to_node(adder, "lock_rpcs");
        return;
    }
    add_to_node(adder, metric);
    if (is(group, "service"))
        add(adder, "server", adder->node->host, NULL, metric);
    else
        add(adder, "filesystem", filesystem_of(adder->raw.name).s, NULL, metric);
}

/* The row's value as a part of another's, or -1. */
static double share_of(const adder_t *adder, const sheet_t *rates, const char *whole)
{
    const entry_t *entry = sheet_find(rates, (fields_t){adder->raw.group, "all", NULL, whole});
    return entry && entry->value > 0 ? MIN(adder->value / entry->value, 1) : -1;
}

static void add_other(adder_t *adder, const sheet_t *rates)
{
    const char *group = adder->raw.group, *metric = adder->raw.metric;
    char name[64];
    if (is(group, "disk") && is(metric, "busy_ticks")) {
        entry_t *busy = sheet_at(adder->sums, (fields_t){"host", adder->node->host, NULL, "busy"});
        if (busy)
            busy->value = MAX(busy->value, MIN(adder->value / 1000, 1));
    } else if (is(metric, "busy_ticks")) {
        if ((adder->value = share_of(adder, rates, "ticks")) >= 0)
            add_to_node(adder, "cpu");
    } else if (is(metric, "available_bytes")) {
        if ((adder->value = 1 - share_of(adder, rates, "size_bytes")) <= 1)
            add_to_node(adder, "memory");
    } else if (is(group, "lnet")) {
        snprintf(name, sizeof name, "lnet_%s", metric);
        if (is_among(name, RATES))
            add_to_node(adder, name);
    } else if (is(group, "network") || is_among(metric, " load locks unhealthy ")) {
        add_to_node(adder, metric);
    }
}

void sums_add(sheet_t *sums, const sheet_t *rates, const node_t *node)
{
    for (size_t i = 0; i < rates->entries.count; i++) {
        const entry_t *entry = rates->entries.items[i];
        if (entry->kind == WEIR_METRIC_COUNTER)
            continue;
        char room[KEY_SIZE];
        adder_t adder = {sums, node, key_split(entry->key, room), entry->value};
        const char *group = adder.raw.group, *metric = adder.raw.metric;
        if (is_among(metric, TRAFFIC) && !is_among(group, " service mdc ldlm "))
            add_traffic(&adder, metric);
        else if (is_among(group, " llite obdfilter mdt ") && is_operation(metric))
            add_traffic(&adder, "operations");
        else if (is(group, "target"))
            add_capacity(&adder);
        else if (is_among(metric, " req_waittime req_waittime_sum "))
            add_requests(&adder);
        else
            add_other(&adder, rates);
    }
}

/* Puts what each job's clients send to a target under the server that has it. */
static void join(const sheet_t *sums, sheet_t *view)
{
    names_t servers = {0};
    scratch_t memory = {0};
    char room[KEY_SIZE];
    for (size_t i = 0; i < sums->entries.count; i++) {
        fields_t key = key_split(sums->entries.items[i]->key, room);
        if (!is(key.group, "serves"))
            continue;
        char *target = scratch_text(&memory, key.name), *host = scratch_text(&memory, key.metric);
        view->failed |= !target || !host || names_set(&servers, target, host) != WEIR_OK;
    }
    for (size_t i = 0; i < sums->entries.count; i++) {
        const entry_t *entry = sums->entries.items[i];
        fields_t key = key_split(entry->key, room);
        const char *server = is(key.group, "uses") ? names_find(&servers, key.name) : NULL;
        if (server)
            sheet_add(view, (fields_t){"server", server, key.job, key.metric}, entry->value);
        else if (is_among(key.group, GROUPS))
            sheet_add(view, key, entry->value);
    }
    names_free(&servers);
    scratch_free(&memory);
}

void sums_conclude(const sheet_t *sums, sheet_t *view)
{
    join(sums, view);
    for (size_t i = 0; i < view->entries.count; i++) {
        entry_t *entry = view->entries.items[i], *other;
        char room[KEY_SIZE];
        fields_t key = key_split(entry->key, room);
        const char *metric = key.metric;
        entry->kind = is_among(metric, GAUGES) ? WEIR_METRIC_GAUGE : WEIR_METRIC_RATE;
        if ((key.metric = traffic_in(metric))) {
            /* Each view sees the same bytes or some of them, so the greatest stands for all. */
            if ((other = sheet_at(view, key)))
                other->value = MAX(other->value, entry->value);
        } else if (is(metric, "free_bytes")) {
            key.metric = "size_bytes";
            other = sheet_find(view, key);
            key.metric = "full";
            if (other && other->value > 0)
                sheet_add(view, key, 1 - entry->value / other->value);
        } else if (is(key.group, "system") && is_among(metric, " cpu memory ")) {
            key.metric = "hosts";
            if ((other = sheet_find(view, key)))
                entry->value /= other->value;
        }
    }
    sheet_sort(view);
}
