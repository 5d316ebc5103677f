/* Generations. After any change in a stream's members or links, the root starts a new one: every
 * daemon drops what it has gathered, and every member sends again what is not yet done. A member
 * takes part in a generation through one link only, and so is never counted twice. */
#include "overlay/node/inside.h"

enum { MOST_PATIENCES = 4 };

static void settle(stream_t *stream, const view_t *state, weir_bytes_t encoded)
{
    waves_forget(stream);
    questions_forget(stream);
    backlog_drop_waves(&stream->rising);
    backlog_drop_waves(&stream->falling);
    stream->generation = state->generation;
    stream->is_settled = true;
    stream->has_witness = false;
    stream->seats = stream->senders = 0;
    stream->hold = stream->node->is_root ? stream->hold : 0;
    FOR_EACH_VALUE (share_t, share, stream->shares) {
        share->sends = sets_meet(ids_view(&share->backs), ids_view(&state->backs));
        share->takes = sets_meet(ids_view(&share->fronts), ids_view(&state->fronts));
        if (!share->sends && !share->takes)
            continue;
        share->seat = stream->seats++;
        stream->senders += share->sends;
        link_send(share->peer->link, .kind = RECORD_STATE, .stream = stream->key,
                  .number = share->heard, .body = encoded);
    }
}

bool state_hear(stream_t *stream, const record_t *record)
{
    weir_cursor_t in = record_cursor(record);
    view_t state = {0};
    view_decode(&in, &state);
    /* One that is passed over has another after it, for the census that it did not reflect. */
    if (!in.failed && record->number >= stream->loss_serial &&
        state.generation > stream->generation) {
        view_learn(&stream->view, &state);
        if (state.generation == stream->view.generation)
            view_take_members(&stream->view, &state);
        machine_got(&stream->node->machine, view_is_whole(&stream->view));
        mills_fit(stream, &state.design);
        settle(stream, &state, record->body);
        flow_resume(stream);
    }
    view_clear(&state);
    return !in.failed;
}

void witness_hear(stream_t *stream, const record_t *record, bool from_parent)
{
    if (!is_current(stream, record) || (stream->has_witness && !from_parent))
        return;
    stream->has_witness = true;
    if (!from_parent && !stream->node->is_root) {
        link_pass(parent_of(stream), record);
        return;
    }
    FOR_EACH_VALUE (const share_t, share, stream->shares)
        if (share->sends)
            link_pass(share->peer->link, record);
}

static bool must_wait(stream_t *stream, double now)
{
    const census_t *census = &stream->census;
    const node_settings_t *settings = &stream->node->settings;
    ids_t *absent = &stream->node->scratch;
    ids_assign(absent, ids_view(&stream->view.backs));
    ids_add(absent, ids_view(&stream->view.fronts));
    const ids_t *accounted[] = {&census->backs, &census->fronts, &census->left, &census->gone};
    for (size_t i = 0; i < COUNT_OF(accounted); i++)
        ids_remove(absent, ids_view(accounted[i]));
    if (!machine_got(&stream->node->machine, !absent->failed) || absent->ranges.count == 0)
        return false;
    double patience = settings->grace + (census->silence ? settings->timeout / 2 : 0);
    stream->absent_since = MIN(stream->absent_since, now);
    double until = MIN(stream->last_loss, stream->absent_since + (MOST_PATIENCES - 1) * patience);
    if (now >= until + patience)
        return false;
    machine_wake(&stream->node->machine, until + patience);
    return true;
}

/* Its earlier members may be on their way, or beyond a link that is about to be made again. */
static bool may_exist_elsewhere(stream_t *stream, double now)
{
    if (stream->view.generation > 0 || now >= stream->node->unsure_until)
        return false;
    machine_wake(&stream->node->machine, stream->node->unsure_until);
    return true;
}

/* While many members arrive, their ids make a great many ranges, and a STATE goes to everyone. So
 * the longer it would be, the longer the root waits for the gaps to fill. */
static bool is_too_ragged(stream_t *stream, double now)
{
    const double for_each_range = 40e-6;
    const size_t few = 64;
    size_t ranges = stream->census.backs.ranges.count;
    stream->ragged_since = MIN(stream->ragged_since, now);
    double until = stream->ragged_since + for_each_range * (double)ranges;
    if (ranges <= few || now >= until)
        return false;
    machine_wake(&stream->node->machine, until);
    return true;
}

/* A back end that attaches where an earlier one was lost has taken its place. False if out of
 * memory. */
static bool forgive(ids_t *lost, weir_tree_set_t newcomers)
{
    const uint64_t ranks = MOST_RANKS - 1;
    ids_t replaced = {0};
    for (size_t i = 0; i < lost->ranges.count; i++) {
        weir_tree_id_t slot = lost->ranges.items[i].first & ~ranks;
        if (i > 0 && slot == (lost->ranges.items[i - 1].first & ~ranks))
            continue;
        for (size_t j = 0; j < newcomers.range_count; j++) {
            weir_tree_range_t range = newcomers.ranges[j];
            if (weir_tree_domain(range.first) != weir_tree_domain(slot) ||
                (range.first & ~ranks) <= slot)
                continue;
            range.first = slot | (range.first & ranks);
            ids_add(&replaced, (weir_tree_set_t){&range, 1});
        }
    }
    ids_remove(lost, ids_view(&replaced));
    bool succeeded = !replaced.failed;
    ids_free(&replaced);
    return succeeded;
}

static void update_members(stream_t *stream)
{
    const census_t *census = &stream->census;
    view_t *view = &stream->view;
    ids_t *newcomers = &stream->node->scratch;
    ids_assign(newcomers, ids_view(&census->backs));
    ids_remove(newcomers, ids_view(&view->backs));
    ids_remove(newcomers, ids_view(&view->lost));
    ids_add(&view->lost, ids_view(&view->backs));
    ids_remove(&view->lost, ids_view(&census->backs));
    ids_remove(&view->lost, ids_view(&census->left));
    machine_got(&stream->node->machine,
                forgive(&view->lost, ids_view(newcomers)) && !newcomers->failed);
    ids_assign(&view->backs, ids_view(&census->backs));
    ids_assign(&view->fronts, ids_view(&census->fronts));
}

static bool is_unchanged(const stream_t *stream)
{
    const view_t *view = &stream->view;
    return stream->is_settled && stream->generation == view->generation && !view->trouble &&
           design_compare(&view->design, &stream->design) == 0 &&
           sets_equal(ids_view(&stream->census.backs), ids_view(&view->backs)) &&
           sets_equal(ids_view(&stream->census.fronts), ids_view(&view->fronts));
}

bool generation_begin(stream_t *stream, double now)
{
    machine_t *machine = &stream->node->machine;
    view_t *view = &stream->view;
    if (may_exist_elsewhere(stream, now) || is_too_ragged(stream, now) || must_wait(stream, now))
        return false;
    stream->absent_since = stream->ragged_since = INFINITY;
    if (hold_back_newcomers(stream, now) && is_unchanged(stream))
        return false;
    update_members(stream);
    view->generation++;
    view->open |= view->design.version > 0 &&
                  weir_tree_set_size(ids_view(&view->backs)) >= view->design.quorum;
    mills_fit(stream, &view->design);
    machine_got(machine, view_is_whole(view));
    view_encode(view, body_begin(machine));
    settle(stream, view, body_end(machine));
    flow_resume(stream);
    return true;
}

static weir_status_t try_plan(const node_t *node, const parcel_t *plan)
{
    graph_t *graph;
    TRY(graph_open(parcel_bytes(plan), node->settings.filters, &graph));
    graph_free(graph);
    return WEIR_OK;
}

bool design_hear(share_t *share, const record_t *record)
{
    stream_t *stream = share->stream;
    weir_cursor_t in = record_cursor(record);
    design_t design = {0};
    design_decode(&in, &design);
    if (!in.failed && design_compare(&design, &stream->view.design) > 0) {
        if (try_plan(stream->node, design.up) == WEIR_OK &&
            try_plan(stream->node, design.down) == WEIR_OK)
            view_set_design(&stream->view, &design);
        else
            link_send(share->peer->link, .kind = RECORD_REJECTION, .stream = stream->key,
                      .body = {weir_last_error(), strlen(weir_last_error())});
        stream_stir(stream);
    }
    design_free(&design);
    return !in.failed;
}
