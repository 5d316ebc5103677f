/* The main() of the stock driver, and of any that has none of its own. */
#include <string.h>

#include "IEL.h"

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--list") == 0)
        return IELExecutive(MPI_COMM_NULL, argv[1]);
    if (argc != 2 || argv[1][0] == '-') {
        fprintf(stderr,
                "usage: mpirun -n RANKS %s WORKFLOW.cfg\n"
                "       %s --list    names its static functions\n",
                argv[0], argv[0]);
        return 2;
    }
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
    int status = IELExecutive(MPI_COMM_WORLD, argv[1]);
    MPI_Finalize();
    return status;
}
