/* ADIOS2 BP5, read in its mode for random access. `settings` are its parameters. */
#include <stdlib.h>

#include "../peer_adios2.h"
#include "contender.h"

static adios2_io *io;
static adios2_engine *engine;
static adios2_variable *variable;

static void open_file(const char *location, const char *settings, adios2_mode mode)
{
    stay_on_loopback();
    io = present(adios2_declare_io(present(adios2_init_serial()), "bench"));
    check(adios2_set_engine(io, "BP5"));
    if (*settings)
        check(adios2_set_parameters(io, settings));
    check(adios2_set_parameter(io, "NetworkInterface", "lo"));
    engine = present(adios2_open(io, location, mode));
}

void open_writer(const char *location, const char *settings, size_t steps)
{
    (void)steps;
    const size_t shape[] = {SIDE, SIDE, SIDE}, start[3] = {0};
    open_file(location, settings, adios2_mode_write);
    variable = present(adios2_define_variable(io, "T", adios2_type_float, 3, shape, start, shape,
                                              adios2_constant_dims_true));
}

void write_step(size_t step, const float *values)
{
    (void)step;
    adios2_step_status status;
    check(adios2_begin_step(engine, adios2_step_mode_append, -1, &status));
    check(adios2_put(engine, variable, values, adios2_mode_deferred));
    check(adios2_end_step(engine));
}

void close_writer(void)
{
    check(adios2_close(engine));
}

void open_reader(const char *location, const char *settings)
{
    open_file(location, settings, adios2_mode_readRandomAccess);
    variable = present(adios2_inquire_variable(io, "T"));
}

void read_selection(const selection_t *selection, float *out)
{
    check(adios2_set_step_selection(variable, selection->start[0], selection->count[0]));
    check(adios2_set_selection(variable, 3, selection->start + 1, selection->count + 1));
    check(adios2_get(engine, variable, out, adios2_mode_sync));
}
