/* An ADIOS 1 program, built once on Weir and once on ADIOS 1.13. Each rank writes, or reads, its
 * rows of some 2D arrays in each step. It prints the seconds that the slowest rank spent in ADIOS.
 *
 *   program write|read VARIABLES ROWS STEPS [METHOD PARAMETERS STATISTICS AGGREGATION_BYTES] */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <adios.h>
#include <adios_error.h>
#include <adios_read.h>

enum { COLUMNS = 128 };

static const char path[] = "run.bp";
static int rank, ranks, variables, rows, steps;
static size_t elements; /* of one variable on one rank */
static double *data, spent, since;

static void start_clock(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    since = MPI_Wtime();
}

static void stop_clock(void)
{
    spent += MPI_Wtime() - since;
}

static void check(int failed)
{
    if (failed)
        errx(1, "%s", adios_errmsg());
}

static double first_value(int step)
{
    return (double)(((size_t)step * (size_t)ranks + (size_t)rank) * (size_t)variables * elements);
}

typedef struct text {
    char s[32];
} text_t;

static text_t name_of(int variable)
{
    text_t name;
    snprintf(name.s, sizeof name.s, "field%d", variable);
    return name;
}

static text_t pair(int first, int second)
{
    text_t list;
    snprintf(list.s, sizeof list.s, "%d,%d", first, second);
    return list;
}

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

static void write_steps(char **settings)
{
    int64_t group, file;
    uint64_t bytes = (size_t)variables * elements * sizeof *data, total;
    start_clock();
    check(adios_init_noxml(MPI_COMM_WORLD));
    adios_set_max_buffer_size(1024);
    adios_declare_group(&group, "fields", "", (enum ADIOS_STATISTICS_FLAG)number(settings[2]));
    check(adios_select_method(group, settings[0], settings[1], ""));
    if (number(settings[3]))
        check(adios_set_time_aggregation(group, (uint64_t)number(settings[3]), 0));
    for (int v = 0; v < variables; v++)
        adios_define_var(group, name_of(v).s, "", adios_double, pair(rows, COLUMNS).s,
                         pair(rows * ranks, COLUMNS).s, pair(rows * rank, 0).s);
    stop_clock();
    for (int step = 0; step < steps; step++) {
        double first = first_value(step);
        for (size_t i = 0; i < (size_t)variables * elements; i++)
            data[i] = first + (double)i;
        start_clock();
        check(adios_open(&file, "fields", path, step ? "a" : "w", MPI_COMM_WORLD));
        check(adios_group_size(file, bytes, &total));
        for (int v = 0; v < variables; v++)
            check(adios_write(file, name_of(v).s, data + (size_t)v * elements));
        check(adios_close(file));
        stop_clock();
    }
    start_clock();
    check(adios_finalize(rank));
    stop_clock();
}

static void read_steps(void)
{
    uint64_t start[] = {(uint64_t)rows * (uint64_t)rank, 0}, count[] = {(uint64_t)rows, COLUMNS};
    start_clock();
    check(adios_read_init_method(ADIOS_READ_METHOD_BP, MPI_COMM_WORLD, ""));
    ADIOS_FILE *file = adios_read_open_file(path, ADIOS_READ_METHOD_BP, MPI_COMM_WORLD);
    check(!file);
    ADIOS_SELECTION *box = adios_selection_boundingbox(2, start, count);
    stop_clock();
    for (int step = 0; step < steps; step++) {
        start_clock();
        for (int v = 0; v < variables; v++)
            check(
                adios_schedule_read(file, box, name_of(v).s, step, 1, data + (size_t)v * elements));
        check(adios_perform_reads(file, 1));
        stop_clock();
        double first = first_value(step);
        for (size_t i = 0; i < (size_t)variables * elements; i++)
            if (data[i] != first + (double)i)
                errx(1, "element %zu of step %d is wrong", i, step);
    }
    start_clock();
    adios_selection_delete(box);
    check(adios_read_close(file));
    check(adios_read_finalize_method(ADIOS_READ_METHOD_BP));
    stop_clock();
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc != (strcmp(argv[1], "write") == 0 ? 9 : 5))
        errx(2, "the arguments are given at the top of the source");
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    variables = number(argv[2]);
    rows = number(argv[3]);
    steps = number(argv[4]);
    elements = (size_t)rows * COLUMNS;
    if (!(data = malloc((size_t)variables * elements * sizeof *data)))
        err(1, "malloc");
    memset(data, 1, (size_t)variables * elements * sizeof *data);

    if (argc == 9)
        write_steps(argv + 5);
    else
        read_steps();

    double most;
    MPI_Reduce(&spent, &most, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%.9f\n", most);
    free(data);
    return MPI_Finalize();
}
