#include "cli/region.h"

#include "cli/numbers.h"
#include "cli/slab.h"
#include "cli/support.h"
#include "cli/text.h"

weir_status_t region_parse(region_t *region, const arguments_t *arguments)
{
    if (!parse_extents(flag_value(arguments, "start"), region->start, &region->start_ndim) ||
        !parse_extents(flag_value(arguments, "count"), region->count, &region->count_ndim))
        return weir_fail(WEIR_INVALID,
                         "--start and --count take one number a dimension, as in 0,10");
    if (region->start_ndim && region->count_ndim && region->start_ndim != region->count_ndim)
        return weir_fail(WEIR_INVALID, "--start and --count differ in their number of dimensions");
    return WEIR_OK;
}

weir_status_t region_box(const region_t *region, const weir_variable_t *variable, weir_box_t *box)
{
    *box = box_of_variable(variable);
    int ndim = MAX(region->start_ndim, region->count_ndim);
    if (ndim == 0)
        return WEIR_OK;
    if (variable->kind != WEIR_GLOBAL || ndim != box->ndim)
        return weir_fail(
            WEIR_INVALID,
            "--start and --count are for a global array of %d dimension%s, but %s is %s", ndim,
            plural((uint64_t)ndim), variable->name, shape_text(variable).s);
    for (int d = 0; d < ndim; d++) {
        uint64_t room = box->shape[d] - MIN(region->start[d], box->shape[d]);
        box->start[d] = region->start[d];
        box->count[d] = region->count_ndim ? region->count[d] : room;
        if (box->start[d] > box->shape[d] || box->count[d] > room)
            return weir_fail(WEIR_INVALID, "--start and --count reach outside the shape of %s, %s",
                             variable->name, shape_text(variable).s);
    }
    return WEIR_OK;
}
