/* The reading side of the engine. Rank 0 has the view, and directs the others with its head and the
 * step's shares. */
#include <inttypes.h>
#include <math.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "array/engine/file/file.h"
#include "array/engine/file/remarks.h"
#include "array/engine/file/tiles.h"
#include "array/engine/file/view.h"
#include "array/record.h"

/* Seconds between looks for a new step. */
#define SHORTEST_PAUSE 0.0005
#define LONGEST_PAUSE 0.05

typedef struct reader {
    char *path; /* absolute, since the folder may be opened long after the reader */
    int rank;
    archive_t archive;
    step_map_t current;
    void *origins; /* a tsearch() tree of the step_map_t of steps that wrote constants */

    view_t view;
    uint64_t next_step;
    sections_t sections;
    bool in_step_with_core; /* the last record was entered, so `changed` may refer to it */
    bool told_of_head;      /* damage that belongs to no step has been reported */
    weir_buffer_t directions;
} reader_t;

static weir_status_t reader_open(const weir_opening_t *opening, void **self)
{
    const file_settings_t *settings = opening->settings;
    size_t threads;
    TRY(crew_limit(settings->threads, &threads));
    reader_t *reader = calloc(1, sizeof *reader);
    if (!reader || !(reader->path = io_absolute_path(opening->path))) {
        free(reader);
        return fail_memory();
    }
    reader->rank = opening->rank;
    reader->archive.folder = -1;
    reader->archive.input.threads = threads;
    reader->view =
        (view_t){.archive = &reader->archive, .path = reader->path, .timeout = settings->timeout};
    *self = reader;
    return WEIR_OK;
}

static weir_status_t describe(reader_t *reader, uint64_t step, weir_record_t *out)
{
    step_record_t record;
    TRY(archive_record(&reader->archive, step, &record));
    TRY(archive_describe(&reader->archive, &record, &reader->sections, out));
    weir_buffer_clear(&reader->directions);
    weir_buffer_bytes(&reader->directions, record.shares.data, record.shares.size);
    head_encode(&reader->archive.head, &reader->directions);
    out->directions = buffer_contents(&reader->directions);
    return weir_buffer_status(&reader->directions);
}

static weir_status_t give_step(reader_t *reader, uint64_t step, bool in_step, weir_record_t *out)
{
    weir_status_t status = describe(reader, step, out);
    if (status == WEIR_OK || status == WEIR_CORRUPT) {
        reader->next_step = step + 1;
        reader->view.reached = MAX(reader->view.reached, step + 1);
    }
    if (!in_step)
        out->changed = ALL_SECTIONS;
    return status_context(status, "step %" PRIu64, step);
}

/* A reader that has been given nothing yet takes whatever file is there now. */
static weir_status_t look_for(reader_t *reader, uint64_t step)
{
    const head_t *head = &reader->archive.head;
    bool known = reader->view.reached && step < head_steps(head) && !head->rolling;
    return known ? WEIR_OK : view_refresh(&reader->view);
}

/* Damage that belongs to no step is reported once, so that a loop that goes on after it ends. */
static weir_status_t report_once(reader_t *reader, weir_status_t status, weir_status_t afterwards)
{
    if (status != WEIR_CORRUPT)
        return status;
    status = reader->told_of_head ? afterwards : WEIR_CORRUPT;
    reader->told_of_head = true;
    return status;
}

static weir_status_t await_step(reader_t *reader, double deadline)
{
    const head_t *head = &reader->archive.head;
    double pause = SHORTEST_PAUSE;
    for (;;) {
        TRY(report_once(reader, look_for(reader, reader->next_step), WEIR_IO));
        if (reader->next_step < head_steps(head))
            return WEIR_OK;
        if (head->flawed && !reader->told_of_head) {
            reader->told_of_head = true;
            return fail(WEIR_CORRUPT,
                        "'%s' is damaged, though one of its two copies is whole" REPAIR_ADVICE,
                        part_name(part_of_writer(PART_HEAD, head->number)).s);
        }
        weir_status_t status = view_ending(&reader->view);
        double left = deadline - clock_now();
        if (status != WEIR_TIMEOUT || left <= 0)
            return status;
        clock_sleep(fmin(pause, left));
        pause = fmin(pause * 1.25, LONGEST_PAUSE);
    }
}

static weir_status_t reader_next(void *self, double timeout, weir_record_t *record)
{
    reader_t *reader = self;
    bool in_step = reader->in_step_with_core;
    reader->in_step_with_core = false;
    TRY(await_step(reader, clock_deadline(timeout)));
    reader->next_step = MAX(reader->next_step, reader->archive.head.first_kept);
    const segment_t *segment = head_find(&reader->archive.head, reader->next_step);
    return give_step(reader, MAX(reader->next_step, segment->first_step), in_step, record);
}

static weir_status_t reader_seek(void *self, uint64_t step, weir_record_t *record)
{
    reader_t *reader = self;
    const head_t *head = &reader->archive.head;
    bool in_step = reader->in_step_with_core;
    reader->in_step_with_core = false;
    TRY(look_for(reader, step));
    if (!head->number)
        return fail(WEIR_NOT_FOUND, "there is no such file");
    if (step >= head_steps(head))
        return fail(WEIR_NOT_FOUND, "there is no step %" PRIu64 ": the file has %" PRIu64 " steps",
                    step, head_steps(head));
    if (step < head->first_kept)
        return fail(WEIR_NOT_FOUND, "step %" PRIu64 " is no longer kept: the first is %" PRIu64,
                    step, head->first_kept);
    return give_step(reader, step, in_step, record);
}

static weir_status_t reader_count(void *self, uint64_t *steps)
{
    reader_t *reader = self;
    TRY(view_refresh(&reader->view));
    *steps = head_steps(&reader->archive.head);
    return reader->archive.head.number ? WEIR_OK : fail(WEIR_NOT_FOUND, "there is no such file");
}

static weir_status_t follow_rank_zero(reader_t *reader, weir_cursor_t *in)
{
    archive_t *archive = &reader->archive;
    if (archive->folder < 0)
        TRY(folder_open(reader->path, false, &archive->folder));
    uint64_t number = archive->head.number;
    uint64_t steps = head_steps(&archive->head);
    TRY(head_decode(in, &archive->head));
    if (archive->head.number != number || head_steps(&archive->head) != steps)
        archive_forget(archive);
    return WEIR_OK;
}

static weir_status_t reader_enter(void *self, const weir_step_t *step, weir_bytes_t directions)
{
    reader_t *reader = self;
    weir_cursor_t in = weir_cursor(directions.data, directions.size);
    weir_bytes_t shares = weir_cursor_bytes(&in);
    if (reader->rank != 0)
        TRY(follow_rank_zero(reader, &in));
    TRY(archive_map(&reader->archive, step->index, shares, &reader->current));
    reader->in_step_with_core = true;
    return WEIR_OK;
}

static int compare_steps(const void *a, const void *b)
{
    uint64_t first = ((const step_map_t *)a)->step;
    uint64_t second = ((const step_map_t *)b)->step;
    return (first > second) - (first < second);
}

static void free_origin(void *map)
{
    scratch_free(&((step_map_t *)map)->memory);
    free(map);
}

static weir_status_t find_origin(reader_t *reader, uint64_t step, step_map_t **map)
{
    step_map_t **found = tfind(&(step_map_t){.step = step}, &reader->origins, compare_steps);
    if (found) {
        *map = *found;
        return WEIR_OK;
    }
    step_record_t record;
    TRY(archive_record(&reader->archive, step, &record));
    step_map_t *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return fail_memory();
    weir_status_t status = archive_map(&reader->archive, step, record.shares, fresh);
    if (status == WEIR_OK && !tsearch(fresh, &reader->origins, compare_steps))
        status = fail_memory();
    if (status == WEIR_OK)
        *map = fresh;
    else
        free_origin(fresh);
    return status;
}

static weir_status_t read_piece(reader_t *reader, const weir_transfer_t *transfer,
                                const weir_piece_t *piece)
{
    const weir_block_t *block = piece->block;
    step_map_t *map = &reader->current;
    if (transfer->variable->constant && block->origin != map->step)
        TRY(status_context(find_origin(reader, block->origin, &map), "written in step %" PRIu64,
                           block->origin));
    stored_block_t stored;
    TRY(archive_block(&reader->archive, map, (size_t)block->rank, block->index, &stored));
    if (stored.row->bytes != block->bytes)
        return fail(WEIR_CORRUPT, "a block is described with one size and stored with another");
    if (stored.row->form.tiled)
        return tiles_copy(&reader->archive.input, &stored, transfer, piece);
    runs_t runs;
    runs_of_piece(&runs, transfer, piece);
    return input_copy(&reader->archive.input, &stored, &runs, transfer->out);
}

static weir_status_t reader_read(void *self, const weir_transfer_t *transfer)
{
    reader_t *reader = self;
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; i < transfer->piece_count && status == WEIR_OK; i++)
        status = read_piece(reader, transfer, &transfer->pieces[i]);
    return status_context(status, "step %" PRIu64 ", variable '%s'", reader->current.step,
                          transfer->variable->name);
}

static weir_status_t reader_remarks(void *self, weir_buffer_t *out)
{
    return remarks_list(((const reader_t *)self)->path, out);
}

static void reader_close(void *self)
{
    reader_t *reader = self;
    tdestroy(reader->origins, free_origin);
    scratch_free(&reader->current.memory);
    sections_free(&reader->sections);
    weir_buffer_free(&reader->directions);
    archive_free(&reader->archive);
    head_free(&reader->archive.head);
    if (reader->archive.folder >= 0)
        close(reader->archive.folder);
    free(reader->path);
    free(reader);
}

const weir_engine_reader_t file_reader = {
    .open = reader_open,
    .next = reader_next,
    .seek = reader_seek,
    .count = reader_count,
    .enter = reader_enter,
    .read = reader_read,
    .close = reader_close,
    .remarks = reader_remarks,
};
