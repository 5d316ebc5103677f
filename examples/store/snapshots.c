/* Four ranks stage snapshots and exit. Three others then build the snapshots' Gram matrix, which is
 * where a reduced-order model starts. */
#include "example.h"

enum { CELLS = 12000, SNAPSHOTS = 6, READERS = 3 };

static char location[256];

static double field(int snapshot, uint64_t cell)
{
    return sin(1e-3 * (double)cell * (snapshot + 1)) / (snapshot + 1);
}

static weir_options_t join(weir_pool_t *pool, const char *name, int rank, int ranks)
{
    weir_options_t options = WEIR_OPTIONS_INIT;
    check(weir_group_join(&options.group, pool, name, rank, ranks, WAIT));
    return options;
}

static void simulate(weir_pool_t *pool, int rank)
{
    weir_options_t options = join(pool, "simulation", rank, RANKS);
    weir_box_t box = {1, {CELLS}, {(uint64_t)rank * (CELLS / RANKS)}, {CELLS / RANKS}};
    weir_writer_t *writer;
    check(weir_writer_open(&writer, location, &options));
    for (int snapshot = 0; snapshot < SNAPSHOTS; snapshot++) {
        void *u;
        check(weir_reserve(writer, "u", WEIR_F64, &box, &u));
        for (uint64_t i = 0; i < box.count[0]; i++)
            ((double *)u)[i] = field(snapshot, box.start[0] + i);
        check(weir_commit(writer));
    }
    check(weir_writer_close(writer));
    weir_group_leave(options.group);
}

static void build_model(weir_pool_t *pool, int rank)
{
    static double u[SNAPSHOTS][CELLS / READERS], gram[SNAPSHOTS][SNAPSHOTS];
    weir_options_t options = join(pool, "model", rank, READERS);
    weir_box_t box = {1, {0}, {(uint64_t)rank * (CELLS / READERS)}, {CELLS / READERS}};
    weir_reader_t *reader;
    check(weir_reader_open(&reader, location, &options));
    for (int a = 0; a < SNAPSHOTS; a++) {
        check(weir_next_step(reader, WAIT));
        check(weir_read(reader, "u", WEIR_F64, &box, u[a], sizeof u[a]));
        for (int b = 0; b <= a; b++)
            for (uint64_t i = 0; i < box.count[0]; i++)
                gram[a][b] += u[a][i] * u[b][i];
    }
    check(weir_reader_close(reader));
    check(weir_allreduce(options.group, WEIR_SUM, WEIR_F64, gram, sizeof gram / sizeof(double)));
    weir_group_leave(options.group);

    double error = 0;
    for (int a = 0; a < SNAPSHOTS; a++)
        for (int b = 0; b <= a; b++) {
            double serial = 0;
            for (uint64_t cell = 0; cell < CELLS; cell++)
                serial += field(a, cell) * field(b, cell);
            error = fmax(error, fabs(gram[a][b] - serial));
        }
    if (rank == 0)
        compare("error of the Gram matrix", error, 0);
}

int main(int argc, char **argv)
{
    begin(argc, argv);
    snprintf(location, sizeof location, "pool:%s/snapshots", pool_path);
    start_ranks(RANKS, simulate);
    if (join_ranks())
        return 1;
    start_ranks(READERS, build_model);
    return join_ranks();
}
