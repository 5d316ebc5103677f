/* y = A x. Each rank has a band of rows; x comes from the pool, and the server joins the bands. */
#include "example.h"

enum { N = 400, BAND = N / RANKS };

static double row_times(int row, const double *x)
{
    double sum = 0;
    for (int column = 0; column < N; column++)
        sum += x[column] / (1 + row + column);
    return sum;
}

static void multiply_band(weir_pool_t *pool, int rank)
{
    double x[N], band[BAND];
    check(weir_get_wait(pool, weir_key("x", NULL), WAIT, x, sizeof x, NULL));
    for (int i = 0; i < BAND; i++)
        band[i] = row_times(rank * BAND + i, x);
    check(weir_put(pool, weir_key("y", numbered("", rank).s), band, sizeof band));
}

int main(int argc, char **argv)
{
    begin(argc, argv);
    start_ranks(RANKS, multiply_band);
    weir_pool_t *pool = open_pool();
    double x[N], error = 0;
    for (int i = 0; i < N; i++)
        x[i] = sin(i);
    check(weir_put(pool, weir_key("x", NULL), x, sizeof x));

    weir_value_t *joined;
    check(weir_concatenate_row(pool, weir_key("y", NULL), RANKS, WAIT, &joined));
    const double *y = weir_value_data(joined);
    for (int i = 0; i < N; i++)
        error += fabs(y[i] - row_times(i, x));
    weir_value_release(joined);
    check(weir_drop(pool, weir_key("x", NULL)));
    check(weir_drop_row(pool, weir_key("y", NULL)));
    weir_pool_close(pool);
    compare("error of A x", error, 0);
    return join_ranks();
}
