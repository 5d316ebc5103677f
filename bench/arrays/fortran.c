/* The table for fortran.f90, which moves one variable a step. */
#include <string.h>

#include "contender.h"

void fortran_open(const char *location, size_t length, bool writes);
void fortran_write(const double *values, size_t length);
void fortran_read(double *values, size_t length);
void fortran_close_writer(void);
void fortran_close_reader(void);

static void open_writer(const job_t *job)
{
    fortran_open(job->location, strlen(job->location), true);
}

static void write_step(const job_t *job, const double *values)
{
    fortran_write(values, job->variables * job->length);
}

static void open_reader(const job_t *job)
{
    fortran_open(job->location, strlen(job->location), false);
}

static const double *read_step(const job_t *job, double *buffer)
{
    fortran_read(buffer, job->variables * job->length);
    return buffer;
}

const contender_t contender = {
    .open_writer = open_writer,
    .write = write_step,
    .close_writer = fortran_close_writer,
    .open_reader = open_reader,
    .read = read_step,
    .close_reader = fortran_close_reader,
};
