/* 8-byte messages between two ranks. Prints the seconds that one operation takes, after a warm-up.
 *
 *   mpirun -n 2 network-mpi ping-pong|flood COUNT CPU CPU */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#include "common.h"

static void give(int rank, uint64_t value)
{
    MPI_Send(&value, 1, MPI_UINT64_T, 1 - rank, 0, MPI_COMM_WORLD);
}

static void take(int rank, uint64_t wanted)
{
    uint64_t value;
    MPI_Recv(&value, 1, MPI_UINT64_T, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    expect(value, wanted);
}

static void ping_pong(int rank, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++) {
        (rank ? take : give)(rank, i);
        (rank ? give : take)(rank, i);
    }
}

/* In windows, with the receives posted first, so that unexpected messages do not pile up. */
static void flood(int rank, uint64_t count)
{
    enum { WINDOW = 128 };
    uint64_t values[WINDOW];
    MPI_Request requests[WINDOW];
    for (uint64_t first = 0; first < count; first += WINDOW) {
        for (int i = 0; i < WINDOW; i++) {
            if (rank)
                MPI_Irecv(&values[i], 1, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD, &requests[i]);
            else
                give(rank, first + i);
        }
        if (rank)
            MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; rank && i < WINDOW; i++)
            expect(values[i], first + i);
        (rank ? give : take)(rank, first);
    }
}

int main(int argc, char **argv)
{
    if (argc != 5)
        errx(2, "usage: ping-pong|flood COUNT CPU CPU");
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    pin(argv[3 + rank]);
    void (*run)(int, uint64_t) = strcmp(argv[1], "flood") == 0 ? flood : ping_pong;
    uint64_t count = number(argv[2]);

    run(rank, count / 4);
    double start = now();
    run(rank, count);
    if (rank == 0)
        printf("%g\n", (now() - start) / (double)count);
    MPI_Finalize();
    return 0;
}
