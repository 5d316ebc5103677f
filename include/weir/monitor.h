/* The monitor: the load on Lustre and on hosts, and the jobs that cause it. This is what `weir mon`
 * is made of, and docs/monitor.md is the guide. Link with -lweir-monitor. */
#ifndef WEIR_MONITOR_H
#define WEIR_MONITOR_H

#include <weir/overlay.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The numbers are those of a Nagios plugin's exit status. */
typedef enum weir_level {
    WEIR_LEVEL_OK = 0,
    WEIR_LEVEL_NOTICE = 1,
    WEIR_LEVEL_CRITICAL = 2,
    WEIR_LEVEL_UNKNOWN = 3 /* the figures are stale */
} weir_level_t;

/* "OK", "NOTICE", "CRITICAL" or "UNKNOWN". */
WEIR_API const char *weir_level_name(weir_level_t level);

/* ---- Metrics. Only Weir makes these structs, so they can grow ---- */

typedef enum weir_metric_kind {
    WEIR_METRIC_GAUGE = 0,
    WEIR_METRIC_COUNTER = 1,
    WEIR_METRIC_RATE = 2 /* for each second */
} weir_metric_kind_t;

/* Its texts are printable ASCII, with \xNN for any other byte, and "" where they do not apply. */
typedef struct weir_metric {
    const char *group, *name; /* what it is of: "llite" and a mount, or "user" and a user */
    const char *job;          /* whose share of that it is */
    const char *metric;
    const char *host;           /* that read it, if it is raw */
    const char *user, *project; /* of the job */
    weir_metric_kind_t kind;
    weir_level_t level;
    double value;
    uint64_t count; /* a counter's value, exactly */
} weir_metric_t;

typedef struct weir_metrics {
    const weir_metric_t *const *items; /* by host, group, name, job and metric */
    size_t count;
    double time; /* seconds since 1970 */

    /* Of a hub's metrics. Those that are stale have no items. */
    weir_level_t level;
    double age;
    uint64_t collectors, missing;
    const char *alerts;   /* a line for each cause of the level, the worst first */
    const char *settings; /* the intervals in force, as "io=10s meta=off" */
} weir_metrics_t;

/* NULL is ignored. */
WEIR_API void weir_metrics_free(const weir_metrics_t *metrics);

/* ---- Asking a running monitor ---- */

/* One thread at a time may use a monitor. Its calls fail with WEIR_NOT_FOUND if the session has no
 * hub, and may be repeated after that or WEIR_TIMEOUT. */
typedef struct weir_monitor weir_monitor_t;

/* The arguments are as for weir_tree_attach(). */
WEIR_API weir_status_t weir_monitor_open(weir_monitor_t **monitor, const char *session,
                                         const weir_tree_options_t *options);
/* NULL is ignored. */
WEIR_API void weir_monitor_close(weir_monitor_t *monitor);

typedef struct weir_load {
    size_t size; /* sizeof(weir_load_t) */

    weir_level_t level;             /* with WEIR_LEVEL_UNKNOWN, the figures are 0 */
    double age;                     /* seconds since they were gathered */
    double read_bytes, write_bytes; /* a second: of the file system, or of the host's disks */
    double operations;              /* on metadata, a second */
    double busy, cpu;               /* from 0 to 1: a host's busiest disk, and its processors */
} weir_load_t;

#define WEIR_LOAD_INIT                                                                             \
    {                                                                                              \
        .size = sizeof(weir_load_t)                                                                \
    }

/* The latest load of a Lustre file system, by name, or with NULL of this host. It takes one round
 * trip. Fails with WEIR_NOT_FOUND also if no collector reports on it. */
WEIR_API weir_status_t weir_monitor_load(weir_monitor_t *monitor, const char *filesystem,
                                         double timeout, weir_load_t *load);

/* The hub's latest sums: of one group and one name, or with NULL of all. */
WEIR_API weir_status_t weir_monitor_latest(weir_monitor_t *monitor, const char *group,
                                           const char *name, double timeout,
                                           const weir_metrics_t **metrics);

/* Has the collectors on a list of hosts, such as "node[01-16]", take a sample now. It needs no hub.
 * Those that did not answer in time are counted in `missing` and named in `alerts`. */
WEIR_API weir_status_t weir_monitor_query(weir_monitor_t *monitor, const char *hosts,
                                          const char *classes, double timeout,
                                          const weir_metrics_t **metrics);

/* Changes intervals, all or none: "io=1s lock=off interval=2s". */
WEIR_API weir_status_t weir_monitor_set(weir_monitor_t *monitor, const char *settings,
                                        double timeout);

/* ---- Being part of one ---- */

typedef struct weir_monitor_options {
    size_t size; /* sizeof(weir_monitor_options_t) */

    const char *session;             /* as for weir_tree_attach() */
    const weir_tree_options_t *tree; /* likewise */
    const char *root;                /* the folder that holds proc/ and sys/; NULL: "/" */
    const char *host;                /* NULL: this one's name, up to its first dot */
    const char *classes;             /* of a sample, as "io,meta"; NULL: all */
    const char *config;              /* a hub's file, or NULL */

    /* Called once attached, and then about once a second or more often. A hub passes each new set
     * of sums, valid for the call, and otherwise NULL. A failure ends the run, as its result. */
    weir_status_t (*turn)(const weir_metrics_t *metrics, void *context);
    void *context;
} weir_monitor_options_t;

#define WEIR_MONITOR(...) WEIR_SIZED(weir_monitor_options_t, __VA_ARGS__)

/* Reads this node's raw counters, with no session. A file that cannot be used is logged. */
WEIR_API weir_status_t weir_monitor_sample(const weir_monitor_options_t *options,
                                           const weir_metrics_t **metrics);

/* Run a node's collector, and a session's hub. They give WEIR_END when the session is brought down.
 * A second hub fails with WEIR_BUSY. */
WEIR_API weir_status_t weir_monitor_collect(const weir_monitor_options_t *options);
WEIR_API weir_status_t weir_monitor_serve(const weir_monitor_options_t *options);

#ifdef __cplusplus
}
#endif

#endif
