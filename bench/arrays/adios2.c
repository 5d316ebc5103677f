/* ADIOS2, through its C interface. `settings` is "ENGINE,Key=Value,...". An engine written as
 * "SST+locked" also promises that definitions and selections will not change. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../peer_adios2.h"
#include "contender.h"

static adios2_adios *adios;
static adios2_io *io;
static adios2_engine *engine;
static adios2_variable **variables;
static bool must_lock;

static void prepare(const job_t *job)
{
    stay_on_loopback();
    variables = present(calloc(job->variables, sizeof *variables));
}

static void declare(const job_t *job)
{
    char type[8];
    const char *parameters = strchr(job->settings, ',');
    snprintf(type, sizeof type, "%.*s", (int)strcspn(job->settings, "+,"), job->settings);
    must_lock = strstr(job->settings, "+locked") != NULL;
    adios = present(adios2_init_serial());
    io = present(adios2_declare_io(adios, "bench"));
    check(adios2_set_engine(io, type));
    if (parameters)
        check(adios2_set_parameters(io, parameters + 1));
    check(adios2_set_parameter(io, "NetworkInterface", "lo"));
}

static void begin_step(adios2_step_mode mode)
{
    adios2_step_status status;
    check(adios2_begin_step(engine, mode, -1, &status));
    if (status != adios2_step_status_ok)
        errx(1, "ADIOS2 gave step status %d", (int)status);
}

static void open_writer(const job_t *job)
{
    declare(job);
    for (size_t i = 0, start = 0; i < job->variables; i++)
        variables[i] = present(adios2_define_variable(io, variable_name(i), adios2_type_double, 1,
                                                      &job->length, &start, &job->length,
                                                      adios2_constant_dims_true));
    engine = present(adios2_open(io, job->location, adios2_mode_write));
    if (must_lock)
        check(adios2_lock_writer_definitions(engine));
}

/* Deferred puts let BP5 write straight from the caller's memory. */
static void write_step(const job_t *job, const double *values)
{
    begin_step(adios2_step_mode_append);
    for (size_t i = 0; i < job->variables; i++)
        check(adios2_put(engine, variables[i], values + i * job->length, adios2_mode_deferred));
    check(adios2_end_step(engine));
}

static void open_reader(const job_t *job)
{
    declare(job);
    engine = present(adios2_open(io, job->location, adios2_mode_read));
}

/* BP5 is told which step is last, and so parses no other. */
static void open_at_last(const job_t *job)
{
    char step[24];
    snprintf(step, sizeof step, "%" PRIu64, job->steps - 1);
    declare(job);
    check(adios2_set_parameter(io, "SelectSteps", step));
    engine = present(adios2_open(io, job->location, adios2_mode_read));
}

static const double *read_step(const job_t *job, double *buffer)
{
    begin_step(adios2_step_mode_read);
    for (size_t i = 0; i < job->variables; i++)
        check(adios2_get_by_name(engine, variable_name(i), buffer + i * job->length,
                                 adios2_mode_deferred));
    if (must_lock)
        check(adios2_lock_reader_selections(engine));
    must_lock = false;
    check(adios2_end_step(engine));
    return buffer;
}

static void close_engine(void)
{
    check(adios2_close(engine));
    check(adios2_finalize(adios));
}

const contender_t contender = {
    .prepare = prepare,
    .open_writer = open_writer,
    .write = write_step,
    .close_writer = close_engine,
    .open_reader = open_reader,
    .open_at_last = open_at_last,
    .read = read_step,
    .close_reader = close_engine,
};
