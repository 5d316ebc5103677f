/* Rebuilds a file's indexes, and if need be its head, from the records in its data files. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "array/engine/file/claim.h"
#include "array/engine/file/file.h"
#include "array/engine/file/remarks.h"
#include "array/engine/file/scan.h"
#include "array/opening.h"

typedef ARRAY_OF(index_entry_t) entries_t;

typedef struct repair {
    void (*tell)(const char *what, void *argument);
    void *argument;
    int folder;
    claim_t claim;
    head_t head;
    bool recorded; /* a head bears the claim's number */
    ARRAY_OF(segment_t) listed;
    bool list_failed;
    found_records_t found;
    entries_t entries;
} repair_t;

/* Gives a part a name that Weir never removes. `kept` is left empty if there is no such part. */
static weir_status_t set_aside(const repair_t *repair, const char *name, short_text_t *kept)
{
    int copy = 1;
    do
        snprintf(kept->s, sizeof kept->s, "%s.original-%d", name, copy++);
    while (faccessat(repair->folder, kept->s, F_OK, 0) == 0);
    if (renameat(repair->folder, name, repair->folder, kept->s) == 0)
        return WEIR_OK;
    *kept->s = '\0';
    return errno == ENOENT ? WEIR_OK : fail_errno("cannot set '%s' aside", name);
}

static weir_status_t write_draft(const handle_t *draft, weir_bytes_t bytes)
{
    TRY(handle_write(draft, bytes.data, bytes.size, 0));
    return handle_flush(draft, true);
}

/* Puts `bytes` in place as `part`, once they are safe, and sets `original` aside. */
static weir_status_t replace(repair_t *repair, part_t original, part_t part, weir_bytes_t bytes,
                             uint64_t steps)
{
    handle_t draft;
    TRY(part_open(repair->folder, part_of_writer(PART_DRAFT, repair->claim.file.part.number),
                  O_WRONLY | O_CREAT | O_TRUNC, &draft));
    weir_status_t status = write_draft(&draft, bytes);
    handle_close(&draft);
    short_text_t kept = {""};
    TRY(status);
    TRY(claim_check(&repair->claim));
    TRY(set_aside(repair, part_name(original).s, &kept));
    TRY(part_rename(repair->folder, draft.part, part));
    TRY(folder_sync(repair->folder));
    char what[2 * sizeof kept + sizeof(part_name_t)];
    snprintf(what, sizeof what, "rebuilt '%s' with %" PRIu64 " step%s%s%s%s", part_name(part).s,
             steps, steps == 1 ? "" : "s", *kept.s ? "; the original is '" : "", kept.s,
             *kept.s ? "'" : "");
    if (repair->tell)
        repair->tell(what, repair->argument);
    return WEIR_OK;
}

static weir_status_t read_entries(const handle_t *index, entries_t *entries)
{
    uint64_t size;
    TRY(handle_size(index, &size));
    if (!ARRAY_RESERVE(*entries, size / sizeof(index_entry_t)))
        return fail_memory();
    entries->count = size / sizeof(index_entry_t);
    return handle_read(index, entries->items, entries->count * sizeof(index_entry_t), 0);
}

/* A missing index has no entries. */
static weir_status_t load_index(repair_t *repair, const segment_t *segment, bool *exists)
{
    handle_t index;
    repair->entries.count = 0;
    weir_status_t status = part_open(repair->folder, segment_index(segment), O_RDONLY, &index);
    *exists = status == WEIR_OK;
    if (*exists)
        status = read_entries(&index, &repair->entries);
    handle_close(&index);
    return status == WEIR_NOT_FOUND ? WEIR_OK : status;
}

static bool entry_is_sound(const repair_t *repair, const segment_t *segment, uint64_t position)
{
    return position < repair->entries.count &&
           index_entry_is_sound(&repair->entries.items[position], segment,
                                segment->first_step + position);
}

static weir_status_t scan_segment(repair_t *repair, const segment_t *segment)
{
    repair->found.count = 0;
    return scan_records(repair->folder, segment, &repair->found);
}

/* Of two records of a step the later is the one that was committed, so they are taken backwards. */
static weir_status_t fill_entries(repair_t *repair, const segment_t *segment, uint64_t most_steps,
                                  bool *changed)
{
    for (size_t i = repair->found.count; i-- > 0;) {
        const found_record_t *found = &repair->found.items[i];
        uint64_t position = found->record.step - segment->first_step;
        if (found->record.segment_id != segment->id || position >= most_steps ||
            entry_is_sound(repair, segment, position))
            continue;
        while (repair->entries.count <= position)
            if (!ARRAY_PUSH(repair->entries, (index_entry_t){0}))
                return fail_memory();
        repair->entries.items[position] =
            index_entry(segment, found->record.step, found->offset, found->size);
        *changed = true;
    }
    return WEIR_OK;
}

static weir_status_t mend_index(repair_t *repair, const segment_t *segment)
{
    const head_t *head = &repair->head;
    bool is_counted = segment != head_last(head) || head->closed || head->rolling;
    bool exists;
    TRY(load_index(repair, segment, &exists));
    uint64_t sound = 0;
    while (entry_is_sound(repair, segment, sound))
        sound++;
    if (exists && is_counted && sound >= segment->steps)
        return WEIR_OK;
    bool changed = !exists;
    TRY(scan_segment(repair, segment));
    uint64_t beyond = is_counted ? 0 : repair->entries.count + 2 * repair->found.count;
    TRY(fill_entries(repair, segment, segment->steps + beyond, &changed));
    weir_bytes_t bytes = {repair->entries.items, repair->entries.count * sizeof(index_entry_t)};
    part_t index = segment_index(segment);
    return changed ? replace(repair, index, index, bytes, repair->entries.count) : WEIR_OK;
}

static void list_segment(part_t part, void *argument)
{
    repair_t *repair = argument;
    segment_t segment = {.number = part.number, .serial = part.serial, .weave = part.weave};
    if (part.kind == PART_DATA && part.subfile == 0)
        repair->list_failed |= !ARRAY_PUSH(repair->listed, segment);
}

/* Works out a listed segment's id and steps, and leaves the id 0 if it has none. */
static weir_status_t survey_segment(repair_t *repair, segment_t *segment, uint64_t *first_kept)
{
    TRY(scan_segment(repair, segment));
    TRY(load_index(repair, segment, &(bool){false}));
    segment->id = scan_segment_id(repair->folder, segment, &repair->found);
    for (size_t i = 0; i < repair->found.count; i++) {
        const found_record_t *found = &repair->found.items[i];
        if (found->record.segment_id != segment->id)
            continue;
        /* If earlier records are damaged, the index tells how many. */
        uint64_t position = 0;
        for (size_t k = 0; !segment->steps && k < repair->entries.count; k++)
            position = repair->entries.items[k].offset == found->offset ? k : position;
        if (!segment->steps)
            segment->first_step = found->record.step - MIN(position, found->record.step);
        if (found->record.step >= segment->first_step)
            segment->steps = MAX(segment->steps, found->record.step + 1 - segment->first_step);
        *first_kept = found->record.first_kept;
    }
    return WEIR_OK;
}

static weir_status_t rebuild_head(repair_t *repair)
{
    head_t *head = &repair->head;
    head_free(head);
    TRY(folder_list(repair->folder, list_segment, repair));
    if (repair->list_failed)
        return fail_memory();
    if (repair->listed.count)
        qsort(repair->listed.items, repair->listed.count, sizeof(segment_t), segment_compare);
    for (size_t i = 0; i < repair->listed.count; i++) {
        segment_t segment = repair->listed.items[i];
        uint64_t first_kept = 0;
        TRY(survey_segment(repair, &segment, &first_kept));
        /* A writer that had replaced the file would have removed the segments before its own. */
        if (!segment.steps || (segment.first_step == 0 && head->segments.count))
            continue;
        head_shorten(head, segment.first_step);
        head->first_kept = MIN(first_kept, segment.first_step + segment.steps);
        if (!ARRAY_PUSH(head->segments, segment))
            return fail_memory();
    }
    head->number = repair->claim.file.part.number;
    return head->segments.count ? WEIR_OK : fail(WEIR_CORRUPT, "no step can be found in it");
}

static weir_status_t replace_head(repair_t *repair)
{
    const head_t *head = &repair->head;
    survey_t survey;
    TRY(folder_survey(repair->folder, 0, &survey));
    weir_buffer_t bytes = {0};
    head_encode_copies(head, &bytes);
    weir_status_t status = weir_buffer_status(&bytes);
    if (status == WEIR_OK)
        status = replace(repair, part_of_writer(PART_HEAD, survey.highest[PART_HEAD]),
                         part_of_writer(PART_HEAD, head->number), buffer_contents(&bytes),
                         head_steps(head) - head->first_kept);
    weir_buffer_free(&bytes);
    repair->recorded = status == WEIR_OK && head->number == repair->claim.file.part.number;
    return status;
}

/* They hold only profiles, which nothing can rebuild. */
static weir_status_t drop_damaged_remarks(const repair_t *repair)
{
    weir_status_t status = remarks_check(repair->folder);
    if (status != WEIR_CORRUPT)
        return status;
    short_text_t kept;
    TRY(set_aside(repair, REMARKS_NAME, &kept));
    char what[2 * sizeof kept];
    snprintf(what, sizeof what, "set the damaged profiles aside as '%s'", kept.s);
    if (repair->tell)
        repair->tell(what, repair->argument);
    return WEIR_OK;
}

static weir_status_t repair_location(repair_t *repair, const location_t *location)
{
    if (location->engine != &file_engine)
        return fail(WEIR_UNSUPPORTED, "only a .weir file can be repaired");
    const file_settings_t *settings = location->settings;
    TRY(folder_open(location->path, false, &repair->folder));
    TRY(claim_take(&repair->claim, repair->folder, settings->timeout));
    weir_status_t loaded = head_load(repair->folder, &repair->head);
    TRY(loaded == WEIR_CORRUPT ? rebuild_head(repair) : loaded);
    for (size_t i = 0; i < repair->head.segments.count; i++)
        TRY(mend_index(repair, &repair->head.segments.items[i]));
    if (loaded == WEIR_CORRUPT || repair->head.flawed)
        TRY(replace_head(repair));
    return drop_damaged_remarks(repair);
}

weir_status_t weir_repair(const char *name, const weir_options_t *options,
                          void (*tell)(const char *what, void *argument), void *argument)
{
    opened_t opened;
    TRY(opened_open(&opened, name, options, WEIR_FOR_READER, WEIR_OK));
    const location_t *location = opened.locations.items;
    repair_t repair = {.tell = tell, .argument = argument, .folder = -1};
    failure_t failure = {0};
    weir_status_t status = opened.group.rank == 0 ? repair_location(&repair, location) : WEIR_OK;
    failure_keep(&failure, status_context(status, "%s", location->label));
    claim_release(&repair.claim, repair.recorded);
    if (repair.folder >= 0)
        close(repair.folder);
    head_free(&repair.head);
    free(repair.listed.items);
    free(repair.found.items);
    free(repair.entries.items);
    status = group_agree(&opened.group, failure_raise(&failure));
    opened_close(&opened);
    return status;
}
