/* Replication. A primary sends each follower a stream of records, in which changes have rising
 * serials; the follower replies to every message with how far it has come. */
#ifndef WEIR_STORE_RELAY_H
#define WEIR_STORE_RELAY_H

#include "store/server/server.h"

typedef enum relay_type {
    RELAY_EPOCH = 1, /* what follows waits until the receiver has reached `number` */
    RELAY_READY,     /* to the coordinator: the sender's heirs are in step, in epoch `number` */
    RELAY_WANT,      /* of credit, for `number` bytes */
    RELAY_QUERY,     /* for the shard's version; `number` is a serial */
    RELAY_PIECE,     /* of the next edit's value, of `number` bytes: offset, size, bytes */
    RELAY_EDIT,      /* `detail` is an item's kind: bucket size, row, column, payload */
    RELAY_OUTCOME,   /* of client `number`, with status `detail`: sequence, slot, reply */
    RELAY_COMMIT,    /* with serial `number`: old version, new version, credit used */
    RELAY_COPY_EDIT, /* these three are the same, for a copy that replaces the shard */
    RELAY_COPY_OUTCOME,
    RELAY_COPY_COMMIT,
    RELAY_GOODBYE,      /* client `number` has closed */
    RELAY_DISMISSAL,    /* client `number` needs a large reply no more: slot, sequence */
    RELAY_COPY_UNSAVED, /* a piece of the list of its unsaved keys: bytes */
    RELAY_UNSAVED,      /* only the last `number` keys of that list remain unsaved */
    RELAY_VERSION,      /* in reply to the query with serial `number`: the version */
    RELAY_GRANT /* in reply to a want: `number` bytes, or 0; with `detail`, ask again later */
} relay_type_t;

enum { RELAY_DROPPED = 0xff }; /* in place of an item's kind */

typedef struct relay {
    uint32_t size;
    uint8_t type, detail;
    uint16_t shard;
    uint64_t number;
} relay_t;

/* Ends each reply. */
typedef struct receipt {
    uint64_t applied;  /* a serial */
    uint64_t received; /* bytes */
    uint64_t epoch;
} receipt_t;

/* Sets `fields` to the rest of the record. */
static inline bool relay_decode(weir_bytes_t record, relay_t *relay, weir_cursor_t *fields)
{
    *fields = weir_cursor(record.data, record.size);
    const void *start = weir_cursor_raw(fields, sizeof *relay);
    if (start)
        memcpy(relay, start, sizeof *relay);
    return start && relay->shard < SHARDS;
}

static inline void relay_encode(weir_buffer_t *out, relay_t relay, const uint64_t *fields,
                                size_t count)
{
    relay.size = (uint32_t)(sizeof relay + count * sizeof *fields);
    weir_buffer_raw(out, &relay, sizeof relay);
    weir_buffer_raw(out, fields, count * sizeof *fields);
}

/* ---- peer.c: the stream ---- */

extern const weir_channel_t peer_channel;

/* NULL if it is unknown. */
peer_t *peer_find(const member_t *member, uint64_t id);
/* Makes it if need be. NULL if out of memory. */
peer_t *peer_get(member_t *member, uint64_t id);
void peer_free(peer_t *peer);
/* Connects if need be, and tells it the epoch. False if it cannot be sent anything now. */
bool peer_greet(peer_t *peer);
void peer_send(peer_t *peer, relay_t relay, const uint64_t *fields, size_t count);
/* `item` is NULL for a drop. */
void peer_send_edit(peer_t *peer, relay_type_t type, const row_name_t *row, weir_bytes_t column,
                    const item_t *item);
void peer_send_bytes(peer_t *peer, relay_type_t type, weir_bytes_t bytes);
void peer_send_outcome(peer_t *peer, relay_type_t type, const result_t *result);
void peer_flush_soon(peer_t *peer);
void peer_flush(peer_t *peer);
/* WEIR_OK if it has promised room for so much, WEIR_FULL if it has just refused to, and otherwise
 * WEIR_BUSY, until its answer. */
weir_status_t peer_check_credit(peer_t *peer, uint64_t bytes);

/* ---- primary.c: keeping followers in step ---- */

/* Asks what can be asked of predecessors and followers. */
void primary_reach_out(member_t *member);
void primary_hear_version(peer_t *peer, shard_t *shard, uint64_t serial, uint64_t version);
/* Queues a little more of the copies that the peer is due. */
void primary_copy_some(peer_t *peer);
void primary_lose(peer_t *peer);
bool primary_heirs_are_in_step(const member_t *member);
bool shard_can_change(const shard_t *shard);
/* Whether its changes up to `serial` may be made known. */
bool shard_is_safe(const shard_t *shard, uint64_t serial);
weir_status_t shard_check_credit(const shard_t *shard, uint64_t bytes);
/* Gives the shard its next version. `result` may be NULL. */
void shard_replicate(const job_t *job, const edit_t *edits, size_t count, const result_t *result,
                     uint64_t cost);

/* ---- replica.c: following ---- */

/* As jobs_receive(), for a member's records. */
weir_status_t replica_receive(session_t *session, weir_cursor_t *in);
void replica_close(session_t *session);

#endif
