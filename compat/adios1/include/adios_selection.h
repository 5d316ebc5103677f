/* Which elements to read. A box and a block keep copies of their numbers; a list of points refers
 * to the caller's until the read is scheduled. */
#ifndef WEIR_ADIOS_SELECTION_H
#define WEIR_ADIOS_SELECTION_H

#include <stdint.h>

#include "adios_version.h"

typedef struct ADIOS_SELECTION_STRUCT ADIOS_SELECTION;

enum ADIOS_SELECTION_TYPE {
    ADIOS_SELECTION_BOUNDINGBOX,
    ADIOS_SELECTION_POINTS,
    ADIOS_SELECTION_WRITEBLOCK,
    ADIOS_SELECTION_AUTO
};

typedef struct {
    int ndim;
    uint64_t *start, *count;
} ADIOS_SELECTION_BOUNDINGBOX_STRUCT;

typedef struct {
    int ndim;
    int _free_points_on_delete;
    uint64_t npoints;
    uint64_t *points;
    /* A box or block that the points are relative to. With ndim 1 they count its elements. */
    ADIOS_SELECTION *container_selection;
} ADIOS_SELECTION_POINTS_STRUCT;

typedef struct {
    int index;
    int is_absolute_index;   /* it counts the blocks of all steps */
    int is_sub_pg_selection; /* only `nelements` from `element_offset` */
    uint64_t element_offset, nelements;
} ADIOS_SELECTION_WRITEBLOCK_STRUCT;

typedef struct {
    char *hints;
} ADIOS_SELECTION_AUTO_STRUCT;

struct ADIOS_SELECTION_STRUCT {
    enum ADIOS_SELECTION_TYPE type;
    union {
        ADIOS_SELECTION_BOUNDINGBOX_STRUCT bb;
        ADIOS_SELECTION_POINTS_STRUCT points;
        ADIOS_SELECTION_WRITEBLOCK_STRUCT block;
        ADIOS_SELECTION_AUTO_STRUCT autosel;
    } u;
};

WEIR_ADIOS1_API ADIOS_SELECTION *adios_selection_boundingbox(int ndim, const uint64_t *start,
                                                             const uint64_t *count);
WEIR_ADIOS1_API ADIOS_SELECTION *adios_selection_points(int ndim, uint64_t npoints,
                                                        const uint64_t *points);
WEIR_ADIOS1_API ADIOS_SELECTION *adios_selection_points_1DtoND(ADIOS_SELECTION *points_in_box,
                                                               int global);
WEIR_ADIOS1_API ADIOS_SELECTION *adios_selection_writeblock(int index);
/* Reading with this is refused, as it is by ADIOS's BP method. */
WEIR_ADIOS1_API ADIOS_SELECTION *adios_selection_auto(char *hints);
WEIR_ADIOS1_API void adios_selection_delete(ADIOS_SELECTION *selection);

#endif
