/* Makes each refused call, and prints its name if it failed as unsupported. Then makes mistakes. */
#include <stdio.h>
#include <stdlib.h>

#include <adios.h>
#include <adios_query.h>
#include <adios_read.h>

static void note(const char *name)
{
    if (adios_errno == err_operation_not_supported && *adios_errmsg())
        puts(name);
    adios_clear_error();
}

#define TRY(call, ...) (call(__VA_ARGS__), note(#call))

static void make_refused_calls(ADIOS_FILE *file)
{
    TRY(adios_timing_write_xml, 0, "times.xml");
    TRY(adios_inq_link_byid, file, 0);
    TRY(adios_stat_cor, NULL, NULL, "min", 0, 1, 0);
    TRY(adios_stat_cov, NULL, NULL, "min", 0, 1, 0);
    TRY(adios_reset_dimension_order, file, 1);
    TRY(adios_read_get_dimension_order, file);
    TRY(adios_read_set_data_view, file, PHYSICAL_DATA_VIEW);
    TRY(adios_inq_var_transform, file, NULL);
    TRY(adios_get_transform_type_by_uid, "zlib");
    TRY(adios_find_intersecting_pgs, file, 0, NULL, 0, 1);
    TRY(adios_query_create, file, NULL, "line", ADIOS_LT, "1");
    TRY(adios_query_combine, NULL, ADIOS_QUERY_OP_OR, NULL);
    TRY(adios_query_set_method, NULL, ADIOS_QUERY_METHOD_MINMAX);
    TRY(adios_query_estimate, NULL, 0);
    TRY(adios_query_read_boundingbox, file, NULL, "line", 0, 0, NULL, NULL, NULL);
    TRY(adios_query_getOp, "<");
    free(adios_query_evaluate(NULL, NULL, 0, 1));
    note("adios_query_evaluate");
    ADIOS_SELECTION *any = adios_selection_auto("");
    adios_schedule_read(file, any, "line", 0, 1, NULL);
    note("adios_selection_auto");
    adios_selection_delete(any);
}

static void expect(int code, int wanted, int line)
{
    if (code != wanted || adios_errno != wanted) {
        fprintf(stderr, "line %d gave %d\n", line, code);
        exit(1);
    }
}

#define EXPECT(call, wanted) expect(call, wanted, __LINE__)

/* A mistake costs its own block, and the step keeps the rest. */
static void write_with_mistakes(void)
{
    int64_t group, file;
    int line[] = {1, 2, 3};
    EXPECT(adios_init("absent.xml", MPI_COMM_WORLD), err_missing_config_file);
    adios_declare_group(&group, "g", "", adios_stat_no);
    adios_define_var(group, "first", "", adios_integer, "", "", "");
    adios_define_var(group, "line", "", adios_integer, "3", "5", "first");
    EXPECT(adios_open(&file, "g", "x.bp", "w", MPI_COMM_WORLD), err_no_method_defined);
    adios_select_method(group, "MPI", "", "");
    EXPECT(adios_open(&file, "g", "x.bp", "z", MPI_COMM_WORLD), err_invalid_file_mode);
    EXPECT(adios_open(&file, "g", "no/x.bp", "w", MPI_COMM_WORLD), err_file_open_error);
    EXPECT(adios_write(file, "line", line), err_invalid_file_pointer);
    EXPECT(adios_open(&file, "g", "x.bp", "w", MPI_COMM_WORLD), 0);
    EXPECT(adios_write(file, "line", line), err_invalid_var_as_dimension);
    adios_write(file, "first", &(int){3});
    EXPECT(adios_write(file, "line", line), err_out_of_bound);
    adios_write(file, "first", &(int){1});
    EXPECT(adios_write(file, "line", NULL), err_invalid_data);
    EXPECT(adios_write(file, "line", line), 0);
    EXPECT(adios_close(file), 0);
    EXPECT(adios_close(file), err_invalid_file_pointer);
    EXPECT(adios_open(&file, "g", "x.bp", "w", MPI_COMM_WORLD), 0);
    adios_write(file, "first", &(int){0});
    EXPECT(adios_finalize(0), err_invalid_file_pointer);
}

int main(void)
{
    write_with_mistakes();
    int line[] = {-1, -1, -1, -1, -1};
    ADIOS_FILE *file = adios_read_open_file("x.bp", ADIOS_READ_METHOD_BP, MPI_COMM_WORLD);
    adios_schedule_read(file, NULL, "line", 0, 1, line);
    EXPECT(adios_perform_reads(file, 1), 0);
    fprintf(stderr, "read %d %d %d %d %d\n", line[0], line[1], line[2], line[3], line[4]);
    ADIOS_SELECTION *outside = adios_selection_boundingbox(1, &(uint64_t){4}, &(uint64_t){2});
    adios_schedule_read(file, outside, "line", 0, 1, line);
    adios_selection_delete(outside);
    EXPECT(adios_perform_reads(file, 1), err_out_of_bound);
    make_refused_calls(file);
    return adios_read_close(file) || adios_read_finalize_method(ADIOS_READ_METHOD_BP);
}
