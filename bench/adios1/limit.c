/* The limit for program.c: each rank moves its bytes to or from a file of its own, with one call a
 * step and no metadata. It takes the same arguments, and prints the same. */
#include <err.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 5)
        errx(2, "the arguments are those of program.c");
    int rank, writes = strcmp(argv[1], "write") == 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    size_t bytes = strtoul(argv[2], NULL, 10) * strtoul(argv[3], NULL, 10) * 1024;
    char path[32], *data = aligned_alloc(4096, bytes);
    snprintf(path, sizeof path, "run.bp.%d", rank);
    int fd = open(path, O_RDWR | O_CREAT, 0600);
    if (fd < 0 || !data)
        err(1, "%s", path);
    memset(data, 1, bytes);

    double spent = 0, most;
    for (long step = 0, steps = strtol(argv[4], NULL, 10); step < steps; step++) {
        if (writes)
            memset(data, (int)step, bytes);
        MPI_Barrier(MPI_COMM_WORLD);
        double since = MPI_Wtime();
        /* As Weir does, since ext4 then accounts for the space at once. */
        if (writes && bytes >= 4 << 20)
            fallocate(fd, FALLOC_FL_KEEP_SIZE, step * (off_t)bytes, (off_t)bytes);
        ssize_t moved = writes ? write(fd, data, bytes) : read(fd, data, bytes);
        spent += MPI_Wtime() - since;
        if ((size_t)moved != bytes || data[bytes - 1] != (char)step)
            errx(1, "step %ld is short or wrong", step);
    }
    MPI_Reduce(&spent, &most, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%.9f\n", most);
    free(data);
    close(fd);
    return MPI_Finalize();
}
