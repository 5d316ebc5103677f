/* A member's stream to another. Records wait in parcels, and large values wait where they are,
 * while a window's worth is unread. */
#include "store/server/persist.h"

enum { WINDOW = 4 << 20, PIECE_SIZE = 512 << 10 };

typedef struct parcel {
    TAILQ_ENTRY(parcel) node;
    weir_buffer_t records;
    blob_t *blob; /* follows the records */
    uint64_t offset;
} parcel_t;

peer_t *peer_find(const member_t *member, uint64_t id)
{
    peer_t *peer = TAILQ_FIRST(&member->peers);
    while (peer && peer->id != id)
        peer = TAILQ_NEXT(peer, node);
    return peer;
}

peer_t *peer_get(member_t *member, uint64_t id)
{
    peer_t *peer = peer_find(member, id);
    if (peer || !(peer = calloc(1, sizeof *peer)))
        return peer;
    peer->member = member;
    peer->id = id;
    TAILQ_INIT(&peer->parcels);
    TAILQ_INSERT_TAIL(&member->peers, peer, node);
    return peer;
}

static void parcel_free(peer_t *peer, parcel_t *parcel)
{
    TAILQ_REMOVE(&peer->parcels, parcel, node);
    weir_buffer_free(&parcel->records);
    blob_release(parcel->blob);
    free(parcel);
}

static void hang_up(peer_t *peer)
{
    line_hang_up(&peer->line, false);
    TAILQ_EACH (parcel, &peer->parcels, node)
        parcel_free(peer, parcel);
    peer->sent = peer->received = peer->credit = 0;
    peer->told = 0;
    peer->wanting = false;
}

void peer_free(peer_t *peer)
{
    hang_up(peer);
    if (peer->unflushed)
        TAILQ_REMOVE(&peer->member->server->unflushed_peers, peer, flushing);
    TAILQ_REMOVE(&peer->member->peers, peer, node);
    free(peer->behind[0].items);
    free(peer->behind[1].items);
    free(peer);
}

static void on_end(weir_request_t *request, weir_status_t status, void *context)
{
    (void)request;
    peer_t *peer = context;
    member_t *member = peer->member;
    bool lasting = status == WEIR_DENIED || status == WEIR_UNSUPPORTED;
    (lasting && !peer->warned ? log_warning : log_debug)("pool '%s': %s", member->path,
                                                         weir_last_error());
    peer->warned |= lasting;
    hang_up(peer);
    peer->resting = true;
    if (member->reported_to == peer->id)
        member->reported_to = 0;
    primary_lose(peer);
    member_retry(member);
    member_stir(member);
    server_settle(member->server);
}

bool peer_greet(peer_t *peer)
{
    member_t *member = peer->member;
    if (!peer->line.connection && !peer->resting) {
        const weir_dir_member_t *listed = roster_find(member->entry, peer->id);
        introduction_t introduction = {
            .caller = CALLER_MEMBER, .from = member->self.id, .to = peer->id};
        peer->resting = !listed || line_dial(&peer->line, member->server->endpoint,
                                             &listed->contact, introduction, on_end, peer);
    }
    if (!peer->line.connection) {
        member_retry(member);
        return false;
    }
    if (peer->told != member->layout.epoch)
        peer_send(peer, (relay_t){.type = RELAY_EPOCH, .number = member->layout.epoch}, NULL, 0);
    peer->told = member->layout.epoch;
    return true;
}

/* ---- Queueing ---- */

void peer_flush_soon(peer_t *peer)
{
    if (!peer->unflushed)
        TAILQ_INSERT_TAIL(&peer->member->server->unflushed_peers, peer, flushing);
    peer->unflushed = true;
}

/* NULL, with the connection ending, if out of memory. */
static parcel_t *open_parcel(peer_t *peer)
{
    peer_flush_soon(peer);
    parcel_t *parcel = TAILQ_LAST(&peer->parcels, parcel_list);
    if (parcel && !parcel->blob && parcel->records.size < BATCH_BYTES)
        return parcel;
    if ((parcel = calloc(1, sizeof *parcel)))
        TAILQ_INSERT_TAIL(&peer->parcels, parcel, node);
    else
        weir_connection_drop(peer->line.connection, fail_memory());
    return parcel;
}

void peer_send(peer_t *peer, relay_t relay, const uint64_t *fields, size_t count)
{
    parcel_t *parcel = open_parcel(peer);
    if (parcel)
        relay_encode(&parcel->records, relay, fields, count);
}

void peer_send_edit(peer_t *peer, relay_type_t type, const row_name_t *row, weir_bytes_t column,
                    const item_t *item)
{
    blob_t *blob = item ? item_blob(item) : NULL;
    parcel_t *parcel = open_parcel(peer);
    if (parcel && blob) {
        parcel->blob = blob_retain(blob);
        parcel = open_parcel(peer);
    }
    if (!parcel)
        return;
    weir_buffer_t *out = &parcel->records;
    size_t mark = out->size;
    relay_encode(out, (relay_t){.type = type, .detail = item ? item->kind : RELAY_DROPPED}, NULL,
                 0);
    weir_buffer_u8(out, row->bucket_size);
    weir_buffer_bytes(out, row->bytes.data, row->bytes.size);
    weir_buffer_bytes(out, column.data, column.size);
    weir_bytes_t payload = item && !blob ? item_bytes(item) : (weir_bytes_t){0};
    weir_buffer_bytes(out, payload.data, payload.size);
    finish_record(out, mark);
}

void peer_send_bytes(peer_t *peer, relay_type_t type, weir_bytes_t bytes)
{
    parcel_t *parcel = open_parcel(peer);
    if (!parcel)
        return;
    size_t mark = parcel->records.size;
    relay_encode(&parcel->records, (relay_t){.type = type}, NULL, 0);
    weir_buffer_bytes(&parcel->records, bytes.data, bytes.size);
    finish_record(&parcel->records, mark);
}

void peer_send_outcome(peer_t *peer, relay_type_t type, const result_t *result)
{
    parcel_t *parcel = open_parcel(peer);
    if (!parcel)
        return;
    size_t mark = parcel->records.size;
    relay_t relay = {.type = type, .detail = result->status, .number = result->client};
    relay_encode(&parcel->records, relay, (uint64_t[]){result->sequence, result->slot}, 2);
    weir_buffer_bytes(&parcel->records, result->reply.data, result->reply.size);
    finish_record(&parcel->records, mark);
}

/* ---- Sending ---- */

static void send_piece(peer_t *peer, parcel_t *parcel)
{
    const blob_t *blob = parcel->blob;
    uint64_t size = MIN(PIECE_SIZE, blob->size - parcel->offset);
    uint64_t place[] = {parcel->offset, size};
    /* A blob is whole pages, so the padding is there to be read. */
    relay_t relay = {(uint32_t)(sizeof relay + sizeof place + align_up(size, 8)), RELAY_PIECE,
                     .number = blob->size};
    weir_bytes_t parts[] = {{&relay, sizeof relay},
                            {place, sizeof place},
                            {blob->data + parcel->offset, align_up(size, 8)}};
    weir_status_t status = weir_channel_send(peer->line.connection, CHANNEL_TO_MEMBER, parts, 3);
    if (status != WEIR_OK)
        weir_connection_drop(peer->line.connection, status);
    peer->sent += relay.size;
    parcel->offset += size;
}

static void send_some(peer_t *peer, parcel_t *parcel)
{
    peer->sent += parcel->records.size;
    if (parcel->records.size > 0 || parcel->records.failed)
        line_send(&peer->line, CHANNEL_TO_MEMBER, &parcel->records);
    if (parcel->blob)
        send_piece(peer, parcel);
    if (!parcel->blob || parcel->offset == parcel->blob->size)
        parcel_free(peer, parcel);
}

void peer_flush(peer_t *peer)
{
    while (peer->line.connection && peer->sent - peer->received < WINDOW) {
        if (TAILQ_EMPTY(&peer->parcels))
            primary_copy_some(peer);
        if (TAILQ_EMPTY(&peer->parcels))
            break;
        /* NOLINTNEXTLINE(*.Malloc) */
        send_some(peer, TAILQ_FIRST(&peer->parcels));
    }
    TAILQ_REMOVE(&peer->member->server->unflushed_peers, peer, flushing);
    peer->unflushed = false;
}

/* ---- Replies ---- */

weir_status_t peer_check_credit(peer_t *peer, uint64_t bytes)
{
    if (bytes <= peer->credit)
        return WEIR_OK;
    if (peer->refused > 0 && bytes - peer->credit >= peer->refused) {
        applicant_t applicant = {.name = "a member"};
        const weir_dir_member_t *listed = roster_find(peer->member->entry, peer->id);
        if (listed)
            roster_decode(listed, &applicant);
        return fail(WEIR_FULL,
                    "%s has no room for a replica of %s; drop values, add members or raise its "
                    "memory",
                    applicant.name, size_text(bytes).s);
    }
    if (!peer->wanting) {
        peer->wanting = true;
        peer->wanted = bytes - peer->credit;
        peer_send(peer, (relay_t){.type = RELAY_WANT, .number = peer->wanted}, NULL, 0);
    }
    return WEIR_BUSY;
}

/* A refusal holds only for those that were waiting for it. */
static void hear_grant(peer_t *peer, uint64_t bytes, bool later)
{
    peer->wanting = false;
    if (later) {
        peer->starved = true;
        member_retry(peer->member);
        return;
    }
    peer->credit += bytes;
    peer->refused = bytes > 0 ? 0 : peer->wanted;
    member_stir(peer->member);
    primary_copy_some(peer);
    peer->refused = 0;
}

static weir_status_t hear(peer_t *peer, weir_bytes_t message)
{
    member_t *member = peer->member;
    receipt_t receipt;
    if (message.size < sizeof receipt)
        return fail_malformed();
    weir_cursor_t in = weir_cursor(message.data, message.size - sizeof receipt);
    memcpy(&receipt, in.next + in.left, sizeof receipt);
    peer->applied = MAX(peer->applied, receipt.applied);
    peer->received = receipt.received;
    peer->epoch = MAX(peer->epoch, (uint32_t)receipt.epoch);
    if (peer->awaited && peer->epoch >= member->layout.epoch) {
        peer->awaited = false;
        primary_reach_out(member);
    }
    for (weir_bytes_t record; next_record(&in, &record);) {
        relay_t relay;
        weir_cursor_t fields;
        if (!relay_decode(record, &relay, &fields))
            return fail_malformed();
        if (relay.type == RELAY_GRANT)
            hear_grant(peer, relay.number, relay.detail);
        else
            primary_hear_version(peer, &member->shards[relay.shard], relay.number,
                                 weir_cursor_u64(&fields));
    }
    answers_release(member);
    peer_flush_soon(peer);
    if (!member->reported_to && member->moving && primary_heirs_are_in_step(member))
        member_review_soon(member);
    return in.failed ? fail_malformed() : WEIR_OK;
}

static weir_status_t receive(weir_connection_t *connection, weir_bytes_t message, void *server)
{
    peer_t *peer = weir_connection_data(connection);
    weir_status_t status = peer ? hear(peer, message) : fail_malformed();
    server_settle(server);
    return status;
}

const weir_channel_t peer_channel = {.size = sizeof(weir_channel_t), .receive = receive};
