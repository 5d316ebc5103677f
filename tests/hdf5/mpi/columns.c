/* hdf5_columns LOCATION: each rank writes columns of one array, so every chunk needs every rank. */
#include <stdlib.h>
#include <unistd.h>

#include <weir/mpi.h>
#include <weir/weir.h>

#include "support/checks.h"

enum { ROWS = 2048, COLUMNS = 512, STEPS = 2, SHARE = ROWS * COLUMNS * sizeof(int64_t) };

static void write_step(weir_writer_t *writer, const weir_box_t *box, int64_t *values, int64_t step)
{
    for (uint64_t i = 0; i < (uint64_t)ROWS * COLUMNS; i++)
        values[i] = step + (int64_t)(i / COLUMNS * box->shape[1] + box->start[1] + i % COLUMNS);
    REQUIRE_OK(weir_write(writer, "a", WEIR_I64, box, values));
    REQUIRE_OK(
        weir_write(writer, "firsts", WEIR_I64, &(weir_box_t){1, {WEIR_JOINED}, {0}, {1}}, values));
    REQUIRE_OK(weir_commit(writer));
}

int main(int argc, char **argv)
{
    static int64_t values[ROWS * COLUMNS];
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    weir_options_t options = WEIR_OPTIONS_INIT;
    options.group = weir_mpi_group(MPI_COMM_WORLD);
    weir_box_t box = {
        2, {ROWS, (uint64_t)ranks * COLUMNS}, {0, (uint64_t)rank * COLUMNS}, {ROWS, COLUMNS}};
    weir_writer_t *writer;
    REQUIRE_OK(weir_writer_open(&writer, argv[1], &options));
    memset(values, 1, sizeof values);
    uint64_t before = process_memory(getpid(), "VmHWM");
    for (int step = 0; step < STEPS; step++)
        write_step(writer, &box, values, step);
    REQUIRE_OK(weir_writer_close(writer));
    uint64_t growth = process_memory(getpid(), "VmHWM") - before;
    printf("rank %d grew by %.1f MiB\n", rank, (double)growth / (1 << 20));
    /* With six ranks, this is less than the array. */
    if (memory_is_measurable())
        REQUIRE_AT_MOST(growth, SHARE + (24 << 20));
    MPI_Finalize();
    return 0;
}
