/* What the command needs of MPI, in a module that it loads only under mpirun. */
#ifndef WEIR_CLI_MPI_MODULE_H
#define WEIR_CLI_MPI_MODULE_H

#include <weir/base.h>

typedef struct mpi_module {
    weir_group_t (*start)(void); /* all ranks */
    void (*stop)(void);
} mpi_module_t;

WEIR_API extern const mpi_module_t weir_mpi_module;

#endif
