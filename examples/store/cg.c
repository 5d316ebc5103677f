/* Conjugate gradients on a tridiagonal system, with a pool's collectives in place of MPI's. */
#include "example.h"

enum { N = 256, ITERATIONS = 40 };

static weir_group_t group;

static double dot(const double *a, const double *b, int count, int ranks)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    if (ranks > 1)
        check(weir_allreduce(group, WEIR_SUM, WEIR_F64, &sum, 1));
    return sum;
}

/* Gives the solution's squared length. With one rank it uses no collective. */
static double solve(int rank, int ranks)
{
    int count = N / ranks, first = rank * count;
    double x[N] = {0}, r[N], p[N], q[N];
    double whole[N + 2] = {0}; /* all of p, between two zeros */
    for (int i = 0; i < count; i++)
        p[i] = r[i] = sin(first + i);
    double residual = dot(r, r, count, ranks);
    for (int iteration = 0; iteration < ITERATIONS && residual > 1e-26; iteration++) {
        if (ranks > 1) {
            check(weir_gather(group, 0, p, count * sizeof *p, whole + 1));
            check(weir_broadcast(group, 0, whole, sizeof whole));
        } else {
            memcpy(whole + 1, p, sizeof p);
        }
        for (int i = 0; i < count; i++)
            q[i] = 3 * p[i] - whole[first + i] - whole[first + i + 2];
        double step = residual / dot(p, q, count, ranks), before = residual;
        for (int i = 0; i < count; i++) {
            x[i] += step * p[i];
            r[i] -= step * q[i];
        }
        residual = dot(r, r, count, ranks);
        for (int i = 0; i < count; i++)
            p[i] = r[i] + residual / before * p[i];
    }
    return dot(x, x, count, ranks);
}

static void run(weir_pool_t *pool, int rank)
{
    check(weir_group_join(&group, pool, "solver", rank, RANKS, WAIT));
    double length = solve(rank, RANKS);
    weir_group_leave(group);
    if (rank == 0)
        compare("x . x", length, solve(0, 1));
}

int main(int argc, char **argv)
{
    begin(argc, argv);
    start_ranks(RANKS, run);
    return join_ranks();
}
