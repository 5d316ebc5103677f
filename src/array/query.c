/* weir_query(): from the caller's conditions to a search. */
#include <math.h>

#include "array/search.h"
#include "array/summary.h"

/* Narrows the range to the values from the bound on, or with `upper` to those before it. With
 * `beyond`, the cut lies just after the bound. */
static weir_status_t take_bound(search_t *search, weir_bound_t bound, bool upper, bool beyond)
{
    if (!bound.type)
        return WEIR_OK;
    if (bound.type != WEIR_I64 && bound.type != WEIR_U64 && bound.type != WEIR_F64)
        return fail(WEIR_INVALID, "a query's bound must be of type int64, uint64 or float64");
    long double value = bound.type == WEIR_I64   ? (long double)bound.value.i
                        : bound.type == WEIR_U64 ? (long double)bound.value.u
                                                 : bound.value.f;
    if (isnan(value))
        return fail(WEIR_INVALID, "a query's bound cannot be NaN; statistics count those");
    scan_t *scan = &search->scan;
    scan->has_bounds = true;
    uint64_t cut;
    if (!scan_first_key(scan->type, value, beyond, &cut))
        search->hopeless |= !upper;
    else if (!upper)
        scan->low = MAX(scan->low, cut);
    else if (cut == 0)
        search->hopeless = true;
    else
        scan->high = MIN(scan->high, cut - 1);
    search->hopeless |= scan->low > scan->high;
    return WEIR_OK;
}

/* Also narrows the box to the sphere's, with room for rounding. */
static weir_status_t take_sphere(search_t *search, const double *center, double radius)
{
    if (!(radius >= 0 && radius <= 0x1p64))
        return fail(WEIR_INVALID, "a sphere's radius must be from 0 to 2^64, not %g", radius);
    search->scan.has_sphere = true;
    search->scan.radius = radius;
    for (int d = 0; d < search->variable->ndim; d++) {
        if (!isfinite(center[d]))
            return fail(WEIR_INVALID, "a sphere's center must be finite");
        search->scan.center[d] = center[d];
        long double slack = (radius + fabs(center[d])) * 0x1p-50L;
        long double first = fmaxl(ceill(center[d] - slack - radius), search->start[d]);
        long double end =
            fminl(floorl(center[d] + slack + radius) + 1, search->start[d] + search->count[d]);
        search->count[d] = first < end ? (uint64_t)(end - first) : 0;
        search->start[d] = first < end ? (uint64_t)first : 0;
    }
    return WEIR_OK;
}

static weir_status_t take_region(search_t *search, const weir_query_t *query)
{
    const weir_variable_t *variable = search->variable;
    const weir_box_t *box = query->box;
    if ((box || query->center) && variable->kind != WEIR_GLOBAL)
        return fail(WEIR_INVALID, "variable '%s' is no global array, so it has no box or sphere",
                    variable->name);
    if (box && box->ndim != variable->ndim)
        return fail(WEIR_INVALID, "variable '%s' has %d dimensions, but the box has %d",
                    variable->name, variable->ndim, box->ndim);
    if (box)
        TRY(box_check_within(variable, (frame_t){box->start, box->count}));
    for (int d = 0; d < variable->ndim; d++) {
        search->start[d] = box ? box->start[d] : 0;
        search->count[d] = box ? box->count[d] : variable->shape[d];
    }
    if (query->center)
        TRY(take_sphere(search, query->center, query->radius));
    search->hopeless |=
        variable->kind == WEIR_GLOBAL && box_volume(variable->ndim, search->count) == 0;
    return WEIR_OK;
}

weir_status_t search_prepare(search_t *search, weir_reader_t *reader, const char *name,
                             const weir_query_t *given)
{
    *search = (search_t){.reader = reader};
    weir_query_t query = {0};
    TRY(sized_adopt(&query, sizeof query, given, "WEIR_QUERY()"));
    TRY(reader_find_to_read(reader, name, &search->variable));
    weir_type_t type = search->variable->type;
    if (!type_has_statistics(type))
        return fail(WEIR_INVALID, "variable '%s' is text, which has no statistics", name);
    fills_t fills = note_fills(notes_find(&reader->view.notes, name), type);
    search->scan = scan_everything(type, search->variable->ndim, &fills);
    TRY(take_bound(search, query.min, false, false));
    TRY(take_bound(search, query.above, false, true));
    TRY(take_bound(search, query.below, true, false));
    TRY(take_bound(search, query.max, true, true));
    return take_region(search, &query);
}

weir_status_t weir_query(weir_reader_t *reader, const char *name, const weir_query_t *query,
                         weir_found_t *found, void *context, weir_findings_t *findings)
{
    search_t search;
    weir_status_t status = search_prepare(&search, reader, name, query);
    search.scan.lists = found != NULL;
    search.found = found;
    search.context = context;
    if (status == WEIR_OK)
        status = search_run(&search);
    return search_finish(&search, status == WEIR_END ? WEIR_OK : status, findings);
}

weir_status_t weir_fill_values(weir_reader_t *reader, const char *name, weir_fills_t *fills)
{
    const weir_variable_t *variable;
    TRY(reader_named(reader, reader_find(reader, name, &variable)));
    *fills = note_fills(notes_find(&reader->view.notes, name), variable->type);
    return WEIR_OK;
}
