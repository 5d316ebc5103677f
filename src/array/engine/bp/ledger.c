#include "array/engine/bp/ledger.h"

#include <stdlib.h>

#include "array/box.h"
#include "array/record.h"
#include "array/remark.h"

static uint32_t subfile_of(const bp_ledger_t *ledger, size_t file)
{
    return ledger->heading.has_subfiles ? (uint32_t)file : BP_NO_SUBFILE;
}

/* Placements come from this program's own ranks, and so are not checked. */
static weir_status_t find_rows(bp_ledger_t *ledger, size_t rank, weir_bytes_t placement)
{
    bp_usage_t *usage = &ledger->slots.seats[rank].usage;
    size_t first = ledger->rows.count;
    *usage = (bp_usage_t){0};
    if (!ARRAY_PUSH(ledger->first_rows, first))
        return fail_memory();
    if (placement.size)
        memcpy(usage, placement.data, sizeof *usage);
    bp_row_t row;
    for (size_t at = sizeof *usage; at < placement.size; at += sizeof row + row.items_size) {
        const unsigned char *encoded = (const unsigned char *)placement.data + at;
        memcpy(&row, encoded, sizeof row);
        if (!ARRAY_RESERVE(ledger->rows, first + row.index + 1))
            return fail_memory();
        ledger->rows.items[first + row.index] = encoded;
        ledger->rows.count++;
    }
    return WEIR_OK;
}

static bool add_part(bp_ledger_t *ledger, uint32_t group, size_t rank, size_t file, uint64_t offset)
{
    return ARRAY_PUSH(ledger->fragment.parts,
                      (bp_part_t){group, (uint32_t)rank, ledger->heading.time,
                                  subfile_of(ledger, file), offset, ledger->heading.fortran, ""});
}

static int by_place(const void *first, const void *second)
{
    const bp_part_t *a = first, *b = second;
    return bp_compare_places(a->subfile, a->offset, b->subfile, b->offset);
}

/* Readers expect them by file and offset, and those of attributes last. */
static weir_status_t list_parts(bp_ledger_t *ledger, uint32_t group)
{
    const bp_slots_t *slots = &ledger->slots;
    bool added = true;
    for (size_t rank = 0; rank < slots->ranks; rank++) {
        const bp_seat_t *seat = &slots->seats[rank];
        if (seat->usage.direct)
            added &= add_part(ledger, group, rank, seat->file, seat->slot.offset);
        if (seat->usage.held)
            added &= add_part(ledger, group, rank, seat->file, seat->held_offset);
    }
    if (ledger->fragment.parts.count)
        qsort(ledger->fragment.parts.items, ledger->fragment.parts.count, sizeof(bp_part_t),
              by_place);
    if (bp_packet_size(&ledger->labelled))
        added &= add_part(ledger, group, 0, 0, slots->extra_offset);
    return added ? WEIR_OK : fail_memory();
}

/* Returns the type that the block is listed with. */
static uint8_t encode_card(bp_ledger_t *ledger, const weir_variable_t *variable,
                           const weir_block_t *block, bool is_long_text)
{
    size_t rank = (size_t)block->rank;
    const unsigned char *encoded =
        ledger->rows.items[ledger->first_rows.items[rank] + block->index];
    const bp_seat_t *seat = &ledger->slots.seats[rank];
    bp_row_t row;
    memcpy(&row, encoded, sizeof row);
    uint64_t base = row.held ? seat->held_offset : seat->slot.offset;
    bp_place_t place = {base + row.offset, base + row.payload, subfile_of(ledger, seat->file),
                        ledger->heading.time};
    bp_draft_t card = bp_card_begin(&ledger->cards, &place);
    if (is_long_text) {
        const weir_variable_t bytes = {.ndim = 1, .shape = box_origin};
        const weir_block_t all = {.start = box_origin, .count = &row.stored};
        bp_card_extent(&card, &(bp_extent_t){.variable = &bytes, .block = &all});
        bp_card_end(&card);
        return BP_BYTE;
    }
    if (variable->ndim)
        bp_card_extent(&card, &(bp_extent_t){variable, block, ledger->heading.fortran, row.deflated,
                                             row.shrank, row.stored});
    weir_buffer_raw(&ledger->cards, encoded + sizeof row, row.items_size);
    card.items += row.items;
    bp_card_end(&card);
    return row.deflated ? BP_BYTE : bp_type_of(variable->type);
}

static weir_status_t list_variable(bp_ledger_t *ledger, uint32_t group,
                                   const weir_variable_t *variable)
{
    if (variable->constant && variable->blocks[0]->origin != ledger->view.step.index)
        return WEIR_OK;
    bp_entry_t like = {.path = "", .name = variable->name, .group = group};
    bool is_long_text = bp_is_long_text(variable);
    bool turns = !variable->ndim && !ledger->as_adios;
    const weir_block_t *const *blocks = variable->blocks;
    weir_buffer_clear(&ledger->cards);
    /* Of the values that a rank gives a scalar, ADIOS takes the first that is listed, and Weir the
     * last that was written. */
    for (size_t first = 0, end; first < variable->block_count; first = end) {
        for (end = first; end < variable->block_count && blocks[end]->rank == blocks[first]->rank;)
            end++;
        for (size_t i = first; i < end; i++)
            like.type = encode_card(ledger, variable, blocks[turns ? first + end - 1 - i : i],
                                    is_long_text);
    }
    TRY(weir_buffer_status(&ledger->cards));
    return bp_index_add(&ledger->fragment, false, &like, buffer_contents(&ledger->cards),
                        variable->block_count);
}

/* A step with no blocks needs this part too, or the file would not show it. */
static weir_status_t pack_labels(bp_ledger_t *ledger, bool changed)
{
    bp_labels_t *labels = &ledger->labels;
    bp_packet_clear(&ledger->labelled);
    TRY(bp_labels_choose(labels, &ledger->index, &ledger->view, changed));
    if (labels->list.count || !ledger->rows.count) {
        bp_packet_begin(&ledger->labelled, &ledger->heading);
        bp_packet_end(&ledger->labelled, buffer_contents(&labels->encoded),
                      (uint32_t)labels->list.count);
    }
    return weir_buffer_status(&ledger->labelled.bytes);
}

static weir_status_t begin_fragment(bp_ledger_t *ledger, uint32_t *group)
{
    bp_index_clear(&ledger->fragment);
    ledger->fragment.dialect = ledger->index.dialect;
    return bp_index_group(&ledger->fragment, ledger->heading.group, group);
}

/* Adds the labels, which lie at `offset`, and makes the journal's record. */
static weir_status_t end_fragment(bp_ledger_t *ledger, uint32_t group, uint64_t offset,
                                  uint32_t time)
{
    TRY(bp_labels_list(&ledger->labels, (bp_place_t){offset, 0, subfile_of(ledger, 0), time}, group,
                       &ledger->fragment));
    bp_journal_begin(&ledger->record);
    return bp_index_encode(&ledger->fragment, 0, &ledger->record);
}

static weir_status_t encode_record(bp_ledger_t *ledger)
{
    bp_index_t *fragment = &ledger->fragment;
    const weir_step_t *step = &ledger->view.step;
    uint32_t group;
    /* Its entries are kept for the next step, unless they have grown far past one step's. */
    if (fragment->variables.list.count + fragment->attributes.list.count >
        2 * (step->variable_count + ledger->labels.list.count) + KIB)
        bp_index_free(fragment);
    TRY(begin_fragment(ledger, &group));
    TRY(list_parts(ledger, group));
    for (size_t i = 0; i < step->variable_count; i++)
        TRY(list_variable(ledger, group, step->variables[i]));
    uint64_t labels_offset = ledger->slots.extra_offset + bp_packet_size(&ledger->labelled) -
                             ledger->labels.encoded.size;
    return end_fragment(ledger, group, labels_offset, ledger->heading.time);
}

static weir_status_t resume(bp_ledger_t *ledger)
{
    bp_slots_t *slots = &ledger->slots;
    weir_status_t status = bp_site_resume(&ledger->site, &ledger->index, slots->ends, slots->files);
    return ledger->site.is_indexed ? status : failure_keep(&ledger->broken, status);
}

weir_status_t bp_ledger_prepare(bp_ledger_t *ledger, const weir_record_t *record,
                                const weir_bytes_t *placements, bp_output_t *output)
{
    TRY(failure_raise(&ledger->broken));
    if (ledger->heading.time == UINT32_MAX)
        return fail(WEIR_FULL, "a BP3 file has at most 2^32 - 2 steps");
    if (ledger->site.is_indexed)
        TRY(resume(ledger));
    weir_record_t whole = *record;
    whole.changed = ALL_SECTIONS & ~(1U << WEIR_SECTION_STATISTICS);
    TRY(view_update(&ledger->view, &whole));
    ledger->rows.count = ledger->first_rows.count = 0;
    for (size_t rank = 0; rank < ledger->slots.ranks; rank++)
        TRY(find_rows(ledger, rank, placements[rank]));
    TRY(pack_labels(ledger, record->changed & whole.changed));
    bp_slots_plan(&ledger->slots, bp_packet_size(&ledger->labelled));
    TRY(encode_record(ledger));
    return bp_packet_finish(&ledger->labelled, output, ledger->slots.extra_offset);
}

static weir_status_t merge_entries(bp_index_t *index, const bp_entries_t *entries,
                                   bool is_attribute, uint32_t group)
{
    for (size_t i = 0; i < entries->list.count; i++) {
        bp_entry_t like = *entries->list.items[i];
        like.id = 0;
        like.group = group;
        if (like.count)
            TRY(bp_index_add(index, is_attribute, &like, buffer_contents(&like.cards), like.count));
    }
    return WEIR_OK;
}

static weir_status_t merge_fragment(bp_ledger_t *ledger)
{
    bp_index_t *index = &ledger->index;
    uint32_t group;
    TRY(bp_index_group(index, ledger->heading.group, &group));
    for (size_t i = 0; i < ledger->fragment.parts.count; i++) {
        bp_part_t part = ledger->fragment.parts.items[i];
        part.group = group;
        if (!ARRAY_PUSH(index->parts, part))
            return fail_memory();
    }
    TRY(merge_entries(index, &ledger->fragment.variables, false, group));
    return merge_entries(index, &ledger->fragment.attributes, true, group);
}

weir_status_t bp_ledger_commit(bp_ledger_t *ledger)
{
    TRY(bp_site_commit(&ledger->site, &ledger->record));
    bp_slots_accept(&ledger->slots);
    /* The step is in the journal, and so committed, whatever becomes of this. */
    failure_keep(&ledger->broken, merge_fragment(ledger));
    ledger->heading.time++;
    return WEIR_OK;
}

static bool has_remarks(const bp_index_t *index)
{
    for (size_t i = 0; i < index->attributes.list.count; i++)
        if (strcmp(index->attributes.list.items[i]->full_name, BP_HINTS "/" BP_HINT_REMARK) == 0)
            return true;
    return false;
}

/* It belongs to the last step, whose parts are written, so it is in the index alone. */
weir_status_t bp_ledger_remark(bp_ledger_t *ledger, weir_bytes_t bytes)
{
    remark_t remark;
    uint32_t group;
    TRY(remark_decode(bytes, &remark));
    if (!remark.profile.closed || !ledger->index.parts.count ||
        (remark.route.kind == ROUTE_HERE && !has_remarks(&ledger->index)))
        return WEIR_OK;
    TRY(failure_raise(&ledger->broken));
    if (ledger->site.is_indexed)
        TRY(resume(ledger));
    TRY(bp_labels_remark(&ledger->labels, bytes));
    TRY(begin_fragment(ledger, &group));
    TRY(end_fragment(ledger, group, 0, ledger->heading.time - 1));
    TRY(bp_site_commit(&ledger->site, &ledger->record));
    return failure_keep(&ledger->broken, merge_fragment(ledger));
}

weir_status_t bp_ledger_finish(bp_ledger_t *ledger)
{
    TRY(failure_raise(&ledger->broken));
    return failure_keep(&ledger->broken,
                        bp_site_finish(&ledger->site, &ledger->index, ledger->slots.ends));
}

void bp_ledger_close(bp_ledger_t *ledger)
{
    bp_site_close(&ledger->site);
    bp_index_free(&ledger->index);
    bp_index_free(&ledger->fragment);
    bp_slots_free(&ledger->slots);
    for (int section = 0; section < WEIR_SECTION_COUNT; section++)
        weir_buffer_free(&ledger->previous[section]);
    view_free(&ledger->view);
    bp_labels_free(&ledger->labels);
    bp_packet_free(&ledger->labelled);
    free((void *)ledger->rows.items);
    free(ledger->first_rows.items);
    weir_buffer_free(&ledger->cards);
    weir_buffer_free(&ledger->record);
}
