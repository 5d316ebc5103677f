/* BP5, with its statistics on as they are by default. `settings` are "Key=Value,...". Deferred puts
 * let it write straight from the caller's memory. */
#define ADIOS2_USE_MPI 1
#include "../peer_adios2.h"
#include "checkpoint.h"

typedef struct session {
    adios2_adios *adios;
    adios2_io *io;
    adios2_engine *engine;
} session_t;

static session_t begin(const job_t *job, adios2_mode mode, adios2_step_mode step_mode)
{
    session_t session = {.adios = present(adios2_init_mpi(MPI_COMM_WORLD))};
    session.io = present(adios2_declare_io(session.adios, "bench"));
    check(adios2_set_engine(session.io, "BP5"));
    check(adios2_set_parameters(session.io, job->settings));
    session.engine = present(adios2_open(session.io, job->path, mode));
    check(adios2_begin_step(session.engine, step_mode, -1, &(adios2_step_status){0}));
    return session;
}

static void end(session_t session)
{
    check(adios2_end_step(session.engine));
    check(adios2_close(session.engine));
    check(adios2_finalize(session.adios));
}

bool write_checkpoint(const job_t *job)
{
    session_t session = begin(job, adios2_mode_write, adios2_step_mode_append);
    for (int i = 0; i < VARIABLES; i++) {
        adios2_variable *variable = present(
            adios2_define_variable(session.io, variable_names[i], adios2_type_double, DIMS,
                                   job->shape, job->start, job->count, adios2_constant_dims_true));
        check(adios2_put(session.engine, variable, job->values[i], adios2_mode_deferred));
    }
    end(session);
    return false;
}

void read_checkpoint(const job_t *job)
{
    session_t session = begin(job, adios2_mode_read, adios2_step_mode_read);
    for (int i = 0; i < VARIABLES; i++) {
        adios2_variable *variable = present(adios2_inquire_variable(session.io, variable_names[i]));
        check(adios2_set_selection(variable, DIMS, job->start, job->count));
        check(adios2_get(session.engine, variable, job->values[i], adios2_mode_deferred));
    }
    end(session);
}
