/* The list of runs and data sets, and what each run did. */
#include "web/api/routes.h"
#include "web/server/catalog.h"
#include "web/server/history.h"

/* Removes the rows that the viewer may not see, or did not ask for. */
static void sift(const request_t *request, json_t *rows,
                 weir_status_t (*check)(const viewer_t *viewer, const char *id))
{
    const char *wanted = parameter(request, "q");
    for (size_t i = json_array_size(rows); i-- > 0;) {
        const char *id = field_text(json_array_get(rows, i), "id");
        if (!id || (wanted && !strcasestr(id, wanted)) || check(&request->viewer, id) != WEIR_OK)
            json_array_remove(rows, i);
    }
}

static weir_status_t get_runs(request_t *request)
{
    json_t *catalog = catalog_runs();
    sift(request, json_object_get(catalog, "runs"), viewer_check_run);
    sift(request, json_object_get(catalog, "datasets"), viewer_check_data);
    return reply_json(request, catalog);
}

const route_t run_routes[] = {
    {"GET", "runs", ROLE_READ, "q", get_runs, true},
    {0},
};
