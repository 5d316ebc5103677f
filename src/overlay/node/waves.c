/* Gathers waves, and passes on how far the front ends have taken them.
 *
 * A link sends a tag's waves in order, and may leave some out. So a wave is whole when every link
 * has sent it or a later one. */
#include "overlay/node/inside.h"

typedef struct wave {
    uint64_t number;
    size_t passed; /* links */
    bundle_t bundle;
} wave_t;

typedef struct tag {
    queue_t waves;
    uint64_t taken;
    struct {
        uint64_t next, taken;
    } seats[];
} tag_t;

static void wave_free(void *wave)
{
    bundle_free(&((wave_t *)wave)->bundle);
    free(wave);
}

void waves_forget(stream_t *stream)
{
    FOR_EACH_VALUE (tag_t, tag, stream->tags) {
        queue_free(&tag->waves, wave_free);
        free(tag);
    }
    table_free(&stream->tags);
}

static tag_t *tag_for(stream_t *stream, uint64_t number)
{
    tag_t *tag = table_find(&stream->tags, number);
    if (!tag)
        tag = table_make(&stream->tags, number, sizeof *tag + stream->seats * sizeof *tag->seats);
    machine_got(&stream->node->machine, tag);
    return tag;
}

/* Of the first wave that is not before `number`. */
static size_t position_of(const tag_t *tag, uint64_t number)
{
    BISECT(at, tag->waves.count, ((const wave_t *)queue_at(&tag->waves, at))->number < number);
    return at;
}

static wave_t *wave_at(stream_t *stream, tag_t *tag, size_t position, uint64_t number)
{
    wave_t *later = queue_at(&tag->waves, position);
    if (later && later->number == number)
        return later;
    wave_t *wave = calloc(1, sizeof *wave);
    if (!machine_got(&stream->node->machine, wave && queue_insert(&tag->waves, position, wave))) {
        free(wave);
        return NULL;
    }
    wave->number = number;
    for (size_t seat = 0; later && seat < stream->seats; seat++)
        wave->passed += tag->seats[seat].next > number;
    return wave;
}

static void release_whole_waves(stream_t *stream, tag_t *tag, uint64_t tag_number)
{
    for (wave_t *wave; (wave = queue_at(&tag->waves, 0)) && wave->passed == stream->senders;) {
        queue_pop(&tag->waves);
        record_t head = {.kind = RECORD_WAVE,
                         .generation = stream->generation,
                         .tag = tag_number,
                         .number = wave->number};
        if (stream->node->is_root)
            machine_got(&stream->node->machine, view_note_emitted(&stream->view, &head));
        grind(stream, stream->up, &head, &wave->bundle, true);
        wave_free(wave);
    }
}

/* With one link below there is nothing to merge, and what built-in filters would make of a small
 * buffer is no smaller. */
static bool can_rise_unfiltered(const stream_t *stream, const record_t *record)
{
    const size_t small = 256;
    return stream->senders == 1 && !stream->node->is_root && record->body.size <= small &&
           stream->tasks.count == 0 && stream->up && !graph_has_users(stream->up->graph);
}

bool wave_hear(share_t *share, const record_t *record)
{
    stream_t *stream = share->stream;
    if (!is_current(stream, record) || !share->sends)
        return true;
    tag_t *tag = tag_for(stream, record->tag);
    if (!tag || record->number < tag->seats[share->seat].next || record->number == UINT64_MAX)
        return false;
    if (can_rise_unfiltered(stream, record)) {
        tag->seats[share->seat].next = record->number + 1;
        flow_pass(stream, record, false);
        return true;
    }
    size_t position = position_of(tag, record->number);
    wave_t *wave = wave_at(stream, tag, position, record->number);
    if (!wave)
        return false;
    weir_cursor_t in = record_cursor(record);
    bundle_decode(&in, &stream->node->scratch, &wave->bundle);
    if (in.failed)
        return false;

    uint64_t *next = &tag->seats[share->seat].next;
    for (; wave && wave->number >= *next; wave = queue_at(&tag->waves, --position))
        wave->passed++;
    *next = record->number + 1;
    release_whole_waves(stream, tag, record->tag);
    return true;
}

void taken_hear(share_t *share, const record_t *record)
{
    stream_t *stream = share->stream;
    tag_t *tag = is_current(stream, record) && share->takes ? tag_for(stream, record->tag) : NULL;
    if (!tag)
        return;
    tag->seats[share->seat].taken = record->number;
    record_t least = *record;
    FOR_EACH_VALUE (const share_t, front, stream->fronts)
        if (front->takes)
            least.number = MIN(least.number, tag->seats[front->seat].taken);
    if (least.number <= tag->taken)
        return;
    tag->taken = least.number;
    if (stream->node->is_root)
        done_hear(stream, &least);
    else
        link_pass(parent_of(stream), &least);
}

void done_hear(stream_t *stream, const record_t *record)
{
    mark_t *mark = view_mark(&stream->view, record->tag);
    if (!machine_got(&stream->node->machine, mark))
        return;
    mark->done = MAX(mark->done, record->number);
    mark->emitted = MAX(mark->emitted, mark->done);
    FOR_EACH_VALUE (const share_t, share, stream->shares)
        if (share->backs.ranges.count > 0)
            link_send(share->peer->link, .kind = RECORD_DONE, .stream = stream->key,
                      .tag = record->tag, .number = mark->done);
}
