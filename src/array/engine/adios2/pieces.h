/* Writing the values of a variable. */
#ifndef WEIR_ADIOS2_PIECES_H
#define WEIR_ADIOS2_PIECES_H

#include "plugin.h"

/* Set the first two, and zero the rest. free(whole.data) frees it. */
typedef struct putter {
    adios2_engine *engine;
    int version;
    parcel_t whole;
    uint64_t buffered;
} putter_t;

weir_status_t pieces_put(putter_t *putter, funnel_t *funnel, const weir_variable_t *variable,
                         adios2_variable *stored);

#endif
