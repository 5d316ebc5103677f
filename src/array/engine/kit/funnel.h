/* Rank 0 puts a variable together one tile at a time, so its memory does not grow with the data. */
#ifndef WEIR_KIT_FUNNEL_H
#define WEIR_KIT_FUNNEL_H

#include "courier.h"
#include "element.h"

typedef struct funnel {
    courier_t courier;
    weir_catalog_t *catalog; /* in which the step was decoded */
    parcel_t tile;
} funnel_t;

/* Tiles are runs of the array, and serve as its chunks in the file. */
typedef struct tiling {
    uint64_t count[WEIR_MAX_DIMS];
    uint64_t bytes, all_bytes; /* of one tile, and of them all */
    uint64_t steps;            /* that share a chunk, since very small ones would waste room */
} tiling_t;

tiling_t tiling_for(weir_type_t type, int ndim, const uint64_t *shape);

typedef struct pour {
    const weir_variable_t *variable; /* with no blocks, all is filled */
    const weir_block_t *block;       /* of a local array */
    element_t fill;
    bool sparse; /* tiles that nobody wrote are left out */
    /* A string's data is its text. */
    weir_status_t (*sink)(void *context, const uint64_t *start, const uint64_t *count,
                          const void *data);
    void *context;
    bool has_gap; /* the result: some element is in no block */
} pour_t;

/* Hands the sink each tile of a variable, or of one block. */
weir_status_t funnel_pour(funnel_t *funnel, pour_t *pour);

/* Lends the value of a scalar or string until the funnel's next use. */
weir_status_t funnel_scalar(funnel_t *funnel, const weir_variable_t *variable, const void **data);

#endif
