/* Blocks by their number among all steps; and calls about transformed bytes, which are refused. */
#ifndef WEIR_ADIOS_READ_EXT_H
#define WEIR_ADIOS_READ_EXT_H

#include "adios_read_v2.h"

WEIR_ADIOS1_API ADIOS_SELECTION *
adios_selection_writeblock_bounded(int index, uint64_t first, uint64_t count, int within_step);
WEIR_ADIOS1_API int adios_get_absolute_writeblock_index(const ADIOS_VARINFO *info, int index,
                                                        int step);

typedef const void *data_view_t;
WEIR_ADIOS1_API const data_view_t LOGICAL_DATA_VIEW;
WEIR_ADIOS1_API const data_view_t PHYSICAL_DATA_VIEW;
/* Only the logical view is taken. */
WEIR_ADIOS1_API data_view_t adios_read_set_data_view(ADIOS_FILE *file, data_view_t view);

typedef int adios_transform_type_t;
WEIR_ADIOS1_API const adios_transform_type_t NO_TRANSFORM;

typedef struct {
    const void *content;
    uint64_t length;
} ADIOS_TRANSFORM_METADATA;

typedef struct {
    int varid, sum_nblocks;
    adios_transform_type_t transform_type;
    int should_free_transform_metadata;
    ADIOS_TRANSFORM_METADATA *transform_metadatas;
} ADIOS_VARTRANSFORM;

typedef struct {
    int timestep, blockidx, blockidx_in_timestep;
    ADIOS_SELECTION *pg_bounds_sel, *intersection_sel;
} ADIOS_PG_INTERSECTION;

typedef struct {
    ADIOS_PG_INTERSECTION *intersections;
    int npg;
} ADIOS_PG_INTERSECTIONS;

WEIR_ADIOS1_API ADIOS_VARTRANSFORM *adios_inq_var_transform(const ADIOS_FILE *file,
                                                            const ADIOS_VARINFO *info);
WEIR_ADIOS1_API void adios_free_var_transform(ADIOS_VARTRANSFORM *transform);
WEIR_ADIOS1_API adios_transform_type_t adios_get_transform_type_by_uid(const char *name);
WEIR_ADIOS1_API ADIOS_PG_INTERSECTIONS *
adios_find_intersecting_pgs(const ADIOS_FILE *file, int id, const ADIOS_SELECTION *selection,
                            int first_step, int steps);
WEIR_ADIOS1_API void adios_free_pg_intersections(ADIOS_PG_INTERSECTIONS **intersections);
WEIR_ADIOS1_API int adios_read_get_dimension_order(ADIOS_FILE *file);

#endif
