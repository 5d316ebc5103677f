/* Weir. `settings` are the writer's options. */
#include <stdio.h>

#include <weir/mpi.h>
#include <weir/weir.h>

#include "checkpoint.h"

static void check(weir_status_t status)
{
    if (status != WEIR_OK)
        errx(1, "%s", weir_last_error());
}

static weir_box_t box_of(const job_t *job)
{
    weir_box_t box = {.ndim = DIMS};
    for (int d = 0; d < DIMS; d++) {
        box.shape[d] = job->shape[d];
        box.start[d] = job->start[d];
        box.count[d] = job->count[d];
    }
    return box;
}

bool write_checkpoint(const job_t *job)
{
    char location[256];
    snprintf(location, sizeof location, "%s?sync=%s&%s", job->path, job->synced ? "commit" : "none",
             job->settings);
    weir_options_t options = WEIR_OPTIONS_INIT;
    options.group = weir_mpi_group(MPI_COMM_WORLD);
    weir_box_t box = box_of(job);
    weir_writer_t *writer;
    check(weir_writer_open(&writer, location, &options));
    for (int i = 0; i < VARIABLES; i++)
        check(weir_write(writer, variable_names[i], WEIR_F64, &box, job->values[i]));
    check(weir_commit(writer));
    check(weir_writer_close(writer));
    return true;
}

void read_checkpoint(const job_t *job)
{
    weir_options_t options = WEIR_OPTIONS_INIT;
    options.group = weir_mpi_group(MPI_COMM_WORLD);
    weir_box_t box = box_of(job);
    weir_reader_t *reader;
    check(weir_reader_open(&reader, job->path, &options));
    check(weir_next_step(reader, 0));
    for (int i = 0; i < VARIABLES; i++)
        check(weir_read(reader, variable_names[i], WEIR_F64, &box, job->values[i],
                        job->length * sizeof(double)));
    check(weir_reader_close(reader));
}
