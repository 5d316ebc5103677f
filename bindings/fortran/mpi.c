#include <weir/mpi.h>

WEIR_API void weir_fortran_mpi_group(int comm, weir_group_t *group);

void weir_fortran_mpi_group(int comm, weir_group_t *group)
{
    *group = weir_mpi_group(MPI_Comm_f2c(comm));
}
