/* The part of MPI that serial ADIOS programs use, for one process. It is all inline, so the library
 * brings no MPI symbol into a program. */
#ifndef WEIR_MPIDUMMY_H
#define WEIR_MPIDUMMY_H

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/types.h>

typedef int MPI_Comm, MPI_Datatype, MPI_Fint, MPI_Info, MPI_Op;
typedef uint64_t MPI_Status, MPI_Offset;

enum { MPI_SUCCESS = 0, MPI_INFO_NULL = 0, MPI_ANY_SOURCE = 0, MPI_ANY_TAG = 0 };
enum { MPI_COMM_NULL, MPI_COMM_WORLD, MPI_COMM_SELF };
enum { MPI_MIN, MPI_SUM, MPI_MAX };
enum { MPI_MAX_PROCESSOR_NAME = 32, MPI_MAX_ERROR_STRING = 512 };
/* A type is its size. */
enum { MPI_BYTE = 1, MPI_CHAR = 1, MPI_INT = 4, MPI_FLOAT = 4, MPI_REAL = 4, MPI_DOUBLE = 8 };
enum { MPI_UINT64_T = 8, MPI_UNSIGNED_LONG_LONG = 8 };

static inline int weir_mpi_set_(int *place, int value)
{
    *place = value;
    return MPI_SUCCESS;
}

static inline int weir_mpi_copy_(void *to, size_t skip, const void *from, size_t bytes)
{
    memmove((char *)to + skip, from, bytes);
    return MPI_SUCCESS;
}

static inline int weir_mpi_ignore_(const void *pointer, int number)
{
    (void)pointer;
    (void)number;
    return MPI_SUCCESS;
}

static inline double MPI_Wtime(void)
{
    struct timeval now;
    gettimeofday(&now, NULL);
    return (double)now.tv_sec + (double)now.tv_usec * 1e-6;
}

#define MPI_Init(argc, argv) ((void)(argc), weir_mpi_ignore_(argv, 0))
#define MPI_Initialized(flag) weir_mpi_set_(flag, 1)
#define MPI_Finalize() weir_mpi_ignore_(NULL, 0)
#define MPI_Comm_rank(comm, rank) ((void)(comm), weir_mpi_set_(rank, 0))
#define MPI_Comm_size(comm, size) ((void)(comm), weir_mpi_set_(size, 1))
#define MPI_Comm_dup(comm, copy) weir_mpi_set_(copy, comm)
#define MPI_Comm_split(comm, color, key, part)                                                     \
    ((void)(color), (void)(key), weir_mpi_set_(part, comm))
#define MPI_Comm_free(comm) weir_mpi_set_(comm, MPI_COMM_NULL)
#define MPI_Comm_f2c(comm) ((MPI_Comm)(comm))
#define MPI_Barrier(comm) weir_mpi_ignore_(NULL, comm)
#define MPI_Bcast(data, count, type, root, comm) weir_mpi_ignore_(data, comm)
#define MPI_Get_processor_name(name, length)                                                       \
    (*(length) = 9, weir_mpi_copy_(name, 0, "localhost", 10))
#define MPI_Allreduce(in, out, count, type, op, comm)                                              \
    weir_mpi_copy_(out, 0, in, (size_t)(count) * (type))
#define MPI_Allgather(in, count, type, out, ...)                                                   \
    weir_mpi_copy_(out, 0, in, (size_t)(count) * (type))
#define MPI_Gather MPI_Allgather
#define MPI_Scatter MPI_Allgather
#define MPI_Gatherv(in, count, type, out, counts, places, out_type, root, comm)                    \
    weir_mpi_copy_(out, (size_t)(places)[0] * (out_type), in, (size_t)(count) * (type))
#define MPI_Scatterv(in, counts, places, type, out, count, out_type, root, comm)                   \
    weir_mpi_copy_(out, 0, (const char *)(in) + (size_t)(places)[0] * (type),                      \
                   (size_t)(count) * (out_type))

#endif
