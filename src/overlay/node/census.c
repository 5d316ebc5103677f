/* Who subscribes below each link, and telling the parent. */
#include "overlay/node/inside.h"

#define UNSENT UINT64_MAX

void stream_stir(stream_t *stream)
{
    stream->is_stirred = true;
    machine_got(&stream->node->machine, view_is_whole(&stream->view));
    machine_wake(&stream->node->machine, stream->pace.next);
}

static stream_t *stream_make(node_t *node, uint64_t key, const census_t *census)
{
    size_t service_size = strlen(census->service) + 1;
    size_t name_size = strlen(census->name) + 1;
    stream_t *stream = table_make(&node->streams, key, sizeof *stream + service_size + name_size);
    if (!machine_got(&node->machine, stream))
        return NULL;
    char *text = (char *)(stream + 1);
    *stream = (stream_t){.node = node, .key = key, .flush_due = INFINITY};
    stream->loss_serial =
        UNSENT; /* a STATE may still be on its way to an earlier one of its name */
    stream->absent_since = stream->ragged_since = INFINITY;
    stream->census.service = memcpy(text, census->service, service_size);
    stream->census.name = memcpy(text + service_size, census->name, name_size);
    return stream;
}

static share_t *share_for(node_t *node, peer_t *peer, uint64_t key, const census_t *census)
{
    share_t *share = table_find(&peer->shares, key);
    if (share)
        return share;
    stream_t *stream = table_find(&node->streams, key);
    if (!stream && !(stream = stream_make(node, key, census)))
        return NULL;
    share = table_make(&peer->shares, key, sizeof *share);
    if (!machine_got(&node->machine, share && table_add(&stream->shares, peer->serial, share))) {
        table_remove(&peer->shares, key);
        free(share);
        return NULL;
    }
    *share = (share_t){.peer = peer, .stream = stream};
    return share;
}

static void share_free(share_t *share)
{
    table_remove(&share->peer->shares, share->stream->key);
    table_remove(&share->stream->shares, share->peer->serial);
    table_remove(&share->stream->fronts, share->peer->serial);
    ids_free(&share->backs);
    ids_free(&share->fronts);
    free(share);
}

/* Members who may be on their way to another daemon must not be passed over meanwhile. */
static void note_departures(share_t *share, const census_t *census)
{
    stream_t *stream = share->stream;
    ids_t *departed = &stream->node->scratch;
    ids_assign(departed, ids_view(&share->backs));
    ids_add(departed, ids_view(&share->fronts));
    ids_remove(departed, ids_view(&census->backs));
    ids_remove(departed, ids_view(&census->fronts));
    /* One who leaves before it is admitted has had no part in this generation. */
    const view_t *view = &stream->view;
    bool took_part = view->generation != stream->generation
                         ? departed->ranges.count > 0
                         : sets_meet(ids_view(departed), ids_view(&view->backs)) ||
                               sets_meet(ids_view(departed), ids_view(&view->fronts));
    if (took_part && (share->sends || share->takes))
        stream->is_settled = false;
    ids_remove(departed, ids_view(&census->left));
    ids_remove(departed, ids_view(&census->gone));
    if (departed->ranges.count > 0) {
        stream->loss_serial = UNSENT;
        stream->last_loss = machine_now(&stream->node->machine);
    }
    machine_got(&stream->node->machine, !departed->failed);
    ids_add(&stream->census.left, ids_view(&census->left));
    ids_add(&stream->census.gone, ids_view(&census->gone));
    stream->census.silence |= census->silence;
}

static void share_update(share_t *share, const census_t *census)
{
    stream_t *stream = share->stream;
    note_departures(share, census);
    ids_assign(&share->backs, ids_view(&census->backs));
    ids_assign(&share->fronts, ids_view(&census->fronts));
    table_remove(&stream->fronts, share->peer->serial);
    machine_got(&stream->node->machine,
                !share->backs.failed && !share->fronts.failed &&
                    (share->fronts.ranges.count == 0 ||
                     table_add(&stream->fronts, share->peer->serial, share)));
    if (!census->present)
        share_free(share);
    stream_stir(stream);
    flow_resume(stream);
}

bool census_hear(node_t *node, peer_t *peer, const record_t *record)
{
    weir_cursor_t in = record_cursor(record);
    census_t census = {0};
    view_t view = {0};
    census_decode(&in, &census);
    view_decode(&in, &view);
    share_t *share = in.failed ? NULL : share_for(node, peer, record->stream, &census);
    if (share) {
        stream_t *stream = share->stream;
        if (view.generation > stream->view.generation)
            stream->last_loss = machine_now(&node->machine);
        view_learn(&stream->view, &view);
        share->heard = record->number;
        share_update(share, &census);
    }
    census_free(&census);
    view_clear(&view);
    return share;
}

void share_lose(share_t *share, loss_t loss)
{
    census_t census = {.silence = loss == LOSS_SILENT};
    if (share->peer->kind == PEER_MEMBER && loss == LOSS_BROKEN) {
        ids_assign(&census.gone, ids_view(&share->backs));
        ids_add(&census.gone, ids_view(&share->fronts));
    }
    share_update(share, &census);
    census_free(&census);
}

static void count_members(stream_t *stream)
{
    census_t *census = &stream->census;
    ids_clear(&census->backs);
    ids_clear(&census->fronts);
    FOR_EACH_VALUE (const share_t, share, stream->shares) {
        ids_add(&census->backs, ids_view(&share->backs));
        ids_add(&census->fronts, ids_view(&share->fronts));
    }
    machine_got(&stream->node->machine, !census->backs.failed && !census->fronts.failed);
    if (census->backs.ranges.count == 0 && stream->is_holding)
        mills_run_empty(stream, true);
    census->present =
        stream->shares.count > 0 || stream->rising.count > 0 || stream->tasks.count > 0;
}

static void census_send(stream_t *stream)
{
    node_t *node = stream->node;
    weir_buffer_t *body = body_begin(&node->machine);
    census_encode(&stream->census, body);
    view_encode(&stream->view, body);
    link_send(parent_of(stream), .kind = RECORD_CENSUS, .stream = stream->key,
              .number = ++node->serial, .body = body_end(&node->machine));
    if (stream->loss_serial == UNSENT)
        stream->loss_serial = node->serial;
}

static void report(stream_t *stream, double now)
{
    count_members(stream);
    if (parent_of(stream))
        census_send(stream);
    else if (stream->census.present && !generation_begin(stream, now))
        return;
    stream->is_stirred = !parent_of(stream) && stream->hold > 0; /* newcomers may be waiting */
    stream->census.silence = false;
    ids_clear(&stream->census.left);
    ids_clear(&stream->census.gone);
    if (!stream->census.present)
        stream_free(stream);
}

void stream_tick(stream_t *stream, double now)
{
    node_t *node = stream->node;
    if (machine_is_due(&node->machine, &stream->flush_due, now))
        mills_run_empty(stream, false);
    if (stream->is_stirred && (parent_of(stream) || node->is_root) &&
        pace_allows(node, &stream->pace, now))
        report(stream, now);
}

void streams_flush(node_t *node)
{
    FOR_EACH_VALUE (stream_t, stream, node->streams)
        if (stream->is_holding)
            mills_run_empty(stream, true);
}

void streams_uproot(node_t *node)
{
    double now = machine_now(&node->machine);
    FOR_EACH_VALUE (stream_t, stream, node->streams) {
        stream->is_settled = false;
        stream->last_loss = now;
        stream->hold = 0;
        stream->absent_since = stream->ragged_since = INFINITY;
        stream->census.silence |= node->was_met_with_silence;
        backlog_drop_waves(&stream->rising);
        stream_stir(stream);
        if (parent_of(stream)) {
            /* The parent must know of the stream before its data comes. */
            stream->credit = (credit_t){.spent = CREDIT_WINDOW};
            stream->loss_serial = 0;
            count_members(stream);
            stream->census.present = true;
            census_send(stream);
            stream->credit.spent = 0;
            stream->is_stirred = stream->shares.count == 0;
        }
        flow_resume(stream);
    }
}

void stream_free(stream_t *stream)
{
    table_remove(&stream->node->streams, stream->key);
    FOR_EACH_VALUE (share_t, share, stream->shares)
        share_free(share);
    table_free(&stream->shares);
    table_free(&stream->fronts);
    view_clear(&stream->view);
    census_free(&stream->census);
    waves_forget(stream);
    questions_forget(stream);
    queue_free(&stream->rising, backlog_release);
    queue_free(&stream->falling, backlog_release);
    mills_free(stream);
    free(stream);
}
