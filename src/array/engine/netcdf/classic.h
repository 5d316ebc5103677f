/* How long a file in a classic format (CDF-1, 2 or 5) should be. libnetcdf reads what is missing
 * from the end as zeros and does not tell where variables lie, so the header is read here too. */
#ifndef WEIR_NETCDF_CLASSIC_H
#define WEIR_NETCDF_CLASSIC_H

#include "plugin.h"

/* All zeros for a file in another format. */
typedef struct extent {
    uint64_t fixed_end;   /* of the last variable that has no records */
    uint64_t record_end;  /* of the first record */
    uint64_t record_size; /* from one record to the next */
} extent_t;

/* Fails with WEIR_CORRUPT if the header is damaged or cut short. */
weir_status_t classic_measure(int fd, const char *path, extent_t *extent);

/* Fails with WEIR_CORRUPT unless the file now holds all of `step`. */
weir_status_t classic_check(int fd, const char *path, const extent_t *extent, uint64_t step);

#endif
