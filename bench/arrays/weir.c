/* Weir, through its public interface and as a first-time user would call it. */
#include <weir/weir.h>

#include "contender.h"

static weir_writer_t *writer;
static weir_reader_t *reader;
static weir_box_t box = {.ndim = 1};
static bool step_is_open;

static void check(weir_status_t status)
{
    if (status != WEIR_OK)
        errx(1, "%s: %s", weir_status_name(status), weir_last_error());
}

static void prepare(const job_t *job)
{
    box.shape[0] = box.count[0] = job->length;
}

static void open_writer(const job_t *job)
{
    check(weir_writer_open(&writer, job->location, NULL));
}

static double *reserve(const job_t *job)
{
    (void)job;
    void *values;
    check(weir_reserve(writer, variable_name(0), WEIR_F64, &box, &values));
    return values;
}

static void write_step(const job_t *job, const double *values)
{
    for (size_t i = 0; !job->in_place && i < job->variables; i++)
        check(weir_write(writer, variable_name(i), WEIR_F64, &box, values + i * job->length));
    check(weir_commit(writer));
}

static void close_writer(void)
{
    check(weir_writer_close(writer));
}

/* `settings` is the location without the options that only a writer takes. */
static void open_reader(const job_t *job)
{
    check(weir_reader_open(&reader, *job->settings ? job->settings : job->location, NULL));
}

static void open_at_last(const job_t *job)
{
    uint64_t count;
    open_reader(job);
    check(weir_step_count(reader, &count));
    check(weir_seek(reader, count - 1));
    step_is_open = true;
}

static const double *read_step(const job_t *job, double *buffer)
{
    if (!step_is_open)
        check(weir_next_step(reader, WEIR_FOREVER));
    step_is_open = false;
    const void *values = buffer;
    if (job->in_place)
        check(weir_borrow(reader, variable_name(0), WEIR_F64, &box, &values));
    for (size_t i = 0; !job->in_place && i < job->variables; i++)
        check(weir_read(reader, variable_name(i), WEIR_F64, &box, buffer + i * job->length,
                        job->length * sizeof *buffer));
    return values;
}

static void close_reader(void)
{
    check(weir_reader_close(reader));
}

const contender_t contender = {
    .prepare = prepare,
    .open_writer = open_writer,
    .reserve = reserve,
    .write = write_step,
    .close_writer = close_writer,
    .open_reader = open_reader,
    .open_at_last = open_at_last,
    .read = read_step,
    .close_reader = close_reader,
};
