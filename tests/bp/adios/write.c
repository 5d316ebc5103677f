/* An ADIOS 1 program: write XML FILE MODE FIRST END writes steps FIRST to END - 1 of the group
 * that test_from_adios.py declares. Element i of rank r in step s is 1000 s + 100 r + i. */
#include <complex.h>
#include <stdlib.h>

#include <adios.h>
#include <mpi.h>

enum { ROWS = 2, COLUMNS = 5, ELEMENTS = ROWS * COLUMNS };

static void write_step(int64_t file, int step, int rank, int ranks)
{
    int rows = ROWS * ranks, first = ROWS * rank, own = rank + 1, whole[ELEMENTS];
    double real[ELEMENTS];
    float complex narrow[ELEMENTS];
    double complex wide[ELEMENTS];
    long double longest = 1;
    for (int i = 0; i < ELEMENTS; i++) {
        real[i] = whole[i] = 1000 * step + 100 * rank + i;
        wide[i] = narrow[i] = (float)whole[i] - (float)i * I;
    }
    adios_write(file, "rows", &rows);
    adios_write(file, "first", &first);
    adios_write(file, "own", &own);
    adios_write(file, "word", step ? "later" : "first");
    adios_write(file, "/deep/field", real);
    adios_write(file, "timed", real);
    adios_write(file, "narrow", narrow);
    adios_write(file, "wide", wide);
    adios_write(file, "counted", whole);
    adios_write(file, "local", whole);
    adios_write(file, "joined", whole);
    if (getenv("WRITE_LONG_DOUBLE"))
        adios_write(file, "longest", &longest);
}

/* Lists cannot be declared in XML, so they come in a second group, as a last step. */
static void append_lists(const char *path, int rank)
{
    int64_t group, file;
    adios_declare_group(&group, "lists", "", adios_stat_no);
    adios_select_method(group, "MPI", "", "");
    adios_define_var(group, "rank", "", adios_integer, "", "", "");
    adios_define_attribute_byvalue(group, "levels", "", adios_double, 3, (double[]){1, 2, 4});
    adios_define_attribute_byvalue(group, "names", "", adios_string_array, 2,
                                   (const char *[]){"one", "three"});
    adios_open(&file, "lists", path, "a", MPI_COMM_WORLD);
    adios_write(file, "rank", &rank);
    adios_close(file);
}

int main(int argc, char **argv)
{
    int rank, ranks;
    int64_t file;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc != 6 || adios_init(argv[1], MPI_COMM_WORLD) != 0)
        return 2;
    int first = (int)strtol(argv[4], NULL, 10), end = (int)strtol(argv[5], NULL, 10);
    for (int step = first; step < end; step++) {
        if (adios_open(&file, "run", argv[2], step == first ? argv[3] : "a", MPI_COMM_WORLD) != 0)
            return 1;
        write_step(file, step, rank, ranks);
        adios_close(file);
    }
    if (getenv("WRITE_LISTS"))
        append_lists(argv[2], rank);
    /* ADIOS 1.13 crashes here if a variable has a histogram. */
    if (!getenv("WRITE_HISTOGRAM"))
        adios_finalize(rank);
    MPI_Finalize();
    return 0;
}
