#include "array/engine/bp/timeline.h"

#include <inttypes.h>
#include <stdlib.h>

/* How many of `count` ascending items, which each start with a time, are no later than `time`. */
static size_t count_until(const void *items, size_t count, size_t item_size, uint32_t time)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint32_t *)((const char *)items + middle * item_size) <= time)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

#define COUNT_UNTIL(array, time)                                                                   \
    count_until((array).items, (array).count, sizeof *(array).items, time)

#define ARRAY_INSERT(array, at, ...)                                                               \
    (ARRAY_RESERVE(array, (array).count + 1) &&                                                    \
     (memmove((array).items + (at) + 1, (array).items + (at),                                      \
              ((array).count++ - (at)) * sizeof *(array).items),                                   \
      (array).items[at] = (__VA_ARGS__), true))

bp_step_t *bp_timeline_find(const bp_timeline_t *timeline, uint32_t time)
{
    size_t count = COUNT_UNTIL(timeline->steps, time);
    return count && timeline->steps.items[count - 1].time == time
               ? &timeline->steps.items[count - 1]
               : NULL;
}

const bp_version_t *bp_history_at(const bp_history_t *history, uint32_t time)
{
    size_t count = history ? COUNT_UNTIL(history->versions, time) : 0;
    return count ? &history->versions.items[count - 1] : NULL;
}

static bool is_wanted(const bp_timeline_t *timeline, uint32_t group)
{
    return !timeline->group || strcmp(timeline->group, timeline->index->groups.items[group]) == 0;
}

static weir_status_t add_part(bp_timeline_t *timeline, uint32_t number)
{
    const bp_part_t *part = &timeline->index->parts.items[number];
    if ((!timeline->index->dialect.has_subfiles || part->rank == 0) &&
        !ARRAY_PUSH(timeline->landmarks, number))
        return fail_memory();
    if (!is_wanted(timeline, part->group))
        return WEIR_OK;
    size_t at = COUNT_UNTIL(timeline->steps, part->time);
    if (at && timeline->steps.items[at - 1].time == part->time)
        at--;
    else if (!ARRAY_INSERT(timeline->steps, at, (bp_step_t){.time = part->time}))
        return fail_memory();
    bp_step_t *step = &timeline->steps.items[at];
    step->resolved = false;
    return ARRAY_PUSH(step->parts, number) ? WEIR_OK : fail_memory();
}

/* ADIOS gives no time to attributes, and its first releases gave none to blocks. */
static uint32_t time_of(const bp_timeline_t *timeline, const bp_card_t *card)
{
    const bp_part_t *parts = timeline->index->parts.items;
    size_t count = timeline->landmarks.count;
    if (card->place.time || count == 0)
        return card->place.time;
    BISECT(at, count - 1, parts[timeline->landmarks.items[at + 1]].offset <= card->place.offset);
    return parts[timeline->landmarks.items[at]].time;
}

/* The index does not say which dimension is time. It is the slowest, and 1 in every block. */
static bool may_be_timed(const bp_index_t *index, const bp_part_t *part, const bp_card_t *card)
{
    bp_in_t in = bp_in(card->dimensions, index->dialect);
    bp_take(&in, part->fortran ? card->dimensions.size - 3 * sizeof(uint64_t) : 0);
    return bp_number(&in, 8) == 1;
}

static weir_status_t add_block(bp_timeline_t *timeline, bp_ref_t ref, const bp_card_t *card)
{
    bp_step_t *step = bp_timeline_find(timeline, time_of(timeline, card));
    if (!step)
        return fail(WEIR_CORRUPT,
                    "its index is damaged: '%s' has a block at time %" PRIu32
                    ", when no process wrote",
                    ref.entry->full_name, card->place.time);
    if (!ref.at)
        TRY(names_set(&timeline->variable_names, ref.entry->full_name, (void *)ref.entry));
    const bp_part_t *part = &timeline->index->parts.items[step->parts.items[0]];
    timeline->timeless.items[ref.entry->position] |= !may_be_timed(timeline->index, part, card);
    step->resolved = false;
    bp_block_t block = {.ref = ref,
                        .offset = card->place.offset,
                        .end = bp_card_data_end(card, timeline->index->dialect),
                        .subfile = card->place.subfile};
    return ARRAY_PUSH(step->blocks, block) ? WEIR_OK : fail_memory();
}

static weir_status_t add_version(bp_timeline_t *timeline, bp_ref_t ref, const bp_card_t *card)
{
    bp_history_t *history = names_find(&timeline->attribute_names, ref.entry->full_name);
    if (!history) {
        history = scratch_copy(&timeline->memory, &(bp_history_t){0}, sizeof *history);
        if (!history || !ARRAY_PUSH(timeline->attributes, history))
            return fail_memory();
        TRY(names_set(&timeline->attribute_names, ref.entry->full_name, history));
    }
    bp_version_t version = {time_of(timeline, card), ref};
    size_t at = COUNT_UNTIL(history->versions, version.time);
    return ARRAY_INSERT(history->versions, at, version) ? WEIR_OK : fail_memory();
}

static weir_status_t add_entries(bp_timeline_t *timeline, bool is_attribute)
{
    const bp_index_t *index = timeline->index;
    const bp_entries_t *entries = is_attribute ? &index->attributes : &index->variables;
    bp_offsets_t *seen = is_attribute ? &timeline->attributes_seen : &timeline->variables_seen;
    for (size_t i = 0; i < entries->list.count; i++) {
        const bp_entry_t *entry = entries->list.items[i];
        if (i == seen->count && !ARRAY_PUSH(*seen, 0))
            return fail_memory();
        if (!is_wanted(timeline, entry->group))
            continue;
        bp_in_t in = bp_in(buffer_contents(&entry->cards), index->dialect);
        for (bp_take(&in, seen->items[i]); in.cursor.left && !in.cursor.failed;) {
            bp_ref_t ref = {entry, entry->cards.size - in.cursor.left};
            bp_card_t card;
            bp_card_decode(&in, entry->type, is_attribute, &card);
            TRY((is_attribute ? add_version : add_block)(timeline, ref, &card));
        }
        seen->items[i] = entry->cards.size;
    }
    return WEIR_OK;
}

weir_status_t bp_timeline_update(bp_timeline_t *timeline)
{
    if (timeline->parts_seen && timeline->parts_seen == timeline->index->parts.count)
        return WEIR_OK;
    while (timeline->parts_seen < timeline->index->parts.count)
        TRY(add_part(timeline, (uint32_t)timeline->parts_seen++));
    while (timeline->timeless.count < timeline->index->variables.list.count)
        if (!ARRAY_PUSH(timeline->timeless, false))
            return fail_memory();
    TRY(add_entries(timeline, false));
    return add_entries(timeline, true);
}

void bp_timeline_card(const bp_timeline_t *timeline, bp_ref_t ref, bool is_attribute,
                      bp_card_t *card)
{
    bp_in_t in = bp_in(buffer_contents(&ref.entry->cards), timeline->index->dialect);
    bp_take(&in, ref.at);
    bp_card_decode(&in, ref.entry->type, is_attribute, card);
}

void bp_timeline_free(bp_timeline_t *timeline)
{
    for (size_t i = 0; i < timeline->steps.count; i++) {
        free(timeline->steps.items[i].parts.items);
        free(timeline->steps.items[i].blocks.items);
    }
    for (size_t i = 0; i < timeline->attributes.count; i++)
        free(timeline->attributes.items[i]->versions.items);
    free(timeline->steps.items);
    free((void *)timeline->attributes.items);
    names_free(&timeline->attribute_names);
    names_free(&timeline->variable_names);
    free(timeline->variables_seen.items);
    free(timeline->attributes_seen.items);
    free(timeline->timeless.items);
    free(timeline->landmarks.items);
    scratch_free(&timeline->memory);
    *timeline = (bp_timeline_t){.index = timeline->index, .group = timeline->group};
}
