/* Following a primary. A change or a copy takes effect only when all of it has come, so a primary's
 * death leaves each shard at a version that it really had. */
#include "store/server/persist.h"

static heap_t *heap_of(const session_t *session)
{
    return &session->member->server->heap;
}

static void use_credit(session_t *session, uint64_t bytes)
{
    bytes = MIN(bytes, session->intake.promised);
    session->intake.promised -= bytes;
    heap_of(session)->promised -= bytes;
}

static void grant_credit(session_t *session, uint64_t wanted)
{
    heap_t *heap = heap_of(session);
    uint64_t spare = MIN(4 * MIB, heap->budget / 64 / MAX(session->member->layout.count, 1));
    bool later = wanted <= VALUE_MAX && !heap_can_promise(heap, wanted) &&
                 evict_make_room(session->member, wanted) == WEIR_BUSY;
    uint64_t granted = wanted > VALUE_MAX * 2                   ? 0
                       : heap_can_promise(heap, wanted + spare) ? wanted + spare
                       : heap_can_promise(heap, wanted)         ? wanted
                                                                : 0;
    session->intake.promised += granted;
    heap->promised += granted;
    relay_encode(&session->out, (relay_t){0, RELAY_GRANT, later && !granted, 0, granted}, NULL, 0);
}

static void discard_change(intake_t *intake)
{
    while (intake->change_blobs.count > 0)
        blob_release(intake->change_blobs.items[--intake->change_blobs.count]);
    buffer_recycle(&intake->change);
}

static void discard_copy(session_t *session)
{
    shelf_clear(heap_of(session), &session->intake.copy);
    weir_buffer_free(&session->intake.copied_outcomes);
    weir_buffer_free(&session->intake.copied_unsaved);
}

void replica_close(session_t *session)
{
    intake_t *intake = &session->intake;
    discard_change(intake);
    discard_copy(session);
    use_credit(session, intake->promised);
    blob_release(intake->blob);
    weir_buffer_free(&intake->change);
    free(intake->change_blobs.items);
}

/* ---- Applying ---- */

static weir_status_t take_piece(session_t *session, uint64_t total, weir_cursor_t *fields)
{
    intake_t *intake = &session->intake;
    uint64_t offset = weir_cursor_u64(fields);
    uint64_t size = weir_cursor_u64(fields);
    const void *data = weir_cursor_raw(fields, size);
    if (!intake->blob)
        TRY(blob_create(heap_of(session), total, &intake->blob));
    if (!data || offset > intake->blob->size || size > intake->blob->size - offset)
        return fail_malformed();
    memcpy(intake->blob->data + offset, data, size);
    return WEIR_OK;
}

/* With a NULL `shard`, to the copy that is arriving. */
static weir_status_t apply_edit(session_t *session, shard_t *shard, unsigned kind,
                                weir_cursor_t *fields, blob_t *blob)
{
    heap_t *heap = heap_of(session);
    shelf_t *shelf = shard ? &shard->shelf : &session->intake.copy;
    uint8_t bucket_size = weir_cursor_u8(fields);
    weir_bytes_t name = weir_cursor_bytes(fields);
    weir_bytes_t column = weir_cursor_bytes(fields);
    weir_bytes_t payload = weir_cursor_bytes(fields);
    if (fields->failed || name.size < bucket_size || name.size - bucket_size > WEIR_KEY_MAX ||
        column.size > WEIR_KEY_MAX || payload.size > SMALL_VALUE_MAX ||
        (kind >= ITEM_COLUMNS && kind != RELAY_DROPPED) || (kind == ITEM_BLOB && !blob) ||
        (kind == ITEM_REFERENCE && payload.size <= sizeof(reference_t)) ||
        (kind == ITEM_EVICTED && payload.size < sizeof(uint64_t)))
        return fail_malformed();
    row_name_t row = row_name(name, bucket_size);
    item_t *item = NULL;
    if (kind == ITEM_BLOB)
        item = item_of_blob(heap, &row, column, blob);
    else if (kind != RELAY_DROPPED && (item = item_create(heap, &row, column, kind, payload.size)))
        append_bytes(item->payload, payload);
    if (!item && kind != RELAY_DROPPED)
        return fail_memory();
    item_t *old;
    weir_status_t status = shelf_swap(heap, shelf, &row, column, item, &old);
    item_free(heap, status == WEIR_OK ? old : item);
    if (!item)
        shelf_tidy(heap, shelf, &row);
    if (status != WEIR_OK || !shard)
        return status;
    member_t *member = session->member;
    return unsaved_note(member, &(full_key_t){shard_number(member, shard), row, column}, item);
}

static weir_status_t apply_outcome(member_t *member, shard_t *shard, const relay_t *relay,
                                   weir_cursor_t *fields)
{
    result_t result = {.client = relay->number, .status = relay->detail};
    result.sequence = weir_cursor_u64(fields);
    result.slot = (uint16_t)weir_cursor_u64(fields);
    result.reply = weir_cursor_bytes(fields);
    return fields->failed ? fail_malformed() : outcome_keep(member, shard, NULL, &result);
}

static weir_status_t apply_staged(session_t *session, shard_t *shard, const weir_buffer_t *staged)
{
    TRY(weir_buffer_status(staged));
    weir_cursor_t in = weir_cursor(staged->data, staged->size);
    size_t blobs = 0;
    relay_t relay;
    weir_cursor_t fields;
    for (weir_bytes_t record; next_record(&in, &record) && relay_decode(record, &relay, &fields);) {
        blob_t *blob = NULL;
        if (relay.type != RELAY_EDIT) {
            TRY(apply_outcome(session->member, shard, &relay, &fields));
            continue;
        }
        if (relay.detail == ITEM_BLOB && blobs < session->intake.change_blobs.count)
            blob = session->intake.change_blobs.items[blobs++];
        TRY(apply_edit(session, shard, relay.detail, &fields, blob));
    }
    return WEIR_OK;
}

/* Only a sender that is behind this member can be refused, and it will ask again in a later epoch.
 */
static bool accepts(session_t *session, shard_t *shard)
{
    session->intake.muted |= shard->role != ROLE_REPLICA || shard->primary != session->id;
    if (!session->intake.muted)
        shard->source = session->id;
    return !session->intake.muted;
}

static weir_status_t commit(session_t *session, const relay_t *relay, weir_cursor_t *fields)
{
    intake_t *intake = &session->intake;
    shard_t *shard = &session->member->shards[relay->shard];
    uint64_t before = weir_cursor_u64(fields);
    uint64_t version = weir_cursor_u64(fields);
    use_credit(session, weir_cursor_u64(fields));
    bool is_copy = relay->type == RELAY_COPY_COMMIT;
    if (!accepts(session, shard))
        return WEIR_OK;
    if (!is_copy && shard->version != before)
        return fail(WEIR_PEER_LOST, "its replica here is out of step");
    if (is_copy) {
        shard_clear(session->member, shard);
        shard->shelf = intake->copy;
        intake->copy = (shelf_t){0};
    }
    shard->version = ~version; /* which no other has, should this fail half way */
    if (is_copy)
        TRY(unsaved_replace(session->member, relay->shard, &intake->copied_unsaved));
    TRY(apply_staged(session, shard, is_copy ? &intake->copied_outcomes : &intake->change));
    shard->version = version;
    intake->applied = relay->number;
    return WEIR_OK;
}

/* ---- Receiving ---- */

static weir_status_t take_epoch(session_t *session, uint64_t epoch)
{
    if (epoch > session->member->layout.epoch)
        return WEIR_BUSY;
    session->intake.muted = false;
    discard_copy(session);
    return WEIR_OK;
}

static weir_status_t take_ready(session_t *session, uint64_t epoch)
{
    member_t *member = session->member;
    if (epoch != member->layout.epoch)
        return WEIR_OK;
    peer_t *peer = peer_get(member, session->id);
    if (!peer)
        return fail_memory();
    peer->ready = member->layout.epoch;
    member_review_soon(member);
    return WEIR_OK;
}

static void take_query(session_t *session, const relay_t *query)
{
    shard_t *shard = &session->member->shards[query->shard];
    if (!accepts(session, shard))
        return;
    session->intake.applied = query->number;
    relay_encode(&session->out, (relay_t){0, RELAY_VERSION, 0, query->shard, query->number},
                 &shard->version, 1);
}

static weir_status_t take(session_t *session, weir_bytes_t record)
{
    intake_t *intake = &session->intake;
    relay_t relay;
    weir_cursor_t fields;
    if (!relay_decode(record, &relay, &fields))
        return fail_malformed();
    weir_status_t status = WEIR_OK;
    switch (relay.type) {
    case RELAY_EPOCH:
        return take_epoch(session, relay.number);
    case RELAY_READY:
        return take_ready(session, relay.number);
    case RELAY_PIECE:
        return take_piece(session, relay.number, &fields);
    case RELAY_WANT:
        grant_credit(session, relay.number);
        break;
    case RELAY_GOODBYE:
        client_hear_goodbye(session->member, relay.number);
        break;
    case RELAY_DISMISSAL: {
        uint64_t slot = weir_cursor_u64(&fields);
        client_hear_dismissal(session->member, relay.number, slot, weir_cursor_u64(&fields));
        break;
    }
    case RELAY_QUERY:
        take_query(session, &relay);
        break;
    case RELAY_EDIT:
    case RELAY_OUTCOME:
        if (intake->blob && !ARRAY_PUSH(intake->change_blobs, intake->blob))
            return fail_memory();
        intake->blob = NULL;
        weir_buffer_raw(&intake->change, record.data, record.size);
        break;
    case RELAY_COMMIT:
        status = commit(session, &relay, &fields);
        discard_change(intake);
        break;
    case RELAY_COPY_EDIT:
        status = apply_edit(session, NULL, relay.detail, &fields, intake->blob);
        blob_release(intake->blob);
        intake->blob = NULL;
        break;
    case RELAY_COPY_OUTCOME:
        weir_buffer_raw(&intake->copied_outcomes, record.data, record.size);
        break;
    case RELAY_COPY_UNSAVED:
        record = weir_cursor_bytes(&fields);
        weir_buffer_raw(&intake->copied_unsaved, record.data, record.size);
        break;
    case RELAY_UNSAVED:
        if (accepts(session, &session->member->shards[relay.shard]))
            unsaved_trim(session->member, relay.shard, relay.number);
        break;
    case RELAY_COPY_COMMIT:
        status = commit(session, &relay, &fields);
        discard_copy(session);
        break;
    default:
        return fail_malformed();
    }
    return status;
}

weir_status_t replica_receive(session_t *session, weir_cursor_t *in)
{
    intake_t *intake = &session->intake;
    weir_status_t status = WEIR_OK;
    weir_cursor_t ahead = *in;
    for (weir_bytes_t record;
         next_record(&ahead, &record) && (status = take(session, record)) == WEIR_OK; *in = ahead)
        intake->received += record.size;
    if (ahead.failed)
        return fail_malformed();
    receipt_t receipt = {intake->applied, intake->received, session->member->layout.epoch};
    weir_buffer_raw(&session->out, &receipt, sizeof receipt);
    session_flush(session);
    return status;
}
