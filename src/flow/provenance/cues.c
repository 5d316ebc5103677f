#include "flow/provenance/cues.h"

#include <stdlib.h>

bool cues_are_ruled(const cues_t *cues)
{
    return cues->setup->is_ruled && cues->setup->is_ruled(cues->setup->context, cues->attempt);
}

/* `lists` is how many lists of destinations there had been at its commit. */
static void give_step(const cues_t *cues, const followed_t *record, size_t lists, bool is_visible)
{
    const follower_t *follower = &cues->follower;
    const followed_place_t *place = &follower->places.items[record->place];
    struct reported_place reached = {place->engine, place->real_path, record->step};
    reported_step_t step = {.attempt = cues->attempt,
                            .name = follower->name,
                            .place_count = is_visible,
                            .places = &reached,
                            .value_count = follower->values.count,
                            .values = follower->values.items,
                            .index = cues->commits - 1,
                            .is_late = is_visible && place->is_deferred};
    if (lists > 0) {
        const followed_list_t *list = &follower->lists.items[lists - 1];
        step.destination_count = list->count;
        step.destinations = list->places;
        if (is_visible && list->best == record->place && *list->best_location)
            step.best_location = list->best_location;
    }
    if (cues->setup->on_step)
        cues->setup->on_step(cues->setup->context, &step);
}

static weir_status_t reveal(cues_t *cues, weir_buffer_t *unseen, uint64_t end)
{
    size_t given = 0;
    for (weir_cursor_t in = weir_cursor(unseen->data, unseen->size); in.left > 0;) {
        followed_t record = {0};
        size_t left = in.left, lists = weir_cursor_varint(&in);
        TRY(follower_decode(&cues->follower, &in, &record));
        if (record.step < end) {
            give_step(cues, &record, lists, true);
            given += left - in.left;
        } else if (in.left == 0 && given > 0 && cues_are_ruled(cues)) {
            give_step(cues, &record, lists, false);
        }
    }
    if (given > 0)
        memmove(unseen->data, unseen->data + given, unseen->size -= given);
    return WEIR_OK;
}

static void give_stream(cues_t *cues, size_t index)
{
    const followed_place_t *place = &cues->follower.places.items[index];
    if (!cues->places.items[index].has_streamed && cues->setup->on_stream &&
        strcmp(place->engine, "stream") == 0)
        cues->setup->on_stream(cues->setup->context, cues->attempt,
                               &(struct reported_place){place->engine, place->real_path, 0});
    cues->places.items[index].has_streamed = true;
}

static weir_status_t visit(const follower_t *follower, const followed_t *record, void *context)
{
    cues_t *cues = context;
    if (record->kind == WEIR_SPOOL_PLACE) {
        cued_place_t place = {.shift = cues->commits ? cues->commits - record->step : 0};
        if (!ARRAY_PUSH(cues->places, place))
            return fail_memory();
    }
    if (record->kind == (follower->writes ? WEIR_SPOOL_PLACE : WEIR_SPOOL_ENTER))
        give_stream(cues, record->place);
    if (record->kind == WEIR_SPOOL_VISIBLE)
        return reveal(cues, &cues->places.items[record->place].unseen, record->step);
    if (record->kind != WEIR_SPOOL_STEP)
        return WEIR_OK;
    cued_place_t *place = &cues->places.items[record->place];
    cues->commits = MAX(cues->commits, record->step + place->shift + 1);
    bool is_deferred = follower->places.items[record->place].is_deferred;
    if (!is_deferred || cues_are_ruled(cues))
        give_step(cues, record, follower->lists.count, !is_deferred);
    if (is_deferred) {
        weir_buffer_varint(&place->unseen, follower->lists.count);
        buffer_append(&place->unseen, record->bytes);
    }
    return weir_buffer_status(&place->unseen);
}

weir_status_t cues_feed(cues_t *cues, uint64_t offset, weir_bytes_t bytes)
{
    return follower_feed(&cues->follower, offset, bytes, visit, cues);
}

void cues_free(cues_t *cues)
{
    for (size_t i = 0; i < cues->places.count; i++)
        weir_buffer_free(&cues->places.items[i].unseen);
    free(cues->places.items);
    memset(&cues->places, 0, sizeof cues->places);
    follower_free(&cues->follower);
}
