/* A node's service. It has one thread, and copies a chunk at a time for each job in turn. */
#ifndef WEIR_TIER_SERVICE_H
#define WEIR_TIER_SERVICE_H

#include <weir/monitor.h>
#include <weir/overlay.h>
#include <weir/tier.h>

#include "base/support.h"
#include "tier/core/core.h"

enum { JOBS_MAX = 64 };  /* that drain at once on a node; others wait */
enum { BATCH_MAX = 64 }; /* drafts that are flushed together */

/* A whole draft, which has yet to be flushed and put in place. */
typedef struct filled {
    uint64_t id;
    move_t move;
    double since;
    int error;
} filled_t;

typedef struct job {
    char name[WORD_MAX];
    size_t next; /* in the queue, of the first file that may be this job's */
    bool moving;
    uint64_t id;
    move_t move;
    double due, since;
    double share, share_until; /* of the rate, as the arbiter last said */
} job_t;

typedef struct waiting {
    uint64_t id;
    char job[WORD_MAX];
} waiting_t;

typedef struct peer {
    char name[WORD_MAX];
    weir_tree_id_t id;
    double heard;
    weir_buffer_t jobs;
} peer_t;

typedef struct weir_tier_service {
    node_t node;
    int lock, tier_locks[TIERS_MAX];
    ARRAY_OF(waiting_t) queue;
    size_t admitted; /* so many of the queue have had their jobs given a place */
    job_t jobs[JOBS_MAX];
    int job_count;
    filled_t batch[BATCH_MAX];
    int batch_count;
    double batch_due;
    bool holds, must_search;
    double scan_due, retry_due, mail_due;

    bool fetching;
    move_t fetch;
    path_t next_read;

    weir_tree_service_t *overlay;
    weir_monitor_t *monitor;
    weir_tree_id_t arbiter;
    double tick_due, members_due, load_due, load_until;
    uint64_t calls;
    names_t peer_names;
    ARRAY_OF(peer_t *) peers;
} service_t;

/* config.c */
weir_status_t settings_read(const char *file, settings_t *settings);

/* service.c. With no file, it takes the settings that are in force. */
weir_status_t service_open(service_t **service, const char *file, const char *state);
bool service_runs(const node_t *node);
void node_unmap(node_t *node);
/* Turns the preloaded library, if there is one, off (1) or on again (-1) for this thread. */
void bypass(int change);

/* scan.c */
weir_status_t scan_recover(service_t *service);
void scan_journal(service_t *service);
void scan_mail(service_t *service);
/* The slowest tier that has a copy, or -1. */
int newest_copy(const node_t *node, uint64_t id);
/* Seconds since the file last changed. */
double age_of(const struct stat *info);

/* The node's folder of requests in a managed one, made if need be; or -1. */
int open_mailbox(const node_t *node, int folder);

/* drain.c. Does a step of work, if one is due, and gives the time of the next. */
double drain_step(service_t *service);
void drain_stop(service_t *service);

/* cache.c. The first is true if there was work. */
bool cache_step(service_t *service);
weir_status_t cache_stage(const node_t *node, const char *path);

/* share.c. The second also sleeps until that time, or a letter. */
weir_status_t share_open(service_t *service);
void share_serve(service_t *service, double until);
void share_close(service_t *service);

#endif
