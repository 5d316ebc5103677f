/* PROGRAM LOCATION SETTINGS STEPS TASK: writes the file, or reads one kind of selection from it at
 * several places, and prints the seconds that a step's write or one read takes. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "contender.h"

enum { MOST_READS = 24, FEWEST_READS = 3 };

static const double enough_seconds = 0.1;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static float *allocate(size_t count)
{
    float *values = malloc(count * sizeof *values);
    if (!values)
        err(1, "malloc");
    return memset(values, 0xff, count * sizeof *values);
}

/* Fills the values by a formula that a float holds exactly, or checks them against it. */
static void visit(const selection_t *selection, float *values, int fill)
{
    const size_t *start = selection->start, *count = selection->count;
    for (size_t row = 0; row < volume(selection) / count[3]; row++, values += count[3]) {
        size_t y = start[2] + row % count[2], z = start[1] + row / count[2] % count[1];
        size_t step = start[0] + row / count[2] / count[1];
        int32_t first = (int32_t)(step * 1000003 + z * 20011 + y * 523 + start[3]);
        int wrong = 0;
        for (int32_t x = 0; fill && x < (int32_t)count[3]; x++)
            values[x] = (float)(first + x);
        for (int32_t x = 0; !fill && x < (int32_t)count[3]; x++)
            wrong |= values[x] != (float)(first + x);
        if (wrong)
            errx(1, "a wrong value in step %zu, plane %zu, row %zu", step, z, y);
    }
}

static double write_file(const char *location, const char *settings, size_t steps)
{
    float *values = allocate((size_t)SIDE * SIDE * SIDE);
    double seconds = -now();
    open_writer(location, settings, steps);
    for (size_t step = 0; step < steps; step++) {
        seconds += now();
        visit(&(selection_t){{step}, {1, SIDE, SIDE, SIDE}}, values, 1);
        seconds -= now();
        write_step(step, values);
    }
    close_writer();
    seconds += now();
    free(values);
    return seconds / (double)steps;
}

static selection_t selection_named(const char *task, size_t steps)
{
    const struct {
        const char *name;
        selection_t selection;
    } kinds[] = {
        {"z", {{0}, {1, 1, SIDE, SIDE}}},   {"y", {{0}, {1, SIDE, 1, SIDE}}},
        {"x", {{0}, {1, SIDE, SIDE, 1}}},   {"box", {{0}, {1, 128, 128, 128}}},
        {"point", {{0}, {steps, 1, 1, 1}}}, {"whole", {{0}, {1, SIDE, SIDE, SIDE}}},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(task, kinds[i].name) == 0)
            return kinds[i].selection;
    errx(2, "there is no task '%s'", task);
}

/* Each read is far from the last, so that no library has its values at hand. The first is not
 * timed. */
static double read_file(selection_t selection, size_t steps)
{
    float *values = allocate(volume(&selection));
    double seconds = 0;
    size_t reads = 0;
    for (; reads <= FEWEST_READS || (reads <= MOST_READS && seconds < enough_seconds); reads++) {
        selection.start[0] = reads % (steps - selection.count[0] + 1);
        for (size_t d = 1; d < 4; d++)
            selection.start[d] = (reads * 131 + d * 37) % (SIDE - selection.count[d] + 1);
        double start = now();
        read_selection(&selection, values);
        seconds += reads ? now() - start : 0;
        visit(&selection, values, 0);
    }
    free(values);
    return seconds / (double)(reads - 1);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        errx(2, "bench/run.py runs this program");
    size_t steps = strtoul(argv[3], NULL, 10);
    if (strcmp(argv[4], "write") == 0) {
        printf("%.9f\n", write_file(argv[1], argv[2], steps));
    } else {
        open_reader(argv[1], argv[2]);
        printf("%.9f\n", read_file(selection_named(argv[4], steps), steps));
    }
    return 0;
}
