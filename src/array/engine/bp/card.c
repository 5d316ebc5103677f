#include "array/engine/bp/card.h"

enum { DIMENSION_SIZE = 3 * sizeof(uint64_t), CARD_HEADER = 5 };

size_t bp_statistic_size(uint8_t type, int statistic)
{
    if (statistic == BP_COUNT || statistic == BP_FINITE)
        return statistic == BP_COUNT ? 4 : 1;
    if (bp_is_complex(type))
        return bp_type_size(type); /* a real of twice the parts' width */
    return statistic <= BP_MAX ? bp_type_size(type) : sizeof(double);
}

static void decode_dimensions(bp_in_t *in, bp_card_t *card)
{
    card->ndim = (int)bp_number(in, 1);
    card->dimensions = bp_text(in);
    if (card->dimensions.size != (size_t)card->ndim * DIMENSION_SIZE) {
        in->cursor.failed = true;
        card->ndim = 0;
    }
}

/* The elements of the block, or UINT64_MAX if they are more. */
static uint64_t volume_of(const bp_card_t *card, bp_dialect_t dialect)
{
    bp_in_t in = bp_in(card->dimensions, dialect);
    uint64_t volume = 1;
    for (int d = 0; d < card->ndim; d++) {
        if (__builtin_mul_overflow(volume, bp_number(&in, 8), &volume))
            return UINT64_MAX;
        bp_take(&in, 2 * sizeof(uint64_t));
    }
    return volume;
}

static void decode_value(bp_in_t *in, bool is_attribute, bp_card_t *card)
{
    const unsigned char *start = in->cursor.next;
    uint64_t count = is_attribute ? volume_of(card, in->dialect) : 1;
    size_t size = bp_type_size(card->type);
    if (card->type == BP_STRING)
        count = 1;
    if (count > in->cursor.left || (!size && bp_weir_type(card->type) != WEIR_STRING))
        in->cursor.failed = true;
    else if (size)
        bp_take(in, count * size);
    for (uint64_t i = 0; !size && i < count && !in->cursor.failed; i++)
        bp_text(in);
    card->value = bp_since(in, start);
    card->value_count = count;
}

static weir_bytes_t decode_histogram(bp_in_t *in)
{
    const unsigned char *start = in->cursor.next;
    uint64_t breaks = bp_number(in, 4);
    bp_take(in, (2 + breaks) * sizeof(double) + (breaks + 1) * sizeof(uint32_t));
    return bp_since(in, start);
}

static size_t aspects_of(uint8_t type)
{
    return bp_is_complex(type) ? BP_MOST_ASPECTS : 1;
}

static void decode_statistics(bp_in_t *in, uint64_t bitmap, bp_card_t *card)
{
    in->cursor.failed |= bitmap >> BP_STATISTICS != 0;
    for (size_t aspect = 0; aspect < aspects_of(card->type); aspect++)
        for (int i = 0; i < BP_STATISTICS; i++)
            if (bitmap & 1U << i)
                card->statistics[aspect][i] = i == BP_HISTOGRAM
                                                  ? decode_histogram(in)
                                                  : bp_take(in, bp_statistic_size(card->type, i));
}

uint64_t bp_card_data_end(const bp_card_t *card, bp_dialect_t dialect)
{
    return card->place.payload + (card->transform.data ? card->stored
                                  : card->ndim ? volume_of(card, dialect) * bp_type_size(card->type)
                                               : card->value.size);
}

static void decode_transform(bp_in_t *in, bp_card_t *card)
{
    card->stored = volume_of(card, in->dialect);
    card->transform = bp_take(in, bp_number(in, 1));
    card->type = (uint8_t)bp_number(in, 1);
    decode_dimensions(in, card);
    card->transform_details = bp_text(in);
    memset(card->statistics, 0, sizeof card->statistics); /* any so far were of another type */
    card->value = (weir_bytes_t){0};
}

/* False for an item that ADIOS 1 does not have. */
static bool decode_item(bp_in_t *in, bool is_attribute, uint64_t *bitmap, bp_card_t *card)
{
    uint64_t item = bp_number(in, 1);
    switch (item) {
    case BP_ITEM_VALUE:
        decode_value(in, is_attribute, card);
        return true;
    case BP_ITEM_MIN:
    case BP_ITEM_MAX: {
        weir_bytes_t bound = bp_take(in, bp_type_size(card->type));
        if (!bp_is_complex(card->type))
            card->statistics[0][item == BP_ITEM_MIN ? BP_MIN : BP_MAX] = bound;
        return true;
    }
    case BP_ITEM_OFFSET:
        card->place.offset = bp_number(in, 8);
        return true;
    case BP_ITEM_DIMENSIONS:
        decode_dimensions(in, card);
        return true;
    case BP_ITEM_VARIABLE:
        card->variable = bp_id(in);
        return true;
    case BP_ITEM_PAYLOAD:
        card->place.payload = bp_number(in, 8);
        return true;
    case BP_ITEM_SUBFILE:
        card->place.subfile = (uint32_t)bp_number(in, 4);
        return true;
    case BP_ITEM_TIME:
        card->place.time = (uint32_t)bp_number(in, 4);
        return true;
    case BP_ITEM_BITMAP:
        *bitmap = bp_number(in, 4);
        return true;
    case BP_ITEM_STATISTICS:
        decode_statistics(in, *bitmap, card);
        return true;
    case BP_ITEM_TRANSFORM:
        decode_transform(in, card);
        return true;
    default:
        return false;
    }
}

void bp_card_decode(bp_in_t *in, uint8_t type, bool is_attribute, bp_card_t *card)
{
    /* Clearing the aspects that only complex numbers have would take as long as the decoding, and
     * so would the `rep stos` that a compiler makes of memset() here. */
    explicit_bzero(card,
                   offsetof(bp_card_t, statistics) + aspects_of(type) * sizeof *card->statistics);
    card->type = type;
    uint64_t items = bp_number(in, 1), length = bp_number(in, 4), bitmap = 0;
    size_t left = in->cursor.left;
    /* ADIOS 1 never reads the length, and so it serves only to pass over what ADIOS2 added. */
    while (items-- > 0 && !in->cursor.failed)
        if (!decode_item(in, is_attribute, &bitmap, card)) {
            bp_take(in, length - (left - in->cursor.left));
            break;
        }
    if (!in->dialect.has_subfiles)
        card->place.subfile = BP_NO_SUBFILE;
}

void bp_card_item(bp_draft_t *draft, uint8_t item)
{
    weir_buffer_u8(draft->out, item);
    draft->items++;
}

bp_draft_t bp_card_begin(weir_buffer_t *out, const bp_place_t *place)
{
    bp_draft_t draft = {out, out->size, 0};
    bp_put(out, 0, CARD_HEADER);
    if (!place)
        return draft;
    bp_card_item(&draft, BP_ITEM_OFFSET);
    weir_buffer_u64(out, place->offset);
    bp_card_item(&draft, BP_ITEM_PAYLOAD);
    weir_buffer_u64(out, place->payload);
    bp_card_item(&draft, BP_ITEM_SUBFILE);
    weir_buffer_u32(out, place->subfile);
    bp_card_item(&draft, BP_ITEM_TIME);
    weir_buffer_u32(out, place->time);
    return draft;
}

void bp_card_end(const bp_draft_t *draft)
{
    bp_patch(draft->out, draft->start, draft->items, 1);
    bp_patch(draft->out, draft->start + 1, draft->out->size - draft->start - CARD_HEADER, 4);
}

static void put_dimensions(weir_buffer_t *out, const bp_extent_t *extent)
{
    int ndim = extent->variable->ndim;
    bp_put(out, (uint64_t)ndim, 1);
    bp_put(out, (uint64_t)ndim * DIMENSION_SIZE, 2);
    for (int i = 0; i < ndim; i++) {
        int d = extent->fortran ? ndim - 1 - i : i;
        const uint64_t row[] = {extent->block->count[d], extent->variable->shape[d],
                                extent->block->start[d]};
        weir_buffer_raw(out, row, sizeof row);
    }
}

void bp_card_extent(bp_draft_t *draft, const bp_extent_t *extent)
{
    weir_buffer_t *out = draft->out;
    bp_card_item(draft, BP_ITEM_DIMENSIONS);
    if (!extent->deflated) {
        put_dimensions(out, extent);
        return;
    }
    /* A transformed block is a local array of bytes, with its real form told after. */
    bp_put(out, 1, 1);
    bp_put(out, DIMENSION_SIZE, 2);
    weir_buffer_raw(out, (uint64_t[]){extent->stored, 0, 0}, DIMENSION_SIZE);
    bp_card_item(draft, BP_ITEM_TRANSFORM);
    bp_put(out, strlen("zlib"), 1);
    weir_buffer_raw(out, "zlib", strlen("zlib"));
    weir_buffer_u8(out, bp_type_of(extent->variable->type));
    put_dimensions(out, extent);
    bp_put(out, sizeof(uint64_t) + 1, 2);
    weir_buffer_u64(out, extent->block->bytes);
    weir_buffer_u8(out, extent->shrank);
}
