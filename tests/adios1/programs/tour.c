/* Uses most of ADIOS 1.13's calls and prints all that they give, to compare the two libraries. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <adios.h>
#include <adios_error.h>
#include <adios_read.h>

enum { STEPS = 3, BLOCKS = 2, ROWS = 2, COLUMNS = 3 };

static void define_meshes(int64_t group)
{
    adios_define_schema_version(group, "1.1");
    adios_define_mesh_timevarying("no", group, "even");
    adios_define_mesh_uniform("rows,3", "0,1.5", "2,0.25", "", "2", group, "even");
    adios_define_mesh_timevarying("yes", group, "cells");
    adios_define_mesh_unstructured("T", "local", "1", "triangle", "4", "3", group, "cells");
    adios_define_mesh_timevarying("no", group, "lines");
    adios_define_mesh_rectilinear("rows,2", "local,local", "2", group, "lines");
    adios_define_var_mesh(group, "T", "even");
    adios_define_var_centering(group, "T", "cell");
}

static void write_fields(void)
{
    int64_t group, file, blocks[BLOCKS];
    adios_declare_group(&group, "fields", "", adios_stat_full);
    adios_select_method(group, "POSIX", "verbose=1", "");
    adios_define_var(group, "rows", "", adios_integer, "", "", "");
    adios_define_var(group, "label", "/notes", adios_string, "", "", "");
    adios_define_var(group, "wave", "", adios_double_complex, "2", "2", "0");
    adios_define_var(group, "local", "", adios_unsigned_short, "rows", "", "");
    adios_define_var(group, "rare", "", adios_long, "", "", "");
    adios_set_transform(adios_define_var(group, "packed", "", adios_real, "64", "64", "0"), "zlib");
    blocks[0] = adios_define_var(group, "T", "", adios_double, "rows,3", "4,3", "0,0");
    blocks[1] = adios_define_var(group, "T", "", adios_double, "rows,3", "4,3", "2,0");
    adios_define_attribute(group, "units", "T", adios_string, "K", "");
    adios_define_attribute(group, "scale", "", adios_double, "0.5", "");
    adios_define_attribute_byvalue(group, "primes", "", adios_short, 3, (short[]){2, 3, 5});
    adios_define_attribute_byvalue(group, "words", "", adios_string_array, 2,
                                   (const char *[]){"one", "two"});
    define_meshes(group);

    for (int step = 0; step < STEPS; step++) {
        int rows = ROWS;
        float packed[64] = {(float)step, 7};
        adios_open(&file, "fields", "tour.bp", step ? "a" : "w", MPI_COMM_WORLD);
        adios_write(file, "rows", &rows);
        adios_write(file, "/notes/label", "warm");
        adios_write(file, "wave", (double[]){3, 4, step, -1});
        adios_write(file, "local", (unsigned short[]){6000, (unsigned short)step});
        if (step != 1)
            adios_write(file, "rare", &(int64_t){INT64_C(1) << (40 + step)});
        adios_write(file, "packed", packed);
        for (int block = 0; block < BLOCKS; block++) {
            double t[ROWS * COLUMNS];
            for (int i = 0; i < ROWS * COLUMNS; i++)
                t[i] = 100 * step + block * ROWS * COLUMNS + i;
            adios_write_byid(file, blocks[block], t);
        }
        printf("bytes of a block: %" PRIu64 "\n", adios_expected_var_size(blocks[0]));
        printf("close: %d\n", adios_close(file));
    }
}

/* Many steps, of which one differs, in a file of their own and under a changed path. */
static void write_many_steps(int64_t group)
{
    for (int step = 0; step < 70; step++) {
        int64_t file;
        adios_open(&file, "extras", "long.bp", step ? "a" : "w", MPI_COMM_WORLD);
        adios_set_path(file, "/run");
        adios_write(file, "late", (char[]){1, 2, (char)step});
        if (step == 67)
            adios_write(file, "late", (char[]){3, 4, 5});
        adios_close(file);
    }
    printf("forgetting: %d\n", adios_delete_vardefs(group));
}

/* A second group joins the file's last step. */
static void write_extras(void)
{
    int64_t group, file;
    adios_declare_group(&group, "extras", "", adios_stat_no);
    adios_select_method(group, "POSIX", "", "");
    adios_define_var(group, "late", "", adios_byte, "3", "3", "0");
    adios_define_var(group, "moved", "/old", adios_integer, "", "", "");
    adios_open(&file, "extras", "tour.bp", "u", MPI_COMM_WORLD);
    adios_set_path_var(file, "/new", "/old/moved");
    adios_write(file, "late", "abc");
    adios_write(file, "/old/moved", &(int){9});
    printf("an unknown variable: %d\n", adios_write(file, "absent", "abc"));
    adios_close(file);
    write_many_steps(group);
    printf("an unknown group: %d\n", adios_open(&file, "absent", "x.bp", "w", MPI_COMM_WORLD));
}

/* ADIOS adds its timers and the date to each file. */
static int is_of_adios(const char *name)
{
    return strstr(name, "__adios__") != NULL;
}

static void print_values(const char *title, enum ADIOS_DATATYPES type, const void *data, int count)
{
    printf("  %s:", title);
    for (int i = 0; data && i < count; i++) {
        if (type == adios_double || type == adios_double_complex)
            printf(" %.6g", ((const double *)data)[i]);
        else if (type == adios_real)
            printf(" %.6g", ((const float *)data)[i]);
        else if (type == adios_string_array && is_of_adios(((char *const *)data)[i]))
            continue;
        else if (type == adios_string_array)
            printf(" %s", ((char *const *)data)[i]);
        else if (type == adios_string)
            printf(" %s", (const char *)data);
        else
            for (int size = adios_type_size(type, NULL), b = 0; b < size; b++)
                printf("%s%02x", b ? "" : " ", ((const unsigned char *)data)[i * size + b]);
    }
    printf("\n");
}

static void print_statistics(const ADIOS_VARINFO *info)
{
    const ADIOS_VARSTAT *figures = info->statistics;
    print_values("min", info->type, figures->min, 1);
    print_values("max", info->type, figures->max, 1);
    print_values("mean", adios_double, figures->avg, 1);
    print_values("deviation", adios_double, figures->std_dev, 1);
    for (int step = 0; step < info->nsteps; step++)
        print_values("a step's max", info->type, figures->steps->maxs[step], 1);
    for (int block = 0; block < info->sum_nblocks; block++)
        print_values("a block's min", info->type, figures->blocks->mins[block], 1);
}

static void print_variable(ADIOS_FILE *file, int id)
{
    ADIOS_VARINFO *info = adios_inq_var_byid(file, id);
    printf("%s: %s, %d steps, %d blocks, global %d, %d attributes\n", file->var_namelist[id],
           adios_type_to_string(info->type), info->nsteps, info->sum_nblocks, info->global,
           info->nattrs);
    print_values("dims", adios_long, info->dims, info->ndim);
    print_values("value", info->type, info->value, !info->ndim);
    adios_inq_var_blockinfo(file, info);
    for (int i = 0; info->ndim && i < info->sum_nblocks; i++) {
        printf("  block of rank %u at time %u\n", info->blockinfo[i].process_id,
               info->blockinfo[i].time_index);
        print_values("start", adios_long, info->blockinfo[i].start, info->ndim);
        print_values("count", adios_long, info->blockinfo[i].count, info->ndim);
    }
    if (info->ndim && info->type != adios_byte && !adios_inq_var_stat(file, info, 1, 1))
        print_statistics(info);
    adios_free_varinfo(info);
}

static void print_attributes(ADIOS_FILE *file)
{
    for (int id = 0; id < file->nattrs; id++) {
        enum ADIOS_DATATYPES type;
        int bytes;
        void *data;
        if (is_of_adios(file->attr_namelist[id]))
            continue;
        adios_get_attr_byid(file, id, &type, &bytes, &data);
        int count = bytes / adios_type_size(type, data);
        print_values(file->attr_namelist[id], type, data, count);
        for (int i = 0; type == adios_string_array && i < count; i++)
            free(((char **)data)[i]);
        free(data);
    }
}

static void print_meshes(ADIOS_FILE *file)
{
    for (int id = 0; id < file->nmeshes; id++) {
        ADIOS_MESH *mesh = adios_inq_mesh_byid(file, id);
        printf("mesh %s: type %d, varies %d\n", mesh->name, mesh->type, mesh->time_varying);
        if (mesh->type == ADIOS_MESH_UNIFORM) {
            print_values("dimensions", adios_long, mesh->uniform->dimensions, 2);
            print_values("origins", adios_double, mesh->uniform->origins, 2);
            print_values("spacings", adios_double, mesh->uniform->spacings, 2);
            print_values("maximums", adios_double, mesh->uniform->maximums, 2);
        } else if (mesh->type == ADIOS_MESH_RECTILINEAR) {
            print_values("coordinates", adios_string_array, mesh->rectilinear->coordinates, 2);
        } else {
            const MESH_UNSTRUCTURED *grid = mesh->unstructured;
            printf("  %" PRIu64 " points in %d dimensions; %" PRIu64 " cells of type %d in %s\n",
                   grid->npoints, grid->nspaces, *grid->ccounts, *grid->ctypes, *grid->cdata);
        }
        adios_free_meshinfo(mesh);
    }
    ADIOS_VARINFO *info = adios_inq_var(file, "T");
    adios_inq_var_meshinfo(file, info);
    printf("T is on mesh %d, centred %d\n", info->meshinfo->meshid, info->meshinfo->centering);
    adios_free_varinfo(info);
}

static void print_read(ADIOS_FILE *file, const char *name, ADIOS_SELECTION *selection, int first,
                       int steps, int count)
{
    double data[64] = {0};
    ADIOS_VARINFO *info = adios_inq_var(file, name);
    printf("schedule: %d\n", adios_schedule_read(file, selection, name, first, steps, data));
    adios_perform_reads(file, 1);
    print_values(name, info->type, data, count);
    adios_selection_delete(selection);
    adios_free_varinfo(info);
}

static void read_selections(ADIOS_FILE *file)
{
    uint64_t start[] = {1, 1}, count[] = {2, 2}, points[] = {3, 2, 0, 0, 1, 2}, offsets[] = {3, 0};
    print_read(file, "T", NULL, 2, 1, 12);
    print_read(file, "T", adios_selection_boundingbox(2, start, count), 1, 2, 8);
    print_read(file, "T", adios_selection_points(2, 3, points), 1, 1, 3);
    print_read(file, "T", adios_selection_writeblock(1), 2, 1, 6);
    print_read(file, "T", adios_selection_writeblock_bounded(3, 2, 3, 0), 0, 1, 3);
    ADIOS_SELECTION *within = adios_selection_points(1, 2, offsets);
    within->u.points.container_selection = adios_selection_boundingbox(2, start, count);
    print_read(file, "T", within, 0, 1, 2);
    print_read(file, "local", adios_selection_writeblock(0), 1, 1, 2);
    print_read(file, "rare", NULL, 0, 2, 2);
    print_read(file, "wave", NULL, 2, 1, 4);
    print_read(file, "packed", adios_selection_boundingbox(1, &(uint64_t){0}, count), 2, 1, 2);
    print_read(file, "/notes/label", NULL, 0, 1, 1);
    print_read(file, "T", NULL, 2, 2, 0);
}

static void read_whole(void)
{
    ADIOS_FILE *file = adios_read_open_file("tour.bp", ADIOS_READ_METHOD_BP, MPI_COMM_WORLD);
    printf("steps %d to %d, version %d\n", file->current_step, file->last_step, file->version);
    for (int id = 0; id < file->nvars; id++)
        if (!is_of_adios(file->var_namelist[id]))
            print_variable(file, id);
    print_attributes(file);
    print_meshes(file);
    read_selections(file);
    printf("an unknown variable: %d", !adios_inq_var(file, "absent"));
    printf(" %d\n", adios_errno);

    char **groups;
    for (int count = adios_get_grouplist(file, &groups), id = 0; id < count; id++) {
        adios_group_view(file, id);
        print_values(groups[id], adios_string_array, file->var_namelist, file->nvars);
    }
    adios_group_view(file, -1);
    adios_read_close(file);
    printf("no file: %d\n", !adios_read_open_file("no.bp", ADIOS_READ_METHOD_BP, MPI_COMM_WORLD));
}

static void read_steps(void)
{
    ADIOS_FILE *file =
        adios_read_open("tour.bp", ADIOS_READ_METHOD_BP, MPI_COMM_WORLD, ADIOS_LOCKMODE_ALL, 0);
    do {
        printf("step %d of %d\n", file->current_step, file->last_step);
        print_values("variables", adios_string_array, file->var_namelist, file->nvars);
        print_read(file, "T", NULL, 0, 1, 12);
        adios_release_step(file);
    } while (!adios_advance_step(file, 0, 0));
    printf("the end: %d\n", adios_errno);
    adios_read_close(file);
}

static void read_in_chunks(void)
{
    char bytes[3];
    ADIOS_VARCHUNK *chunk;
    ADIOS_FILE *file = adios_read_open_file("long.bp", ADIOS_READ_METHOD_BP, MPI_COMM_WORLD);
    ADIOS_VARINFO *info = adios_inq_var(file, "/run/late");
    printf("%d steps; blocks: %d %d %d\n", info->nsteps, info->nblocks[66], info->nblocks[67],
           info->sum_nblocks);
    ADIOS_SELECTION *block = adios_selection_writeblock(0);
    adios_schedule_read_byid(file, block, info->varid, 65, 1, bytes);
    adios_perform_reads(file, 0);
    while (adios_check_reads(file, &chunk) > 0) {
        print_values("a chunk", chunk->type, chunk->data, 3);
        adios_free_chunk(chunk);
    }
    adios_selection_delete(block);
    adios_free_varinfo(info);
    adios_read_close(file);
}

int main(void)
{
    adios_init_noxml(MPI_COMM_WORLD);
    write_fields();
    write_extras();
    adios_finalize(0);
    adios_read_init_method(ADIOS_READ_METHOD_BP, MPI_COMM_WORLD, "");
    read_whole();
    read_steps();
    read_in_chunks();
    return adios_read_finalize_method(ADIOS_READ_METHOD_BP);
}
