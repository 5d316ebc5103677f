/* What the files of a node share. */
#ifndef WEIR_OVERLAY_NODE_INSIDE_H
#define WEIR_OVERLAY_NODE_INSIDE_H

#include <stdlib.h>

#include "overlay/node/node.h"
#include "overlay/protocol/credit.h"
#include "overlay/protocol/view.h"

typedef enum peer_kind {
    PEER_MEMBER,
    PEER_CHILD,  /* a daemon of this domain */
    PEER_RING,   /* the manager of a later domain */
    PEER_CLOSING /* the last manager, for letters only */
} peer_kind_t;

/* The other end of a link that leads down. */
typedef struct peer {
    link_t *link;
    uint64_t serial;
    peer_kind_t kind;
    uint32_t domain;
    tenure_t tenure;
    uint64_t domains; /* on the ring: a bit for its own, and for each beyond it */
    table_t shares;   /* by the stream's key */
} peer_t;

typedef struct stream stream_t;

/* A peer's part in a stream. */
typedef struct share {
    peer_t *peer;
    stream_t *stream;
    ids_t backs, fronts;
    uint64_t heard; /* the serial of its last census */
    credit_t credit;
    /* In this generation. */
    bool sends, takes;
    size_t seat;
} share_t;

/* A running graph. */
typedef struct mill {
    unsigned references;
    uint64_t version; /* of the design */
    graph_t *graph;
} mill_t;

struct stream {
    node_t *node;
    uint64_t key;
    table_t shares; /* by the peer's serial */
    table_t fronts; /* those of them with front ends */
    view_t view;

    census_t census; /* the next; its names are this stream's own */
    bool is_stirred; /* a census, or at the root a generation, is due */
    pace_t pace;
    uint64_t loss_serial; /* a STATE is stale unless its sender had heard this census */
    double last_loss;
    double absent_since; /* INFINITY unless the root is waiting for members to come back */
    double ragged_since; /* or for more to come */
    /* At the root, newcomers wait for so many seconds from then. Elsewhere, the longest hold that
     * has been passed up in this generation. */
    double hold, held_since;

    uint64_t generation;
    bool is_settled;  /* in that generation, with every link that it began with */
    bool has_witness; /* a front end is known to have entered it */
    size_t seats, senders;
    table_t tags;      /* waves under way */
    table_t questions; /* that await replies */

    credit_t credit; /* with the parent */
    queue_t rising, falling;

    design_t design; /* of the generation */
    mill_t *up, *down, *replies;
    table_t others; /* upstream mills, by version, for data that was sent under them */
    bool is_holding;
    double flush_due;
    queue_t tasks; /* for the driver's threads, which have only the first */
};

static inline link_t *parent_of(const stream_t *stream)
{
    return stream->node->seeker.parent;
}

static inline bool is_current(const stream_t *stream, const record_t *record)
{
    return stream->is_settled && record->generation == stream->generation;
}

/* ---- node.c ---- */

/* Whether a report may go now, which is then counted. If not, the node is woken when it may. */
bool pace_allows(node_t *node, pace_t *pace, double now);
void peer_close(node_t *node, peer_t *peer);

/* ---- ring.c: parents, managers and the roster ---- */

void ring_start(node_t *node);
/* Why a daemon may not join, or NULL. It fills in the peer. */
const char *ring_screen(node_t *node, peer_t *peer, const record_t *join, weir_cursor_t *roster);
/* Sends a WELCOME or a ROSTER. */
void ring_brief(node_t *node, peer_t *peer, record_t record);
bool ring_welcomed(node_t *node, link_t *link, const record_t *welcome);
/* `peer` is NULL for the parent. */
bool ring_hear(node_t *node, peer_t *peer, const record_t *record);
void ring_stir(node_t *node, bool parent, bool peers);
void ring_tick(node_t *node, double now);
uint64_t domains_below(const node_t *node);

/* ---- closing.c and route.c: letters ---- */

void closing_tick(node_t *node, double now);
void closing_hear(node_t *node, const record_t *record);
void closing_forget(node_t *node);
void letter_route(node_t *node, const record_t *letter, bool from_parent);

/* ---- census.c and generation.c: who is where ---- */

bool census_hear(node_t *node, peer_t *peer, const record_t *record);
void share_lose(share_t *share, loss_t loss);
void stream_stir(stream_t *stream);
void stream_tick(stream_t *stream, double now);
/* Lets go what their graphs hold. */
void streams_flush(node_t *node);
/* The node has lost its parent, has found one, or has become the root. */
void streams_uproot(node_t *node);
void stream_free(stream_t *stream);

bool design_hear(share_t *share, const record_t *record);
bool state_hear(stream_t *stream, const record_t *record);
void witness_hear(stream_t *stream, const record_t *record, bool from_parent);
/* At the root, once `census` is up to date. False if it is put off. */
bool generation_begin(stream_t *stream, double now);

/* ---- hold.c: keeping newcomers waiting ---- */

void hold_hear(stream_t *stream, const record_t *record);
/* At the root, takes those who must wait out of `census`. False if no hold is in force. */
bool hold_back_newcomers(stream_t *stream, double now);

/* ---- flow.c: data and results, against credit ---- */

bool data_hear(stream_t *stream, const record_t *record);
/* Takes a WAVE or DATA on: down if the root has finished with it, and otherwise up. */
void flow_pass(stream_t *stream, const record_t *record, bool is_final);
/* Sends what there is credit for, and gives credit back if nothing is left. */
void flow_resume(stream_t *stream);
void flow_repay(share_t *share);
void flow_fall(stream_t *stream, const record_t *record);

/* ---- waves.c ---- */

bool wave_hear(share_t *share, const record_t *record);
void taken_hear(share_t *share, const record_t *record);
void done_hear(stream_t *stream, const record_t *record);
void waves_forget(stream_t *stream);

/* ---- casts.c ---- */

bool cast_descend(stream_t *stream, const record_t *record);
/* Sends a cast, as it has left the graph, to the peers that lead to its targets. */
bool cast_spread(stream_t *stream, const record_t *record);
bool reply_hear(stream_t *stream, const record_t *record);
void reply_pass(stream_t *stream, const record_t *record, bool is_final);
void questions_forget(stream_t *stream);

/* ---- mill.c: graphs ---- */

/* NULL on failure, which troubles the stream. */
mill_t *mill_open(stream_t *stream, weir_bytes_t plan, uint64_t version);
void mill_release(mill_t *mill);
void mills_fit(stream_t *stream, const design_t *design);
/* The upstream graph of that version, or NULL. */
mill_t *mill_for_data(stream_t *stream, uint64_t version);
/* Empties `in` into the graph, and passes `head` on, with what comes out after its body. */
void grind(stream_t *stream, mill_t *mill, const record_t *head, bundle_t *in, bool flush);
void mills_run_empty(stream_t *stream, bool flush);
void mills_free(stream_t *stream);

#endif
