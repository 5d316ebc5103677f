/* What a session's handle asks of the daemons' agents, by tag. */
#ifndef WEIR_OVERLAY_REQUEST_H
#define WEIR_OVERLAY_REQUEST_H

#include <weir/launch.h>
#include <weir/session.h>

#include "overlay/setup/charter.h"

enum {
    REQUEST_SURVEY = 1,
    REQUEST_STORE,   /* the reply is two texts: the directory and the pool */
    REQUEST_STOP,    /* it is replied to only if it is refused, with why */
    REQUEST_RUN,     /* the reply is the output */
    REQUEST_OUTCOME, /* of the RUN before it: why it failed or "", a zero byte, and its stderr */
    REQUEST_CANCEL   /* a cast, with the number of a RUN */
};

typedef enum run_mode {
    RUN_TEXT,
    RUN_NUMBERS,
    RUN_DETACHED,
    RUN_DAEMON /* detached, and the output is its first line */
} run_mode_t;

typedef struct run {
    run_mode_t mode;
    const char *folder; /* or "" */
    weir_bytes_t input;
    const char *const *command;
} run_t;

void run_encode(const run_t *run, weir_buffer_t *out);
/* The caller frees run->command. */
void run_decode(weir_cursor_t *in, run_t *run);

/* A daemon's reply to a survey. It knows its parent by order, not by rank. */
typedef struct self_report {
    weir_daemon_info_t info;
    uint32_t order, parent_domain, parent_order;
    uint64_t planned;
} self_report_t;

void self_report_encode(const self_report_t *report, weir_buffer_t *out);
void self_report_decode(weir_cursor_t *in, self_report_t *report);

/* ---- Starting a daemon, which answers with a line: its greeting ---- */

#define GREETING "weir-daemon "

/* The words to run. */
#define DAEMON_COMMAND(charter)                                                                    \
    ((const char *const[]){(charter)->domain.program, "tree", "daemon", NULL})

/* By the domain's launcher. */
weir_status_t daemon_launch(const charter_t *charter, const char *host, weir_bytes_t its_charter,
                            weir_process_t **process);
/* Finds it among whatever else a login has printed. NULL until it is whole. */
const char *greeting_find(weir_bytes_t output);
/* Sets the addresses, in `memory`. */
weir_status_t greeting_read(const char *greeting, scratch_t *memory, acquaintance_t *daemon);
/* Fails, saying how a daemon ended without one. */
weir_status_t daemon_failed(const weir_process_t *process, weir_exit_t exit, const char *host);

short_text_t exit_text(weir_exit_t exit);

#endif
