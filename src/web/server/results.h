/* The results of shared scripts that a collaborator may see: those of each analysis that read only
 * what their token covers.
 *
 * An analysis's item has "origins": for each data set or file that it read, a list of that name and
 * of the runs that had written it. A token must cover one name of every list. */
#ifndef WEIR_WEB_SERVER_RESULTS_H
#define WEIR_WEB_SERVER_RESULTS_H

#include "web/server/json.h"

/* One list of "origins", as things stand now. */
json_t *results_origin_of(const char *name);

/* The run of such an analysis in whose folder `name` lies, or "". `shared` is the token's list of
 * runs and data sets. `memory` starts as an empty object, and saves reading the store again. */
path_t results_run_around(json_t *memory, const json_t *shared, const char *name);

/* Whether the scripts or analyses have changed since `memory` was filled. */
bool results_are_stale(const json_t *memory);

#endif
