/* Fast storage in front of a slow file system. docs/tiers.md is the guide. Link with -lweir-tier.
 *
 * `state` is the folder by which a node's service and its programs find each other. NULL is
 * $WEIR_TIER_STATE, or else /var/tmp/weir-tier-UID. The calls that take no service fail with
 * WEIR_NOT_FOUND if none has been opened there since the node started. */
#ifndef WEIR_TIER_H
#define WEIR_TIER_H

#include <weir/monitor.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The service. One thread at a time may use it ---- */

typedef struct weir_tier_service weir_tier_service_t;

/* Reads the configuration file, and takes up whatever an earlier service left. Fails with WEIR_BUSY
 * if one is running. */
WEIR_API weir_status_t weir_tier_open(weir_tier_service_t **service, const char *file,
                                      const char *state);
/* Works, or sleeps, for about so long. Trouble with one file is logged, and tried again later. */
WEIR_API void weir_tier_serve(weir_tier_service_t *service, double seconds);
/* What has not drained waits for the next service. NULL is ignored. */
WEIR_API void weir_tier_close(weir_tier_service_t *service);

/* Reads the file and changes nothing. Appends the settings, as lines of text, to `description`. */
WEIR_API weir_status_t weir_tier_check(const char *file, weir_buffer_t *description);

/* ---- Its users ---- */

/* Sets the environment so that programs started from now on use the tiers. As with setenv(), no
 * other thread may be reading it. */
WEIR_API weir_status_t weir_tier_preload(const char *state);

/* Waits until the files that are held now are on the slow tier, and drains them itself if there is
 * no service. Once the rest are there, it fails with WEIR_BUSY for one that is open for writing,
 * or with the reason why one cannot drain. */
WEIR_API weir_status_t weir_tier_flush(const char *state, double timeout);

/* Copies a file, or all beneath a folder, to the fast tiers for reading. WEIR_FULL if no room. */
WEIR_API weir_status_t weir_tier_stage(const char *state, const char *path);

/* Only Weir makes these three, so they can grow. */
typedef struct weir_tier_usage {
    const char *name;
    uint64_t used, capacity;
} weir_tier_usage_t;

typedef struct weir_tier_file {
    const char *path, *job;
    const char *tier;  /* NULL if its copy is gone */
    const char *error; /* why it did not drain, or NULL */
    uint64_t bytes;
    bool open; /* for writing */
} weir_tier_file_t;

typedef struct weir_tier_report {
    const char *node;
    bool serving;
    weir_level_t load; /* of the slow tier; WEIR_LEVEL_OK if it is not known */
    uint64_t rate;     /* bytes a second that this node may drain now; 0 if idle or unlimited */
    uint64_t drained, spills, cache_hits; /* since the node started; `drained` is in bytes */
    size_t tier_count, file_count;
    const weir_tier_usage_t *const *tiers;
    const weir_tier_file_t *const *files; /* that are held */
} weir_tier_report_t;

WEIR_API weir_status_t weir_tier_report(const char *state, const weir_tier_report_t **report);
/* NULL is ignored. */
WEIR_API void weir_tier_report_free(const weir_tier_report_t *report);

#ifdef __cplusplus
}
#endif

#endif
