#include "monitor/alerts.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#include "monitor/metrics.h"

enum { JOBS_NAMED = 3 };

static short_text_t amount_text(const char *metric, const entry_t *entry, double value)
{
    short_text_t text;
    const char *unit = entry->kind == WEIR_METRIC_RATE ? "/s" : "";
    if (strstr(metric, "_bytes"))
        snprintf(text.s, sizeof text.s, "%.40s%s", size_text((uint64_t)MIN(value, 1e19)).s, unit);
    else
        snprintf(text.s, sizeof text.s, "%.*f%s", value < 100 ? 2 : 0, MIN(value, 1e19), unit);
    return text;
}

static void print_owner(weir_buffer_t *out, const jobs_t *jobs, const char *id)
{
    const job_t *job = jobs_find(jobs, id);
    if (job)
        buffer_print(out, " (%s%s%s)", job->user, *job->project ? ", " : "", job->project);
}

/* The jobs' shares of a subject follow its own rows. */
static void print_culprits(weir_buffer_t *out, const jobs_t *jobs, const sheet_t *view, size_t at,
                           fields_t subject)
{
    const entry_t *worst[JOBS_NAMED] = {0};
    char room[KEY_SIZE];
    for (; at < view->entries.count; at++) {
        const entry_t *entry = view->entries.items[at];
        fields_t key = key_split(entry->key, room);
        if (!is(key.group, subject.group) || !is(key.name, subject.name))
            break;
        for (size_t i = 0; i < JOBS_NAMED && entry && *key.job; i++) {
            if (is(key.metric, subject.metric) && (!worst[i] || entry->value > worst[i]->value)) {
                const entry_t *lesser = worst[i];
                worst[i] = entry;
                entry = lesser;
            }
        }
    }
    for (size_t i = 0; i < JOBS_NAMED && worst[i]; i++) {
        const char *id = key_split(worst[i]->key, room).job;
        buffer_print(out, "%s job %s", i ? "," : "; from", id);
        print_owner(out, jobs, id);
        buffer_print(out, " at %s", amount_text(subject.metric, worst[i], worst[i]->value).s);
    }
}

static weir_level_t level_of(const threshold_t *threshold, double value, weir_level_t before)
{
    weir_level_t level = WEIR_LEVEL_CRITICAL;
    while (level > WEIR_LEVEL_OK &&
           value < threshold->bounds[level] * (before >= level ? 1 - threshold->hysteresis : 1))
        level--;
    return level;
}

void alerts_judge(alerts_t *alerts, const config_t *config, const jobs_t *jobs, sheet_t *view,
                  weir_buffer_t *notices)
{
    alerts_t now = {0};
    weir_buffer_t lesser = {0};
    char room[KEY_SIZE];
    for (size_t i = 0; i < view->entries.count; i++) {
        entry_t *entry = view->entries.items[i];
        fields_t key = key_split(entry->key, room);
        for (size_t j = 0; j < config->thresholds.count && !*key.job; j++) {
            const threshold_t *rule = &config->thresholds.items[j];
            if (!is(key.metric, rule->metric) || !is(key.group, rule->by) ||
                (rule->name && fnmatch(rule->name, key.name, 0) != 0))
                continue;
            fields_t subject = {key.group, key.name, rule->title, key.metric};
            const entry_t *old = sheet_find(&alerts->raised, subject);
            weir_level_t before = old ? old->level : WEIR_LEVEL_OK;
            weir_level_t level = level_of(rule, entry->value, before);
            entry_t *raised = level == WEIR_LEVEL_OK ? NULL : sheet_at(&now.raised, subject);
            if (!raised)
                continue;
            raised->level = level;
            entry->level = MAX(entry->level, level);
            now.level = MAX(now.level, level);
            weir_buffer_t *out = level == WEIR_LEVEL_CRITICAL ? &now.lines : &lesser;
            size_t start = out->size;
            buffer_print(out, "%s %s: %s %s", weir_level_name(level), rule->title, key.group,
                         key.name);
            if (is(key.group, "job"))
                print_owner(out, jobs, key.name);
            buffer_print(out, " has %s at %s, against %s", key.metric,
                         amount_text(key.metric, entry, entry->value).s,
                         amount_text(key.metric, entry, rule->bounds[level]).s);
            print_culprits(out, jobs, view, i, key);
            buffer_print(out, "\n");
            if (level != before && !out->failed)
                weir_buffer_raw(notices, out->data + start, out->size - start);
        }
    }
    for (size_t i = 0; i < alerts->raised.entries.count; i++) {
        const char *old = alerts->raised.entries.items[i]->key;
        fields_t key = key_split(old, room);
        if (!sheet_find_key(&now.raised, old))
            buffer_print(notices, "OK %s: %s %s has cleared\n", key.job, key.group, key.name);
    }
    buffer_append(&now.lines, buffer_contents(&lesser));
    weir_buffer_free(&lesser);
    alerts_free(alerts);
    *alerts = now;
}

void alerts_free(alerts_t *alerts)
{
    sheet_free(&alerts->raised);
    weir_buffer_free(&alerts->lines);
}

/* It is opened each time, so that it may be rotated. */
static int open_notices(const char *path)
{
    return open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
}

weir_status_t notices_check(const config_t *config)
{
    if (config->syslog && strlen(config->syslog) >= sizeof((struct sockaddr_un){0}).sun_path)
        return fail(WEIR_INVALID, "syslog: the path is too long for a socket");
    if (!config->notices)
        return WEIR_OK;
    int fd = open_notices(config->notices);
    if (fd < 0)
        return fail_errno("cannot write notices to '%s'", config->notices);
    close(fd);
    return WEIR_OK;
}

/* syslog() has one socket for the whole process, and waits without limit for a stalled daemon. */
static int open_syslog(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return fd;
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_usec = 200000},
               sizeof(struct timeval));
    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    close(fd);
    return -1;
}

static void deliver(const char *path, bool is_syslog, weir_bytes_t lines)
{
    char stamp[32];
    strftime(stamp, sizeof stamp, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    int fd = is_syslog ? open_syslog(path) : open_notices(path), written = fd;
    const char *line = lines.data, *last = line + lines.size;
    for (const char *end; written >= 0 && (end = memchr(line, '\n', (size_t)(last - line)));) {
        int length = (int)(end - line);
        int priority = *line == 'C' ? LOG_CRIT : *line == 'O' ? LOG_INFO : LOG_WARNING;
        if (is_syslog)
            written = dprintf(fd, "<%d>weir-mon[%d]: %.*s", LOG_DAEMON | priority, getpid(), length,
                              line);
        else
            written = dprintf(fd, "%s %.*s\n", stamp, length, line);
        line = end + 1;
    }
    if (written < 0) {
        status_from_errno("notices to '%s' are lost", path);
        log_warning("%s", weir_last_error());
    }
    if (fd >= 0)
        close(fd);
}

void notices_send(const config_t *config, weir_bytes_t lines)
{
    if (config->notices && lines.size > 0)
        deliver(config->notices, false, lines);
    if (config->syslog && lines.size > 0)
        deliver(config->syslog, true, lines);
}
