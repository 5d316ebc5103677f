/* Each rank opens the folder for itself, and rank 0 describes its steps. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "describe.h"
#include "values.h"

typedef struct reader {
    const settings_t *settings;
    place_t place;
    describer_t describer;
    uint64_t inode; /* the directions, so that all ranks read one folder */
    uint64_t next_step, step;
    double last_news; /* when the index was first seen, or last grew */
    bool has_writer, found_damaged;
    parcel_t room;
} reader_t;

static weir_status_t reader_open(const weir_opening_t *opening, void **self)
{
    reader_t *reader = *self = calloc(1, sizeof *reader);
    if (!reader)
        return fail_memory();
    reader->settings = opening->settings;
    reader->place = (place_t){.path = opening->path, .folder = -1};
    reader->describer =
        (describer_t){.place = &reader->place, .skip = reader->settings->skip_unsupported};
    return WEIR_OK;
}

/* Fails with WEIR_NOT_FOUND if there is nothing to read yet. */
static weir_status_t refresh(reader_t *reader)
{
    place_t *place = &reader->place;
    struct stat about;
    if (place->folder < 0)
        place->folder = open(place->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (place->folder < 0 || fstat(place->folder, &about) != 0)
        return fail(status_of_errno(errno), "cannot open '%s': %m", place->path);
    reader->inode = about.st_ino;
    /* The lock is looked at first, so that a writer's last steps are not missed. */
    reader->has_writer = is_being_written(place->folder);
    uint64_t end = place->index.end;
    TRY(index_update(&place->index, place->folder, place->path));
    if (place->index.end != end)
        reader->last_news = seconds_now();
    return WEIR_OK;
}

static weir_status_t go_to(reader_t *reader, uint64_t step, weir_record_t *record)
{
    library_enter();
    weir_status_t status = place_enter(&reader->place, step);
    if (status == WEIR_OK)
        status = describe_step(&reader->describer, record);
    record->directions = (weir_bytes_t){&reader->inode, sizeof reader->inode};
    reader->next_step = step + (status == WEIR_OK || status == WEIR_CORRUPT);
    return library_leave(status);
}

/* Gives WEIR_NOT_FOUND if the next step may yet come. */
static weir_status_t look_for_next(reader_t *reader)
{
    const index_t *index = &reader->place.index;
    weir_status_t status = damage_once(refresh(reader), &reader->found_damaged);
    if (status != WEIR_OK || reader->next_step < index->steps)
        return status;
    if (index->closed && !reader->has_writer)
        return fail(WEIR_END, "it has no more steps");
    double patience = reader->settings->timeout;
    if (reader->has_writer || patience < 0 || seconds_now() - reader->last_news < patience)
        return fail(WEIR_NOT_FOUND, "its writer has not committed another");
    return fail(WEIR_PEER_LOST,
                "its writer did not close it; it has %" PRIu64
                " steps. To follow an ADIOS2 program that is still running, give timeout=",
                index->steps);
}

static weir_status_t reader_next(void *self, double timeout, weir_record_t *record)
{
    reader_t *reader = self;
    double since = seconds_now();
    while (reader->next_step >= reader->place.index.steps) {
        weir_status_t status = look_for_next(reader);
        if (status == WEIR_NOT_FOUND)
            TRY(pause_for_step(since, timeout));
        else
            TRY(status);
    }
    return go_to(reader, reader->next_step, record);
}

static weir_status_t reader_count(void *self, uint64_t *steps)
{
    reader_t *reader = self;
    TRY(refresh(reader));
    *steps = reader->place.index.steps;
    return WEIR_OK;
}

static weir_status_t reader_seek(void *self, uint64_t step, weir_record_t *record)
{
    reader_t *reader = self;
    uint64_t steps;
    TRY(reader_count(reader, &steps));
    TRY(check_step(step, steps));
    return go_to(reader, step, record);
}

static weir_status_t reader_enter(void *self, const weir_step_t *step, weir_bytes_t directions)
{
    reader_t *reader = self;
    if (!reader->place.index.version)
        TRY(refresh(reader));
    if (memcmp(directions.data, &reader->inode, sizeof reader->inode) != 0)
        return fail(WEIR_IO, "'%s' is not the folder that rank 0 opened; open it again",
                    reader->place.path);
    reader->step = step->index;
    return WEIR_OK;
}

static weir_status_t reader_read(void *self, const weir_transfer_t *transfer)
{
    reader_t *reader = self;
    if (!transfer->piece_count)
        return WEIR_OK;
    library_enter();
    weir_status_t status = place_enter(&reader->place, reader->step);
    if (status == WEIR_OK)
        status = values_read(&reader->place, transfer, &reader->room);
    if (status == WEIR_CORRUPT) /* ADIOS2 would try the read again, into memory that has gone */
        place_forget(&reader->place);
    return library_leave(status);
}

static void reader_close(void *self)
{
    reader_t *reader = self;
    library_enter();
    place_close(&reader->place);
    library_leave(WEIR_OK);
    describer_free(&reader->describer);
    free(reader->room.data);
    free(reader);
}

const weir_engine_reader_t folder_reader = {
    .open = reader_open,
    .next = reader_next,
    .seek = reader_seek,
    .count = reader_count,
    .enter = reader_enter,
    .read = reader_read,
    .close = reader_close,
};
