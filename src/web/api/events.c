/* Live updates, as server-sent events. */
#include "web/api/collections.h"
#include "web/api/files.h"
#include "web/api/routes.h"
#include "web/server/history.h"
#include "web/server/watch.h"

#define HEARTBEAT 3.0 /* seconds. Only a write finds that the client has gone */

typedef struct listener {
    viewer_t viewer;
    follower_t follower;
} listener_t;

static weir_status_t next_events(void *state, weir_buffer_t *out)
{
    listener_t *listener = state;
    follower_wait(&listener->follower, HEARTBEAT, out);
    if (site.stopping || viewer_is_stale(&listener->viewer)) {
        weir_buffer_clear(out);
        return WEIR_END;
    }
    if (out->size == 0)
        buffer_print(out, ":\n\n");
    return WEIR_OK;
}

static void close_listener(void *state, weir_status_t outcome)
{
    listener_t *listener = state;
    (void)outcome;
    follower_free(&listener->follower);
    viewer_free(&listener->viewer);
    free(listener);
}

static weir_status_t follow(listener_t *listener, const char *kind, const char *name)
{
    const viewer_t *viewer = &listener->viewer;
    dataset_t dataset;
    path_t path;
    const char *id = name;
    if (strcmp(kind, "data") == 0) {
        TRY(dataset_find_for(viewer, &dataset, name));
        id = dataset.id.s;
    } else if (strcmp(kind, "run") == 0) {
        TRY(run_find_for(viewer, name, &path));
        id = path.s;
    } else if (strcmp(kind, "file") == 0) {
        TRY(file_find_for(viewer, name, &path));
        id = site_relative(path.s);
    } else if (strcmp(name, "runs") != 0) {
        TRY(collection_check_for(viewer, name));
    }
    return follower_add(&listener->follower, kind, id, name);
}

static weir_status_t get_events(request_t *request)
{
    listener_t *listener = calloc(1, sizeof *listener);
    if (!listener)
        return fail_memory();
    listener->viewer = viewer_copy(&request->viewer);
    for (size_t i = 0; i < request->parameter_count; i++) {
        weir_status_t status =
            follow(listener, request->parameters[i].key, request->parameters[i].value);
        if (status != WEIR_OK) {
            close_listener(listener, status);
            return status;
        }
    }
    return reply_stream(request, "text/event-stream",
                        (producer_t){next_events, close_listener, listener, 0, 0});
}

const route_t event_routes[] = {
    {"GET", "events", ROLE_READ, "data run file list ...", get_events, LOAD_LIGHT},
    {0},
};
