/* Two ranks do what is rare, and print what comes of it, to compare the two libraries. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include <adios.h>
#include <adios_read.h>

enum { LENGTH = 5, STEPS = 3 };

static int rank;

/* The blocks overlap, and leave the last element out. Then one is all NaN, and then one empty. */
static void write_steps(void)
{
    int64_t group, file;
    adios_declare_group(&group, "fields", "", adios_stat_full);
    adios_select_method(group, "MPI", "", "");
    adios_define_var(group, "count", "", adios_integer, "", "", "");
    adios_define_var(group, "rank", "", adios_integer, "", "", "");
    adios_define_var(group, "x", "", adios_double, "count", "5", "rank");
    for (int step = 0; step < STEPS; step++) {
        int count = step == 2 && rank ? 0 : 3;
        uint64_t total, bytes = 3 * sizeof(double);
        double own[3], *x = NULL, first = step == 1 && rank ? NAN : 100.0 * step + 10 * rank + 1;
        adios_open(&file, "fields", "corners.bp", step ? "a" : "w", MPI_COMM_WORLD);
        adios_group_size(file, 2 * sizeof(int) + bytes, &total);
        adios_write(file, "count", &count);
        adios_write(file, "rank", &rank);
        /* ADIOS 1.13 never has room for this. */
        if (adios_get_write_buffer(file, "x", &bytes, (void **)&x) || !x) {
            fputs("no buffer was lent\n", stderr);
            x = own;
        }
        for (int i = 0; i < 3; i++)
            x[i] = first + i;
        adios_write(file, "x", x);
        adios_close(file);
    }
}

static void restart(void)
{
    int64_t file;
    double x[3] = {0};
    adios_open(&file, "fields", "corners.bp", "r", MPI_COMM_WORLD);
    adios_group_size(file, 0, &(uint64_t){0});
    adios_read(file, "x", x, sizeof x);
    adios_close(file);
    if (!rank)
        printf("restarted with %g\n", x[0]);
}

static void print_read(ADIOS_FILE *file, ADIOS_SELECTION *selection)
{
    double x[LENGTH] = {-1, -1, -1, -1, -1};
    adios_schedule_read(file, selection, "x", 0, 1, x);
    adios_perform_reads(file, 1);
    printf("%g %g %g %g %g\n", x[0], x[1], x[2], x[3], x[4]);
    adios_selection_delete(selection);
}

static void read_back(void)
{
    ADIOS_FILE *file = adios_read_open_file("corners.bp", ADIOS_READ_METHOD_BP, MPI_COMM_SELF);
    print_read(file, NULL);
    print_read(file, adios_selection_boundingbox(1, &(uint64_t){1}, &(uint64_t){2}));
    print_read(file, adios_selection_points(1, 2, (uint64_t[]){2, 0}));
    ADIOS_VARINFO *info = adios_inq_var(file, "x");
    adios_inq_var_blockinfo(file, info);
    adios_inq_var_stat(file, info, 1, 1);
    const ADIOS_VARSTAT *figures = info->statistics;
    printf("the empty block is at %" PRIu64 "\n", info->blockinfo[5].start[0]);
    printf("the NaN block has a minimum: %d\n", figures->blocks->mins[3] != NULL);
    printf("the minimum of its step is %g\n", *(double *)figures->steps->mins[1]);
    adios_free_varinfo(info);
    adios_read_close(file);
}

/* One file has a mesh, and another names that file. */
static void write_mesh(char *name, int has_mesh)
{
    int64_t group, file;
    adios_declare_group(&group, name, "", adios_stat_no);
    adios_select_method(group, "MPI", "", "");
    adios_define_var(group, has_mesh ? "n" : "other", "", adios_integer, "", "", "");
    adios_define_schema_version(group, "1.1");
    adios_define_mesh_timevarying("no", group, "even");
    adios_define_mesh_uniform("n,3", "0,1.5", "2,0.25", "", "2", group, "even");
    adios_define_mesh_file(group, "even", "mesh.bp");
    adios_open(&file, name, name, "w", MPI_COMM_SELF);
    adios_write(file, has_mesh ? "n" : "other", &(int){LENGTH});
    adios_close(file);
}

static void complete_mesh(void)
{
    write_mesh("mesh.bp", 1);
    write_mesh("data.bp", 0);
    ADIOS_FILE *data = adios_read_open_file("data.bp", ADIOS_READ_METHOD_BP, MPI_COMM_SELF);
    ADIOS_MESH *mesh = adios_inq_mesh_byid(data, 0);
    ADIOS_FILE *other = adios_read_open_file(mesh->file_name, ADIOS_READ_METHOD_BP, MPI_COMM_SELF);
    if (!adios_complete_meshinfo(data, other, mesh))
        printf("a mesh of %" PRIu64 " from %g\n", mesh->uniform->dimensions[0],
               mesh->uniform->origins[1]);
    adios_read_close(other);
    adios_read_close(data);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    adios_init_noxml(MPI_COMM_WORLD);
    write_steps();
    restart();
    if (!rank) {
        read_back();
        complete_mesh();
    }
    adios_finalize(rank);
    return MPI_Finalize();
}
