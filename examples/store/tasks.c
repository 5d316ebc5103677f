/* A tree of tasks on a work queue. Task N needs tasks 2N and 2N + 1. The first worker to take task
 * 3 is killed, and another one does it. */
#include <signal.h>

#include "example.h"

enum { LEAVES = 16 };

static double leaf(int task)
{
    return sqrt(task);
}

static double serial(int task)
{
    return task >= LEAVES ? leaf(task) : hypot(serial(2 * task), serial(2 * task + 1));
}

/* False while the result is not there. */
static bool result_of(weir_pool_t *pool, int task, double *result)
{
    weir_status_t status =
        weir_get(pool, weir_key("results", numbered("", task).s), result, sizeof *result, NULL);
    if (status != WEIR_NOT_FOUND)
        check(status);
    return status == WEIR_OK;
}

/* Doing a task twice does no harm, as it must not: a worker may die just before it finishes. */
static void perform(weir_pool_t *pool, int task)
{
    double left = 0, right = 0;
    if (task < LEAVES &&
        !(result_of(pool, 2 * task, &left) && result_of(pool, 2 * task + 1, &right)))
        exit(1);
    double result = task >= LEAVES ? leaf(task) : hypot(left, right);
    check(weir_put(pool, weir_key("results", numbered("", task).s), &result, sizeof result));
    int parent = task / 2;
    if (task > 1 && result_of(pool, task ^ 1, &result))
        check(weir_queue_add(pool, "tasks", &parent, sizeof parent));
}

static void work(weir_pool_t *pool, int rank)
{
    weir_work_t taken;
    weir_status_t status;
    while ((status = weir_queue_take(pool, "tasks", WAIT, &taken)) == WEIR_OK) {
        int task = *(const int *)weir_value_data(taken.item);
        weir_value_release(taken.item);
        if (task == 3 &&
            weir_put_if_absent(pool, weir_key("results", "killed"), "", 0) == WEIR_OK) {
            fprintf(stderr, "worker %d is killed, holding task %d\n", rank, task);
            raise(SIGKILL);
        }
        perform(pool, task);
        check(weir_queue_finish(pool, "tasks", taken.number));
    }
    if (status != WEIR_END)
        check(status);
}

int main(int argc, char **argv)
{
    begin(argc, argv);
    start_ranks(RANKS, work);
    weir_pool_t *pool = open_pool();
    for (int task = LEAVES; task < 2 * LEAVES; task++)
        check(weir_queue_add(pool, "tasks", &task, sizeof task));
    check(weir_queue_seal(pool, "tasks"));
    int failed = join_ranks();
    double root = NAN;
    result_of(pool, 1, &root);
    check(weir_queue_remove(pool, "tasks"));
    check(weir_drop_row(pool, weir_key("results", NULL)));
    weir_pool_close(pool);
    compare("the root's result", root, serial(1));
    return failed;
}
