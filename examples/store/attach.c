/* A simulation keeps its last steps in its own memory. An analysis attaches in mid-run, takes the
 * newest, and leaves; the simulation never waits for it. */
#include "example.h"

enum { CELLS = 50000, STEPS = 20 };

static char location[256];

static double field(uint64_t step, int cell)
{
    return (double)step + sin(cell);
}

static void simulate(weir_pool_t *pool, int rank)
{
    (void)rank;
    static double u[CELLS];
    char options[300];
    weir_writer_t *writer;
    snprintf(options, sizeof options, "%s?hold=producer&keep=2", location);
    check(weir_writer_open(&writer, options, NULL));
    for (uint64_t step = 0; step < STEPS; step++) {
        for (int i = 0; i < CELLS; i++)
            u[i] = field(step, i);
        check(weir_write(writer, "u", WEIR_F64, &(weir_box_t){1, {CELLS}, {0}, {CELLS}}, u));
        check(weir_commit(writer));
        if (step == STEPS / 2)
            check(weir_tuple_put(pool, WEIR_ANY_SEAT, "under way", NULL, 0, 0));
        usleep(10000); /* stands for the computation */
    }
    check(weir_writer_close(writer));
}

/* The step may expire at any moment, which is WEIR_NOT_FOUND. */
static weir_status_t read_newest(weir_reader_t *reader, uint64_t *step, double *u)
{
    check(weir_step_count(reader, step));
    weir_status_t status = weir_seek(reader, --*step);
    return status == WEIR_OK ? weir_read(reader, "u", WEIR_F64, NULL, u, CELLS * sizeof *u)
                             : status;
}

int main(int argc, char **argv)
{
    begin(argc, argv);
    snprintf(location, sizeof location, "pool:%s/attach", pool_path);
    start_ranks(1, simulate);
    weir_pool_t *pool = open_pool();
    weir_value_t *signal;
    check(weir_tuple_take(pool, WEIR_ANY_SEAT, "under way", WAIT, &signal));
    weir_value_release(signal);
    weir_pool_close(pool);

    static double u[CELLS];
    weir_reader_t *reader;
    weir_status_t status;
    uint64_t step;
    check(weir_reader_open(&reader, location, NULL));
    while ((status = read_newest(reader, &step, u)) == WEIR_NOT_FOUND)
        continue;
    check(status);
    check(weir_reader_close(reader));
    double sum = 0, serial = 0;
    for (int i = 0; i < CELLS; i++) {
        sum += u[i];
        serial += field(step, i);
    }
    compare(numbered("sum of step ", (int)step).s, sum, serial);
    return join_ranks();
}
