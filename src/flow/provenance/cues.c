#include "flow/provenance/cues.h"

#include <stdlib.h>

bool cues_are_ruled(const cues_t *cues)
{
    return cues->setup->is_ruled && cues->setup->is_ruled(cues->setup->context, cues->attempt);
}

static void give_step(const cues_t *cues, const followed_t *record, bool is_visible)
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
                            .index = record->step,
                            .is_late = is_visible && place->is_deferred};
    if (cues->setup->on_step)
        cues->setup->on_step(cues->setup->context, &step);
}

static weir_status_t reveal(cues_t *cues, weir_buffer_t *unseen, uint64_t end)
{
    size_t given = 0;
    for (weir_cursor_t in = weir_cursor(unseen->data, unseen->size); in.left > 0;) {
        followed_t record = {0};
        TRY(follower_decode(&cues->follower, &in, &record));
        if (record.step < end) {
            give_step(cues, &record, true);
            given += record.bytes.size;
        } else if (in.left == 0 && given > 0 && cues_are_ruled(cues)) {
            give_step(cues, &record, false);
        }
    }
    if (given > 0)
        memmove(unseen->data, unseen->data + given, unseen->size -= given);
    return WEIR_OK;
}

static weir_status_t visit(const follower_t *follower, const followed_t *record, void *context)
{
    cues_t *cues = context;
    const recorder_setup_t *setup = cues->setup;
    if (record->kind == WEIR_SPOOL_PLACE) {
        const followed_place_t *place = &follower->places.items[record->place];
        if (follower->writes && setup->on_stream && strcmp(place->engine, "stream") == 0)
            setup->on_stream(setup->context, cues->attempt, place->real_path);
        return ARRAY_PUSH(cues->unseen, (weir_buffer_t){0}) ? WEIR_OK : fail_memory();
    }
    if (record->kind == WEIR_SPOOL_VISIBLE)
        return reveal(cues, &cues->unseen.items[record->place], record->step);
    if (record->kind != WEIR_SPOOL_STEP)
        return WEIR_OK;
    bool is_deferred = follower->places.items[record->place].is_deferred;
    if (!is_deferred || cues_are_ruled(cues))
        give_step(cues, record, !is_deferred);
    if (is_deferred)
        buffer_append(&cues->unseen.items[record->place], record->bytes);
    return weir_buffer_status(&cues->unseen.items[record->place]);
}

weir_status_t cues_feed(cues_t *cues, uint64_t offset, weir_bytes_t bytes)
{
    return follower_feed(&cues->follower, offset, bytes, visit, cues);
}

void cues_free(cues_t *cues)
{
    for (size_t i = 0; i < cues->unseen.count; i++)
        weir_buffer_free(&cues->unseen.items[i]);
    free(cues->unseen.items);
    memset(&cues->unseen, 0, sizeof cues->unseen);
    follower_free(&cues->follower);
}
