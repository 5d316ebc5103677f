#include "cli/mpi/module.h"

#include <weir/mpi.h>

static weir_group_t start(void)
{
    MPI_Init(NULL, NULL);
    return weir_mpi_group(MPI_COMM_WORLD);
}

static void stop(void)
{
    MPI_Finalize();
}

const mpi_module_t weir_mpi_module = {start, stop};
