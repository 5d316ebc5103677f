/* Writing, as in ADIOS 1.13. With -DWEIR_ADIOS_1_2 the calls take the forms of ADIOS 1.2.
 *
 * A call gives 0, or a code of adios_error.h, which it also leaves in adios_errno. It is described
 * here only where it differs from ADIOS. One thread at a time may make these calls. */
#ifndef WEIR_ADIOS_H
#define WEIR_ADIOS_H

#include <stdint.h>

#include "adios_error.h"
#include "adios_mpi.h"
#include "adios_types.h"

WEIR_ADIOS1_API int adios_init(const char *xml, MPI_Comm comm);
WEIR_ADIOS1_API int adios_init_noxml(MPI_Comm comm);
WEIR_ADIOS1_API int adios_is_initialized(void);
/* Ends every stream. It waits for their readers to take the steps. */
WEIR_ADIOS1_API int adios_finalize(int rank);

/* From an open to its close is one step. */
WEIR_ADIOS1_API int adios_open(int64_t *file, const char *group, const char *name, const char *mode,
                               MPI_Comm comm);
WEIR_ADIOS1_API int adios_group_size(int64_t file, uint64_t data_bytes, uint64_t *total_bytes);
WEIR_ADIOS1_API int adios_write(int64_t file, const char *name, const void *data);
WEIR_ADIOS1_API int adios_write_byid(int64_t file, int64_t variable, const void *data);
WEIR_ADIOS1_API int adios_get_write_buffer(int64_t file, const char *name, uint64_t *bytes,
                                           void **buffer);
WEIR_ADIOS1_API int adios_read(int64_t file, const char *name, void *buffer, uint64_t bytes);
WEIR_ADIOS1_API int adios_set_path(int64_t file, const char *path);
WEIR_ADIOS1_API int adios_set_path_var(int64_t file, const char *path, const char *name);
WEIR_ADIOS1_API int adios_close(int64_t file);

/* Hints that schedule staging, and async=on, under which adios_end_iteration() is collective. */
WEIR_ADIOS1_API int adios_start_calculation(void);
WEIR_ADIOS1_API int adios_stop_calculation(void);
WEIR_ADIOS1_API int adios_end_iteration(void);

/* A BP file stays open, and gets its index only after a rank has written `bytes`. */
WEIR_ADIOS1_API int adios_set_time_aggregation(int64_t group, uint64_t bytes, int64_t sync_group);

/* Weir needs no buffer of this kind, so these two change nothing. */
WEIR_ADIOS1_API int adios_allocate_buffer(enum ADIOS_BUFFER_ALLOC_WHEN when, uint64_t megabytes);
WEIR_ADIOS1_API void adios_set_max_buffer_size(uint64_t megabytes);

WEIR_ADIOS1_API int adios_declare_group(int64_t *group, const char *name, const char *time_index,
                                        enum ADIOS_STATISTICS_FLAG statistics);
WEIR_ADIOS1_API int adios_free_group(int64_t group);
WEIR_ADIOS1_API int adios_select_method(int64_t group, const char *method, const char *parameters,
                                        const char *base_path);
WEIR_ADIOS1_API int64_t adios_define_var(int64_t group, const char *name, const char *path,
                                         enum ADIOS_DATATYPES type, const char *count,
                                         const char *shape, const char *start);
WEIR_ADIOS1_API int adios_delete_vardefs(int64_t group);
WEIR_ADIOS1_API uint64_t adios_expected_var_size(int64_t variable);
WEIR_ADIOS1_API int adios_set_transform(int64_t variable, const char *transform);
WEIR_ADIOS1_API int adios_define_attribute(int64_t group, const char *name, const char *path,
                                           enum ADIOS_DATATYPES type, const char *value,
                                           const char *variable);
WEIR_ADIOS1_API int adios_define_attribute_byvalue(int64_t group, const char *name,
                                                   const char *path, enum ADIOS_DATATYPES type,
                                                   int count, const void *values);
WEIR_ADIOS1_API int adios_delete_attrdefs(int64_t group);

WEIR_ADIOS1_API int adios_define_schema_version(int64_t group, const char *version);
WEIR_ADIOS1_API int adios_define_var_mesh(int64_t group, const char *variable, const char *mesh);
WEIR_ADIOS1_API int adios_define_var_centering(int64_t group, const char *variable,
                                               const char *centering);
WEIR_ADIOS1_API int adios_define_var_timesteps(const char *steps, int64_t group,
                                               const char *variable);
WEIR_ADIOS1_API int adios_define_var_timescale(const char *scale, int64_t group,
                                               const char *variable);
WEIR_ADIOS1_API int adios_define_var_timeseriesformat(const char *digits, int64_t group,
                                                      const char *variable);
WEIR_ADIOS1_API int adios_define_var_hyperslab(const char *slab, int64_t group,
                                               const char *variable);
WEIR_ADIOS1_API int adios_define_mesh_file(int64_t group, const char *mesh, const char *file);
WEIR_ADIOS1_API int adios_define_mesh_group(const char *mesh_group, int64_t group,
                                            const char *mesh);
WEIR_ADIOS1_API int adios_define_mesh_timevarying(const char *varies, int64_t group,
                                                  const char *mesh);
WEIR_ADIOS1_API int adios_define_mesh_timesteps(const char *steps, int64_t group, const char *mesh);
WEIR_ADIOS1_API int adios_define_mesh_timescale(const char *scale, int64_t group, const char *mesh);
WEIR_ADIOS1_API int adios_define_mesh_timeseriesformat(const char *digits, int64_t group,
                                                       const char *mesh);
WEIR_ADIOS1_API int adios_define_mesh_uniform(const char *dimensions, const char *origin,
                                              const char *spacing, const char *maximum,
                                              const char *nspace, int64_t group, const char *mesh);
WEIR_ADIOS1_API int adios_define_mesh_rectilinear(const char *dimensions, const char *coordinates,
                                                  const char *nspace, int64_t group,
                                                  const char *mesh);
WEIR_ADIOS1_API int adios_define_mesh_structured(const char *dimensions, const char *points,
                                                 const char *nspace, int64_t group,
                                                 const char *mesh);
WEIR_ADIOS1_API int adios_define_mesh_unstructured(const char *points, const char *cells,
                                                   const char *cell_counts, const char *cell_types,
                                                   const char *npoints, const char *nspace,
                                                   int64_t group, const char *mesh);

typedef struct {
    int nmethods;
    char **name;
} ADIOS_AVAILABLE_WRITE_METHODS;

WEIR_ADIOS1_API ADIOS_AVAILABLE_WRITE_METHODS *adios_available_write_methods(void);
WEIR_ADIOS1_API void adios_available_write_methods_free(ADIOS_AVAILABLE_WRITE_METHODS *methods);

/* Refused. */
WEIR_ADIOS1_API void adios_timing_write_xml(int64_t file, const char *name);

/* ---- ADIOS 1.2 ---- */

/* A NULL `xml` is adios_init_noxml(), and a NULL `comm` is this process alone. */
WEIR_ADIOS1_API int adios_init_1_2(const char *xml);
WEIR_ADIOS1_API int adios_open_1_2(int64_t *file, const char *group, const char *name,
                                   const char *mode, const void *comm);

#ifdef WEIR_ADIOS_1_2
#define ADIOI_BUFFER_ALLOC_NOW ADIOS_BUFFER_ALLOC_NOW
#define adios_init adios_init_1_2
#define adios_init_noxml() adios_init_1_2(0)
#define adios_open adios_open_1_2
#define adios_define_var(...) (adios_define_var(__VA_ARGS__), adios_errno)
/* The flag for statistics came during 1.2, so it may be absent. */
#define adios_declare_group(...) WEIR_ADIOS1_DECLARE_(__VA_ARGS__, adios_flag_yes, 0)
#define WEIR_ADIOS1_DECLARE_(group, name, time_index, flag, ...)                                   \
    (adios_declare_group)(group, name, time_index, (enum ADIOS_STATISTICS_FLAG)(flag))
#endif

#endif
