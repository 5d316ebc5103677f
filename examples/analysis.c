/* Follows the heat simulation, printing the plate's mean and peak temperature and the mean row of
 * its heat. It is launched on its own, before or after the simulation, on any number of ranks.
 *
 *   mpirun -n 2 analysis [LOCATION]        by default "heat", which weir.ini resolves */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <weir/mpi.h>
#include <weir/weir.h>

static void check(weir_status_t status)
{
    if (status != WEIR_OK) {
        fprintf(stderr, "analysis: %s\n", weir_last_error());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

/* Returns the bytes that all ranks read together. */
static uint64_t analyse_step(weir_reader_t *reader, int rank, int ranks)
{
    const weir_variable_t *plate;
    check(weir_find_variable(reader, "T", &plate));
    if (plate->ndim != 2)
        check(weir_fail(WEIR_INVALID, "T has %d dimensions, not 2", plate->ndim));

    /* This rank's rows need not match any writer's. */
    uint64_t height = plate->shape[0], width = plate->shape[1];
    uint64_t first = height * rank / ranks, rows = height * (rank + 1) / ranks - first;
    weir_box_t box = {.ndim = 2, .start = {first, 0}, .count = {rows, width}};
    const void *data;
    check(weir_borrow(reader, "T", WEIR_F64, &box, &data));

    const double *t = data;
    double sums[2] = {0, 0}, peak = 0;
    for (uint64_t y = first; y < first + rows; y++)
        for (uint64_t x = 0; x < width; x++, t++) {
            sums[0] += *t;
            sums[1] += *t * (double)y;
            peak = *t > peak ? *t : peak;
        }
    MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &peak, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);

    const weir_step_t *step = weir_current_step(reader);
    if (rank == 0)
        printf("step %3" PRIu64 "  time %5.1f  mean %.9g  peak %.9g  row %.9g\n", step->index,
               step->time, sums[0] / (double)(height * width), peak, sums[1] / sums[0]);
    return plate->bytes;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    weir_options_t options = WEIR_OPTIONS_INIT;
    options.group = weir_mpi_group(MPI_COMM_WORLD);
    weir_reader_t *reader;
    check(weir_reader_open(&reader, argc > 1 ? argv[1] : "heat", &options));

    weir_status_t status = weir_next_step(reader, WEIR_FOREVER);
    double began = MPI_Wtime(), gigabytes = 0;
    for (; status == WEIR_OK; status = weir_next_step(reader, WEIR_FOREVER))
        gigabytes += 1e-9 * (double)analyse_step(reader, rank, ranks);
    if (status != WEIR_END)
        check(status);

    double seconds = MPI_Wtime() - began;
    if (rank == 0)
        printf("%.3g GB in %.3g s: %.3g GB/s\n", gigabytes, seconds, gigabytes / seconds);
    check(weir_reader_close(reader));
    MPI_Finalize();
    return 0;
}
