/* The overlay, as its clients see it: services, streams and messages. <weir/session.h> starts and
 * stops one, and <weir/filter.h> is for writing filters. docs/overlay.md is the guide. Link with
 * -lweir-overlay.
 *
 * Any thread may make any call, until it detaches. A call that fails with WEIR_TIMEOUT may be
 * repeated. WEIR_END means that the session was brought down, and WEIR_PEER_LOST that no daemon is
 * within reach. */
#ifndef WEIR_OVERLAY_H
#define WEIR_OVERLAY_H

#include <weir/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A process's attachment to a service, and its subscription to one of that service's streams. */
typedef struct weir_tree_service weir_tree_service_t;
typedef struct weir_tree_stream weir_tree_stream_t;

enum {
    WEIR_TREE_DOMAINS_MAX = 64,
    WEIR_TREE_NAME_MAX = 100,         /* bytes in the name of a session, service or stream */
    WEIR_TREE_BUFFER_MAX = 256 << 20, /* bytes in one buffer */
    WEIR_TREE_TAGS_MAX = 4096,        /* different tags that a stream's SYNC_TAG_WAVE takes */
    WEIR_TREE_STREAMS_MAX = 1024      /* that one attachment subscribes to */
};

/* ---- Members ----
 *
 * An attachment is a member of its service. It keeps its id when its daemon dies. */

typedef uint64_t weir_tree_id_t;

/* The position of the member's domain in the session's file, from 0. */
static inline unsigned weir_tree_domain(weir_tree_id_t id)
{
    return (unsigned)(id >> 56);
}

/* The number, in its domain, of the daemon that it attached at. The leaves come first, from 0. */
static inline uint32_t weir_tree_rank(weir_tree_id_t id)
{
    return (uint32_t)(id & 0xffffff);
}

typedef struct weir_tree_range {
    weir_tree_id_t first;
    uint64_t count;
} weir_tree_range_t;

/* Ids as ranges in ascending order, which neither overlap nor touch. */
typedef struct weir_tree_set {
    const weir_tree_range_t *ranges;
    size_t range_count;
} weir_tree_set_t;

WEIR_API uint64_t weir_tree_set_size(weir_tree_set_t set);
WEIR_API bool weir_tree_set_has(weir_tree_set_t set, weir_tree_id_t id);

/* ---- Services ---- */

/* Front ends cast to back ends, and get what the filters make of what those send. */
typedef enum weir_tree_role { WEIR_TREE_BACK = 0, WEIR_TREE_FRONT = 1 } weir_tree_role_t;

typedef struct weir_tree_options {
    size_t size; /* sizeof(weir_tree_options_t) */

    const char *state; /* the session's `state` folder; NULL: $WEIR_TREE_STATE, or the usual one */
    /* The daemon to attach at. NULL and -1: the one that started this program, or else one on this
     * host. */
    const char *domain;
    int64_t rank;
    /* Without a thread, the attachment is served only during its calls, and is lost if none is made
     * for the session's timeout. */
    bool thread;
} weir_tree_options_t;

#define WEIR_TREE_OPTIONS_INIT                                                                     \
    {                                                                                              \
        .size = sizeof(weir_tree_options_t), .rank = -1, .thread = true                            \
    }

/* A service exists while it has members. A NULL `session` is $WEIR_TREE_SESSION. `options` may be
 * NULL, and is not kept. Fails with WEIR_NOT_FOUND if the session is not up. */
WEIR_API weir_status_t weir_tree_attach(weir_tree_service_t **service, const char *session,
                                        const char *name, weir_tree_role_t role,
                                        const weir_tree_options_t *options);

/* Unsubscribes from every stream, waits for its letters to arrive, and frees the handle with its
 * streams even if that fails. No other thread may be using it. NULL is ignored. */
WEIR_API weir_status_t weir_tree_detach(weir_tree_service_t *service, double timeout);

WEIR_API weir_tree_id_t weir_tree_self(const weir_tree_service_t *service);

/* For an attachment without a thread: serves all that is ready, without waiting. After it, the
 * descriptor polls readable when it should be called again, whatever calls are made meanwhile. Take
 * what has come, with a timeout of 0, between each call and the next poll. */
WEIR_API weir_status_t weir_tree_progress(weir_tree_service_t *service);
WEIR_API int weir_tree_descriptor(const weir_tree_service_t *service);

/* ---- Streams ---- */

/* docs/overlay/filters.md describes the graphs. */
typedef struct weir_tree_graphs {
    size_t size;           /* sizeof(weir_tree_graphs_t) */
    const char *up, *down; /* in DOT; NULL passes buffers as they are */
    uint64_t backs;        /* the stream opens once so many back ends have subscribed */
} weir_tree_graphs_t;

#define WEIR_TREE_GRAPHS(...) WEIR_SIZED(weir_tree_graphs_t, __VA_ARGS__)

/* With NULL `graphs` the stream keeps those that it has. Nothing is sent on a stream until it has
 * opened, for which a front end must have subscribed or someone have given graphs. Fails with
 * WEIR_INVALID, by name, for a graph that would not run. */
WEIR_API weir_status_t weir_tree_subscribe(weir_tree_stream_t **stream,
                                           weir_tree_service_t *service, const char *name,
                                           const weir_tree_graphs_t *graphs);

/* Waves that no front end has got yet are filtered by the new graphs, unless those make another
 * kind of wave, or none, in which case they are dropped. Other buffers go on through the graph that
 * they were sent under, if that is one of the last 8. After WEIR_INVALID the old ones stand. */
WEIR_API weir_status_t weir_tree_replace(weir_tree_stream_t *stream,
                                         const weir_tree_graphs_t *graphs);

/* Waits until its waves, replies and casts have been received, or nobody is left to receive them.
 * Other buffers need only have left this process. */
WEIR_API weir_status_t weir_tree_flush(weir_tree_stream_t *stream, double timeout);

/* Flushes, and frees the handle even if that fails. No other thread may be using it. NULL is
 * ignored. */
WEIR_API weir_status_t weir_tree_unsubscribe(weir_tree_stream_t *stream, double timeout);

typedef struct weir_tree_members {
    weir_tree_set_t backs, fronts;
    /* Back ends that went without a word, until they return or another attaches at their daemon. */
    weir_tree_set_t lost;
} weir_tree_members_t;

/* Waits for a stream, or a service, to have at least so many back ends. The caller frees *members
 * with free(). `members` may be NULL. */
WEIR_API weir_status_t weir_tree_subscribers(weir_tree_stream_t *stream, uint64_t backs,
                                             double timeout, weir_tree_members_t **members);
WEIR_API weir_status_t weir_tree_members(weir_tree_service_t *service, uint64_t backs,
                                         double timeout, weir_tree_members_t **members);

/* ---- Receiving ---- */

typedef enum weir_tree_kind {
    WEIR_TREE_DATA = 1,     /* to a front end, on a stream without waves */
    WEIR_TREE_WAVE = 2,     /* to a front end */
    WEIR_TREE_ANSWER = 3,   /* to the front end that asked */
    WEIR_TREE_CAST = 4,     /* to a back end */
    WEIR_TREE_QUESTION = 5, /* to a back end, which must reply or decline */
    WEIR_TREE_LETTER = 6
} weir_tree_kind_t;

/* Only Weir makes these, so they can grow. */
typedef struct weir_tree_message {
    weir_tree_kind_t kind;
    uint32_t tag;
    weir_bytes_t data; /* aligned to 16 bytes */

    weir_tree_set_t from;    /* whose buffers it was made of */
    uint64_t weight;         /* and how many */
    weir_tree_set_t missing; /* of a wave or an answer: who is in none of its messages */
    const char *filter;      /* the vertex of the upstream graph that it left, or "" */
    uint64_t number;         /* of a wave, or of a question */
    bool more;               /* the next message is of the same wave or answer */

    weir_tree_id_t sender; /* of a cast, question or letter */
    unsigned hops;         /* daemons that a letter passed */
} weir_tree_message_t;

/* Takes the next message. It is valid until it is released, even after detaching. What has arrived
 * can be received after the session has ended. */
WEIR_API weir_status_t weir_tree_receive(weir_tree_stream_t *stream, double timeout,
                                         const weir_tree_message_t **message);
/* NULL is ignored. */
WEIR_API void weir_tree_release(const weir_tree_message_t *message);

/* ---- Sending ----
 *
 * These copy the buffer, and wait only for the stream to open or to have room. */

/* A back end's buffer goes up, in its next wave if the stream has waves. A front end's is broadcast
 * to the present back ends. */
WEIR_API weir_status_t weir_tree_send(weir_tree_stream_t *stream, uint32_t tag, const void *data,
                                      size_t size, double timeout);

/* For a back end that numbers its waves itself, in ascending order, and is missing from those that
 * it leaves out. Fails with WEIR_CANCELLED if that wave has gone without it. If a fault lets its
 * first waves go after it has contributed to them, the next flush fails so instead. */
WEIR_API weir_status_t weir_tree_contribute(weir_tree_stream_t *stream, uint64_t wave, uint32_t tag,
                                            const void *data, size_t size, double timeout);

/* Fails with WEIR_NOT_FOUND if one of `to` is not a back end of the stream. */
WEIR_API weir_status_t weir_tree_multicast(weir_tree_stream_t *stream, weir_tree_set_t to,
                                           uint32_t tag, const void *data, size_t size,
                                           double timeout);

/* Casts a question to `to`, or with NULL to all. Their replies go through the upstream graph
 * together, and come as an answer with *number. `number` may be NULL. */
WEIR_API weir_status_t weir_tree_ask(weir_tree_stream_t *stream, const weir_tree_set_t *to,
                                     uint32_t tag, const void *data, size_t size, double timeout,
                                     uint64_t *number);

/* Once for each question, in any order. One who declines is missing from the answer. */
WEIR_API weir_status_t weir_tree_reply(weir_tree_stream_t *stream,
                                       const weir_tree_message_t *question, const void *data,
                                       size_t size);
WEIR_API weir_status_t weir_tree_decline(weir_tree_stream_t *stream,
                                         const weir_tree_message_t *question);

/* ---- Letters ----
 *
 * From one member of a service to another, in order and once each. */

/* Fails with WEIR_NOT_FOUND if `to` is no member. */
WEIR_API weir_status_t weir_tree_tell(weir_tree_service_t *service, weir_tree_id_t to, uint32_t tag,
                                      const void *data, size_t size, double timeout);
WEIR_API weir_status_t weir_tree_hear(weir_tree_service_t *service, double timeout,
                                      const weir_tree_message_t **letter);

/* ---- Parts ---- */

/* What DATA_GATHER and DATA_GROUP put out is a run of parts: some bytes, and who sent them. */
typedef struct weir_tree_part {
    weir_tree_set_t from;
    weir_bytes_t data; /* aligned to 8 bytes */
} weir_tree_part_t;

/* Takes the first part off *rest, which is aligned to 8 bytes. False if there is none. */
WEIR_API bool weir_tree_next_part(weir_bytes_t *rest, weir_tree_part_t *part);

#ifdef __cplusplus
}
#endif

#endif
