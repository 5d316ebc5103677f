/* Taking up a list of destinations, whole or not at all. Every rank has the same list and gets the
 * same statuses, so all take the same path through here. */
#include <inttypes.h>
#include <string.h>

#include "array/outlets.h"
#include "array/steering.h"

/* One place of the new list. */
typedef struct seat {
    const location_t *wanted;
    const location_t *former; /* what it had, if it was open */
    outlet_t *outlet;         /* NULL while it is not open */
    bool was_resting;
} seat_t;

static outlet_t *find_open(const outlets_t *outlets, const location_t *location)
{
    for (size_t i = 0; i < outlets->total; i++)
        if (location_is_same(outlets->items[i]->location, location))
            return outlets->items[i];
    return NULL;
}

static weir_status_t open_seat(outlets_t *outlets, seat_t *seat, bool may_do_without)
{
    const location_t *wanted = seat->wanted;
    seat->outlet = find_open(outlets, wanted);
    seat->was_resting = !seat->outlet || seat->outlet->is_resting;
    if (seat->outlet) {
        seat->former = seat->outlet->location;
        const char *key = location_difference(seat->former, wanted, wanted->engine->adjustable);
        if (key && !seat->outlet->engine->remark)
            return fail(WEIR_INVALID, "%s: '%s' cannot change while it is open", wanted->label,
                        key);
        return WEIR_OK;
    }
    weir_status_t status = outlets_add(outlets, wanted, &seat->outlet);
    if (status == WEIR_OK || !wanted->optional || !may_do_without)
        return status;
    if (outlets->opened->group.rank == 0)
        log_warning("%s; it is optional, so the run goes on without it", weir_last_error());
    outlets->counters.given_up++;
    return WEIR_OK;
}

/* Gives an outlet that was open other settings. A file takes them by being opened again. */
static weir_status_t reseat(outlets_t *outlets, seat_t *seat, const location_t *location)
{
    outlet_t *outlet = seat->outlet;
    if (outlet && !location_difference(outlet->location, location, location->engine->adjustable)) {
        bool differs = location_difference(outlet->location, location, NULL);
        outlet->location = location;
        weir_status_t status =
            differs ? outlet->engine->adjust(outlet->self, location->settings) : WEIR_OK;
        return outlet_named(outlet, group_agree(&outlets->opened->group, status));
    }
    seat->outlet = NULL;
    if (outlet)
        TRY(outlets_remove(outlets, outlet, true, &(route_t){.kind = ROUTE_REOPENS}));
    return outlets_add(outlets, location, &seat->outlet);
}

/* Makes `order` the outlets that take steps, and lets the others rest. */
static void arrange(outlets_t *outlets, outlet_t **order, size_t count)
{
    uint64_t chosen = 0;
    for (size_t i = 0; i < count; i++)
        chosen |= order[i]->bit;
    outlets->count = count;
    for (size_t i = 0; i < outlets->total; i++)
        if (!(outlets->items[i]->bit & chosen))
            order[count++] = outlets->items[i];
    for (size_t i = 0; i < outlets->total; i++) {
        outlet_t *outlet = outlets->items[i] = order[i];
        /* NOLINTNEXTLINE(*.NullDereference) */
        outlet->is_resting = i >= outlets->count;
        if (outlets->leg)
            outlet_set_route(outlet, &(route_t){.leg = outlets->leg});
    }
    outlets_announce(outlets);
}

static void take_back(outlets_t *outlets, seat_t *seats, size_t count)
{
    outlet_t *order[MOST_DESTINATIONS] = {0};
    size_t files = 0;
    for (seat_t *seat = seats; seat < seats + count; seat++) {
        if (seat->former)
            failure_keep(&outlets->broken, reseat(outlets, seat, seat->former));
        else if (seat->outlet)
            (void)outlets_remove(outlets, seat->outlet, false, NULL);
        if (seat->former && seat->outlet && seat->outlet->is_resting && !seat->was_resting)
            order[files++] = seat->outlet;
    }
    for (size_t i = 0; i < outlets->count; i++)
        order[files + i] = outlets->items[i];
    arrange(outlets, order, files + outlets->count);
    if (files > 0)
        outlets_choose_heir(outlets, 0);
}

static weir_status_t fill_seats(outlets_t *outlets, seat_t *seats, size_t count)
{
    bool has_any = false;
    for (size_t i = 0; i < count; i++) {
        TRY(open_seat(outlets, &seats[i], has_any || i + 1 < count));
        has_any |= seats[i].outlet != NULL;
    }
    for (size_t i = 0; i < count; i++)
        if (seats[i].former)
            TRY(reseat(outlets, &seats[i], seats[i].wanted));
    return WEIR_OK;
}

weir_status_t outlets_switch(outlets_t *outlets, const locations_t *list)
{
    seat_t seats[MOST_DESTINATIONS];
    for (size_t i = 0; i < list->count; i++)
        seats[i] = (seat_t){.wanted = &list->items[i]};
    failure_t failure = {0};
    if (failure_keep(&failure, fill_seats(outlets, seats, list->count)) != WEIR_OK) {
        take_back(outlets, seats, list->count);
        return failure_raise(&failure);
    }

    outlet_t *order[MOST_DESTINATIONS] = {0};
    size_t count = 0;
    uint64_t newcomers = 0;
    for (seat_t *seat = seats; seat < seats + list->count; seat++) {
        if (!seat->outlet)
            continue;
        order[count++] = seat->outlet;
        newcomers |= seat->was_resting ? seat->outlet->bit : 0;
    }
    /* The run's number is random, so no other run has this leg. */
    outlets->leg = outlets->lists.count ? outlets->meter->report.run + outlets->lists.count : 0;
    outlets->broken.status = WEIR_OK;
    arrange(outlets, order, count);
    outlets_choose_heir(outlets, newcomers);
    return WEIR_OK;
}

/* With an heir, a file waits to be told where the steps went. */
static void close_without_heir(outlets_t *outlets)
{
    for (size_t i = outlets->total; i > outlets->count; i--) {
        outlet_t *outlet = outlets->items[i - 1];
        if (location_is_live(outlet->location) || (outlets->heir && outlet->engine->remark))
            continue;
        if (outlets_remove(outlets, outlet, true, &(route_t){0}) != WEIR_OK &&
            outlets->opened->group.rank == 0)
            log_warning("%s", weir_last_error());
    }
}

static bool is_in_force(const outlets_t *outlets, const locations_t *list)
{
    bool same = list->count == outlets->count;
    for (size_t i = 0; same && i < list->count; i++) {
        const location_t *old = outlets->items[i]->location, *now = &list->items[i];
        same = location_is_same(old, now) && !location_difference(old, now, NULL) &&
               old->every == now->every && old->optional == now->optional &&
               old->stage == now->stage &&
               strcmp(old->vars ? old->vars : "*", now->vars ? now->vars : "*") == 0;
    }
    return same;
}

static weir_status_t reload(outlets_t *outlets, const char *name, const char *config,
                            weir_buffer_t *steering, bool *changed)
{
    const group_t *group = &outlets->opened->group;
    bool has_room = ARRAY_RESERVE(outlets->lists, outlets->lists.count + 1);
    TRY(group_agree(group, has_room ? WEIR_OK : fail_memory()));
    locations_t list;
    weir_options_t options = outlets->opened->options;
    options.config = config;
    TRY(locations_share(group, name, &options, WEIR_FOR_WRITER, &list));
    weir_status_t status = list.by_section
                               ? group_agree(group, steering_parse(list.steer, steering))
                               : fail(WEIR_INVALID, "its section is gone");
    *changed = status == WEIR_OK && !is_in_force(outlets, &list);
    if (!*changed) {
        locations_free(&list);
        return status;
    }
    outlets->lists.items[outlets->lists.count++] = list;
    /* A stream's readers may be waiting for a step in the background, and the writer may be about
     * to wait for them. A failure comes up again at the next commit. */
    for (size_t i = 0; i < outlets->count; i++)
        (void)outlet_advance(outlets->items[i], true);
    return outlets_switch(outlets, &list);
}

void outlets_reload(outlets_t *outlets, const char *name, const char *config, uint64_t step)
{
    bool changed = false;
    weir_buffer_t steering = {0};
    weir_status_t status = reload(outlets, name, config, &steering, &changed);
    weir_buffer_free(status == WEIR_OK ? &outlets->steering : &steering);
    if (status == WEIR_OK)
        outlets->steering = steering;
    bool is_root = outlets->opened->group.rank == 0;
    if (status != WEIR_OK && is_root)
        log_warning("%s keeps its destinations, since the changed configuration is refused: %s",
                    name, weir_last_error());
    if (status != WEIR_OK || !changed)
        return;
    outlets->counters.switches++;
    close_without_heir(outlets);
    if (is_root)
        log_info("%s has new destinations from step %" PRIu64 " on", name, step);
}
