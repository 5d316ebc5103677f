/* The example's plate on two ranks, which exchange rows by MPI_Sendrecv or, given a workflow's
 * file, as modules. The first prints sweeps a second. The result goes to laplace.out.
 *
 *   iel-laplace SWEEPS [WORKFLOW] */
#include <stdlib.h>
#include <string.h>

#include <IEL.h>

#include "plate.h"

enum { WARM_UP = 20, ROW_BYTES = PLATE_COLUMNS * sizeof(double) };

static long sweeps;

static int exchange(IEL_exec_info_t *info, int rank, const double *mine, double *theirs)
{
    if (!info)
        return MPI_Sendrecv(mine, PLATE_COLUMNS, MPI_DOUBLE, !rank, 0, theirs, PLATE_COLUMNS,
                            MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Request request;
    memcpy(info->shared_bc + rank * PLATE_COLUMNS, mine, ROW_BYTES);
    int status = IEL_bc_exchange(info, rank ? "laplace0" : "laplace1", &request);
    memcpy(theirs, info->shared_bc + !rank * PLATE_COLUMNS, ROW_BYTES);
    return status;
}

static int solve(IEL_exec_info_t *info)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    strip_t strip;
    int status = !strip_open(&strip, rank, 2, PLATE_COLUMNS);
    double began = 0;
    for (long sweep = 0; sweep < sweeps && status == 0; sweep++) {
        if (sweep == WARM_UP)
            began = MPI_Wtime();
        status = exchange(info, rank, strip_row(&strip, rank ? 1 : strip.rows),
                          strip_row(&strip, rank ? 0 : strip.rows + 1));
        strip_sweep(&strip);
    }
    if (rank == 0)
        printf("%g\n", (double)(sweeps - WARM_UP) / (MPI_Wtime() - began));
    status = status || !strip_save(&strip, "laplace.out");
    strip_close(&strip);
    return status;
}

int main(int argc, char **argv)
{
    if (argc < 2 || (sweeps = strtol(argv[1], NULL, 10)) <= WARM_UP)
        return 2;
    MPI_Init(&argc, &argv);
    IELAddModule(solve, "laplace");
    int status = argc > 2 ? IELExecutive(MPI_COMM_WORLD, argv[2]) : solve(NULL);
    MPI_Finalize();
    return status;
}
