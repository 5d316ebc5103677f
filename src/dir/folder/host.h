/* The process that serves a state folder, for one term. Its endpoint's lock guards all of it. */
#ifndef WEIR_DIR_FOLDER_HOST_H
#define WEIR_DIR_FOLDER_HOST_H

#include <stdatomic.h>

#include <weir/rpc.h>

#include "dir/folder/journal.h"

enum { HOST_RECENT = 256 };

/* A client that is waiting for changes. */
typedef struct listener_call {
    weir_call_t *call;
    uint64_t revision;
    double deadline;
} listener_call_t;

typedef struct dir_host {
    weir_endpoint_t *endpoint;
    weir_endpoint_t *standby; /* woken when the term is over */
    atomic_bool over;
    term_t term;
    journal_t journal;
    ledger_t ledger;
    weir_timer_t *beat;

    /* roll.c */
    weir_timer_t *roll;
    double roll_due;

    /* news.c */
    weir_timer_t *news;
    double news_due;
    ARRAY_OF(listener_call_t) listeners;
    char *recent[HOST_RECENT]; /* the paths that changed, by revision, in a ring */
} dir_host_t;

/* ---- host.c ---- */

/* Claims that term and starts serving. Fails with WEIR_BUSY if another process was first. */
weir_status_t dir_host_open(dir_host_t **host, const char *folder, uint64_t number,
                            const weir_dir_options_t *options, weir_endpoint_t *standby);
void dir_host_close(dir_host_t *host);

/* Makes a change that the ledger allows, durably. */
weir_status_t dir_host_commit(dir_host_t *host, const petition_t *petition);

/* Answers with the ledger's revision, and frees the records. */
void dir_host_reply(const dir_host_t *host, weir_call_t *call, weir_keeper_answer_t *answer);

/* ---- roll.c: who is still there ---- */

/* Starts a member's lease afresh. */
void roll_renew(dir_host_t *host, seat_t *seat);
void roll_call(void *context);
void roll_on_event(const weir_event_t *event, void *context);

/* ---- news.c: telling clients of changes ---- */

weir_status_t news_listen(dir_host_t *host, weir_call_t *call,
                          const weir_keeper_request_t *request);
/* The latest revision changed `path`. */
void news_record(dir_host_t *host, const char *path);
void news_send(void *context);
void news_free(dir_host_t *host);

#endif
