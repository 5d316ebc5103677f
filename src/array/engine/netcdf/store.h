/* Rank 0's part: stores whole steps in the file. */
#ifndef WEIR_NETCDF_STORE_H
#define WEIR_NETCDF_STORE_H

#include "plugin.h"

typedef struct store store_t;

weir_status_t store_open(store_t **store, const char *path, const settings_t *settings);

/* A step that is refused leaves the file as it was. After a failure of the file itself, it keeps
 * its committed steps and takes no more. */
weir_status_t store_step(store_t *store, const weir_record_t *record, const weir_bytes_t *parcels,
                         int ranks);

/* Always frees the store. */
weir_status_t store_close(store_t *store, bool finished);

#endif
