/* Each rank opens the file for itself, and every global array is one block. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format.h"

typedef struct reader {
    const weir_opening_t *opening;
    source_t *source; /* NULL until the file is open */
    int fd;
    summary_t summary;
    bool found_damaged;
    uint64_t inode; /* the directions, so that all ranks read one file */
    weir_catalog_t *catalog;
    weir_record_t description; /* in the catalog */
    uint64_t next_step, step;
} reader_t;

static weir_status_t reader_open(const weir_opening_t *opening, void **self)
{
    reader_t *reader = *self = calloc(1, sizeof *reader);
    if (!reader)
        return fail_memory();
    reader->opening = opening;
    return WEIR_OK;
}

static weir_status_t check_ready(int fd, const char *path, uint64_t *inode)
{
    struct stat about;
    TRY(check_errno(fstat(fd, &about) ? errno : 0, "cannot open", path));
    if (!S_ISREG(about.st_mode))
        return fail(WEIR_INVALID, "'%s' is not a regular file", path);
    if (is_being_written(fd))
        return fail(WEIR_NOT_FOUND, "'%s' cannot be read until its writer closes it", path);
    *inode = about.st_ino;
    return WEIR_OK;
}

static void close_source(reader_t *reader)
{
    library_enter();
    if (reader->source)
        source_close(reader->source);
    library_leave(WEIR_OK);
    reader->source = NULL;
    close(reader->fd);
}

/* Fails with WEIR_NOT_FOUND if there is nothing to read yet. */
static weir_status_t open_source(reader_t *reader)
{
    if (reader->source)
        return WEIR_OK;
    const weir_opening_t *opening = reader->opening;
    reader->fd = open(opening->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    TRY(check_errno(reader->fd < 0 ? errno : 0, "cannot open", opening->path));
    weir_status_t status = check_ready(reader->fd, opening->path, &reader->inode);
    if (status == WEIR_OK) {
        library_enter();
        status = library_leave(source_open(&reader->source, opening, reader->fd, &reader->summary));
    }
    if (status != WEIR_OK)
        close_source(reader);
    return status;
}

static weir_status_t await_source(reader_t *reader, double timeout)
{
    double since = seconds_now();
    weir_status_t status;
    while ((status = open_source(reader)) == WEIR_NOT_FOUND)
        TRY(pause_for_step(since, timeout));
    return damage_once(status, &reader->found_damaged);
}

static void drop_catalog(reader_t *reader)
{
    if (reader->catalog)
        host->catalog_close(reader->catalog);
    reader->catalog = NULL;
}

static weir_status_t describe(reader_t *reader)
{
    if (reader->catalog && !reader->summary.varies)
        return WEIR_OK;
    drop_catalog(reader);
    TRY(host->catalog_open(&reader->catalog));
    weir_status_t status = source_describe(reader->source, reader->catalog);
    if (status == WEIR_OK)
        status = host->catalog_encode(reader->catalog, &reader->description);
    if (status != WEIR_OK)
        drop_catalog(reader);
    return status;
}

static weir_status_t fill_record(reader_t *reader, uint64_t step, weir_record_t *record)
{
    TRY(source_enter(reader->source, step));
    TRY(describe(reader));
    *record = reader->description;
    record->step = step;
    record->directions = (weir_bytes_t){&reader->inode, sizeof reader->inode};
    return source_time(reader->source, record);
}

static weir_status_t go_to(reader_t *reader, uint64_t step, weir_record_t *record)
{
    library_enter();
    weir_status_t status = library_leave(fill_record(reader, step, record));
    reader->next_step = step + (status == WEIR_OK || status == WEIR_CORRUPT);
    return status;
}

static weir_status_t reader_next(void *self, double timeout, weir_record_t *record)
{
    reader_t *reader = self;
    const summary_t *summary = &reader->summary;
    TRY(await_source(reader, timeout));
    if (reader->next_step < summary->steps)
        return go_to(reader, reader->next_step, record);
    if (summary->unclosed)
        return fail(WEIR_PEER_LOST, "the writer of '%s' did not close it; it has %" PRIu64 " steps",
                    reader->opening->path, summary->steps);
    return fail(WEIR_END, "'%s' has no more steps", reader->opening->path);
}

static weir_status_t reader_count(void *self, uint64_t *steps)
{
    reader_t *reader = self;
    TRY(open_source(reader));
    *steps = reader->summary.steps;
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

static weir_status_t fail_replaced(const reader_t *reader)
{
    return fail(WEIR_IO, "'%s' is not the file that rank 0 opened; open it again",
                reader->opening->path);
}

static weir_status_t reader_enter(void *self, const weir_step_t *step, weir_bytes_t directions)
{
    reader_t *reader = self;
    TRY(open_source(reader));
    if (directions.size != sizeof reader->inode ||
        memcmp(directions.data, &reader->inode, directions.size) != 0)
        return fail_replaced(reader);
    reader->step = step->index;
    return WEIR_OK;
}

static weir_status_t reader_read(void *self, const weir_transfer_t *transfer)
{
    reader_t *reader = self;
    if (!transfer->piece_count)
        return WEIR_OK;
    library_enter();
    weir_status_t status = source_enter(reader->source, reader->step);
    if (status == WEIR_OK)
        status = source_read(reader->source, transfer);
    return library_leave(status) == WEIR_NOT_FOUND ? fail_replaced(reader) : status;
}

static void reader_close(void *self)
{
    reader_t *reader = self;
    if (reader->source)
        close_source(reader);
    drop_catalog(reader);
    free(reader);
}

const weir_engine_reader_t kit_reader = {
    .open = reader_open,
    .next = reader_next,
    .seek = reader_seek,
    .count = reader_count,
    .enter = reader_enter,
    .read = reader_read,
    .close = reader_close,
};
