/* A writer and a reader for any method. Element (y, x) of T in step s is 100 s + 10 y + x.
 *
 *   steps write NAME METHOD PARAMETERS [METHOD PARAMETERS]...
 *   steps read NAME METHOD_NUMBER PARAMETERS
 *
 * With $PAUSE the writer's rank 0 needs a byte of input for each step. With $IDLE it starts a
 * calculation only at a + in that input. With $IMPATIENT the reader gives no time to wait. $STEPS
 * replaces the three steps, $TRANSFORM is T's, and with $BULK each rank adds that many blocks of
 * 512 KiB to a step. With $CARELESS the writer does not call adios_finalize(). */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <adios.h>
#include <adios_read.h>

enum { COLUMNS = 4, MOST_RANKS = 4, BULK_SIZE = 65536 };

static int rank, ranks;

static int setting(const char *name, int otherwise)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

static int write_bulk(int64_t file)
{
    static double bulk[BULK_SIZE];
    int failed = 0;
    for (int left = setting("BULK", 0); !failed && left > 0; left--)
        failed = adios_write(file, "bulk", bulk);
    return failed;
}

static int await_leave(int step)
{
    int byte;
    if (rank)
        return 0;
    fprintf(stderr, "before step %d\n", step);
    while ((byte = getchar()) == '+')
        adios_start_calculation();
    return byte == EOF;
}

static int write_step(const char *name, int step)
{
    int64_t file;
    double row[COLUMNS];
    if (!getenv("IDLE"))
        adios_start_calculation();
    for (int x = 0; x < COLUMNS; x++)
        row[x] = 100 * step + 10 * rank + x;
    if (getenv("PAUSE") && await_leave(step))
        return 1;
    adios_stop_calculation();
    return adios_open(&file, "fields", name, step ? "a" : "w", MPI_COMM_WORLD) ||
           adios_write(file, "ranks", &ranks) || adios_write(file, "rank", &rank) ||
           adios_write(file, "T", row) || write_bulk(file) || adios_close(file) ||
           adios_end_iteration();
}

static int write_steps(const char *name, char **methods)
{
    int64_t group;
    int failed = adios_init_noxml(MPI_COMM_WORLD);
    adios_declare_group(&group, "fields", "", adios_stat_default);
    for (; *methods; methods += 2)
        failed |= adios_select_method(group, methods[0], methods[1], "");
    adios_define_var(group, "ranks", "", adios_integer, "", "", "");
    adios_define_var(group, "rank", "", adios_integer, "", "", "");
    int64_t t = adios_define_var(group, "T", "", adios_double, "1,4", "ranks,4", "rank,0");
    if (getenv("TRANSFORM"))
        failed |= adios_set_transform(t, getenv("TRANSFORM"));
    adios_define_var(group, "bulk", "", adios_double, "65536", "", "");
    adios_define_attribute(group, "units", "T", adios_string, "K", "");
    for (int step = 0; !failed && step < setting("STEPS", 3); step++)
        failed = write_step(name, step);
    return (!getenv("CARELESS") && adios_finalize(rank)) || failed;
}

/* The last rank prints each step's values. A BP file has no end, so it waits only for the last. */
static int read_steps(const char *name, enum ADIOS_READ_METHOD method, const char *parameters)
{
    int last = setting("STEPS", 3) - 1;
    float wait = getenv("IMPATIENT") ? 0 : 60;
    adios_read_init_method(method, MPI_COMM_WORLD, parameters);
    ADIOS_FILE *file = adios_read_open(name, method, MPI_COMM_WORLD, ADIOS_LOCKMODE_CURRENT, wait);
    if (!file)
        return 1;
    do {
        double t[MOST_RANKS * COLUMNS];
        enum ADIOS_DATATYPES type;
        int bytes;
        void *units;
        ADIOS_VARINFO *info = adios_inq_var(file, "T");
        if (!info || adios_schedule_read(file, NULL, "T", 0, 1, t) ||
            adios_perform_reads(file, 1) || adios_get_attr(file, "T/units", &type, &bytes, &units))
            return 1;
        for (uint64_t i = 0; rank == ranks - 1 && i < info->dims[0] * info->dims[1]; i++)
            printf("%g ", t[i]);
        if (rank == ranks - 1)
            puts(units);
        fflush(stdout);
        free(units);
        adios_free_varinfo(info);
        adios_release_step(file);
    } while (!adios_advance_step(file, 0, method || file->current_step < last ? wait : 0));
    int failed = adios_errno != err_end_of_stream && (method || adios_errno != err_step_notready);
    return adios_read_close(file) || adios_read_finalize_method(method) || failed;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int failed = strcmp(argv[1], "write") == 0
                     ? write_steps(argv[2], argv + 3)
                     : read_steps(argv[2], (enum ADIOS_READ_METHOD)(*argv[3] - '0'), argv[4]);
    return MPI_Finalize() || failed;
}
