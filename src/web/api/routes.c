#include "web/api/routes.h"

enum { API_VERSION = 1 };

static weir_status_t get_session(request_t *request)
{
    const viewer_t *viewer = &request->viewer;
    return reply_json(request, OBJECT("api", json_integer(API_VERSION), "version",
                                      json_string(weir_version()), "role",
                                      json_string(role_name(viewer->role)), "name",
                                      text_json(viewer_name(viewer)), "folder",
                                      text_json(viewer->role == ROLE_OWNER ? site.root.s : NULL),
                                      "host", text_json(site.host)));
}

static const route_t session_routes[] = {{"GET", "session", ROLE_READ, "", get_session, LOAD_LIGHT},
                                         {0}};

static const route_t *const tables[] = {
    session_routes, analysis_routes, collection_routes, download_routes, event_routes,
    file_routes,    lineage_routes,  machine_routes,    run_routes,      series_routes,
    value_routes,   variable_routes, workflow_routes};

weir_status_t route_find(request_t *request, const route_t **found)
{
    const char *path = after_prefix(request->url, "/api/");
    bool is_known = false;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const route_t *route = tables[i]; route->method; route++) {
            const char *rest = after_prefix(path, route->path);
            if (!rest || (rest[-1] == '/') != (*rest != '\0'))
                continue;
            is_known = true;
            *found = route;
            if (strcmp(route->method, request->method) == 0)
                return WEIR_OK;
        }
    if (!is_known)
        return fail(WEIR_NOT_FOUND, "there is no route %.100s", request->url);
    request->code = MHD_HTTP_METHOD_NOT_ALLOWED;
    return fail(WEIR_INVALID, "%.100s takes no %.20s", request->url, request->method);
}
