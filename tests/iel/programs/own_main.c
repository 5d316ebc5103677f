/* A driver as OpenDIEL's users write it, whose module is the partner of the one in calls.f90. */
#include "IEL.h"
#include "IEL_exec_info.h"
#include "tuple_server.h"

static int hidden(IEL_exec_info_t *exec_info)
{
    MPI_Request request;
    exec_info->shared_bc[0] = 1;
    exec_info->shared_bc[1] = 2;
    IEL_bc_put(exec_info, "calls", &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    IEL_bc_get(exec_info, "calls");
    printf("C has %g %g\n", exec_info->shared_bc[2], exec_info->shared_bc[3]);
    return IEL_SUCCESS;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    timestamp("Begin", "own_main.c", 1);
    IELAddModule(ielTupleServer, "ielTupleServer");
    IELAddModule(&hidden, "added");
    int status = IELExecutive(MPI_COMM_WORLD, argv[1]);
    timestamp("End", "own_main.c", -1);
    timer_finalize(rank);
    MPI_Finalize();
    return status;
}
