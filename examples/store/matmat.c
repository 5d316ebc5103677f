/* C = A B in tiles, under 2D keys. A rank fetches a whole row of A's tiles and a whole column of
 * B's, each in one transfer. */
#include "example.h"

enum { TILES = 2, SIDE = 48, N = TILES * SIDE };

typedef double tile_t[SIDE][SIDE];

static double a_at(int i, int j)
{
    return sin(i + 2.0 * j);
}

static double b_at(int i, int j)
{
    return cos(3.0 * i - j);
}

static void put_tile(weir_pool_t *pool, weir_key_t key, double (*at)(int, int), int row, int column)
{
    tile_t tile;
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            tile[i][j] = at(row * SIDE + i, column * SIDE + j);
    check(weir_put(pool, key, tile, sizeof tile));
}

static void multiply_tile(weir_pool_t *pool, int rank)
{
    int row = rank / TILES, column = rank % TILES;
    name_t a_row = numbered("A", row), b_column = numbered("B", column);
    weir_group_t group;
    check(weir_group_join(&group, pool, "tiles", rank, RANKS, WAIT));
    put_tile(pool, weir_key(a_row.s, numbered("", column).s), a_at, row, column);
    put_tile(pool, weir_key(b_column.s, numbered("", row).s), b_at, row, column);
    check(weir_barrier(group));

    weir_cells_t *a, *b;
    check(weir_get_row(pool, weir_key(a_row.s, NULL), NULL, &a));
    check(weir_get_row(pool, weir_key(b_column.s, NULL), NULL, &b));
    double error = 0;
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++) {
            double c = 0, serial = 0;
            for (int k = 0; k < N; k++) {
                const double *left = a->items[k / SIDE].data, *right = b->items[k / SIDE].data;
                c += left[i * SIDE + k % SIDE] * right[k % SIDE * SIDE + j];
                serial += a_at(row * SIDE + i, k) * b_at(k, column * SIDE + j);
            }
            error += fabs(c - serial);
        }
    weir_cells_free(a);
    weir_cells_free(b);

    check(weir_allreduce(group, WEIR_SUM, WEIR_F64, &error, 1));
    check(weir_drop(pool, weir_key(a_row.s, numbered("", column).s)));
    check(weir_drop(pool, weir_key(b_column.s, numbered("", row).s)));
    weir_group_leave(group);
    if (rank == 0)
        compare("error of A B", error, 0);
}

int main(int argc, char **argv)
{
    begin(argc, argv);
    start_ranks(RANKS, multiply_tile);
    return join_ranks();
}
