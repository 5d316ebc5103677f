/* How the database names a file, stream or pool: "run.weir", "stream:live", "pool:/p/x". A path
 * within the workflow's folder, the root, is relative, so that the folder may be moved. */
#ifndef WEIR_FLOW_PROVENANCE_PLACES_H
#define WEIR_FLOW_PROVENANCE_PLACES_H

#include <limits.h>
#include <sys/stat.h>

#include "base/support.h"

typedef struct place_name {
    char s[PATH_MAX + 16];
} place_name_t;

/* `engine` is NULL for any file. */
place_name_t place_name(const char *root, const char *engine, const char *real_path);

/* Makes an absolute path free of links, as far as its folder exists. `real` has PATH_MAX bytes. */
void place_resolve(const char *path, char *real);

static inline double seconds_of(struct timespec time)
{
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

#endif
