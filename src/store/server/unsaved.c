/* The lists of keys that the backend may lack. A shard's holders see the same edits in the same
 * order, so their lists end alike, and a count is enough to say what remains. */
#include "store/server/persist.h"

enum { KEY_WEIGHT = 128 };

void full_key_encode(weir_buffer_t *out, const full_key_t *key)
{
    weir_buffer_varint(out, key->shard);
    weir_buffer_u8(out, key->row.bucket_size);
    weir_buffer_bytes(out, key->row.bytes.data, key->row.bytes.size);
    weir_buffer_bytes(out, key->column.data, key->column.size);
}

full_key_t full_key_decode(weir_cursor_t *in)
{
    uint64_t shard = weir_cursor_varint(in);
    uint8_t bucket_size = weir_cursor_u8(in);
    weir_bytes_t row = weir_cursor_bytes(in);
    weir_bytes_t column = weir_cursor_bytes(in);
    in->failed |= shard >= SHARDS || row.size < bucket_size ||
                  row.size - bucket_size > WEIR_KEY_MAX || column.size > WEIR_KEY_MAX;
    return in->failed ? (full_key_t){0}
                      : (full_key_t){(uint16_t)shard, row_name(row, bucket_size), column};
}

/* A record is a weight and a key. */
static uint32_t take_record(weir_cursor_t *in, full_key_t *key)
{
    uint32_t weight = weir_cursor_u32(in);
    *key = full_key_decode(in);
    return weight;
}

bool unsaved_next(weir_cursor_t *in, full_key_t *key)
{
    return in->left > 0 && take_record(in, key);
}

void unsaved_mark(const persister_t *persister, uint16_t shard, bool marked)
{
    const weir_buffer_t *records = &persister->unsaved[shard].records;
    weir_cursor_t in = weir_cursor(records->data, records->size);
    for (full_key_t key; unsaved_next(&in, &key);) {
        item_t *item = item_at(persister->member, &key);
        if (item)
            item->marked = marked;
    }
}

static void enqueue(persister_t *persister, unsaved_t *unsaved)
{
    TAILQ_INSERT_TAIL(&persister->queue, unsaved, node);
    persister->backlog += unsaved->weight;
    unsaved->queued = true;
}

static void dequeue(persister_t *persister, unsaved_t *unsaved)
{
    if (!unsaved->queued)
        return;
    TAILQ_REMOVE(&persister->queue, unsaved, node);
    persister->backlog -= unsaved->weight;
    unsaved->queued = false;
}

weir_status_t unsaved_note(member_t *member, const full_key_t *key, const item_t *item)
{
    persister_t *persister = member->persister;
    if (!persister)
        return WEIR_OK;
    unsaved_t *unsaved = &persister->unsaved[key->shard];
    weir_buffer_t *records = &unsaved->records;
    size_t before = records->size;
    uint32_t weight = (uint32_t)(KEY_WEIGHT + key->row.bytes.size + key->column.size) +
                      (item ? item->payload_size : 0);
    weir_buffer_u32(records, weight);
    full_key_encode(records, key);
    if (records->failed) {
        records->size = before;
        records->failed = false;
        return fail_memory();
    }
    if (!unsaved->queued && member->shards[key->shard].role == ROLE_PRIMARY)
        enqueue(persister, unsaved);
    unsaved->count++;
    unsaved->weight += weight;
    persister->unsaved_count++;
    persister->backlog += unsaved->queued ? weight : 0;
    return WEIR_OK;
}

void unsaved_trim(member_t *member, uint16_t shard, uint64_t kept)
{
    persister_t *persister = member->persister;
    if (!persister || persister->unsaved[shard].count <= kept)
        return;
    unsaved_t *unsaved = &persister->unsaved[shard];
    bool queued = unsaved->queued;
    dequeue(persister, unsaved);
    weir_cursor_t in = weir_cursor(unsaved->records.data, unsaved->records.size);
    for (full_key_t key; unsaved->count > kept; unsaved->count--, persister->unsaved_count--)
        unsaved->weight -= take_record(&in, &key);
    memmove(unsaved->records.data, in.next, in.left);
    unsaved->records.size = in.left;
    unsaved->failed = false;
    if (!kept)
        weir_buffer_free(&unsaved->records);
    else if (queued)
        enqueue(persister, unsaved);
    evict_note_progress(persister);
}

void unsaved_requeue(persister_t *persister)
{
    for (size_t shard = 0; shard < SHARDS; shard++) {
        unsaved_t *unsaved = &persister->unsaved[shard];
        dequeue(persister, unsaved);
        unsaved->saved_before = 0;
        unsaved->failed = false;
        if (unsaved->count && persister->member->shards[shard].role == ROLE_PRIMARY)
            enqueue(persister, unsaved);
    }
    persister->save_failure.status = WEIR_OK;
}

/* ---- Between members ---- */

void unsaved_send_copy(peer_t *peer, uint16_t shard)
{
    const persister_t *persister = peer->member->persister;
    weir_bytes_t rest =
        persister ? buffer_contents(&persister->unsaved[shard].records) : (weir_bytes_t){0};
    while (rest.size > 0) {
        size_t size = MIN(rest.size, BATCH_BYTES);
        peer_send_bytes(peer, RELAY_COPY_UNSAVED, (weir_bytes_t){rest.data, size});
        rest = (weir_bytes_t){(const char *)rest.data + size, rest.size - size};
    }
}

weir_status_t unsaved_replace(member_t *member, uint16_t shard, weir_buffer_t *records)
{
    persister_t *persister = member->persister;
    if (!persister)
        return WEIR_OK;
    TRY(weir_buffer_status(records));
    unsaved_t copy = {.records = *records};
    weir_cursor_t in = weir_cursor(records->data, records->size);
    for (full_key_t key; in.left > 0; copy.count++) {
        uint32_t weight = take_record(&in, &key);
        if (in.failed || !weight || key.shard != shard)
            return fail_malformed();
        copy.weight += weight;
    }
    unsaved_trim(member, shard, 0);
    weir_buffer_free(&persister->unsaved[shard].records);
    persister->unsaved[shard] = copy;
    persister->unsaved_count += copy.count;
    *records = (weir_buffer_t){0};
    evict_note_progress(persister);
    return WEIR_OK;
}

void unsaved_send_count(peer_t *peer, uint16_t shard)
{
    const persister_t *persister = peer->member->persister;
    if (persister)
        peer_send(peer, (relay_t){0, RELAY_UNSAVED, 0, shard, persister->unsaved[shard].count},
                  NULL, 0);
}
