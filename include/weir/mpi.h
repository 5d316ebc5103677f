/* Makes a weir_group_t from an MPI communicator. It is all inline, so it is compiled against the
 * caller's MPI and one libweir serves every MPI.
 *
 * The collectives are the nonblocking ones, tested with a backoff: a rank that waits minutes for a
 * step sleeps, where the blocking forms would spin. */
#ifndef WEIR_MPI_H
#define WEIR_MPI_H

#include <mpi.h>
#include <string.h>

#include <weir/base.h>

static inline uint64_t weir_mpi_handle_(MPI_Comm comm)
{
    uint64_t handle = 0;
    memcpy(&handle, &comm, sizeof(MPI_Comm));
    return handle;
}

static inline MPI_Comm weir_mpi_comm_(uint64_t handle)
{
    MPI_Comm comm;
    memcpy(&comm, &handle, sizeof(MPI_Comm));
    return comm;
}

static inline weir_status_t weir_mpi_status_(int code)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    if (code == MPI_SUCCESS)
        return WEIR_OK;
    MPI_Error_string(code, text, &length);
    return weir_fail(WEIR_PEER_LOST, "an MPI collective failed: %s", text);
}

static inline weir_status_t weir_mpi_finish_(int code, MPI_Request *request)
{
    int done = 0;
    for (uint64_t attempt = 0; code == MPI_SUCCESS && !done; attempt++) {
        code = MPI_Test(request, &done, MPI_STATUS_IGNORE);
        if (!done)
            weir_backoff(attempt);
    }
    return weir_mpi_status_(code);
}

static inline weir_status_t weir_mpi_duplicate_(uint64_t handle, uint64_t *copy, int *rank,
                                                int *ranks)
{
    int started = 0;
    MPI_Initialized(&started);
    if (!started || weir_mpi_comm_(handle) == MPI_COMM_NULL)
        return weir_fail(WEIR_INVALID, "the group needs MPI_Init and a communicator of this rank");

    MPI_Comm comm = MPI_COMM_NULL;
    int code = MPI_Comm_dup(weir_mpi_comm_(handle), &comm);
    if (code == MPI_SUCCESS) {
        MPI_Comm_rank(comm, rank);
        MPI_Comm_size(comm, ranks);
        *copy = weir_mpi_handle_(comm);
    }
    return weir_mpi_status_(code);
}

static inline void weir_mpi_release_(uint64_t copy)
{
    MPI_Comm comm = weir_mpi_comm_(copy);
    MPI_Comm_free(&comm);
}

static inline weir_status_t weir_mpi_broadcast_(uint64_t copy, void *data, size_t bytes)
{
    MPI_Request request;
    int code = MPI_Ibcast(data, (int)bytes, MPI_BYTE, 0, weir_mpi_comm_(copy), &request);
    return weir_mpi_finish_(code, &request);
}

static inline weir_status_t weir_mpi_minimum_(uint64_t copy, int64_t *value)
{
    MPI_Request request;
    int64_t mine = *value;
    int code =
        MPI_Iallreduce(&mine, value, 1, MPI_INT64_T, MPI_MIN, weir_mpi_comm_(copy), &request);
    return weir_mpi_finish_(code, &request);
}

static inline weir_status_t weir_mpi_send_(uint64_t copy, int to, const void *data, size_t bytes)
{
    MPI_Request request;
    int code = MPI_Isend(data, (int)bytes, MPI_BYTE, to, 0, weir_mpi_comm_(copy), &request);
    return weir_mpi_finish_(code, &request);
}

static inline weir_status_t weir_mpi_receive_(uint64_t copy, int from, void *data, size_t bytes)
{
    MPI_Request request;
    int code = MPI_Irecv(data, (int)bytes, MPI_BYTE, from, 0, weir_mpi_comm_(copy), &request);
    return weir_mpi_finish_(code, &request);
}

/* The ranks of `comm` as a group. Opening duplicates the communicator, so it may be freed after
 * that. Close every writer and reader before MPI_Finalize(). */
static inline weir_group_t weir_mpi_group(MPI_Comm comm)
{
    static const weir_collectives_t collectives = {
        sizeof(weir_collectives_t), weir_mpi_duplicate_, weir_mpi_release_, weir_mpi_broadcast_,
        weir_mpi_minimum_,          weir_mpi_send_,      weir_mpi_receive_,
    };
    weir_group_t group = {&collectives, weir_mpi_handle_(comm)};
    return group;
}

#endif
