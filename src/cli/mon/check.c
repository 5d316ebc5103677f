/* `weir mon check`: a Nagios plugin. */
#include <jansson.h>
#include <time.h>

#include "cli/mon/mon.h"

static int report(const weir_metrics_t *metrics)
{
    weir_level_t level = metrics->level;
    const char *at = metrics->alerts + strcspn(metrics->alerts, " ");
    printf("WEIR %s -", level == WEIR_LEVEL_NOTICE ? "WARNING" : weir_level_name(level));
    if (!*at)
        fputs(" no threshold is reached", stdout);
    for (; *at && *at != '\n'; at++)
        putchar(*at == '|' ? '/' : *at);
    printf(" | collectors=%zu missing=%zu age=%.1fs\n", (size_t)metrics->collectors,
           (size_t)metrics->missing, metrics->age);
    print_alerts(at + (*at == '\n'), 20, '/');
    return (int)level;
}

static int report_failure(void)
{
    print_line("WEIR UNKNOWN - %s", weir_last_error());
    return WEIR_LEVEL_UNKNOWN;
}

/* The head borrows its text from the document. */
static weir_status_t read_head(const char *path, json_t *document, weir_metrics_t *head)
{
    double version = json_number_value(json_object_get(document, "version")), collectors, missing;
    const char *level, *stale;
    if (version > 1)
        return weir_fail(WEIR_UNSUPPORTED, "'%s' is of version %g, which needs a later Weir", path,
                         version);
    if (json_unpack(document, "{s:F,s:s,s:F,s:F,s:s,s:s}", "time", &head->time, "level", &level,
                    "collectors", &collectors, "missing", &missing, "settings", &head->settings,
                    "alerts", &head->alerts) != 0 ||
        !(stale = strstr(head->settings, "stale=")) || MIN(collectors, missing) < 0 ||
        MAX(collectors, missing) > UINT32_MAX)
        return weir_fail(WEIR_CORRUPT, "'%s' is not what a hub's --export json:FILE writes", path);
    head->collectors = (uint64_t)collectors;
    head->missing = (uint64_t)missing;
    while (head->level < WEIR_LEVEL_UNKNOWN && strcmp(level, weir_level_name(head->level)) != 0)
        head->level++;

    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double age = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec - head->time;
    double limit = strtod(stale + strlen("stale="), NULL);
    if (age > limit)
        return weir_fail(WEIR_TIMEOUT, "the figures in '%s' are stale: %.1f s old", path, age);
    if (-age > limit) /* they would pass for fresh long after their hub had died */
        return weir_fail(WEIR_INVALID, "the figures in '%s' are %.1f s ahead of this host's clock",
                         path, -age);
    head->age = MAX(age, 0);
    return WEIR_OK;
}

static int check_file(const char *path)
{
    json_error_t error;
    json_t *document = json_load_file(path, JSON_DECODE_INT_AS_REAL, &error);
    weir_metrics_t head = {.alerts = ""};
    weir_status_t status =
        document ? read_head(path, document, &head)
                 : weir_fail(WEIR_CORRUPT, "cannot read '%s' as JSON: %s", path, error.text);
    int level = status == WEIR_OK ? report(&head) : report_failure();
    json_decref(document);
    return level;
}

int mon_check(mon_job_t *job)
{
    if (job->operands.count)
        return check_file(job->operands.items[0]);
    const weir_metrics_t *metrics;
    if (mon_fetch(job, "system", NULL, &metrics) != WEIR_OK)
        return report_failure();
    int level = report(metrics);
    weir_metrics_free(metrics);
    return level;
}
