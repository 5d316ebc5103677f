/* Four ranks stage snapshots and exit. Three others then build the basis of a reduced-order model
 * by the method of snapshots, and store it in the pool, where a last process checks it. */
#include "example.h"

enum { CELLS = 12000, SNAPSHOTS = 6, READERS = 3, MODES = 2, SHARE = CELLS / READERS };

static char snapshots[256], basis[256];

/* For k > 0, these are orthonormal over their points. */
static double wave(int k, double point, int points)
{
    return sqrt(2.0 / points) * cos(acos(-1) * k * (point + 0.5) / points);
}

/* The snapshots have rank 3, with the singular values 1, 1/2 and 1/3. */
static double field(int snapshot, uint64_t cell)
{
    double sum = 0;
    for (int k = 1; k <= 3; k++)
        sum += wave(k, snapshot, SNAPSHOTS) * wave(k, (double)cell, CELLS) / k;
    return sum;
}

static double dot(const double *x, const double *y, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += x[i] * y[i];
    return sum;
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
    check(weir_writer_open(&writer, snapshots, &options));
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

/* Finds the leading eigenvector by power iteration, takes it out of the matrix, and returns its
 * eigenvalue. A larger problem would call LAPACK. */
static double deflate(double gram[SNAPSHOTS][SNAPSHOTS], double v[SNAPSHOTS])
{
    double value = 0;
    for (int round = 0; round < 100; round++) {
        double product[SNAPSHOTS];
        for (int a = 0; a < SNAPSHOTS; a++)
            product[a] = dot(gram[a], v, SNAPSHOTS);
        value = sqrt(dot(product, product, SNAPSHOTS));
        for (int a = 0; a < SNAPSHOTS; a++)
            v[a] = product[a] / value;
    }
    for (int a = 0; a < SNAPSHOTS; a++)
        for (int b = 0; b < SNAPSHOTS; b++)
            gram[a][b] -= value * v[a] * v[b];
    return value;
}

static void build_model(weir_pool_t *pool, int rank)
{
    static double u[SNAPSHOTS][SHARE], gram[SNAPSHOTS][SNAPSHOTS], modes[MODES][SHARE];
    weir_options_t options = join(pool, "model", rank, READERS);
    weir_box_t box = {1, {CELLS}, {(uint64_t)rank * SHARE}, {SHARE}};
    weir_reader_t *reader;
    check(weir_reader_open(&reader, snapshots, &options));
    for (int a = 0; a < SNAPSHOTS; a++) {
        check(weir_next_step(reader, WAIT));
        check(weir_read(reader, "u", WEIR_F64, &box, u[a], sizeof u[a]));
        for (int b = 0; b <= a; b++)
            gram[a][b] = gram[b][a] = dot(u[a], u[b], SHARE);
    }
    check(weir_reader_close(reader));
    check(weir_allreduce(options.group, WEIR_SUM, WEIR_F64, gram, sizeof gram / sizeof(double)));

    /* A mode is the sum of the snapshots, weighted by an eigenvector. Each is one step. */
    weir_writer_t *writer;
    check(weir_writer_open(&writer, basis, &options));
    for (int m = 0; m < MODES; m++) {
        double v[SNAPSHOTS] = {1};
        double norm = sqrt(deflate(gram, v));
        for (int a = 0; a < SNAPSHOTS; a++)
            for (int i = 0; i < SHARE; i++)
                modes[m][i] += v[a] * u[a][i] / norm;
        check(weir_write(writer, "mode", WEIR_F64, &box, modes[m]));
        check(weir_commit(writer));
    }
    check(weir_writer_close(writer));
    weir_group_leave(options.group);
}

/* Only the best basis of two modes leaves as little as the third singular value. */
static void check_model(void)
{
    static double modes[MODES][CELLS], rest[CELLS];
    weir_reader_t *reader;
    check(weir_reader_open(&reader, basis, NULL));
    for (int m = 0; m < MODES; m++) {
        check(weir_next_step(reader, WAIT));
        check(weir_read(reader, "mode", WEIR_F64, NULL, modes[m], sizeof modes[m]));
    }
    check(weir_reader_close(reader));
    double squares = 0;
    for (int a = 0; a < SNAPSHOTS; a++) {
        for (int i = 0; i < CELLS; i++)
            rest[i] = field(a, (uint64_t)i);
        for (int m = 0; m < MODES; m++) {
            double weight = dot(rest, modes[m], CELLS);
            for (int i = 0; i < CELLS; i++)
                rest[i] -= weight * modes[m][i];
        }
        squares += dot(rest, rest, CELLS);
    }
    compare("projection error", sqrt(squares), 1.0 / 3);
}

int main(int argc, char **argv)
{
    begin(argc, argv);
    snprintf(snapshots, sizeof snapshots, "pool:%s/snapshots", pool_path);
    snprintf(basis, sizeof basis, "pool:%s/basis", pool_path);
    start_ranks(RANKS, simulate);
    if (join_ranks())
        return 1;
    start_ranks(READERS, build_model);
    if (join_ranks())
        return 1;
    check_model();
    return 0;
}
