/* A dot product. Each rank puts its part in one row, and the row's server adds them up. */
#include "example.h"

enum { LENGTH = 100000 };

static double dot(int first, int end)
{
    double sum = 0;
    for (int i = first; i < end; i++)
        sum += sin(i) * cos(0.5 * i);
    return sum;
}

static void add_part(weir_pool_t *pool, int rank)
{
    double part = dot(rank * LENGTH / RANKS, (rank + 1) * LENGTH / RANKS);
    check(weir_put(pool, weir_key("parts", numbered("", rank).s), &part, sizeof part));
}

int main(int argc, char **argv)
{
    begin(argc, argv);
    start_ranks(RANKS, add_part);
    weir_pool_t *pool = open_pool();
    double sum;
    check(weir_reduce_row(pool, weir_key("parts", NULL), RANKS, WAIT, WEIR_SUM, WEIR_F64, &sum, 1));
    check(weir_drop_row(pool, weir_key("parts", NULL)));
    weir_pool_close(pool);
    compare("dot product", sum, dot(0, LENGTH));
    return join_ranks();
}
