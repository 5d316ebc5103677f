/* Starts, surveys and stops an overlay, and runs programs on it. This is what `weir tree` is made
 * of. docs/overlay/sessions.md describes a session's file. Link with -lweir-overlay. */
#ifndef WEIR_SESSION_H
#define WEIR_SESSION_H

#include <weir/overlay.h>
#include <weir/store.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One thread at a time may use a session's handle. */
typedef struct weir_session weir_session_t;

/* Reads a session's file and starts nothing. Unless `dot` is NULL, it appends the trees. */
WEIR_API weir_status_t weir_session_check(const char *file, weir_buffer_t *dot);

typedef struct weir_session_options {
    size_t size; /* sizeof(weir_session_options_t) */

    const char *file;
    /* Without a file: one tree on this host. A `fanout` of 0 is 32. With no name, the session ends
     * with this handle, and nothing else can attach to it. */
    const char *name;
    uint32_t leaves, fanout;

    const char *program; /* the weir command, where the file names none; NULL: "weir" on $PATH */
    const char *via;     /* a session whose daemons start these, in place of ssh or srun; or NULL */
    double timeout;      /* for all the daemons to join; 0: 60 s */
    /* The folder in which `via` is found, and this session too unless its file names one. NULL:
     * $WEIR_TREE_STATE, or the usual one. */
    const char *state;
} weir_session_options_t;

#define WEIR_SESSION(...) WEIR_SIZED(weir_session_options_t, __VA_ARGS__)

/* Returns when every daemon has joined, or else stops those that have. Fails with WEIR_BUSY if a
 * session of that name is up. */
WEIR_API weir_status_t weir_session_start(weir_session_t **session,
                                          const weir_session_options_t *options);

/* The arguments are as for weir_tree_attach(). */
WEIR_API weir_status_t weir_session_open(weir_session_t **session, const char *name,
                                         const weir_tree_options_t *options);

/* Ends every daemon within reach, and what they run but for detached programs. Only
 * weir_session_close() may follow. Fails with WEIR_DENIED if the session is shared with a group. */
WEIR_API weir_status_t weir_session_stop(weir_session_t *session, double timeout);

/* NULL is ignored. */
WEIR_API void weir_session_close(weir_session_t *session);

WEIR_API const char *weir_session_name(const weir_session_t *session);

/* Opens the session's key-value space. `options` may be NULL, and its `directory` is ignored. Fails
 * with WEIR_NOT_FOUND if the session's file sets no `store`. */
WEIR_API weir_status_t weir_session_pool(weir_session_t *session, weir_pool_t **pool,
                                         const weir_pool_options_t *options);

/* ---- Surveys. Only Weir makes these structs, so they can grow ---- */

typedef struct weir_daemon_info {
    weir_tree_id_t id; /* which gives its domain and rank */
    const char *domain, *host;
    int64_t pid;
    bool is_leaf; /* in the session's file */
    bool has_parent;
    weir_tree_id_t parent;
    uint64_t epoch;       /* 0 unless it is its domain's manager */
    uint32_t leaf_count;  /* of its domain, in the session's file */
    uint64_t attachments; /* of programs */
    const char *trouble;  /* how a child of it failed to start or died, or "" */
    const char *awaited;  /* the host of a child that is still starting, or "" */
} weir_daemon_info_t;

typedef struct weir_survey {
    const weir_daemon_info_t *const *daemons; /* in order of id */
    size_t count;
    uint64_t planned;     /* daemons in the session's file */
    weir_tree_set_t lost; /* those that had joined, and are not within reach */
} weir_survey_t;

WEIR_API weir_status_t weir_session_survey(weir_session_t *session, double timeout,
                                           const weir_survey_t **survey);
/* NULL if there is none. */
WEIR_API const weir_daemon_info_t *weir_survey_find(const weir_survey_t *survey, weir_tree_id_t id);
/* NULL is ignored. */
WEIR_API void weir_survey_free(const weir_survey_t *survey);

/* ---- Running programs ---- */

typedef enum weir_exec_kind {
    WEIR_EXEC_OUTPUT = 1,  /* what each of `from` wrote to stdout */
    WEIR_EXEC_NUMBERS = 2, /* doubles, reduced over `from` */
    WEIR_EXEC_ERRORS = 3,  /* what each of them wrote to stderr */
    WEIR_EXEC_FAILURE = 4  /* why each of them failed, as text */
} weir_exec_kind_t;

typedef void weir_exec_report_fn(weir_exec_kind_t kind, weir_tree_set_t from, weir_bytes_t data,
                                 void *context);

typedef struct weir_exec_options {
    size_t size; /* sizeof(weir_exec_options_t) */

    weir_tree_set_t daemons;
    const char *const *command; /* ends with NULL. No shell reads it */
    const char *folder;         /* to start in, on the hosts that have it; or NULL */
    weir_bytes_t input;
    /* "group", which NULL stands for, reports like outputs once, and "concat" each in order of id.
     * "sum", "min", "max" and "mean" read the output as numbers, and reduce each position. */
    const char *reduce;
    double timeout; /* after which the programs are killed; 0: never */
    /* The programs outlive the call and the session, and write to their daemon's log. */
    bool detach;

    weir_exec_report_fn *report;
    void *context;
} weir_exec_options_t;

#define WEIR_EXEC(...) WEIR_SIZED(weir_exec_options_t, __VA_ARGS__)

enum { WEIR_EXEC_OUTPUT_MAX = 16 << 20 }; /* bytes from each program; more is a failure */

/* WEIR_OK if `reduce` may be this. */
WEIR_API weir_status_t weir_exec_reduction_check(const char *name);

/* Has each of the daemons run the command, and reports when all have ended. A program's failure, or
 * its daemon's, is a report and not this call's failure. */
WEIR_API weir_status_t weir_session_exec(weir_session_t *session,
                                         const weir_exec_options_t *options);

/* ---- Being a daemon ---- */

/* One thread at a time may use a daemon. */
typedef struct weir_daemon weir_daemon_t;

typedef struct weir_daemon_options {
    size_t size; /* sizeof(weir_daemon_options_t) */

    weir_bytes_t charter; /* what the daemon that started this one put on its stdin */
    /* Or, for one that is started on its own, a file with a secret and fixed ports. It takes the
     * place in it that has this host, and `domain` and *rank where those are not NULL. */
    const char *file;
    const char *domain;
    const uint32_t *rank;
} weir_daemon_options_t;

#define WEIR_DAEMON(...) WEIR_SIZED(weir_daemon_options_t, __VA_ARGS__)

/* With a charter, this waits until it has joined its parent, and starts its children. */
WEIR_API weir_status_t weir_daemon_open(weir_daemon_t **daemon,
                                        const weir_daemon_options_t *options);

/* The line that one with a charter must print, and where its stderr should go from then on. */
WEIR_API const char *weir_daemon_greeting(const weir_daemon_t *daemon);
WEIR_API const char *weir_daemon_log(const weir_daemon_t *daemon);

/* Call weir_daemon_progress() whenever the descriptor polls readable. It does not wait. It gives
 * WEIR_END once the session is down, and another failure if the daemon cannot go on. */
WEIR_API int weir_daemon_descriptor(const weir_daemon_t *daemon);
WEIR_API weir_status_t weir_daemon_progress(weir_daemon_t *daemon);

/* Brings the whole session down, as weir_session_stop() does. */
WEIR_API void weir_daemon_end_session(weir_daemon_t *daemon);

/* The rest of the session goes on without it. NULL is ignored. */
WEIR_API void weir_daemon_close(weir_daemon_t *daemon);

#ifdef __cplusplus
}
#endif

#endif
