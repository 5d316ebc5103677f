#include "array/engine/file/archive.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

/* A record is read with the bytes before it, where a small step has its sections and its table. */
enum { RECORD_LEAD = 512 };
/* Reading ahead begins after so many steps in order, and needs as many records within its reach. */
enum { LEAST_STREAK = 16, ENTRIES_AHEAD = 1024, BYTES_AHEAD = 128 << 10 };

typedef struct mapped_share {
    share_t share;
    size_t row_count;
    const block_row_t *rows; /* NULL until the table has been read */
} mapped_share_t;

typedef struct mapped_rank {
    size_t share_count;
    mapped_share_t *shares;
} mapped_rank_t;

/* A writer that removes a part has first replaced the head that named it. */
static weir_status_t explain_absence(const archive_t *archive, part_t part)
{
    head_t newest = {0};
    bool loaded = head_load(archive->folder, &newest) == WEIR_OK;
    bool replaced = loaded && newest.number != archive->head.number;
    bool rolled = loaded && newest.first_kept > archive->head.first_kept;
    head_free(&newest);
    if (rolled)
        return fail(WEIR_NOT_FOUND, "it is no longer kept");
    if (replaced)
        return fail(WEIR_NOT_FOUND, "the file has been replaced, rewound or removed since this "
                                    "reader began; open it again");
    return fail(WEIR_CORRUPT, "'%s' is missing%s", part_name(part).s,
                part.kind == PART_INDEX ? REPAIR_ADVICE : "");
}

static bool is_part(const handle_t *handle, part_t part)
{
    return handle->open && handle->part.kind == part.kind && handle->part.number == part.number &&
           handle->part.serial == part.serial && handle->part.subfile == part.subfile;
}

/* *file lasts until the next call. */
static weir_status_t use_part(archive_t *archive, part_t part, const handle_t **file)
{
    handle_t *parts = archive->parts;
    size_t slot = 0;
    while (slot < MOST_OPEN_PARTS - 1 && !is_part(&parts[slot], part))
        slot++;
    if (!is_part(&parts[slot], part)) {
        handle_close(&parts[slot]);
        bool is_apart = archive->data_folder && part.kind == PART_DATA;
        weir_status_t status = part_open(is_apart ? *archive->data_folder : archive->folder, part,
                                         O_RDONLY, &parts[slot]);
        TRY(status == WEIR_NOT_FOUND ? explain_absence(archive, part) : status);
    }
    handle_t used = parts[slot];
    memmove(parts + 1, parts, slot * sizeof *parts);
    parts[0] = used;
    *file = parts;
    return WEIR_OK;
}

static weir_status_t read_into(const handle_t *file, uint64_t offset, uint64_t size,
                               weir_buffer_t *out)
{
    uint64_t file_size = UINT64_MAX;
    if (size > MIB) /* allocate only for bytes that exist */
        TRY(handle_size(file, &file_size));
    if (offset > INT64_MAX || offset + size > file_size)
        return fail(WEIR_CORRUPT, "'%s' is cut short: it should reach byte %" PRIu64, file->name.s,
                    offset + size);
    if (!buffer_room(out, size))
        return fail_memory();
    return handle_read(file, out->data, size, offset);
}

/* The checksum tells whether these are the bytes wanted, whichever part and step they came with. */
static bool take_from_lead(const archive_t *archive, extent_t extent, weir_buffer_t *out)
{
    uint64_t start = extent.offset - archive->record_start;
    if (start > archive->record.size || extent.size > archive->record.size - start)
        return false;
    weir_buffer_clear(out);
    buffer_append(out, (weir_bytes_t){archive->record.data + start, extent.size});
    return !out->failed && kernel_checksum(out->data, out->size) == extent.checksum;
}

static weir_status_t read_extent(archive_t *archive, part_t part, extent_t extent, const char *what,
                                 weir_buffer_t *out)
{
    const handle_t *file;
    if (archive->record.size > 0 && take_from_lead(archive, extent, out))
        return WEIR_OK;
    TRY(use_part(archive, part, &file));
    TRY(read_into(file, extent.offset, extent.size, out));
    if (kernel_checksum(out->data, out->size) != extent.checksum)
        return fail(WEIR_CORRUPT,
                    "'%s' is damaged: the %s at byte %" PRIu64 " does not match its checksum",
                    file->name.s, what, extent.offset);
    return WEIR_OK;
}

static weir_status_t read_entry(archive_t *archive, const segment_t *segment, uint64_t step,
                                index_entry_t *entry)
{
    const handle_t *index;
    uint64_t offset = (step - segment->first_step) * sizeof *entry;
    TRY(use_part(archive, segment_index(segment), &index));
    bool looks_ahead =
        archive->streak >= LEAST_STREAK && step - segment->first_step < segment->steps;
    if (looks_ahead && !foresight_find(&archive->entries, segment->id, offset, sizeof *entry))
        foresight_fill(&archive->entries, index, segment->id, offset,
                       MIN(segment->first_step + segment->steps - step, ENTRIES_AHEAD) *
                           sizeof *entry);
    const void *held = foresight_find(&archive->entries, segment->id, offset, sizeof *entry);
    if (held)
        memcpy(entry, held, sizeof *entry);
    else
        TRY(handle_read(index, entry, sizeof *entry, offset));
    if (!index_entry_is_sound(entry, segment, step))
        return fail(WEIR_CORRUPT,
                    "'%s' is damaged: the entry at byte %" PRIu64
                    " does not match its checksum" REPAIR_ADVICE,
                    index->name.s, offset);
    return WEIR_OK;
}

/* Reads from `start` to the end of the last record within reach, if that is far enough ahead. */
static void foresee_records(archive_t *archive, const segment_t *segment, uint64_t step,
                            const handle_t *file, uint64_t start)
{
    uint64_t count = 0, size = 0;
    for (const index_entry_t *entry;
         (entry = foresight_find(&archive->entries, segment->id,
                                 (step + count - segment->first_step) * sizeof *entry,
                                 sizeof *entry)) &&
         entry->offset - start < BYTES_AHEAD && entry->size < BYTES_AHEAD;
         count++)
        size = entry->offset - start + entry->size;
    if (count >= LEAST_STREAK)
        foresight_fill(&archive->records, file, segment->id, start, size);
}

static weir_status_t read_record(archive_t *archive, const segment_t *segment, uint64_t step,
                                 const handle_t *file, uint64_t size)
{
    uint64_t start = archive->record_start;
    if (!foresight_find(&archive->records, segment->id, start, size))
        foresee_records(archive, segment, step, file, start);
    const void *held = foresight_find(&archive->records, segment->id, start, size);
    if (!held)
        return read_into(file, start, size, &archive->record);
    weir_buffer_clear(&archive->record);
    weir_buffer_raw(&archive->record, held, size);
    return weir_buffer_status(&archive->record);
}

weir_status_t archive_record(archive_t *archive, uint64_t step, step_record_t *record)
{
    const segment_t *segment = head_find(&archive->head, step);
    if (step < segment->first_step)
        return fail(WEIR_NOT_FOUND, "it is no longer kept");
    index_entry_t entry;
    const handle_t *file;
    archive->streak = step == archive->next_step ? archive->streak + 1 : 0;
    archive->next_step = step + 1;
    TRY(read_entry(archive, segment, step, &entry));
    TRY(use_part(archive, segment_data(segment, 0), &file));
    uint64_t lead = MIN(entry.offset, RECORD_LEAD);
    archive->entry = entry;
    archive->record_start = entry.offset - lead;
    TRY(read_record(archive, segment, step, file, lead + entry.size));
    weir_status_t status =
        step_record_decode((weir_bytes_t){archive->record.data + lead, entry.size}, record);
    if (status == WEIR_OK && (record->segment_id != segment->id || record->step != step))
        status = fail(WEIR_CORRUPT, "it belongs to another step or file");
    if (status == WEIR_CORRUPT)
        status_context(status, "'%s' is damaged: the record at byte %" PRIu64, file->name.s,
                       entry.offset);
    return status;
}

weir_status_t archive_describe(archive_t *archive, const step_record_t *record,
                               sections_t *sections, weir_record_t *out)
{
    *out = (weir_record_t){record->step, record->has_time, record->time, 0, {{0}}, {0}};
    part_t part = segment_data(head_find(&archive->head, record->step), 0);
    bool same_segment = sections->segment_id == record->segment_id;
    sections->segment_id = 0;
    for (int i = 0; i < WEIR_SECTION_COUNT; i++) {
        const extent_t *extent = &record->sections[i];
        if (!same_segment || memcmp(extent, &sections->extents[i], sizeof *extent) != 0) {
            TRY(read_extent(archive, part, *extent, "description", &sections->bytes[i]));
            sections->extents[i] = *extent;
            out->changed |= 1U << i;
        }
        out->sections[i] = buffer_contents(&sections->bytes[i]);
    }
    sections->segment_id = record->segment_id;
    return WEIR_OK;
}

void sections_free(sections_t *sections)
{
    for (int i = 0; i < WEIR_SECTION_COUNT; i++)
        weir_buffer_free(&sections->bytes[i]);
}

weir_status_t archive_map(const archive_t *archive, uint64_t step, weir_bytes_t shares,
                          step_map_t *map)
{
    weir_cursor_t in = weir_cursor(shares.data, shares.size);
    size_t ranks = weir_cursor_count(&in, 1);
    scratch_reset(&map->memory);
    map->step = step;
    map->segment = *head_find(&archive->head, step);
    map->ranks = 0;
    if (!(map->placements = scratch_take(&map->memory, ranks * sizeof *map->placements)))
        return fail_memory();
    for (; map->ranks < ranks; map->ranks++) {
        mapped_rank_t *rank = &map->placements[map->ranks];
        rank->share_count = weir_cursor_count(&in, SMALLEST_SHARE);
        if (!(rank->shares = scratch_take(&map->memory, rank->share_count * sizeof *rank->shares)))
            return fail_memory();
        for (size_t i = 0; i < rank->share_count; i++)
            rank->shares[i] = (mapped_share_t){.share = share_decode(&in)};
    }
    return in.failed ? fail(WEIR_CORRUPT, "its list of shares makes no sense") : WEIR_OK;
}

static part_t share_part(const step_map_t *map, const share_t *share)
{
    return segment_data(&map->segment, share->subfile);
}

static weir_status_t need_table(archive_t *archive, step_map_t *map, mapped_share_t *mapped)
{
    const share_t *share = &mapped->share;
    if (mapped->rows)
        return WEIR_OK;
    extent_t table = {share->offset + share->size, share->table_size, share->table_checksum};
    TRY(read_extent(archive, share_part(map, share), table, "table of blocks", &archive->table));
    weir_cursor_t in = weir_cursor(archive->table.data, archive->table.size);
    size_t count = weir_cursor_count(&in, SMALLEST_BLOCK_ROW);
    block_row_t *rows = scratch_take(&map->memory, count * sizeof *rows);
    if (!rows)
        return fail_memory();
    for (size_t i = 0; i < count; i++)
        rows[i] = block_row_decode(&in, share);
    if (in.failed)
        return fail(WEIR_CORRUPT, "a table of blocks makes no sense");
    mapped->rows = rows;
    mapped->row_count = count;
    return WEIR_OK;
}

static weir_status_t use_row(archive_t *archive, const step_map_t *map,
                             const mapped_share_t *mapped, size_t index, stored_block_t *block)
{
    block->share = &mapped->share;
    block->row = &mapped->rows[index];
    block->grid = grid_of(&block->row->form, block->row->bytes);
    return use_part(archive, share_part(map, block->share), &block->file);
}

weir_status_t archive_block(archive_t *archive, step_map_t *map, size_t rank, size_t index,
                            stored_block_t *block)
{
    /* Of a rank's shares, those that do not hold a block have an empty row for it, or none. */
    const mapped_share_t *holder = NULL;
    for (size_t i = 0; rank < map->ranks && i < map->placements[rank].share_count; i++) {
        mapped_share_t *mapped = &map->placements[rank].shares[i];
        TRY(need_table(archive, map, mapped));
        holder = index < mapped->row_count ? mapped : holder;
        if (holder && holder->rows[index].bytes)
            break;
    }
    if (!holder)
        return fail(WEIR_CORRUPT, "block %zu of rank %zu is described but not stored", index, rank);
    return use_row(archive, map, holder, index, block);
}

static weir_status_t verify_share(archive_t *archive, step_map_t *map, mapped_share_t *mapped)
{
    TRY(need_table(archive, map, mapped));
    for (size_t index = 0; index < mapped->row_count; index++) {
        stored_block_t block;
        TRY(use_row(archive, map, mapped, index, &block));
        TRY(input_verify(&archive->input, &block));
    }
    return WEIR_OK;
}

static weir_status_t verify_step(archive_t *archive, uint64_t step, step_map_t *map,
                                 sections_t *sections)
{
    step_record_t record;
    weir_record_t description;
    TRY(archive_record(archive, step, &record));
    TRY(archive_describe(archive, &record, sections, &description));
    TRY(archive_map(archive, step, record.shares, map));
    for (size_t rank = 0; rank < map->ranks; rank++)
        for (size_t i = 0; i < map->placements[rank].share_count; i++)
            TRY(verify_share(archive, map, &map->placements[rank].shares[i]));
    return WEIR_OK;
}

static weir_status_t count_entries(const archive_t *archive, uint64_t *entries)
{
    part_t part = segment_index(head_last(&archive->head));
    handle_t index;
    uint64_t size = 0;
    weir_status_t status = part_open(archive->folder, part, O_RDONLY, &index);
    if (status == WEIR_OK)
        status = handle_size(&index, &size);
    else if (status == WEIR_NOT_FOUND)
        status = explain_absence(archive, part);
    handle_close(&index);
    *entries = size / sizeof(index_entry_t);
    return status;
}

weir_status_t archive_extend(archive_t *archive, uint64_t *withheld)
{
    segment_t *segment = head_last(&archive->head);
    uint64_t entries;
    *withheld = 0;
    if (archive->head.rolling)
        return WEIR_OK;
    TRY(count_entries(archive, &entries));
    if (entries <= segment->steps)
        return WEIR_OK;
    archive_forget(archive);
    step_map_t map = {0};
    sections_t sections = {0};
    weir_status_t status = WEIR_CORRUPT;
    for (uint64_t steps = entries; steps > segment->steps && status == WEIR_CORRUPT; steps--) {
        status = verify_step(archive, segment->first_step + steps - 1, &map, &sections);
        if (status == WEIR_OK)
            segment->steps = steps;
    }
    scratch_free(&map.memory);
    sections_free(&sections);
    *withheld = entries - segment->steps;
    return status == WEIR_CORRUPT ? WEIR_OK : status;
}

void archive_forget(archive_t *archive)
{
    for (size_t slot = 0; slot < MOST_OPEN_PARTS; slot++)
        handle_close(&archive->parts[slot]);
    weir_buffer_clear(&archive->entries.bytes);
    weir_buffer_clear(&archive->records.bytes);
}

void archive_free(archive_t *archive)
{
    archive_forget(archive);
    input_free(&archive->input);
    weir_buffer_free(&archive->record);
    weir_buffer_free(&archive->table);
    weir_buffer_free(&archive->entries.bytes);
    weir_buffer_free(&archive->records.bytes);
}
