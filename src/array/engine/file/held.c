#include "array/engine/file/held.h"

#include <stdlib.h>

#include "array/summary.h"

weir_status_t held_reserve(held_t *held, const weir_block_t *block, void **data)
{
    while (held->blocks.count <= block->index)
        if (!ARRAY_PUSH(held->blocks, (held_block_t){0}))
            return fail_memory();
    *data = room_take(&held->room, block->bytes);
    held->blocks.items[block->index].data = *data;
    return *data ? WEIR_OK
                 : fail(WEIR_NO_MEMORY, "cannot allocate %s to buffer a block",
                        size_text(block->bytes).s);
}

bool held_has(const held_t *held, const weir_block_t *block)
{
    return block->index < held->blocks.count && held->blocks.items[block->index].data;
}

weir_status_t held_describe(held_t *held, const weir_variable_t *variable,
                            const weir_block_t *block, const void *data, tally_t *tally)
{
    held_block_t *kept = &held->blocks.items[block->index];
    scratch_t *memory = &held->descriptions;
    size_t extents = (size_t)variable->ndim * sizeof(uint64_t);
    kept->variable = (weir_variable_t){.name = scratch_text(memory, variable->name),
                                       .type = variable->type,
                                       .kind = variable->kind,
                                       .constant = variable->constant,
                                       .ndim = variable->ndim,
                                       .shape = scratch_copy(memory, variable->shape, extents)};
    kept->block = *block;
    kept->block.start = scratch_copy(memory, block->start, extents);
    kept->block.count = scratch_copy(memory, block->count, extents);
    if (!kept->variable.name || !kept->variable.shape || !kept->block.start || !kept->block.count)
        return fail_memory();
    if (data != kept->data)
        kernel_pass(&(pass_t){.copy = kept->data,
                              .streaming = kernel_streams(block->bytes),
                              .tally = variable->constant ? tally : NULL},
                    data, block->bytes);
    kept->tally = tally ? *tally : (tally_t){.type = variable->type};
    kept->needs_tally = tally && !variable->constant;
    return WEIR_OK;
}

weir_status_t held_record(held_t *held, const weir_record_t *record, unsigned carried)
{
    held->record = *record;
    held->record.changed = carried | 1U << WEIR_SECTION_STATISTICS;
    held->carried = carried & ~(1U << WEIR_SECTION_STATISTICS);
    for (int i = 0; i < WEIR_SECTION_COUNT; i++) {
        if (held->carried & 1U << i && record->sections[i].size)
            weir_buffer_raw(&held->sections[i], record->sections[i].data, record->sections[i].size);
        TRY(weir_buffer_status(&held->sections[i]));
    }
    return WEIR_OK;
}

static weir_status_t store_blocks(held_t *held, deposit_t *deposit, bool has_statistics,
                                  weir_buffer_t *summaries)
{
    if (has_statistics)
        weir_buffer_varint(summaries, held->blocks.count);
    for (size_t i = 0; i < held->blocks.count; i++) {
        const held_block_t *kept = &held->blocks.items[i];
        tally_t tally = kept->tally;
        TRY(deposit_block(deposit, &kept->variable, &kept->block, kept->data,
                          kept->needs_tally ? &tally : NULL));
        if (has_statistics)
            summary_encode(&tally, summaries);
    }
    return weir_buffer_status(summaries);
}

static weir_status_t store_and_report(held_t *held, deposit_t *deposit, bool has_statistics,
                                      weir_buffer_t *placement, weir_buffer_t *summaries)
{
    TRY(store_blocks(held, deposit, has_statistics, summaries));
    TRY(deposit_seal(deposit, placement, false));
    weir_buffer_clear(&held->report);
    weir_buffer_bytes(&held->report, placement->data, placement->size);
    weir_buffer_bytes(&held->report, summaries->data, summaries->size);
    return weir_buffer_status(&held->report);
}

/* Settling may log, and so replace the error's text. */
static weir_status_t settle(deposit_t *deposit, weir_status_t status, bool keep)
{
    failure_t failure = {0};
    failure_keep(&failure, status);
    deposit_settle(deposit, keep);
    return failure_raise(&failure);
}

weir_status_t held_store(held_t *held, deposit_t *deposit, bool has_statistics)
{
    weir_buffer_t placement = {0};
    weir_buffer_t summaries = {0};
    deposit_turn(deposit, held->serial);
    weir_status_t status = store_and_report(held, deposit, has_statistics, &placement, &summaries);
    weir_buffer_free(&placement);
    weir_buffer_free(&summaries);
    return settle(deposit, status, status == WEIR_OK);
}

static weir_status_t complete_record(held_t *held, int ranks, weir_bytes_t *placements,
                                     weir_buffer_t *sections)
{
    weir_buffer_t *statistics = &sections[WEIR_SECTION_STATISTICS];
    weir_buffer_clear(statistics);
    for (int rank = 0; rank < ranks; rank++) {
        weir_bytes_t report =
            ranks == 1 ? buffer_contents(&held->report) : held->reports.parts[rank];
        weir_cursor_t in = weir_cursor(report.data, report.size);
        placements[rank] = weir_cursor_bytes(&in);
        weir_bytes_t summaries = weir_cursor_bytes(&in);
        if (summaries.size)
            weir_buffer_raw(statistics, summaries.data, summaries.size);
    }
    for (int i = 0; i < WEIR_SECTION_COUNT; i++) {
        if (held->carried & 1U << i) {
            weir_buffer_free(&sections[i]);
            sections[i] = held->sections[i];
            held->sections[i] = (weir_buffer_t){0};
        }
        held->record.sections[i] = buffer_contents(&sections[i]);
    }
    held->carried = 0;
    return weir_buffer_status(statistics);
}

weir_status_t held_publish(held_t *held, int ranks, deposit_t *deposit, publisher_t *publisher,
                           weir_buffer_t *sections)
{
    weir_bytes_t *placements = calloc((size_t)ranks, sizeof *placements);
    if (!placements)
        return fail_memory();
    bool stands = false;
    deposit_turn(deposit, held->serial);
    weir_status_t status = complete_record(held, ranks, placements, sections);
    if (status == WEIR_OK)
        status = publisher_commit(publisher, deposit->lasting, &held->record, placements, ranks,
                                  &stands);
    free(placements);
    return settle(deposit, status, stands);
}

void held_free(held_t *held)
{
    room_free(&held->room);
    scratch_free(&held->descriptions);
    free(held->blocks.items);
    weir_buffer_free(&held->report);
    for (int i = 0; i < WEIR_SECTION_COUNT; i++)
        weir_buffer_free(&held->sections[i]);
    gathered_free(&held->reports);
    *held = (held_t){0};
}
