/* Heat spreads over a square plate whose edges are held at zero. Each rank owns a band of rows, and
 * writes it at every step to "heat", which weir.ini sends to a stream, a file or both.
 *
 *   mpirun -n 3 heat [SIZE [STEPS]] */
#include <stdio.h>
#include <stdlib.h>

#include <weir/mpi.h>
#include <weir/weir.h>

#define TIME_STEP 0.2 /* with unit cells and diffusivity, stable up to 0.25 */

/* A rank's rows, between two ghost rows that mirror its neighbours' edges. */
typedef struct band {
    int rank, ranks;
    long size, first, rows;
    double *now, *next;
} band_t;

static _Noreturn void quit(const char *reason)
{
    fprintf(stderr, "heat: %s\n", reason);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void check(weir_status_t status)
{
    if (status != WEIR_OK)
        quit(weir_last_error());
}

/* Starts with a hot spot, off the centre. */
static band_t make_band(long size)
{
    band_t band = {.size = size};
    MPI_Comm_rank(MPI_COMM_WORLD, &band.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &band.ranks);
    if (size < band.ranks)
        quit("usage: heat [SIZE [STEPS]], with a row or more for each rank");
    band.first = size * band.rank / band.ranks;
    band.rows = size * (band.rank + 1) / band.ranks - band.first;
    band.now = calloc((band.rows + 2) * size, sizeof(double));
    band.next = calloc((band.rows + 2) * size, sizeof(double));
    if (!band.now || !band.next)
        quit("out of memory");

    for (long row = 0; row < band.rows; row++)
        for (long x = 0; x < size; x++) {
            double dy = (double)(band.first + row) - 0.4 * (double)size;
            double dx = (double)x - 0.3 * (double)size;
            band.now[(row + 1) * size + x] = 100 / (1 + (dx * dx + dy * dy) / 16);
        }
    return band;
}

static void exchange_ghosts(band_t *band)
{
    int above = band->rank > 0 ? band->rank - 1 : MPI_PROC_NULL;
    int below = band->rank < band->ranks - 1 ? band->rank + 1 : MPI_PROC_NULL;
    int size = (int)band->size;
    double *top = band->now + size, *bottom = band->now + band->rows * size;
    MPI_Sendrecv(top, size, MPI_DOUBLE, above, 0, bottom + size, size, MPI_DOUBLE, below, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(bottom, size, MPI_DOUBLE, below, 0, top - size, size, MPI_DOUBLE, above, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void advance(band_t *band)
{
    exchange_ghosts(band);
    long size = band->size;
    double *t = band->now;
    for (long row = 1; row <= band->rows; row++)
        for (long x = 0, i = row * size; x < size; x++, i++) {
            double beside = (x > 0 ? t[i - 1] : 0) + (x < size - 1 ? t[i + 1] : 0);
            band->next[i] = t[i] + TIME_STEP * (beside + t[i - size] + t[i + size] - 4 * t[i]);
        }
    band->now = band->next;
    band->next = t;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    long size = argc > 1 ? strtol(argv[1], NULL, 10) : 1024;
    long steps = argc > 2 ? strtol(argv[2], NULL, 10) : 100;
    band_t band = make_band(size);

    weir_options_t options = WEIR_OPTIONS_INIT;
    options.group = weir_mpi_group(MPI_COMM_WORLD);
    weir_writer_t *writer;
    check(weir_writer_open(&writer, "heat", &options));
    check(weir_set_dimensions(writer, "T", 2, (const char *[]){"y", "x"}));
    check(weir_set_text(writer, "T", "units", "degC"));

    weir_box_t box = {
        .ndim = 2, .shape = {size, size}, .start = {band.first, 0}, .count = {band.rows, size}};
    for (long step = 0; step < steps; step++) {
        check(weir_set_time(writer, TIME_STEP * (double)step));
        check(weir_write(writer, "T", WEIR_F64, &box, band.now + size));
        check(weir_commit(writer));
        advance(&band);
    }
    check(weir_writer_close(writer));

    free(band.now);
    free(band.next);
    MPI_Finalize();
    return 0;
}
