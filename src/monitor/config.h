/* A hub's settings. */
#ifndef WEIR_MONITOR_CONFIG_H
#define WEIR_MONITOR_CONFIG_H

#include "monitor/sampler.h"

/* What can be changed while it runs, in seconds. */
typedef struct pace {
    double interval;
    double classes[CLASS_COUNT]; /* 0 is off, and less follows `interval` */
    double stale;                /* less than 0 follows it too */
} pace_t;

typedef struct threshold {
    const char *title, *by, *name, *metric;
    double bounds[3]; /* for each level; INFINITY if it has none */
    double hysteresis;
} threshold_t;

enum { JOBS_NONE, JOBS_SLURM, JOBS_ALPS };

typedef struct config {
    pace_t pace;
    int jobs;
    const char *jobs_command, *notices, *syslog;
    double jobs_interval;
    ARRAY_OF(threshold_t) thresholds;
    scratch_t memory;
} config_t;

/* `path` may be NULL. hub_config_free() is due even after a failure. */
weir_status_t hub_config_read(config_t *config, const char *path);
void hub_config_free(config_t *config);

/* Applies "io=1s lock=off": all of it, or nothing. */
weir_status_t pace_change(pace_t *pace, const char *settings);
double pace_of(const pace_t *pace, class_t class);
double pace_stale(const pace_t *pace);
short_text_t pace_text(const pace_t *pace);

#endif
