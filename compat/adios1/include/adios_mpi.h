/* The program's MPI, or with -D_NOMPI a stand-in. */
#ifndef WEIR_ADIOS_MPI_H
#define WEIR_ADIOS_MPI_H

#ifdef _NOMPI
#include "mpidummy.h"
#else
#include <mpi.h>
#endif

#endif
