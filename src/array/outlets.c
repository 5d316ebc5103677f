#include "array/outlets.h"

#include <stdlib.h>
#include <string.h>

static bool is_root(const outlets_t *outlets)
{
    return outlets->opened->group.rank == 0;
}

static bool was_visited(const outlets_t *outlets, const location_t *location)
{
    for (size_t i = 0; i < outlets->visited.count; i++)
        if (location_is_same(outlets->visited.items[i], location))
            return true;
    return false;
}

weir_status_t outlets_add(outlets_t *outlets, const location_t *location, outlet_t **result)
{
    if (outlets->total == MOST_DESTINATIONS)
        return fail(WEIR_INVALID, "a writer may have %d destinations open at once",
                    MOST_DESTINATIONS);
    if (was_visited(outlets, location) && !location_append(location))
        return fail(WEIR_INVALID,
                    "%s holds earlier steps of this run, and its format cannot be "
                    "added to; choose another name",
                    location->label);
    outlet_t *outlet = malloc(sizeof *outlet);
    bool has_room = ARRAY_RESERVE(outlets->visited, outlets->visited.count + MOST_DESTINATIONS);
    weir_status_t status =
        group_agree(&outlets->opened->group, outlet && has_room ? WEIR_OK : fail_memory());
    if (status == WEIR_OK && outlet)
        status = outlet_open(outlet, outlets->opened, location, outlets->notes);
    if (status != WEIR_OK || !outlet) {
        free(outlet);
        return failed_with(status);
    }
    outlet->bit = ~outlets->taken_bits & (outlets->taken_bits + 1);
    outlet->is_resting = true;
    outlets->taken_bits |= outlet->bit;
    outlets->meter->is_running |= outlet->engine->remark != NULL;
    constants_welcome(outlets->constants, outlet);
    *result = outlets->items[outlets->total++] = outlet;
    return WEIR_OK;
}

void outlet_set_route(outlet_t *outlet, const route_t *route)
{
    weir_buffer_t bytes = {0};
    route_encode(route, &bytes);
    merge_set_route(&outlet->merge, buffer_contents(&bytes));
    outlet->merge.route.failed |= bytes.failed;
    weir_buffer_free(&bytes);
}

/* A run is not failed for the sake of its profile. `route` is NULL while the outlet stays open. */
static void leave_remark(const outlets_t *outlets, const outlet_t *outlet, const route_t *route)
{
    if (!outlet->engine->remark || !is_root(outlets))
        return;
    remark_t remark = outlets->meter->report;
    remark.profile.first_step = outlet->first_step;
    remark.profile.end_step = outlet->step;
    remark.profile.closed = route != NULL;
    remark.route = route ? *route : (route_t){0};
    weir_buffer_t bytes = {0};
    remark_encode(&remark, &bytes);
    if (weir_buffer_status(&bytes) != WEIR_OK ||
        outlet->engine->remark(outlet->self, buffer_contents(&bytes)) != WEIR_OK)
        (remark.route.kind == ROUTE_HERE ? log_info : log_warning)(
            "%s: cannot record this run's profile and route: %s", outlet->location->label,
            weir_last_error());
    weir_buffer_free(&bytes);
}

weir_status_t outlets_remove(outlets_t *outlets, outlet_t *outlet, bool finished,
                             const route_t *route)
{
    size_t at = 0;
    while (outlets->items[at] != outlet)
        at++;
    memmove((void *)&outlets->items[at], (void *)&outlets->items[at + 1],
            (--outlets->total - at) * sizeof(outlet_t *));
    outlets->count -= at < outlets->count;
    outlets->taken_bits &= ~outlet->bit;
    counters_add(&outlets->counters, &outlet->counters);
    outlets->blocked += outlet->blocked;
    bool has_changed_it = finished || outlet->step > outlet->first_step;
    if (outlet->location->engine->stores && has_changed_it &&
        !was_visited(outlets, outlet->location))
        outlets->visited.items[outlets->visited.count++] = outlet->location;
    if (outlets->heir == outlet)
        outlets_choose_heir(outlets, 0);

    if (route)
        leave_remark(outlets, outlet, route);
    weir_status_t status = outlet_close(outlet, finished);
    free(outlet);
    return status;
}

static bool is_whole(const location_t *location)
{
    return location->every == 1 && !location->vars;
}

void outlets_choose_heir(outlets_t *outlets, uint64_t newcomers)
{
    int best = 0;
    outlets->heir = NULL;
    for (size_t i = 0; i < outlets->count; i++) {
        outlet_t *outlet = outlets->items[i];
        const location_t *location = outlet->location;
        int merit = 1 + 2 * is_whole(location) + ((outlet->bit & newcomers) != 0);
        if ((outlet->engine->remark || location_is_live(location)) && merit > best) {
            best = merit;
            outlets->heir = outlet;
        }
    }
}

/* For a module that fires: a step that lasts, then all of them, and then one that shows at once. */
static int merit_for_firings(const outlet_t *outlet)
{
    const location_t *location = outlet->location;
    if (!location->engine->stores && !location_is_live(location))
        return 0;
    return 1 + 4 * location->engine->stores + 2 * is_whole(location) +
           !outlet->bulletin.is_deferred;
}

void outlets_announce(const outlets_t *outlets)
{
    reporter_t *reporter = outlets->opened->reporter;
    if (!reporter || outlets->count == 0)
        return;
    weir_buffer_t *out = reporter_record(reporter, WEIR_SPOOL_DESTINATIONS);
    const outlet_t *best = outlets->items[0];
    weir_buffer_varint(out, outlets->count);
    for (size_t i = 0; i < outlets->count; i++) {
        const outlet_t *outlet = outlets->items[i];
        weir_buffer_varint(out, outlet->bulletin.place);
        best = merit_for_firings(outlet) > merit_for_firings(best) ? outlet : best;
    }
    weir_buffer_varint(out, best->bulletin.place);
    weir_buffer_text(out, merit_for_firings(best) > 0 ? best->location->readers_name : "");
}

static void measure(outlets_t *outlets, uint64_t commits)
{
    meter_t *meter = outlets->meter;
    meter->mine.seconds[PHASE_BLOCKED] = outlets->blocked;
    for (size_t i = 0; i < outlets->total; i++)
        meter->mine.seconds[PHASE_BLOCKED] += outlets->items[i]->blocked;
    if (meter->is_running)
        (void)meter_report(meter, &outlets->opened->group, commits); /* the last one stands */
}

void outlets_report(outlets_t *outlets, uint64_t commits)
{
    measure(outlets, commits);
    for (size_t i = 0; i < outlets->total; i++)
        leave_remark(outlets, outlets->items[i], NULL);
}

/* A stream stays open while the steps go to a file, so that its readers are still attached if the
 * steps come back. Anything else is closed. */
static weir_status_t forward(outlets_t *outlets, outlet_t *outlet, route_t route, uint64_t commits)
{
    if (!location_is_live(outlet->location)) {
        measure(outlets, commits);
        return outlets_remove(outlets, outlet, true, &route);
    }
    if (!location_is_live(outlets->heir->location))
        route.kind = ROUTE_ELSEWHERE;
    outlet_set_route(outlet, &route);
    failure_t failure = {0};
    bool is_told = failure_keep(&failure, outlet_signpost(outlet)) == WEIR_OK;
    if (!is_told || route.kind == ROUTE_MOVED)
        failure_keep(&failure, outlets_remove(outlets, outlet, is_told, NULL));
    return failure_raise(&failure);
}

void outlets_forward(outlets_t *outlets, uint64_t commits)
{
    const outlet_t *heir = outlets->heir;
    short_text_t writer = process_text();
    route_t route = {outlets->leg, ROUTE_MOVED, heir->step - 1, heir->location->readers_name,
                     writer.s};
    for (size_t i = outlets->total; i > outlets->count; i--)
        if (forward(outlets, outlets->items[i - 1], route, commits) != WEIR_OK && is_root(outlets))
            log_warning("%s", weir_last_error());
}

void outlets_prune(outlets_t *outlets)
{
    for (size_t i = outlets->count; i > 0; i--) {
        outlet_t *outlet = outlets->items[i - 1];
        if (!outlet->has_failed)
            continue;
        if (is_root(outlets))
            log_warning("%s; it is optional, so the run goes on without it", outlet->failure.text);
        outlets->counters.given_up++;
        (void)outlets_remove(outlets, outlet, false, NULL);
    }
    outlets_announce(outlets);
}

weir_status_t outlets_close(outlets_t *outlets, bool finished, uint64_t commits)
{
    failure_t failure = {0};
    if (finished)
        measure(outlets, commits);
    bool has_others = outlets->count > 1;
    while (outlets->total > 0) {
        outlet_t *outlet = outlets->items[0];
        bool is_spared = outlet->location->optional && has_others;
        weir_status_t status =
            outlets_remove(outlets, outlet, finished, finished ? &(route_t){0} : NULL);
        /* Few programs look at what close returns, so every loss is logged too. */
        if (status != WEIR_OK && finished && is_root(outlets))
            log_warning("%s", weir_last_error());
        failure_keep(&failure, is_spared ? WEIR_OK : status);
    }
    for (size_t i = 0; i < outlets->lists.count; i++)
        locations_free(&outlets->lists.items[i]);
    free(outlets->lists.items);
    weir_buffer_free(&outlets->steering);
    free((void *)outlets->visited.items);
    return failure_raise(&failure);
}
