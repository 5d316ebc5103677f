#include "array/engine/bp/share.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <unistd.h>
#include <zlib.h>

/* A piece is still in the cache when it is written, after its statistics. */
#define PIECE (256 * KIB)
#define SMALLEST_DIRECT (32 * KIB)
#define LARGE (4 * MIB)

weir_status_t bp_share_open(bp_share_t *share, const bp_settings_t *settings)
{
    *share = (bp_share_t){.settings = settings};
    TRY(stripes_check(settings->stripe_count, settings->stripe_size));
    if (settings->adaptive && settings->subfiles == 0)
        return fail(WEIR_INVALID,
                    "adaptive=on moves ranks between subfiles, and subfiles=0 asks for none");
    if (settings->end != BP_END_AT_CLOSE && settings->index != BP_INDEX_AT_COMMIT)
        return fail(WEIR_INVALID, "end= has no effect without index=commit");
    TRY(recipes_parse(settings->codec, &share->recipes));
    for (size_t i = 0; i < share->recipes.list.count; i++)
        if (share->recipes.list.items[i].codec > CODEC_ZLIB)
            return fail(WEIR_UNSUPPORTED, "codec=%s: BP3 takes only zlib", settings->codec);
    if (settings->breaks && settings->statistics == BP_STATISTICS_OFF)
        return fail(WEIR_INVALID, "breaks= asks for statistics, and stats=off for none");
    return bp_breaks_parse(settings->breaks, &share->breaks);
}

/* A block on its way. */
typedef struct parcel {
    bp_extent_t extent;
    const char *data; /* extent.stored bytes */
    bool is_measured;
} parcel_t;

static weir_status_t deflate_parcel(bp_share_t *share, parcel_t *parcel, int level)
{
    uLongf size = parcel->extent.stored;
    weir_buffer_clear(&share->deflated);
    if (!weir_buffer_extend(&share->deflated, size))
        return fail_memory();
    bp_measure_feed(&share->measure, parcel->data, size, NULL);
    int result =
        size ? compress2(share->deflated.data, &size, (const Bytef *)parcel->data, size, level)
             : Z_BUF_ERROR;
    if (result != Z_OK && result != Z_BUF_ERROR)
        return fail_memory();
    parcel->is_measured = parcel->extent.deflated = true;
    if ((parcel->extent.shrank = result == Z_OK)) {
        parcel->data = (const char *)share->deflated.data;
        parcel->extent.stored = size;
    }
    return WEIR_OK;
}

static void put_dimension(weir_buffer_t *out, uint64_t count, uint64_t shape, uint64_t start)
{
    const uint64_t numbers[] = {count, shape, start};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        weir_buffer_u8(out, 'n'); /* a number, not a variable that holds it */
        weir_buffer_u64(out, numbers[i]);
    }
}

/* What stands before the block's data. */
static weir_status_t encode_head(bp_share_t *share, const bp_extent_t *extent)
{
    enum { DIMENSION_SIZE = 3 * (1 + sizeof(uint64_t)) };
    const weir_variable_t *variable = extent->variable;
    weir_buffer_t *out = &share->head;
    int ndim = extent->deflated ? 1 : variable->ndim;
    weir_buffer_clear(out);
    weir_buffer_u64(out, 0);
    weir_buffer_u32(out, extent->block->index + 1);
    bp_put_text(out, variable->name);
    bp_put_text(out, "");
    weir_buffer_u8(out, extent->deflated ? BP_BYTE : bp_type_of(variable->type));
    weir_buffer_u8(out, 'n'); /* it is no other variable's dimension */
    weir_buffer_u8(out, (uint8_t)ndim);
    bp_put(out, (uint64_t)ndim * DIMENSION_SIZE, 2);
    if (extent->deflated)
        put_dimension(out, extent->stored, 0, 0);
    for (int i = 0; !extent->deflated && i < ndim; i++) {
        int d = extent->fortran ? ndim - 1 - i : i;
        put_dimension(out, extent->block->count[d], variable->shape[d], extent->block->start[d]);
    }
    bp_draft_t card = bp_card_begin(out, NULL);
    if (ndim) {
        bp_card_extent(&card, extent);
        bp_measure_encode(&share->measure, &card);
    }
    bp_card_end(&card);
    bp_patch(out, 0, out->size + extent->stored, 8);
    return weir_buffer_status(out);
}

static weir_status_t write_through(bp_share_t *share, const parcel_t *parcel, uint64_t offset)
{
    bp_output_t *output = share->output;
    size_t size = parcel->extent.stored, element = weir_type_size(parcel->extent.variable->type);
    /* ext4 otherwise accounts for each 4 KiB as it is written. The write reports any failure. */
    struct statfs system;
    if (size >= LARGE && fstatfs(output->fd, &system) == 0 && system.f_type == EXT4_SUPER_MAGIC)
        fallocate(output->fd, FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
    uint64_t stripe = bp_stripe(share->settings);
    uint64_t piece = stripe ? MAX(PIECE / stripe, 1) * stripe : PIECE;
    for (size_t sent = 0, measured = parcel->is_measured ? size : 0; sent < size;) {
        size_t end = MIN(size, sent + piece - (offset + sent) % piece);
        size_t ahead = MAX(measured, MIN(size, align_up(end, element)));
        bp_measure_feed(&share->measure, parcel->data + measured, ahead - measured, NULL);
        TRY(bp_output_write(output, parcel->data + sent, end - sent, offset + sent));
        measured = ahead;
        sent = end;
    }
    return WEIR_OK;
}

static weir_status_t hold(bp_share_t *share, const parcel_t *parcel, weir_buffer_t *bytes)
{
    size_t size = parcel->extent.stored, capacity = bytes->capacity;
    /* Room for the part's end too, so that a large buffer need not be moved for it. */
    char *copy = weir_buffer_extend(bytes, size + BP_LIST_HEADER);
    if (!copy)
        return fail_memory();
    bytes->size -= BP_LIST_HEADER;
    /* Faulting in small pages would cost more than the copy. */
    if (bytes->capacity != capacity && bytes->capacity >= LARGE) {
        size_t lead = (uintptr_t)bytes->data % (size_t)getpagesize();
        madvise(bytes->data - lead, bytes->capacity + lead, MADV_HUGEPAGE);
    }
    if (!parcel->is_measured)
        bp_measure_feed(&share->measure, parcel->data, size, copy);
    else if (size)
        memcpy(copy, parcel->data, size);
    return WEIR_OK;
}

/* Once a block is held so are those after it, which keeps them in order. */
static bp_packet_t *choose_packet(bp_share_t *share, uint64_t size)
{
    bp_packet_t *direct = &share->direct;
    if (!share->held.block_count) {
        bp_packet_begin(direct, &share->heading);
        if (bp_packet_size(direct) + size + BP_LIST_HEADER <= share->slot.size)
            return direct;
        if (!direct->block_count)
            bp_packet_clear(direct);
    }
    bp_packet_begin(&share->held, &share->heading);
    return &share->held;
}

static weir_status_t store(bp_share_t *share, const parcel_t *parcel, bp_row_t *row)
{
    TRY(encode_head(share, &parcel->extent));
    uint64_t size = parcel->extent.stored;
    bp_packet_t *packet = choose_packet(share, share->head.size + size);
    row->held = packet == &share->held;
    row->offset = bp_packet_size(packet);
    row->payload = row->offset + share->head.size;
    size_t head_at = packet->bytes.size;
    if (!weir_buffer_extend(&packet->bytes, share->head.size))
        return fail_memory();
    bool goes_through = !row->held && size >= SMALLEST_DIRECT;
    TRY(goes_through ? write_through(share, parcel, share->slot.offset + row->payload)
                     : hold(share, parcel, &packet->bytes));
    if (share->measure.tally && !parcel->is_measured)
        TRY(encode_head(share, &parcel->extent));
    memcpy(packet->bytes.data + head_at, share->head.data, share->head.size);
    packet->block_count++;
    if (goes_through || (!row->held && packet->bytes.size >= PIECE))
        TRY(bp_packet_flush(packet, share->output, share->slot.offset));
    packet->written += goes_through ? size : 0;
    return WEIR_OK;
}

static weir_status_t note_row(bp_share_t *share, const parcel_t *parcel, bp_row_t *row)
{
    const weir_variable_t *variable = parcel->extent.variable;
    weir_buffer_t *out = &share->placement;
    if (!out->size)
        weir_buffer_extend(out, sizeof(bp_usage_t));
    size_t row_at = out->size;
    weir_buffer_extend(out, sizeof *row);
    bp_draft_t items = {out, out->size, 0};
    if (variable->ndim) {
        bp_measure_encode(&share->measure, &items);
    } else if (parcel->extent.stored <= BP_LONGEST_TEXT) {
        bp_card_item(&items, BP_ITEM_VALUE);
        if (variable->type == WEIR_STRING)
            bp_put(out, parcel->extent.stored, 2);
        weir_buffer_raw(out, parcel->data, parcel->extent.stored);
    }
    TRY(weir_buffer_status(out));
    row->items = (uint8_t)items.items;
    row->items_size = (uint32_t)(out->size - items.start);
    memcpy(out->data + row_at, row, sizeof *row);
    return WEIR_OK;
}

weir_status_t bp_share_put(bp_share_t *share, const weir_variable_t *variable,
                           const weir_block_t *block, const void *data, tally_t *tally)
{
    bool is_text = variable->type == WEIR_STRING;
    parcel_t parcel = {
        {variable, block, share->heading.fortran, .stored = block->bytes - is_text}, data, false};

    TRY(bp_measure_start(&share->measure, variable->ndim ? tally : NULL,
                         share->settings->statistics == BP_STATISTICS_ON, &share->breaks,
                         variable->name));
    const recipe_t *recipe = recipe_for(&share->recipes, variable->name, false);
    if (variable->ndim && recipe->codec == CODEC_ZLIB)
        TRY(deflate_parcel(share, &parcel, recipe->effort.level));
    bp_row_t row = {.stored = parcel.extent.stored,
                    .index = block->index,
                    .deflated = parcel.extent.deflated,
                    .shrank = parcel.extent.shrank};
    TRY(store(share, &parcel, &row));
    return note_row(share, &parcel, &row);
}

weir_status_t bp_share_seal(bp_share_t *share, weir_bytes_t *placement)
{
    *placement = buffer_contents(&share->placement);
    if (!placement->size)
        return WEIR_OK;
    if (share->held.block_count)
        bp_packet_end(&share->held, (weir_bytes_t){0}, 0);
    TRY(weir_buffer_status(&share->held.bytes));
    if (share->direct.block_count) {
        bp_packet_end(&share->direct, (weir_bytes_t){0}, 0);
        TRY(bp_packet_finish(&share->direct, share->output, share->slot.offset));
    }
    bp_usage_t usage = {bp_packet_size(&share->direct), bp_packet_size(&share->held)};
    memcpy(share->placement.data, &usage, sizeof usage);
    return WEIR_OK;
}

void bp_share_clear(bp_share_t *share)
{
    bp_packet_clear(&share->direct);
    bp_packet_clear(&share->held);
    weir_buffer_clear(&share->placement);
}

void bp_share_free(bp_share_t *share)
{
    recipes_free(&share->recipes);
    bp_breaks_free(&share->breaks);
    bp_packet_free(&share->direct);
    bp_packet_free(&share->held);
    bp_measure_free(&share->measure);
    weir_buffer_free(&share->head);
    weir_buffer_free(&share->deflated);
    weir_buffer_free(&share->placement);
}
