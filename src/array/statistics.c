/* weir_statistics(): from the stored summaries where they apply, and otherwise from the data. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "array/reader.h"
#include "array/summary.h"

#define LARGEST_SLAB (4 * MIB)

typedef struct survey {
    weir_reader_t *reader;
    const weir_variable_t *variable;
    tally_t total;
    weir_buffer_t slab;
} survey_t;

static weir_status_t tally_slab(survey_t *survey, const weir_piece_t *slab)
{
    const weir_variable_t *variable = survey->variable;
    uint64_t bytes = box_volume(variable->ndim, slab->count) * weir_type_size(variable->type);
    const void *data;
    TRY(reader_lend_piece(survey->reader, variable, slab, &data));
    if (!data) {
        weir_buffer_clear(&survey->slab);
        void *copy = weir_buffer_extend(&survey->slab, bytes);
        if (!copy)
            return fail_memory();
        TRY(reader_read_piece(survey->reader, variable, slab, copy));
        data = copy;
    }
    kernel_pass(&(pass_t){.tally = &survey->total}, data, bytes);
    return WEIR_OK;
}

/* Reads the piece in slabs, which are whole in the dimensions after `axis`. */
static weir_status_t tally_data(survey_t *survey, const weir_piece_t *piece)
{
    int ndim = survey->variable->ndim;
    uint64_t most = LARGEST_SLAB / weir_type_size(survey->variable->type);
    if (box_volume(ndim, piece->count) <= most)
        return tally_slab(survey, piece);

    int axis = 0;
    while (box_volume(ndim - axis - 1, piece->count + axis + 1) > most)
        axis++;
    uint64_t thickness = most / box_volume(ndim - axis - 1, piece->count + axis + 1);
    uint64_t start[WEIR_MAX_DIMS];
    uint64_t count[WEIR_MAX_DIMS];
    for (int d = 0; d < ndim; d++) {
        start[d] = piece->start[d];
        count[d] = d < axis ? 1 : piece->count[d];
    }
    for (int d = axis; d >= 0;) {
        count[axis] = MIN(thickness, piece->start[axis] + piece->count[axis] - start[axis]);
        TRY(tally_slab(survey, &(weir_piece_t){piece->block, start, count}));
        for (d = axis; d >= 0 && (start[d] += count[d]) == piece->start[d] + piece->count[d]; d--)
            start[d] = piece->start[d];
    }
    return WEIR_OK;
}

static weir_status_t tally_block(survey_t *survey, const weir_block_t *block)
{
    tally_t stored;
    tally_start(&stored, survey->variable->type, &survey->total.fills);
    if (summary_decode(view_summary(&survey->reader->view, block), &stored))
        tally_merge(&survey->total, &stored);
    else if (block->bytes > 0)
        return tally_data(survey, &(weir_piece_t){block, block->start, block->count});
    return WEIR_OK;
}

static uint64_t piece_bytes(const weir_variable_t *variable, const weir_piece_t *piece)
{
    return box_volume(variable->ndim, piece->count) * weir_type_size(variable->type);
}

/* What shows of overlapping blocks. One that shows whole in a piece can still use its summary. */
static weir_status_t tally_pieces(survey_t *survey, const plan_t *plan)
{
    for (size_t i = 0; i < plan->pieces.count; i++) {
        const weir_piece_t *piece = &plan->pieces.items[i];
        TRY(piece_bytes(survey->variable, piece) == piece->block->bytes
                ? tally_block(survey, piece->block)
                : tally_data(survey, piece));
    }
    return WEIR_OK;
}

static bool has_overlap(const weir_variable_t *variable, const plan_t *plan)
{
    uint64_t showing = 0;
    for (size_t i = 0; i < plan->pieces.count; i++)
        showing += piece_bytes(variable, &plan->pieces.items[i]);
    for (size_t i = 0; i < variable->block_count; showing -= variable->blocks[i++]->bytes)
        if (variable->blocks[i]->bytes > showing)
            return true;
    return false;
}

static weir_status_t tally_variable(survey_t *survey, size_t index)
{
    const weir_variable_t *variable = survey->variable;
    if (index != WEIR_ALL_BLOCKS) {
        const weir_block_t *block;
        TRY(reader_find_block(variable, index, &block));
        return tally_block(survey, block);
    }
    if (variable->kind != WEIR_LOCAL && variable->block_count > 1 && variable->bytes > 0) {
        const plan_t *plan;
        TRY(reader_plan(survey->reader, variable, (frame_t){box_origin, variable->shape}, &plan));
        if (has_overlap(variable, plan))
            return tally_pieces(survey, plan);
    }
    for (size_t i = 0; i < variable->block_count; i++)
        TRY(tally_block(survey, variable->blocks[i]));
    return WEIR_OK;
}

static double rounded(weir_type_t type, weir_number_t number)
{
    return type <= WEIR_I64 ? (double)number.i : type <= WEIR_U64 ? (double)number.u : number.f;
}

static weir_statistics_t statistics_of(const tally_t *tally)
{
    weir_statistics_t result = {
        .count = tally->count, .nan_count = tally->nan_count, .fill_count = tally->fill_count};
    if (tally->count == 0) {
        result.min = result.max = result.mean = result.deviation = NAN;
        return result;
    }
    result.exact_min = tally->min;
    result.exact_max = tally->max;
    result.min = rounded(tally->type, tally->min);
    result.max = rounded(tally->type, tally->max);
    result.mean = tally->mean;
    result.deviation = tally->deviation;
    return result;
}

weir_status_t weir_statistics(weir_reader_t *reader, const char *name, size_t block,
                              weir_statistics_t *statistics)
{
    survey_t survey = {.reader = reader};
    TRY(reader_named(reader, reader_find(reader, name, &survey.variable)));
    weir_type_t type = survey.variable->type;
    if (!type_has_statistics(type))
        return fail(WEIR_INVALID, "variable '%s' is text, which has no statistics", name);

    fills_t fills = note_fills(notes_find(&reader->view.notes, name), type);
    tally_start(&survey.total, type, &fills);
    weir_status_t status = reader_named(reader, tally_variable(&survey, block));
    weir_buffer_free(&survey.slab);
    weir_statistics_t result = statistics_of(&survey.total);
    return status == WEIR_OK ? sized_give(statistics, &result, sizeof result) : status;
}
