/* output-background LOCATION reserve|write
 *
 * A program that computes for a second and then puts out 64 MiB, several times over. Prints the
 * percentage of its time that is inside Weir's calls, from before the open until before the close.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <weir/weir.h>

enum { STEPS = 3, LENGTH = 8 << 20 };

static double inside;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void check(weir_status_t status)
{
    if (status != WEIR_OK)
        errx(1, "%s", weir_last_error());
}

#define TIMED(call) (inside -= now(), check(call), inside += now())

static void compute(double *values, int step, double until)
{
    do
        for (int i = 0; i < LENGTH; i++)
            values[i] = step + i;
    while (now() < until);
}

static void verify(void)
{
    weir_reader_t *reader;
    check(weir_reader_open(&reader, "run.weir", NULL));
    for (int step = 0; step < STEPS; step++) {
        const void *data;
        check(weir_next_step(reader, 0));
        check(weir_borrow(reader, "v", WEIR_F64, NULL, &data));
        for (int i = 0; i < LENGTH; i++)
            if (((const double *)data)[i] != step + i)
                errx(1, "step %d is wrong", step);
    }
    check(weir_reader_close(reader));
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "expected LOCATION reserve|write");
    static double own[LENGTH];
    bool reserves = strcmp(argv[2], "reserve") == 0;
    weir_box_t box = {1, {LENGTH}, {0}, {LENGTH}};
    weir_writer_t *writer;
    double began = now();
    TIMED(weir_writer_open(&writer, argv[1], NULL));
    for (int step = 0; step < STEPS; step++) {
        void *values = own;
        if (reserves)
            TIMED(weir_reserve(writer, "v", WEIR_F64, &box, &values));
        compute(values, step, began + step + 1);
        if (!reserves)
            TIMED(weir_write(writer, "v", WEIR_F64, &box, values));
        TIMED(weir_commit(writer));
    }
    double seconds = now() - began;
    check(weir_writer_close(writer));
    verify();
    printf("%g\n", 100 * inside / seconds);
    return 0;
}
