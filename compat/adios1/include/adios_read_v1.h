/* Reading, as in ADIOS 1.3 and before. The steps of a variable that has several are its slowest
 * dimension. Of a stream, or by a staging method, each adios_fopen() gives the next step. */
#ifndef WEIR_ADIOS_READ_V1_H
#define WEIR_ADIOS_READ_V1_H

#include <stdint.h>

#include "adios_error.h"
#include "adios_mpi.h"
#include "adios_types.h"

typedef struct {
    uint64_t fh;
    int groups_count, vars_count, attrs_count;
    int tidx_start, ntimesteps;
    int version;
    uint64_t file_size;
    int endianness;
    char **group_namelist;
    void *internal_data;
} ADIOS_FILE_V1;

typedef struct {
    uint64_t gh;
    int grpid;
    int vars_count;
    char **var_namelist;
    int attrs_count;
    char **attr_namelist;
    ADIOS_FILE_V1 *fp;
    int timestep, lasttimestep;
} ADIOS_GROUP_V1;

typedef struct {
    int grpid, varid;
    enum ADIOS_DATATYPES type;
    int ndim;
    uint64_t *dims;
    int timedim; /* or -1 */
    int characteristics_count;
    void *value;
    void *gmin, *gmax;
    double *gavg, *gstd_dev;
    void **mins, **maxs; /* of each step */
    double **avgs, **std_devs;
    struct ADIOS_HIST_V1 {
        uint32_t num_breaks;
        double max, min;
        double *breaks;
        uint32_t **frequenciess;
        uint32_t *gfrequencies;
    } * hist;
    void *internal_data;
} ADIOS_VARINFO_V1;

typedef struct {
    uint64_t *start, *count;
} ADIOS_VARBLOCK_V1;

enum ADIOS_READ_METHOD_V1 {
    ADIOS_READ_METHOD_BP_V1 = 0,
    ADIOS_READ_METHOD_BP_STAGED_V1 = 1,
    ADIOS_READ_METHOD_BP_AGGREGATE_V1 = 1,
    ADIOS_READ_METHOD_HDF5_V1 = 2,
    ADIOS_READ_METHOD_DART_V1 = 3,
    ADIOS_READ_METHOD_DIMES_V1 = 4,
    ADIOS_READ_METHOD_NSSI_V1 = 5,
    ADIOS_READ_METHOD_DATATAP_V1 = 6,
    ADIOS_READ_METHOD_BP_STAGED1_V1 = 7
};

WEIR_ADIOS1_API int adios_set_read_method_v1(enum ADIOS_READ_METHOD_V1 method);
/* Weir tells its readers apart by itself, so this changes nothing. */
WEIR_ADIOS1_API int adios_set_application_id(int id);
WEIR_ADIOS1_API int adios_read_init_v1(MPI_Comm comm);
WEIR_ADIOS1_API int adios_read_finalize_v1(void);

WEIR_ADIOS1_API ADIOS_FILE_V1 *adios_fopen_v1(const char *name, MPI_Comm comm);
WEIR_ADIOS1_API int adios_fclose_v1(ADIOS_FILE_V1 *file);
WEIR_ADIOS1_API ADIOS_GROUP_V1 *adios_gopen_v1(ADIOS_FILE_V1 *file, const char *name);
WEIR_ADIOS1_API ADIOS_GROUP_V1 *adios_gopen_byid_v1(ADIOS_FILE_V1 *file, int id);
WEIR_ADIOS1_API int adios_gclose_v1(ADIOS_GROUP_V1 *group);
WEIR_ADIOS1_API void adios_print_fileinfo_v1(ADIOS_FILE_V1 *file);
WEIR_ADIOS1_API void adios_print_groupinfo(ADIOS_GROUP_V1 *group);

WEIR_ADIOS1_API ADIOS_VARINFO_V1 *adios_inq_var_v1(ADIOS_GROUP_V1 *group, const char *name);
WEIR_ADIOS1_API ADIOS_VARINFO_V1 *adios_inq_var_byid_v1(ADIOS_GROUP_V1 *group, int id);
WEIR_ADIOS1_API void adios_free_varinfo_v1(ADIOS_VARINFO_V1 *info);

/* These give the bytes read, or a negative code. `block` counts the blocks of all steps. */
WEIR_ADIOS1_API int64_t adios_read_var_v1(ADIOS_GROUP_V1 *group, const char *name,
                                          const uint64_t *start, const uint64_t *count, void *data);
WEIR_ADIOS1_API int64_t adios_read_var_byid_v1(ADIOS_GROUP_V1 *group, int id, const uint64_t *start,
                                               const uint64_t *count, void *data);
WEIR_ADIOS1_API int64_t adios_read_local_var_v1(ADIOS_GROUP_V1 *group, const char *name, int block,
                                                const uint64_t *start, const uint64_t *count,
                                                void *data);

WEIR_ADIOS1_API int adios_get_attr_v1(ADIOS_GROUP_V1 *group, const char *name,
                                      enum ADIOS_DATATYPES *type, int *bytes, void **data);
WEIR_ADIOS1_API int adios_get_attr_byid_v1(ADIOS_GROUP_V1 *group, int id,
                                           enum ADIOS_DATATYPES *type, int *bytes, void **data);
WEIR_ADIOS1_API const char *adios_type_to_string_v1(enum ADIOS_DATATYPES type);
WEIR_ADIOS1_API int adios_type_size_v1(enum ADIOS_DATATYPES type, const void *data);

/* Refused. */
WEIR_ADIOS1_API void adios_reset_dimension_order_v1(ADIOS_FILE_V1 *file, int is_fortran);
WEIR_ADIOS1_API double adios_stat_cor_v1(ADIOS_VARINFO_V1 *x, ADIOS_VARINFO_V1 *y,
                                         const char *figure, uint32_t first, uint32_t last,
                                         uint32_t lag);
WEIR_ADIOS1_API double adios_stat_cov_v1(ADIOS_VARINFO_V1 *x, ADIOS_VARINFO_V1 *y,
                                         const char *figure, uint32_t first, uint32_t last,
                                         uint32_t lag);

/* A program uses all this without the suffix. The library, which has both forms, does not. */
#ifndef WEIR_ADIOS1_LIBRARY
#define err_end_of_file err_end_of_stream
#define ADIOS_FILE ADIOS_FILE_V1
#define ADIOS_GROUP ADIOS_GROUP_V1
#define ADIOS_HIST ADIOS_HIST_V1
#define ADIOS_READ_METHOD ADIOS_READ_METHOD_V1
#define ADIOS_READ_METHOD_BP ADIOS_READ_METHOD_BP_V1
#define ADIOS_READ_METHOD_BP_AGGREGATE ADIOS_READ_METHOD_BP_AGGREGATE_V1
#define ADIOS_READ_METHOD_BP_STAGED ADIOS_READ_METHOD_BP_STAGED_V1
#define ADIOS_READ_METHOD_BP_STAGED1 ADIOS_READ_METHOD_BP_STAGED1_V1
#define ADIOS_READ_METHOD_DART ADIOS_READ_METHOD_DART_V1
#define ADIOS_READ_METHOD_DATATAP ADIOS_READ_METHOD_DATATAP_V1
#define ADIOS_READ_METHOD_DIMES ADIOS_READ_METHOD_DIMES_V1
#define ADIOS_READ_METHOD_HDF5 ADIOS_READ_METHOD_HDF5_V1
#define ADIOS_READ_METHOD_NSSI ADIOS_READ_METHOD_NSSI_V1
#define ADIOS_VARBLOCK ADIOS_VARBLOCK_V1
#define ADIOS_VARINFO ADIOS_VARINFO_V1
#define adios_fclose adios_fclose_v1
#define adios_fopen adios_fopen_v1
#define adios_free_varinfo adios_free_varinfo_v1
#define adios_gclose adios_gclose_v1
#define adios_get_attr adios_get_attr_v1
#define adios_get_attr_byid adios_get_attr_byid_v1
#define adios_gopen adios_gopen_v1
#define adios_gopen_byid adios_gopen_byid_v1
#define adios_inq_var adios_inq_var_v1
#define adios_inq_var_byid adios_inq_var_byid_v1
#define adios_print_fileinfo adios_print_fileinfo_v1
#define adios_read_finalize adios_read_finalize_v1
#define adios_read_init adios_read_init_v1
#define adios_read_local_var adios_read_local_var_v1
#define adios_read_var adios_read_var_v1
#define adios_read_var_byid adios_read_var_byid_v1
#define adios_reset_dimension_order adios_reset_dimension_order_v1
#define adios_set_read_method adios_set_read_method_v1
#define adios_stat_cor adios_stat_cor_v1
#define adios_stat_cov adios_stat_cov_v1
#define adios_type_size adios_type_size_v1
#define adios_type_to_string adios_type_to_string_v1
#endif

#endif
