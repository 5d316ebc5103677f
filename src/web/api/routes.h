/* The routes of docs/dashboard/api.md. Each file of this folder has a table of some. */
#ifndef WEIR_WEB_API_ROUTES_H
#define WEIR_WEB_API_ROUTES_H

#include "web/server/request.h"

/* A row of a table that ends with a NULL method. */
typedef struct route {
    const char *method;
    const char *path;       /* after /api/. One that ends in a slash goes on with an item's id */
    role_t role;            /* the least that may use it */
    const char *parameters; /* parted by blanks. With "..." they may repeat */
    weir_status_t (*handle)(request_t *request);
    load_t load;
} route_t;

extern const route_t analysis_routes[], collection_routes[], download_routes[], event_routes[],
    file_routes[], lineage_routes[], machine_routes[], run_routes[], series_routes[],
    value_routes[], variable_routes[], workflow_routes[];

weir_status_t route_find(request_t *request, const route_t **route);

#endif
