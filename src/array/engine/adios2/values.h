/* Reading the values of a variable. */
#ifndef WEIR_ADIOS2_VALUES_H
#define WEIR_ADIOS2_VALUES_H

#include "walk.h"

/* `room` is for pieces that cannot be read straight into their place. */
weir_status_t values_read(place_t *place, const weir_transfer_t *transfer, parcel_t *room);

#endif
