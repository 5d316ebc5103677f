/* The limit for files: one pwrite or pread a step, with no index, checksum or statistics. */
#include <fcntl.h>
#include <unistd.h>

#include "contender.h"

static int fd;
static off_t offset;

static void advance(const job_t *job, ssize_t moved)
{
    if ((size_t)checked(moved, job->location) != job->step_bytes)
        errx(1, "%s: only part of a step was moved", job->location);
    offset += moved;
}

static void open_writer(const job_t *job)
{
    fd = (int)checked(open(job->location, O_WRONLY | O_CREAT | O_EXCL, 0600), job->location);
}

static void write_step(const job_t *job, const double *values)
{
    advance(job, pwrite(fd, values, job->step_bytes, offset));
}

static void open_reader(const job_t *job)
{
    fd = (int)checked(open(job->location, O_RDONLY), job->location);
}

static const double *read_step(const job_t *job, double *buffer)
{
    advance(job, pread(fd, buffer, job->step_bytes, offset));
    return buffer;
}

static void close_file(void)
{
    checked(close(fd), "close");
}

const contender_t contender = {
    .open_writer = open_writer,
    .write = write_step,
    .close_writer = close_file,
    .open_reader = open_reader,
    .read = read_step,
    .close_reader = close_file,
};
