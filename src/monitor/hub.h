/* A session's hub: it gathers the sums and judges them, while its desk answers clients. */
#ifndef WEIR_MONITOR_HUB_H
#define WEIR_MONITOR_HUB_H

#include <stdatomic.h>

#include <weir/launch.h>

#include "monitor/alerts.h"
#include "monitor/protocol.h"

typedef struct hub {
    weir_monitor_options_t options;
    link_t nodes, desk;
    atomic_bool is_closing;
    _Atomic weir_status_t desk_status; /* why its thread has ended */

    pthread_mutex_t lock; /* for these, which the desk shares */
    config_t config;
    jobs_t jobs;
    sheet_t view;
    alerts_t alerts;
    double gathered_at, time; /* 0 until a collector has answered */
    uint64_t collectors, missing;

    weir_process_t *lookup; /* of the jobs, while it runs */
    double looked_up_at;
    bool lookup_has_failed;
    weir_buffer_t table;
    uint64_t table_number;
    bool table_is_wanted;

    double asked_at, surveyed_at;
    bool is_asking, was_stale;
    short_text_t domains[WEIR_TREE_DOMAINS_MAX];
} hub_t;

/* These two need the lock. "" is every group or name. */
bool hub_is_stale(const hub_t *hub);
void hub_describe(const hub_t *hub, const char *group, const char *name, weir_buffer_t *out);

/* The desk's thread. */
void *desk_run(void *hub);

/* Starts or finishes asking the scheduler for its jobs, without waiting. */
weir_status_t lookup_advance(hub_t *hub);

#endif
