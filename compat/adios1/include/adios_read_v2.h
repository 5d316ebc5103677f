/* Reading, as in ADIOS 1.13. Errors and threads are as in adios.h; a pointer is NULL on failure. */
#ifndef WEIR_ADIOS_READ_V2_H
#define WEIR_ADIOS_READ_V2_H

#include <inttypes.h>

#include "adios_error.h"
#include "adios_link.h"
#include "adios_mpi.h"
#include "adios_schema.h"
#include "adios_selection.h"
#include "adios_types.h"

enum ADIOS_READ_METHOD {
    ADIOS_READ_METHOD_BP = 0,
    ADIOS_READ_METHOD_BP_AGGREGATE = 1,
    ADIOS_READ_METHOD_DATASPACES = 3,
    ADIOS_READ_METHOD_DIMES = 4,
    ADIOS_READ_METHOD_FLEXPATH = 5,
    ADIOS_READ_METHOD_ICEE = 6
};

/* The current step of a stream is always held, so all three are alike. */
enum ADIOS_LOCKMODE { ADIOS_LOCKMODE_NONE, ADIOS_LOCKMODE_CURRENT, ADIOS_LOCKMODE_ALL };

typedef struct _ADIOS_FILE {
    uint64_t fh;
    int nvars;
    char **var_namelist;
    int nattrs;
    char **attr_namelist;
    int nmeshes;
    char **mesh_namelist;
    int nlinks;
    char **link_namelist;
    int current_step, last_step, is_streaming;
    char *path;
    int endianness, version;
    uint64_t file_size;
    void *internal_data;
} ADIOS_FILE;

/* Each figure of a complex variable is three doubles: of the magnitude, and of the two parts. */
typedef struct _ADIOS_VARSTAT {
    void *min, *max;
    double *avg, *std_dev;
    struct ADIOS_STAT_STEP {
        void **mins, **maxs;
        double **avgs, **std_devs;
    } * steps;
    struct ADIOS_STAT_BLOCK {
        void **mins, **maxs;
        double **avgs, **std_devs;
    } * blocks;
    /* There is one more bin than there are breaks. */
    struct ADIOS_HIST {
        uint32_t num_breaks;
        double max, min;
        double *breaks;
        uint32_t **frequencies; /* of each step */
        uint32_t *gfrequencies;
    } * histogram;
} ADIOS_VARSTAT;

typedef struct _ADIOS_VARBLOCK {
    uint64_t *start, *count;
    uint32_t process_id;
    uint32_t time_index; /* from 1 */
} ADIOS_VARBLOCK;

enum var_centering { point = 1, cell };

typedef struct _ADIOS_VARMESH {
    int meshid;
    enum var_centering centering;
} ADIOS_VARMESH;

typedef struct _ADIOS_VARINFO {
    int varid;
    enum ADIOS_DATATYPES type;
    int ndim;
    uint64_t *dims; /* in its first step; of a local array, those of its first block */
    int nsteps;
    void *value; /* of a scalar */
    int global;
    int *nblocks; /* in each step */
    int sum_nblocks;
    int nattrs;
    int *attr_ids;
    ADIOS_VARSTAT *statistics; /* NULL, as the next two are, until asked for */
    ADIOS_VARBLOCK *blockinfo;
    ADIOS_VARMESH *meshinfo;
} ADIOS_VARINFO;

typedef struct _ADIOS_VARCHUNK {
    int varid;
    enum ADIOS_DATATYPES type;
    int from_steps, nsteps;
    ADIOS_SELECTION *sel;
    void *data;
} ADIOS_VARCHUNK;

typedef struct {
    int nmethods;
    char **name;
    enum ADIOS_READ_METHOD *methodID;
} ADIOS_AVAILABLE_READ_METHODS;

WEIR_ADIOS1_API int adios_read_init_method(enum ADIOS_READ_METHOD method, MPI_Comm comm,
                                           const char *parameters);
WEIR_ADIOS1_API int adios_read_finalize_method(enum ADIOS_READ_METHOD method);
WEIR_ADIOS1_API ADIOS_AVAILABLE_READ_METHODS *adios_available_read_methods(void);
WEIR_ADIOS1_API void adios_available_read_methods_free(ADIOS_AVAILABLE_READ_METHODS *methods);

/* One step at a time. Opening, advancing, releasing and closing are collective. */
WEIR_ADIOS1_API ADIOS_FILE *adios_read_open(const char *name, enum ADIOS_READ_METHOD method,
                                            MPI_Comm comm, enum ADIOS_LOCKMODE lock, float timeout);
#define adios_read_open_stream adios_read_open
WEIR_ADIOS1_API int adios_advance_step(ADIOS_FILE *file, int newest, float timeout);
WEIR_ADIOS1_API void adios_release_step(ADIOS_FILE *file);
/* All the steps of a file. Of a stream, or by a staging method, each open gives the next step. */
WEIR_ADIOS1_API ADIOS_FILE *adios_read_open_file(const char *name, enum ADIOS_READ_METHOD method,
                                                 MPI_Comm comm);
WEIR_ADIOS1_API int adios_read_close(ADIOS_FILE *file);

WEIR_ADIOS1_API int adios_get_grouplist(ADIOS_FILE *file, char ***names);
WEIR_ADIOS1_API int adios_group_view(ADIOS_FILE *file, int group);
WEIR_ADIOS1_API void adios_print_fileinfo(ADIOS_FILE *file);

WEIR_ADIOS1_API ADIOS_VARINFO *adios_inq_var(ADIOS_FILE *file, const char *name);
WEIR_ADIOS1_API ADIOS_VARINFO *adios_inq_var_byid(ADIOS_FILE *file, int id);
WEIR_ADIOS1_API int adios_inq_var_blockinfo(ADIOS_FILE *file, ADIOS_VARINFO *info);
/* A figure that a BP file does not store is NULL. Other locations give all but the histogram. */
WEIR_ADIOS1_API int adios_inq_var_stat(ADIOS_FILE *file, ADIOS_VARINFO *info, int of_steps,
                                       int of_blocks);
WEIR_ADIOS1_API int adios_inq_var_meshinfo(ADIOS_FILE *file, ADIOS_VARINFO *info);
WEIR_ADIOS1_API void adios_free_varinfo(ADIOS_VARINFO *info);

/* The caller frees *data. */
WEIR_ADIOS1_API int adios_get_attr(ADIOS_FILE *file, const char *name, enum ADIOS_DATATYPES *type,
                                   int *bytes, void **data);
WEIR_ADIOS1_API int adios_get_attr_byid(ADIOS_FILE *file, int id, enum ADIOS_DATATYPES *type,
                                        int *bytes, void **data);

WEIR_ADIOS1_API ADIOS_MESH *adios_inq_mesh_byid(ADIOS_FILE *file, int id);
WEIR_ADIOS1_API int adios_complete_meshinfo(ADIOS_FILE *file, ADIOS_FILE *mesh_file,
                                            ADIOS_MESH *mesh);
WEIR_ADIOS1_API void adios_free_meshinfo(ADIOS_MESH *mesh);

WEIR_ADIOS1_API int adios_schedule_read(const ADIOS_FILE *file, const ADIOS_SELECTION *selection,
                                        const char *name, int first_step, int steps, void *data);
WEIR_ADIOS1_API int adios_schedule_read_byid(const ADIOS_FILE *file,
                                             const ADIOS_SELECTION *selection, int id,
                                             int first_step, int steps, void *data);
WEIR_ADIOS1_API int adios_schedule_read_param(const ADIOS_FILE *file,
                                              const ADIOS_SELECTION *selection, const char *name,
                                              int first_step, int steps, const char *parameter,
                                              void *data);
WEIR_ADIOS1_API int adios_schedule_read_byid_param(const ADIOS_FILE *file,
                                                   const ADIOS_SELECTION *selection, int id,
                                                   int first_step, int steps, const char *parameter,
                                                   void *data);
WEIR_ADIOS1_API int adios_perform_reads(const ADIOS_FILE *file, int blocking);
/* Does one scheduled read; or, if that has no buffer, one step of it. */
WEIR_ADIOS1_API int adios_check_reads(const ADIOS_FILE *file, ADIOS_VARCHUNK **chunk);
WEIR_ADIOS1_API void adios_free_chunk(ADIOS_VARCHUNK *chunk);

WEIR_ADIOS1_API const char *adios_type_to_string(enum ADIOS_DATATYPES type);
WEIR_ADIOS1_API int adios_type_size(enum ADIOS_DATATYPES type, const void *data);

/* Refused. */
WEIR_ADIOS1_API ADIOS_LINK *adios_inq_link_byid(ADIOS_FILE *file, int id);
WEIR_ADIOS1_API void adios_free_linkinfo(ADIOS_LINK *link);
WEIR_ADIOS1_API void adios_reset_dimension_order(ADIOS_FILE *file, int is_fortran);
WEIR_ADIOS1_API double adios_stat_cor(ADIOS_VARINFO *x, ADIOS_VARINFO *y, const char *figure,
                                      uint32_t first, uint32_t last, uint32_t lag);
WEIR_ADIOS1_API double adios_stat_cov(ADIOS_VARINFO *x, ADIOS_VARINFO *y, const char *figure,
                                      uint32_t first, uint32_t last, uint32_t lag);

#include "adios_read_ext.h"

#endif
