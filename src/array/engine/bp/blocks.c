/* The variables of a step. */
#include <stdlib.h>

#include "array/box.h"
#include "array/engine/bp/describe.h"

static void reverse(uint64_t *extents, int ndim)
{
    for (int low = 0, high = ndim - 1; low < high; low++, high--) {
        uint64_t kept = extents[low];
        extents[low] = extents[high];
        extents[high] = kept;
    }
}

weir_status_t bp_box_of(const bp_describer_t *describer, const bp_block_t *block,
                        const bp_card_t *card, weir_box_t *box)
{
    const bp_index_t *index = describer->timeline->index;
    const bp_part_t *part = &index->parts.items[block->part];
    int ndim = card->ndim;
    *box = (weir_box_t){0};
    if (ndim > WEIR_MAX_DIMS)
        return fail(WEIR_UNSUPPORTED, "it has %d dimensions; the limit is %d", ndim, WEIR_MAX_DIMS);
    bp_in_t in = bp_in(card->dimensions, index->dialect);
    for (int d = 0; d < ndim; d++) {
        box->count[d] = bp_number(&in, 8);
        box->shape[d] = bp_number(&in, 8);
        box->start[d] = bp_number(&in, 8);
    }
    if (ndim == 1 && box->shape[0] == BP_OWN_VALUE)
        *box = (weir_box_t){.shape = {BP_JOINED}, .count = {1}};
    if (part->fortran)
        reverse(box->count, ndim);
    /* An old time dimension is the slowest of the counts. The shape and start leave it out.
     * ADIOS2 has none, and puts the step's number in place of its name. */
    bool names_time = part->time_name[strspn(part->time_name, "0123456789")];
    if (names_time && ndim > 0 &&
        !describer->timeline->timeless.items[block->ref.entry->position] &&
        box->shape[ndim - 1] == 0)
        memmove(box->count, box->count + 1, (size_t)--ndim * sizeof *box->count);
    if (part->fortran) {
        reverse(box->shape, ndim);
        reverse(box->start, ndim);
    }
    if (box_is_zero(ndim, box->shape))
        memset(box->start, 0, sizeof box->start);
    box->ndim = ndim;
    return WEIR_OK;
}

/* The blocks of one entry in one step. */
typedef struct series {
    const bp_block_t *blocks;
    size_t count;
    uint64_t origin; /* the step that they are in */
    unsigned traits;
} series_t;

/* Blocks lie end to end along a joined dimension, and `joined` counts those so far. */
static int join(weir_box_t *box, uint64_t *joined)
{
    for (int d = 0; d < box->ndim; d++)
        if (box->shape[d] == BP_JOINED) {
            memset(box->start, 0, sizeof box->start);
            box->start[d] = *joined;
            *joined += MIN(box->count[d], LARGEST_VARIABLE);
            return d;
        }
    return -1;
}

static weir_status_t measure_joined(const bp_describer_t *describer, const series_t *series,
                                    uint64_t *length)
{
    *length = 0;
    for (size_t i = 0; i < series->count; i++) {
        bp_card_t card;
        weir_box_t box;
        bp_timeline_card(describer->timeline, series->blocks[i].ref, false, &card);
        TRY(bp_box_of(describer, &series->blocks[i], &card, &box));
        if (join(&box, length) < 0)
            break;
    }
    return WEIR_OK;
}

static weir_status_t type_of(const bp_card_t *card, unsigned traits, weir_type_t *type)
{
    *type = card->type == BP_STRING_LIST ? 0 : bp_weir_type(card->type);
    if (*type == WEIR_I8 && traits & BP_IS_CHARACTERS)
        *type = WEIR_CHAR;
    if (card->type == BP_LONG_DOUBLE)
        return fail(WEIR_UNSUPPORTED, "Weir has no long double");
    if (!*type || (*type == WEIR_STRING && !card->value.data))
        return fail(WEIR_CORRUPT, "its type is damaged");
    return WEIR_OK;
}

static weir_status_t add_block(bp_describer_t *describer, const series_t *series,
                               const bp_block_t *block, uint64_t *length, uint64_t *joined)
{
    const bp_source_t *source = describer->source;
    if (describer->as_adios && !ARRAY_RESERVE(describer->cards, describer->blocks.count + 1))
        return fail_memory();
    bp_card_t own,
        *card = describer->as_adios ? &describer->cards.items[describer->blocks.count] : &own;
    weir_box_t box;
    weir_type_t type;
    bp_timeline_card(describer->timeline, block->ref, false, card);
    TRY(type_of(card, series->traits, &type));
    TRY(bp_box_of(describer, block, card, &box));
    int along = join(&box, joined);
    if (along >= 0 && *length == WEIR_UNSET)
        TRY(measure_joined(describer, series, length));
    if (along >= 0)
        box.shape[along] = *length;
    if (box.shape[0] == WEIR_JOINED)
        return fail(WEIR_CORRUPT, "its shape is damaged");

    entry_t entry;
    bp_spot_t spot;
    const char *name = block->ref.entry->full_name;
    TRY(entry_from_box(&entry, name, type, &box, card->value.size - 1));
    TRY(bp_spot_of(card, source->index.dialect, entry.block.bytes, source->data_end,
                   &describer->inlined, &spot));
    if (type == WEIR_I8 && series->traits & BP_IS_TEXT && spot.coding == BP_PLAIN) {
        spot.coding = BP_TEXT;
        TRY(entry_from_box(&entry, name, WEIR_STRING, NULL, spot.size + 1));
    }
    entry.variable.constant = series->traits & BP_IS_CONSTANT;
    entry.block.rank = (int)block->rank;
    entry.block.offset = describer->blocks.count * BLOCK_ALIGNMENT;
    entry.block.origin = entry.variable.constant ? series->origin : 0;
    TRY(layout_add(&describer->layout, &entry));
    weir_buffer_raw(&describer->spots, &spot, sizeof spot);
    return ARRAY_PUSH(describer->blocks, block) ? WEIR_OK : fail_memory();
}

/* Of the values that a rank gave a scalar, ADIOS takes the first, and Weir the last. */
static weir_status_t has_one_value(const bp_describer_t *describer, const series_t *series,
                                   bool *is_scalar)
{
    bp_card_t card;
    weir_box_t box;
    bp_timeline_card(describer->timeline, series->blocks->ref, false, &card);
    TRY(bp_box_of(describer, series->blocks, &card, &box));
    *is_scalar = !box.ndim || series->traits & BP_IS_TEXT;
    return WEIR_OK;
}

static weir_status_t add_blocks(bp_describer_t *describer, const series_t *series)
{
    const bp_entry_t *entry = series->blocks->ref.entry;
    if (names_find(&describer->layout.by_name, entry->full_name))
        return fail(WEIR_UNSUPPORTED, "the step has two of that name; if they are in different "
                                      "groups, choose one with group=");
    uint64_t length = WEIR_UNSET, joined = 0;
    const bp_block_t *blocks = series->blocks;
    bool turns = false;
    if (!describer->as_adios)
        TRY(has_one_value(describer, series, &turns));
    for (size_t first = 0, end; first < series->count; first = end) {
        for (end = first; end < series->count && blocks[end].rank == blocks[first].rank;)
            end++;
        for (size_t i = first; i < end; i++)
            TRY(add_block(describer, series, &blocks[turns ? first + end - 1 - i : i], &length,
                          &joined));
    }
    return WEIR_OK;
}

static weir_status_t add_series(bp_describer_t *describer, const series_t *series)
{
    size_t before = describer->blocks.count;
    weir_status_t status = add_blocks(describer, series);
    if (status == WEIR_OK)
        return WEIR_OK;
    TRY(bp_leave_out(describer, status, "variable", series->blocks->ref.entry->full_name));
    if (describer->layout.blocks.count == before)
        return WEIR_OK;
    describer->blocks.count = before;
    describer->spots.size = MIN(describer->spots.size, before * sizeof(bp_spot_t));
    return layout_truncate(&describer->layout, before);
}

/* Adds the constants that `step` wrote and that still stand, or else all its other variables. */
static weir_status_t add_step(bp_describer_t *describer, bp_step_t *step, bool constants)
{
    TRY(bp_timeline_resolve(describer->timeline, step));
    series_t series = {.origin = (uint64_t)(step - describer->timeline->steps.items)};
    for (size_t first = 0; first < step->blocks.count; first += series.count) {
        series.blocks = &step->blocks.items[first];
        const bp_entry_t *entry = series.blocks->ref.entry;
        for (series.count = 1; first + series.count < step->blocks.count &&
                               series.blocks[series.count].ref.entry == entry;)
            series.count++;
        uint32_t since = 0;
        series.traits = bp_traits(describer, BP_HINT_VARIABLE, entry->full_name, &since);
        if (since != step->time)
            series.traits &= ~(unsigned)BP_IS_CONSTANT;
        if (constants == (bool)(series.traits & BP_IS_CONSTANT))
            TRY(add_series(describer, &series));
    }
    return WEIR_OK;
}

static int by_time(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

static weir_status_t add_constants(bp_describer_t *describer)
{
    const bp_timeline_t *timeline = describer->timeline;
    uint32_t *times = scratch_take(&describer->memory, timeline->attributes.count * sizeof *times);
    if (!times)
        return fail_memory();
    size_t count = 0;
    for (size_t i = 0; i < timeline->attributes.count; i++) {
        const bp_entry_t *entry = timeline->attributes.items[i]->versions.items->ref.entry;
        if (strcmp(entry->path, BP_HINT_VARIABLE) == 0)
            count += bp_traits(describer, entry->path, entry->name, &times[count]) & BP_IS_CONSTANT;
    }
    qsort(times, count, sizeof *times, by_time);
    for (size_t i = 0; i < count; i++) {
        bp_step_t *origin = bp_timeline_find(timeline, times[i]);
        if (origin && (i == 0 || times[i] != times[i - 1]))
            TRY(add_step(describer, origin, true));
    }
    return WEIR_OK;
}

weir_status_t bp_describe_blocks(bp_describer_t *describer)
{
    layout_free(&describer->layout);
    describer->blocks.count = 0;
    weir_buffer_clear(&describer->spots);
    weir_buffer_clear(&describer->inlined);
    TRY(add_constants(describer));
    return add_step(describer, describer->step, false);
}
