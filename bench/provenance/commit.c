/* commit LOCATION STEPS ELEMENTS: prints the microseconds for a step of an array and its number. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <weir/weir.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void check(weir_status_t status)
{
    if (status == WEIR_OK)
        return;
    fprintf(stderr, "%s\n", weir_last_error());
    exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    uint64_t steps = strtoull(argv[2], NULL, 10), count = strtoull(argv[3], NULL, 10);
    weir_box_t box = {.ndim = 1, .shape = {count}, .count = {count}};
    double *values = malloc(count * sizeof *values);
    if (!values)
        return 1;
    for (uint64_t i = 0; i < count; i++)
        values[i] = -(double)i;
    weir_writer_t *writer;
    check(weir_writer_open(&writer, argv[1], NULL));
    double start = now();
    for (uint64_t step = 0; step < steps; step++) {
        values[0] = (double)step;
        check(weir_write(writer, "T", WEIR_F64, &box, values));
        check(weir_write(writer, "n", WEIR_U64, NULL, &step));
        check(weir_commit(writer));
    }
    printf("%g\n", 1e6 * (now() - start) / (double)steps);
    check(weir_writer_close(writer));
    free(values);
    return 0;
}
