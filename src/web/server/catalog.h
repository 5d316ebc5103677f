/* What lies under the root: runs, data sets and workflows. */
#ifndef WEIR_WEB_SERVER_CATALOG_H
#define WEIR_WEB_SERVER_CATALOG_H

#include "web/server/json.h"

/* {"runs", "datasets", "truncated"}, as the owner sees them. */
json_t *catalog_runs(void);

/* {"workflows": [{"path", "modified"}], "truncated"} */
json_t *catalog_workflows(void);

/* The paths of all the runs' folders. */
json_t *catalog_run_folders(void);

#endif
