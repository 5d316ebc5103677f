/* Each generation begins all unfinished work again, so steady arrivals could keep a large buffer
 * from ever getting through. Its sender asks for a hold, during which the root admits nobody. Those
 * who are in can only leave once, so the stream then comes to rest. */
#include "overlay/node/inside.h"

void hold_hear(stream_t *stream, const record_t *record)
{
    double seconds = MIN((double)record->number * 1e-6, stream->node->settings.timeout);
    if (seconds <= stream->hold)
        return;
    if (parent_of(stream))
        link_pass(parent_of(stream), record);
    else if (stream->hold == 0)
        stream->held_since = machine_now(&stream->node->machine);
    stream->hold = seconds;
}

static void keep_only(stream_t *stream, ids_t *ids, const ids_t *kept)
{
    ids_t *others = &stream->node->scratch;
    ids_assign(others, ids_view(ids));
    ids_remove(others, ids_view(kept));
    ids_remove(ids, ids_view(others));
    machine_got(&stream->node->machine, !others->failed && !ids->failed);
}

bool hold_back_newcomers(stream_t *stream, double now)
{
    census_t *census = &stream->census;
    const view_t *view = &stream->view;
    double until = stream->held_since + stream->hold;
    /* With nobody left at one end, nothing is on its way. */
    if (now >= until || !sets_meet(ids_view(&census->backs), ids_view(&view->backs)) ||
        !sets_meet(ids_view(&census->fronts), ids_view(&view->fronts))) {
        stream->hold = 0;
        return false;
    }
    keep_only(stream, &census->backs, &view->backs);
    keep_only(stream, &census->fronts, &view->fronts);
    machine_wake(&stream->node->machine, until);
    return true;
}
