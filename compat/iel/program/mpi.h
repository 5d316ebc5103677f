/* Stands before MPI's own header when a program is compiled as a module. */
#ifndef IEL_PROGRAM_MPI_H
#define IEL_PROGRAM_MPI_H
#pragma GCC system_header

/* MPI::COMM_WORLD would be every module's, so a program that uses it must not compile. */
#define OMPI_SKIP_MPICXX 1
#define MPICH_SKIP_MPICXX 1
#include_next <mpi.h>

#ifdef __cplusplus
extern "C" MPI_Comm IEL_module_comm(void);
#else
MPI_Comm IEL_module_comm(void);
#endif

#undef MPI_COMM_WORLD
#define MPI_COMM_WORLD IEL_module_comm()

/* Follows the definition of a global variable that was given MPI_COMM_WORLD as its first value. */
#define IEL_STARTS_AS_WORLD(name)                                                                  \
    __attribute__((constructor)) static void iel_start_##name(void)                                \
    {                                                                                              \
        name = MPI_COMM_WORLD;                                                                     \
    }

#endif
