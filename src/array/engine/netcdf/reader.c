/* Each rank opens the file for itself, and every variable is one block. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "describe.h"
#include "values.h"

#define POLL_SECONDS 0.02

typedef struct reader {
    const weir_opening_t *opening;
    source_t source;
    bool is_open;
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
    TRY(check(fstat(fd, &about) ? errno : 0, "cannot open", path));
    if (!S_ISREG(about.st_mode))
        return fail(WEIR_INVALID, "'%s' is not a regular file, as a NetCDF file must be", path);
    if (is_being_written(fd))
        return fail(WEIR_NOT_FOUND, "'%s' cannot be read until its writer closes it", path);
    *inode = about.st_ino;
    return WEIR_OK;
}

/* Fails with WEIR_NOT_FOUND if there is nothing to read yet. */
static weir_status_t open_source(reader_t *reader)
{
    if (reader->is_open)
        return WEIR_OK;
    const weir_opening_t *opening = reader->opening;
    const settings_t *settings = opening->settings;
    int fd = open(opening->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    TRY(check(fd < 0 ? errno : 0, "cannot open", opening->path));
    reader->source = (source_t){.path = opening->path,
                                .fd = fd,
                                .id = -1,
                                .skip_unsupported = settings->skip_unsupported,
                                .quiet = opening->rank != 0};
    weir_status_t status = check_ready(fd, opening->path, &reader->inode);
    library_enter();
    if (status == WEIR_OK)
        status = source_open(&reader->source);
    reader->is_open = status == WEIR_OK;
    if (!reader->is_open)
        source_close(&reader->source);
    return library_leave(status);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static weir_status_t await_source(reader_t *reader, double timeout)
{
    double deadline = now() + timeout;
    weir_status_t status;
    while ((status = open_source(reader)) == WEIR_NOT_FOUND) {
        double pause = timeout < 0 ? POLL_SECONDS : MIN(POLL_SECONDS, deadline - now());
        if (pause <= 0)
            return fail(WEIR_TIMEOUT, "no step yet: %s", host->last_error());
        nanosleep(&(struct timespec){.tv_nsec = (long)(pause * 1e9)}, NULL);
    }
    /* A caller may go on after WEIR_CORRUPT, and here there is no later step to go on to. */
    if (status == WEIR_CORRUPT && reader->found_damaged)
        return WEIR_IO;
    reader->found_damaged = status == WEIR_CORRUPT;
    return status;
}

static void drop_catalog(reader_t *reader)
{
    if (reader->catalog)
        host->catalog_close(reader->catalog);
    reader->catalog = NULL;
}

static weir_status_t describe(reader_t *reader, uint64_t step)
{
    if (reader->catalog && !describe_varies(&reader->source))
        return WEIR_OK;
    drop_catalog(reader);
    TRY(host->catalog_open(&reader->catalog));
    weir_status_t status = describe_step(&reader->source, step, reader->catalog);
    reader->source.quiet = true;
    if (status == WEIR_OK)
        status = host->catalog_encode(reader->catalog, &reader->description);
    if (status != WEIR_OK)
        drop_catalog(reader);
    return status;
}

static weir_status_t fill_record(reader_t *reader, uint64_t step, weir_record_t *record)
{
    const source_t *source = &reader->source;
    TRY(classic_check(source->fd, source->path, &source->extent, step));
    TRY(describe(reader, step));
    *record = reader->description;
    record->step = step;
    record->directions = (weir_bytes_t){&reader->inode, sizeof reader->inode};
    return values_time(source, record);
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
    const source_t *source = &reader->source;
    TRY(await_source(reader, timeout));
    if (reader->next_step < source->steps)
        return go_to(reader, reader->next_step, record);
    if (source->unclosed)
        return fail(WEIR_PEER_LOST, "the writer of '%s' did not close it; it has %" PRIu64 " steps",
                    source->path, source->steps);
    return fail(WEIR_END, "'%s' has no more steps", source->path);
}

static weir_status_t reader_count(void *self, uint64_t *steps)
{
    reader_t *reader = self;
    TRY(open_source(reader));
    *steps = reader->source.steps;
    return WEIR_OK;
}

static weir_status_t reader_seek(void *self, uint64_t step, weir_record_t *record)
{
    reader_t *reader = self;
    uint64_t steps;
    TRY(reader_count(reader, &steps));
    if (step >= steps)
        return fail(WEIR_NOT_FOUND, "there is no step %" PRIu64 ": '%s' has %" PRIu64, step,
                    reader->source.path, steps);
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
    const source_t *source = &reader->source;
    const source_variable_t *variable = source_find(source, transfer->variable->name);
    if (!variable)
        return fail_replaced(reader);
    if (!transfer->piece_count)
        return WEIR_OK;
    /* The one block holds the whole variable, so the one piece is the whole transfer. */
    library_enter();
    TRY(library_leave(values_read(variable, reader->step, transfer->start, transfer->count,
                                  transfer->pieces->block->bytes, transfer->out)));
    return classic_check(source->fd, source->path, &source->extent, reader->step);
}

static void reader_close(void *self)
{
    reader_t *reader = self;
    library_enter();
    if (reader->is_open)
        source_close(&reader->source);
    library_leave(WEIR_OK);
    drop_catalog(reader);
    free(reader);
}

const weir_engine_reader_t netcdf_reader = {
    .open = reader_open,
    .next = reader_next,
    .seek = reader_seek,
    .count = reader_count,
    .enter = reader_enter,
    .read = reader_read,
    .close = reader_close,
};
