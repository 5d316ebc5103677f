/* A program for ADIOS 1.2. It writes with XML and without, and rank 0 prints what it reads back. */
#include <stdio.h>

#include <adios.h>
#include <adios_read.h>

enum { PARTS = 2, MOST = 64 };

static MPI_Comm comm;
static int rank, size, NX = 3;

static void write_by_xml(void)
{
    int64_t adios_handle;
    uint64_t adios_groupsize, adios_totalsize, adios_buf_size;
    double t[] = {100 * rank, 100 * rank + 1, 100 * rank + 2};
    adios_init("forms_1_2.xml");
    adios_open(&adios_handle, "heat", "by_xml.bp", "w", &comm);
#include "gwrite_heat.ch"
    adios_close(adios_handle);
    MPI_Barrier(comm);

    t[2] = -1;
    adios_open(&adios_handle, "heat", "by_xml.bp", "r", &comm);
#include "gread_heat.ch"
    adios_close(adios_handle);
    if (rank == size - 1)
        fprintf(stderr, "restarted with %g\n", t[2]);
    adios_finalize(rank);
}

/* Each write of a name takes its next definition. */
static void write_by_calls(void)
{
    int64_t group, file;
    uint64_t total;
    int length = PARTS * NX * size;
    adios_init_noxml();
    adios_allocate_buffer(ADIOI_BUFFER_ALLOC_NOW, 10);
    adios_declare_group(&group, "parts", "iter", adios_flag_yes);
    adios_select_method(group, "MPI", "", "");
    int failed = adios_define_var(group, "NX", "", adios_integer, 0, 0, 0);
    failed |= adios_define_var(group, "length", "", adios_integer, 0, 0, 0);
    for (int part = 0; part < PARTS; part++) {
        failed |= adios_define_var(group, "first", "", adios_integer, 0, 0, 0);
        failed |= adios_define_var(group, "line", "", adios_double, "NX", "length", "first");
    }
    if (failed)
        return;
    adios_open(&file, "parts", "by_calls.bp", "w", &comm);
    adios_group_size(file, 100, &total);
    adios_write(file, "NX", &NX);
    adios_write(file, "length", &length);
    for (int part = 0; part < PARTS; part++) {
        int first = (rank * PARTS + part) * NX;
        adios_write(file, "first", &first);
        adios_write(file, "line", (double[]){first, first + 1, first + 2});
    }
    adios_close(file);
    MPI_Barrier(comm);
    adios_finalize(rank);
}

static void print_array(const char *path, const char *group_name, const char *name)
{
    double values[MOST];
    uint64_t start[] = {0, 0};
    ADIOS_FILE *file = adios_fopen(path, comm);
    ADIOS_GROUP *group = adios_gopen(file, group_name);
    ADIOS_VARINFO *info = adios_inq_var(group, name);
    int64_t bytes = adios_read_var(group, name, start, info->dims, values);
    for (int64_t i = 0; rank == 0 && i < bytes / 8; i++)
        printf("%g ", values[i]);
    if (rank == 0)
        printf("up to %g\n", *(double *)info->gmax);
    for (uint32_t i = 0; rank == 0 && info->hist && i <= info->hist->num_breaks; i++)
        printf("%u%s", info->hist->gfrequencies[i],
               i < info->hist->num_breaks ? " " : " in bins\n");
    adios_free_varinfo(info);
    adios_gclose(group);
    adios_fclose(file);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    comm = MPI_COMM_WORLD;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    write_by_xml();
    write_by_calls();
    adios_set_read_method(ADIOS_READ_METHOD_BP);
    print_array("by_xml.bp", "heat", "temperature");
    print_array("by_calls.bp", "parts", "line");
    return MPI_Finalize();
}
