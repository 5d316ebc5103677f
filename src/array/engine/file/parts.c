/* What a program must know of a file's parts to copy it while it grows. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <weir/parts.h>

#include "array/engine/file/archive.h"
#include "array/engine/file/spread.h"

enum { MOST_SUBFILES = 1 << 24 };

/* The bytes that some steps have in one subfile. `end` is 0 if they have none. */
typedef struct span {
    uint64_t start, end;
} span_t;

typedef ARRAY_OF(span_t) spans_t;

typedef struct inspection {
    archive_t archive;
    int data_folder;
    handle_t index;
    spans_t newest, before, after;
    bool interleaved;
} inspection_t;

static weir_status_t widen(spans_t *spans, uint64_t subfile, uint64_t start, uint64_t size)
{
    if (subfile >= MOST_SUBFILES)
        return fail(WEIR_CORRUPT, "its list of shares makes no sense");
    while (spans->count <= subfile)
        if (!ARRAY_PUSH(*spans, (span_t){UINT64_MAX, 0}))
            return fail_memory();
    span_t *span = &spans->items[subfile];
    *span = (span_t){MIN(span->start, start), MAX(span->end, start + size)};
    return WEIR_OK;
}

static weir_status_t add_step(inspection_t *inspection, uint64_t step, spans_t *spans)
{
    archive_t *archive = &inspection->archive;
    step_record_t record;
    TRY(archive_record(archive, step, &record));
    TRY(widen(spans, 0, archive->entry.offset, archive->entry.size));
    weir_cursor_t in = weir_cursor(record.shares.data, record.shares.size);
    for (size_t ranks = weir_cursor_count(&in, 1); ranks > 0; ranks--) {
        for (size_t shares = weir_cursor_count(&in, SMALLEST_SHARE); shares > 0; shares--) {
            share_t share = share_decode(&in);
            TRY(widen(spans, share.subfile, share.offset, share.size + share.table_size));
        }
    }
    return in.failed ? fail(WEIR_CORRUPT, "its list of shares makes no sense") : WEIR_OK;
}

/* Steps that are further apart than this cannot lie among each other's bytes. */
static weir_status_t add_steps_before(inspection_t *inspection, uint64_t end, spans_t *spans)
{
    uint64_t held = end - head_last(&inspection->archive.head)->first_step;
    for (uint64_t step = end - MIN(held, MOST_STEPS_APART + 1); step < end; step++)
        TRY(add_step(inspection, step, spans));
    return WEIR_OK;
}

static weir_status_t read_records(inspection_t *inspection, uint64_t since)
{
    const segment_t *segment = head_last(&inspection->archive.head);
    uint64_t end = head_steps(&inspection->archive.head);
    if (segment->steps == 0)
        return WEIR_OK;
    inspection->archive.data_folder = &inspection->data_folder;
    TRY(add_steps_before(inspection, end, &inspection->newest));
    if (since <= segment->first_step || since >= end)
        return WEIR_OK;
    TRY(add_steps_before(inspection, since, &inspection->before));
    for (uint64_t step = since; step < MIN(end, since + MOST_STEPS_APART + 1); step++)
        TRY(add_step(inspection, step, &inspection->after));
    for (size_t i = 0; i < MIN(inspection->before.count, inspection->after.count); i++)
        inspection->interleaved |=
            inspection->after.items[i].start < inspection->before.items[i].end;
    return WEIR_OK;
}

static weir_status_t inspect(inspection_t *inspection, const char *path, const char *data_path,
                             uint64_t since)
{
    head_t *head = &inspection->archive.head;
    TRY(folder_open(path, false, &inspection->archive.folder));
    TRY(head_load(inspection->archive.folder, head));
    if (!head->number)
        return fail(WEIR_NOT_FOUND, "there is no such file");
    segment_t *last = head_last(head);
    uint64_t size;
    weir_status_t status =
        part_open(inspection->archive.folder, segment_index(last), O_RDONLY, &inspection->index);
    if (status == WEIR_NOT_FOUND && last->steps == 0)
        return WEIR_OK;
    TRY(status);
    TRY(handle_size(&inspection->index, &size));
    if (!head->closed && !head->rolling)
        last->steps = MAX(last->steps, size / sizeof(index_entry_t));
    if (!data_path)
        return WEIR_OK;

    TRY(folder_open(data_path, false, &inspection->data_folder));
    status = read_records(inspection, since);
    if (head->closed || (status != WEIR_CORRUPT && status != WEIR_NOT_FOUND))
        return status;
    /* An unclosed file's last steps may be unfinished, which leaves nothing certain. */
    inspection->newest.count = 0;
    inspection->interleaved = true;
    return WEIR_OK;
}

static weir_status_t describe(const inspection_t *inspection, weir_file_parts_t **made)
{
    const head_t *head = &inspection->archive.head;
    const segment_t *last = head_last(head);
    size_t spans = last->weave.lanes ? 0 : inspection->newest.count; /* lanes leave holes */
    weir_file_parts_t *parts = *made =
        calloc(1, sizeof *parts + (head->segments.count + spans) * sizeof(weir_file_part_t));
    if (!parts)
        return fail_memory();
    weir_file_part_t *part = (weir_file_part_t *)(parts + 1);
    *parts = (weir_file_parts_t){.head = head->number,
                                 .closed = head->closed,
                                 .first_kept = head->first_kept,
                                 .steps = head_steps(head),
                                 .interleaved = inspection->interleaved,
                                 .segment_count = head->segments.count,
                                 .segments = part,
                                 .settled = part + head->segments.count};
    for (const segment_t *segment = head->segments.items; segment <= last; segment++, part++) {
        *part = (weir_file_part_t){.id = segment->id, .size = segment->steps};
        snprintf(part->name, sizeof part->name, "%s",
                 strchr(part_name(segment_index(segment)).s, '-') + 1);
    }
    for (size_t i = 0; i < spans; i++) {
        if (inspection->newest.items[i].end == 0)
            continue;
        *part = (weir_file_part_t){.id = last->id, .size = inspection->newest.items[i].end};
        snprintf(part++->name, sizeof part->name, "%s", part_name(segment_data(last, i)).s);
        parts->settled_count++;
    }
    return WEIR_OK;
}

weir_status_t weir_list_parts(const char *path, const char *data_path, uint64_t since,
                              weir_file_parts_t **parts)
{
    *parts = NULL;
    inspection_t inspection = {.archive.folder = -1, .data_folder = -1};
    weir_status_t status = inspect(&inspection, path, data_path, since);
    if (status == WEIR_OK)
        status = describe(&inspection, parts);
    handle_close(&inspection.index);
    archive_free(&inspection.archive);
    if (inspection.archive.folder >= 0)
        close(inspection.archive.folder);
    if (inspection.data_folder >= 0)
        close(inspection.data_folder);
    head_free(&inspection.archive.head);
    free(inspection.newest.items);
    free(inspection.before.items);
    free(inspection.after.items);
    return status;
}
