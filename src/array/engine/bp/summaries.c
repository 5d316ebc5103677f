/* BP's statistics as Weir's. They are sums, so they serve only where those lose little. */
#include <math.h>

#include "array/engine/bp/describe.h"
#include "array/summary.h"

/* Below this share of the mean square, a variance is mostly rounding. */
#define SMALLEST_VARIANCE 1e-6
/* Nor is a mean worth having below this share of the root of the mean square. */
#define SMALLEST_MEAN 1e-6

bool bp_statistic(const bp_card_t *card, bp_dialect_t dialect, int aspect, int statistic,
                  unsigned char value[8])
{
    weir_bytes_t bytes = card->statistics[aspect][statistic];
    uint64_t number;
    if (bytes.size == sizeof(long double) && !dialect.swapped) {
        long double wide;
        memcpy(&wide, bytes.data, sizeof wide);
        memcpy(&number, &(double){(double)wide}, sizeof number);
    } else if (bytes.size && bytes.size <= sizeof number) {
        bp_in_t in = bp_in(bytes, dialect);
        number = bp_number(&in, bytes.size);
    } else {
        return false;
    }
    memcpy(value, &number, sizeof number);
    return true;
}

/* Leaves the tally's count at 0 if the card's statistics will not do. */
static void tally_card(const bp_card_t *card, bp_dialect_t dialect, uint64_t elements,
                       tally_t *tally)
{
    _Alignas(8) unsigned char values[BP_SUM_SQUARE + 1][8], bounds[16];
    for (int i = 0; i <= BP_SUM_SQUARE; i++)
        if (!bp_statistic(card, dialect, 0, i, values[i]))
            return;
    uint64_t count;
    double sum, squares;
    memcpy(&count, values[BP_COUNT], sizeof count);
    memcpy(&sum, values[BP_SUM], sizeof sum);
    memcpy(&squares, values[BP_SUM_SQUARE], sizeof squares);
    size_t size = weir_type_size(tally->type);
    memcpy(bounds, values[BP_MIN], size);
    memcpy(bounds + size, values[BP_MAX], size);
    kernel_pass(&(pass_t){.tally = tally}, bounds, 2 * size);

    bool is_sound = count == elements && tally->count == 2;
    if (is_sound && tally->min.u != tally->max.u) {
        double square = squares / (double)count;
        tally->mean = sum / (double)count;
        tally->deviation = sqrt(square - tally->mean * tally->mean);
        is_sound = isnormal(square) &&
                   tally->deviation * tally->deviation >= SMALLEST_VARIANCE * square &&
                   fabs(tally->mean) >= SMALLEST_MEAN * sqrt(square);
    }
    tally->count = is_sound ? count : 0;
}

/* ADIOS squares an element in its own type, which overflows an integer and rounds a float. */
static bool has_sound_sums(const bp_timeline_t *timeline)
{
    return names_find(&timeline->attribute_names, BP_HINTS "/" BP_HINT_FORMAT) &&
           !names_find(&timeline->attribute_names, "/" BP_HIDDEN "/version");
}

static void encode_block(const bp_describer_t *describer, size_t position, bool sound_sums,
                         weir_buffer_t *out)
{
    const block_t *block = describer->layout.blocks.items[position];
    const weir_variable_t *variable = &block->variable->shown;
    tally_t tally;
    tally_start(&tally, variable->type, NULL);
    /* ADIOS's view has them in attributes instead. */
    if (!describer->as_adios && variable->ndim && variable->type <= WEIR_F64 &&
        (sound_sums || variable->type == WEIR_F64)) {
        bp_card_t card;
        bp_timeline_card(describer->timeline, describer->blocks.items[position]->ref, false, &card);
        tally_card(&card, describer->source->index.dialect,
                   block->shown.bytes / weir_type_size(variable->type), &tally);
    }
    if (tally.count)
        summary_encode(&tally, out);
    else
        weir_buffer_u8(out, 0);
}

static weir_status_t summarise_constants(bp_describer_t *describer, bool sound_sums)
{
    weir_buffer_t *out = &describer->name;
    for (size_t i = 0; i < describer->layout.blocks.count; i++) {
        block_t *block = describer->layout.blocks.items[i];
        if (!block->variable->shown.constant)
            break;
        weir_buffer_clear(out);
        encode_block(describer, i, sound_sums, out);
        TRY(weir_buffer_status(out));
        block->summary.size = out->size - 1;
        if (!(block->summary.data = scratch_copy(&describer->memory, out->data + 1, out->size - 1)))
            return fail_memory();
    }
    return WEIR_OK;
}

/* The section lists the blocks of each rank in turn, by their indexes, which are given here. */
weir_status_t bp_describe_statistics(bp_describer_t *describer)
{
    enum { MOST_IDLE_RANKS = 1 << 16 };
    block_t **blocks = describer->layout.blocks.items;
    size_t count = describer->layout.blocks.count, ranks = 0;
    bool sound_sums = has_sound_sums(describer->timeline);
    TRY(summarise_constants(describer, sound_sums));
    for (size_t i = 0; i < count; i++)
        ranks = MAX(ranks, (size_t)blocks[i]->shown.rank + 1);
    if (ranks > count + MOST_IDLE_RANKS)
        return WEIR_OK;
    size_t *firsts = scratch_take(&describer->memory, (ranks + 1 + count) * sizeof *firsts);
    if (!firsts)
        return fail_memory();
    size_t *order = firsts + ranks + 1;
    memset(firsts, 0, (ranks + 1) * sizeof *firsts);
    for (size_t i = 0; i < count; i++)
        blocks[i]->shown.index = (uint32_t)firsts[blocks[i]->shown.rank + 1]++;
    for (size_t rank = 0; rank < ranks; rank++)
        firsts[rank + 1] += firsts[rank];
    for (size_t i = 0; i < count; i++)
        order[firsts[blocks[i]->shown.rank] + blocks[i]->shown.index] = i;

    weir_buffer_t *out = &describer->sections[WEIR_SECTION_STATISTICS];
    for (size_t rank = 0; rank < ranks; rank++) {
        weir_buffer_varint(out, firsts[rank + 1] - firsts[rank]);
        for (size_t i = firsts[rank]; i < firsts[rank + 1]; i++)
            encode_block(describer, order[i], sound_sums, out);
    }
    return WEIR_OK;
}
