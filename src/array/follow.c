/* weir_next_step(), which follows a writer from one destination to the next.
 *
 * A stream that rests goes on publishing, and each of its steps points to one in a file: the reader
 * stays attached, and makes a detour. Any other destination says once where the steps go on, and
 * that becomes the reader's home. Only rank 0 looks at the clock; the rest learn from statuses. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "array/reader.h"
#include "array/remark.h"

/* Seconds that a file may take to show what its writer has done, and between looks at it. */
#define PATIENCE 10.0
#define PAUSE 0.02

static void set_out(weir_reader_t *reader, const route_t *route, uint64_t index)
{
    trail_t *trail = &reader->trail;
    weir_buffer_clear(&trail->bytes);
    route_encode(route, &trail->bytes);
    weir_cursor_t in = weir_cursor(trail->bytes.data, trail->bytes.size);
    trail->route = route_decode(&in);
    trail->number = index + trail->shift;
    trail->patience = clock_deadline(PATIENCE);
}

/* Gives the route of the first remark that ends at `index`, or one of the kind ROUTE_HERE. */
static weir_status_t search_remarks(weir_bytes_t remarks, uint64_t index, route_t *route)
{
    *route = (route_t){0};
    weir_cursor_t in = weir_cursor(remarks.data, remarks.size);
    while (in.left > 0 && route->kind != ROUTE_MOVED) {
        remark_t remark;
        TRY(remark_next(&in, &remark));
        *route = remark.profile.end_step == index ? remark.route : (route_t){0};
    }
    return WEIR_OK;
}

/* Sets out if the file's writer went elsewhere before step `index`. A reader that named the file
 * itself wants that file alone. */
static void consult_remarks(weir_reader_t *reader, uint64_t index, bool at_end)
{
    const group_t *group = &reader->opened.group;
    weir_buffer_t remarks = {0};
    route_t route;
    weir_status_t status =
        group->rank == 0 ? reader->engine->remarks(reader->self, &remarks) : WEIR_OK;
    status = group_share(group, status, &remarks);
    if (status == WEIR_OK)
        status = search_remarks(buffer_contents(&remarks), index, &route);
    bool roams = reader->opened.locations.by_section || reader->home->resolved.count > 0;
    if (status != WEIR_OK && roams && group->rank == 0)
        log_warning("%s: cannot tell whether its writer went on elsewhere: %s", reader->label,
                    weir_last_error());
    if (status == WEIR_OK &&
        (route.kind == ROUTE_MOVED ? roams : route.kind == ROUTE_REOPENS && at_end))
        set_out(reader, &route, index);
    weir_buffer_free(&remarks);
}

/* A file's step is entered before it shows that a route comes first. If that route is then dead,
 * the step is entered again. */
static weir_status_t enter_at_home(weir_reader_t *reader, double timeout)
{
    trail_t *trail = &reader->trail;
    bool was_put_off = trail->has_put_off;
    trail->has_put_off = false;
    if (reader->inlet != reader->home)
        TRY(reader_use(reader, reader->home));
    return was_put_off ? reader_enter(reader, trail->next_index) : reader_next(reader, timeout);
}

/* Takes the next step from home, and sets out if that or its absence holds a route. */
static weir_status_t step_at_home(weir_reader_t *reader, double timeout)
{
    trail_t *trail = &reader->trail;
    const view_t *view = &reader->view;
    weir_status_t status = enter_at_home(reader, timeout);
    if (status != WEIR_END)
        trail->route.kind = ROUTE_HERE;
    bool may_consult = reader->engine->remarks && trail->passed != trail->next_index + 1;
    if (status == WEIR_END && may_consult) {
        failure_t end = {0};
        failure_keep(&end, status);
        if (trail->route.kind == ROUTE_HERE)
            consult_remarks(reader, trail->next_index, true);
        return failure_raise(&end);
    }
    TRY(status);
    if (view->route.leg != trail->leg && may_consult)
        consult_remarks(reader, view->step.index, false);
    else if (view->route.kind != ROUTE_HERE && !reader->engine->remarks)
        set_out(reader, &view->route, view->step.index);
    trail->leg = view->route.leg;
    trail->has_put_off = trail->route.kind == ROUTE_MOVED && reader->engine->remarks;
    trail->next_index = view->step.index + !trail->has_put_off;
    reader->view.step.index += trail->shift;
    return WEIR_OK;
}

static weir_status_t drop_detour(weir_reader_t *reader)
{
    weir_status_t status = reader_use(reader, reader->home);
    inlet_close(reader->detour);
    reader->detour = NULL;
    return status;
}

static weir_status_t find_writer(const weir_reader_t *reader, const location_t *location)
{
    weir_opening_t opening = opening_for(&reader->opened, location);
    return location->engine->reader->find_writer(&opening, reader->trail.route.writer);
}

/* Opens the route's location as the detour, unless it is that already. The route has the writer's
 * settings, so the user's file, which may be in the middle of another edit, is left out. */
static weir_status_t open_detour(weir_reader_t *reader)
{
    const group_t *group = &reader->opened.group;
    const char *name = reader->trail.route.name;
    if (reader->detour && strcmp(reader->detour->location->readers_name, name) == 0)
        return WEIR_OK;
    TRY(drop_detour(reader));
    locations_t resolved;
    TRY(locations_share(group, name, &(weir_options_t){.config = "/dev/null"}, WEIR_FOR_READER,
                        &resolved));
    const location_t *location = &resolved.items[0];
    const bool *observed = location_setting(reader->home->location, "observe");
    bool *observes = location_setting(location, "observe");
    if (observed && observes)
        *observes = *observed;
    /* A route counts all the steps of a BP file, of whichever group. */
    const char **only = location->engine->stores ? location_setting(location, "group") : NULL;
    if (only)
        *only = NULL;

    weir_status_t status = WEIR_OK;
    if (location_is_live(location) && reader->trail.route.kind == ROUTE_MOVED)
        status = group_agree(group, group->rank == 0 ? find_writer(reader, location) : WEIR_OK);
    else if (!location->engine->reader->remarks)
        status = fail(WEIR_NOT_FOUND, "it is not a place that a reader can follow to");
    if (status == WEIR_OK)
        return inlet_open(&reader->opened, location, &resolved, &reader->detour);
    locations_free(&resolved);
    return status;
}

static void move_home(weir_reader_t *reader)
{
    trail_t *trail = &reader->trail;
    (void)weir_reader_close(reader->history);
    reader->history = NULL;
    inlet_close(reader->home);
    reader->home = reader->detour;
    reader->detour = NULL;
    trail->shift = trail->number - trail->route.index;
    trail->leg = trail->route.leg;
    trail->passed = 0;
    trail->has_put_off = false;
}

/* Collective: pauses and succeeds, or fails with WEIR_TIMEOUT, or at last with WEIR_NOT_FOUND. A
 * file that is written in the background gets more time while its writer is seen to live. */
static weir_status_t bide(weir_reader_t *reader, double deadline, bool file_exists)
{
    trail_t *trail = &reader->trail;
    const location_t *home = reader->home->location;
    weir_status_t status = WEIR_OK;
    if (reader->opened.group.rank == 0) {
        if (clock_left(trail->patience) == 0 && file_exists && location_is_live(home) &&
            find_writer(reader, home) == WEIR_OK)
            trail->patience = clock_deadline(PATIENCE);
        if (clock_left(trail->patience) == 0)
            status = fail(WEIR_NOT_FOUND, "it has been removed or replaced");
        else if (clock_left(deadline) == 0)
            status = fail(WEIR_TIMEOUT, "the next step has yet to show in the file");
        else
            clock_sleep(fmin(PAUSE, clock_left(deadline)));
    }
    return group_agree(&reader->opened.group, status);
}

static weir_status_t reach_file(weir_reader_t *reader, double deadline)
{
    const route_t *route = &reader->trail.route;
    for (;;) {
        TRY(open_detour(reader));
        TRY(reader_use(reader, reader->detour));
        weir_status_t status = reader_enter(reader, route->index);
        if (status == WEIR_OK ? reader->view.route.leg == route->leg : status != WEIR_NOT_FOUND)
            return status;
        uint64_t steps;
        bool exists = reader->opened.group.rank == 0 &&
                      reader->engine->count(reader->self, &steps) == WEIR_OK;
        /* This may be the file that the writer is about to replace. */
        TRY(drop_detour(reader));
        TRY(bide(reader, deadline, exists));
    }
}

/* Follows the route into the open detour. Sets *entered if that ends in a step, and otherwise home
 * has the next. */
static weir_status_t travel(weir_reader_t *reader, double deadline, bool *entered)
{
    trail_t *trail = &reader->trail;
    /* NOLINTNEXTLINE(*.NullDereference) */
    *entered = !location_is_live(reader->detour->location);
    TRY(*entered ? reach_file(reader, deadline) : reader_use(reader, reader->detour));
    if (trail->route.kind == ROUTE_MOVED) {
        move_home(reader);
        trail->next_index = trail->route.index + *entered;
    }
    reader->view.step.index = trail->number;
    return WEIR_OK;
}

/* A stream's steps end with its writer, so whoever reads the file afterwards only has a gap. */
static weir_status_t give_up(weir_reader_t *reader, weir_status_t status, bool is_gap)
{
    trail_t *trail = &reader->trail;
    failure_t failure = {0};
    failure_keep(&failure, status_context(status, "step %" PRIu64 " went to %s", trail->number,
                                          trail->route.name));
    trail->passed = trail->next_index + 1;
    TRY(drop_detour(reader));
    if (!is_gap)
        return failure_raise(&failure);
    if (reader->opened.group.rank == 0)
        log_warning("%s: reading on past steps that are gone; %s", reader->label, failure.text);
    return WEIR_OK;
}

static weir_status_t take_route(weir_reader_t *reader, double deadline, bool *entered)
{
    bool from_file = reader->home->location->engine->reader->remarks;
    weir_status_t status = open_detour(reader);
    bool is_gap = status != WEIR_OK && from_file;
    if (status == WEIR_OK)
        status = travel(reader, deadline, entered);
    if (status == WEIR_TIMEOUT && !is_gap)
        return status;
    reader->trail.route.kind = ROUTE_HERE;
    *entered &= status == WEIR_OK;
    return status == WEIR_OK ? WEIR_OK : give_up(reader, status, is_gap);
}

/* The file was closed only to be opened with other settings, so its end is not believed at once. */
static weir_status_t await_reopening(weir_reader_t *reader, double deadline)
{
    weir_status_t status = bide(reader, deadline, false);
    if (status != WEIR_NOT_FOUND)
        return status;
    reader->trail.passed = reader->trail.next_index + 1;
    reader->trail.route.kind = ROUTE_HERE;
    return WEIR_OK;
}

static weir_status_t follow(weir_reader_t *reader, double deadline)
{
    trail_t *trail = &reader->trail;
    for (;;) {
        bool entered = false;
        if (trail->route.kind == ROUTE_REOPENS)
            TRY(await_reopening(reader, deadline));
        else if (trail->route.kind != ROUTE_HERE)
            TRY(take_route(reader, deadline, &entered));
        if (entered)
            return WEIR_OK;
        uint64_t wanted = trail->next_index;
        weir_status_t status = step_at_home(reader, clock_left(deadline));
        /* A stream may have kept steps that this reader had from a file. */
        if (status == WEIR_OK && trail->next_index <= wanted && !trail->has_put_off) {
            trail->next_index = wanted;
            trail->route.kind = ROUTE_HERE;
        } else if (trail->route.kind == ROUTE_HERE) {
            return status;
        }
    }
}

weir_status_t weir_next_step(weir_reader_t *reader, double timeout)
{
    if (!reader)
        return fail(WEIR_INVALID, "the reader is NULL");
    const trail_t *trail = &reader->trail;
    /* The common case, a writer that has never switched, reads the clock only for a timeout. */
    double deadline = timeout > 0 && isfinite(timeout) ? clock_deadline(timeout) : 0;
    if (trail->route.kind == ROUTE_HERE && trail->leg == 0) {
        weir_status_t status = step_at_home(reader, timeout);
        if (trail->route.kind == ROUTE_HERE)
            return reader_named(reader, status);
    }
    return reader_named(reader, follow(reader, deadline > 0 ? deadline : clock_deadline(timeout)));
}
