/* The stream engine. docs/arrays/streams.md describes its behaviour, and docs/architecture.md its
 * parts.
 *
 * Every writer rank keeps its own blocks in shared memory (depot.h). Rank 0 announces each step to
 * rank 0 of each reader (audience.h, subscription.h), and tells its own ranks what has been
 * released (relay.h). Reader ranks fetch from writer ranks directly (source.h).
 *
 * Whatever a handler touches is guarded by the endpoint's lock. */
#ifndef WEIR_STREAM_H
#define WEIR_STREAM_H

#include <weir/engine.h>
#include <weir/rpc.h>

#include "base/support.h"

typedef enum full_policy { FULL_BLOCK, FULL_DROP, FULL_SPILL } full_policy_t;
enum { MEET_FILE, MEET_DIRECTORY };

typedef struct stream_settings {
    uint64_t readers;
    uint64_t budget;
    int full;
    const char *spill;
    double defer;
    bool stats;
    const char *listen;
    const char *ports;
    const char *group;
    bool observe;
    int meet;
    const char *transport;
    double timeout;
    const char *tap;
    const char *tls_ca, *tls_certificate, *tls_key, *tls_name;
} stream_settings_t;

extern const weir_engine_t stream_engine;
extern const weir_engine_writer_t stream_writer;
extern const weir_engine_reader_t stream_reader;

weir_status_t stream_find_writer(const weir_opening_t *opening, const char *writer);

/* The messages. Those marked "call" have a reply; the rest are notifications. */

/* From a reader to writer rank 0. */
#define MESSAGE_ATTACH "attach"   /* call: version, ranks, observer, token; reply: the roster */
#define MESSAGE_RELEASE "release" /* the step's number, and the size of its announcement */
#define MESSAGE_TOOK "took"       /* while the writer closes: how many steps have been taken */
#define MESSAGE_SECURED "secured" /* this rank can finish the last step without the writer */
#define MESSAGE_NEWEST "newest"   /* an observer's call: the first step wanted; reply: a record */
#define MESSAGE_STATUS "status"   /* call */
/* From a reader rank to any writer rank. */
#define MESSAGE_HELLO "hello"   /* the reader's id; asks for REGION and GONE */
#define MESSAGE_INTACT "intact" /* call: a step; fails if its memory has been used again */
#define MESSAGE_TURN "turn"     /* call: a step; the reply lets one transfer of it begin */
/* From writer rank 0 to a reader. */
#define MESSAGE_STEP "step"       /* an announcement: a record whose directions are placements */
#define MESSAGE_NUDGE "nudge"     /* to an observer: there is a newer step */
#define MESSAGE_CLOSING "closing" /* how many steps this reader gets in all */
#define MESSAGE_SECURE "secure"   /* to each rank: the step that keeps the writer from leaving */
/* From any writer rank to a reader rank on its node. */
#define MESSAGE_REGION "region" /* a key that is worth mapping now */
#define MESSAGE_GONE "gone"     /* a key that no later step uses */
/* Between a writer's ranks. */
#define MESSAGE_JOIN "join"       /* call, from a child */
#define MESSAGE_NOTICE "notice"   /* downwards: a notice_t */
#define MESSAGE_STALLED "stalled" /* upwards: the horizon at which a rank waits for room */
#define MESSAGE_URGE "urge"       /* upwards: a value for the notice's `urgent` */

enum { STREAM_VERSION = 1 };

/* A reader is sent announcements while fewer bytes of them than this are unreleased. */
#define ANNOUNCEMENT_WINDOW (128 * KIB)

typedef struct handler_row {
    const char *name;
    weir_handler_fn *handler;
} handler_row_t;

/* Registers the rows up to one with a NULL name. */
weir_status_t stream_serve(weir_endpoint_t *endpoint, const handler_row_t *rows, void *context);

/* Opens an endpoint from the settings, on top of `options`. */
weir_status_t stream_open_endpoint(const stream_settings_t *settings,
                                   weir_endpoint_options_t options, weir_endpoint_t **endpoint);

/* The absolute path of the contact file, so that the program may change its folder. Free it. */
weir_status_t stream_contact_path(const char *name, char **path);

/* weir_endpoint_wait(), which also ends with WEIR_CANCELLED if the program interrupts it. */
weir_status_t stream_wait(weir_endpoint_t *endpoint, const weir_opening_t *opening,
                          bool (*done)(void *context), void *context, double timeout);

/* Sends one number. A failure shows as the end of the connection, so none is returned. */
void notify_number(weir_connection_t *connection, const char *name, uint64_t number);
weir_status_t number_of(weir_bytes_t arguments, uint64_t *number);

#endif
