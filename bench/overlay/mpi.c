/* mpirun -n 16 overlay-mpi pipelined|single WAVES
 *
 * One wave at a time is a broadcast, which lets the ranks go, and then the reduction. */
#include <mpi.h>
#include <stdbool.h>
#include <unistd.h>

#include "waves.h"

static void run(int rank, bool is_single, uint64_t waves)
{
    for (uint64_t wave = 0; wave < waves; wave++) {
        uint64_t turn = wave, sum = 0;
        if (is_single)
            MPI_Bcast(&turn, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
        uint64_t part = part_of((uint64_t)rank, turn);
        MPI_Reduce(&part, &sum, 1, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
        if (rank == 0)
            expect(sum, sum_of(wave));
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: pipelined|single WAVES");
    int rank, process = getpid();
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    bool is_single = strcmp(argv[1], "single") == 0;
    uint64_t waves = number(argv[2]);
    int all[LEAVES] = {0};
    MPI_Gather(&process, 1, MPI_INT, all, 1, MPI_INT, 0, MPI_COMM_WORLD);
    meter_t meter = {0};
    for (int i = 1; rank == 0 && i < LEAVES; i++)
        meter.processes[meter.count++] = all[i];

    run(rank, is_single, waves / 4);
    MPI_Barrier(MPI_COMM_WORLD);
    meter_read(&meter);
    run(rank, is_single, waves);
    meter_read(&meter);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        meter_print(&meter, waves);
    MPI_Finalize();
    return 0;
}
