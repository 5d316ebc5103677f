#include "read/selection.h"

#include "outcome.h"

static ADIOS_SELECTION *made(ADIOS_SELECTION selection)
{
    report(0);
    return copy_of(&selection, sizeof selection);
}

static bool refuses(int ndim)
{
    return (ndim < 0 || ndim > WEIR_MAX_DIMS) &&
           report(fail(err_invalid_argument,
                       "a selection cannot have %d dimensions; the most is %d", ndim,
                       WEIR_MAX_DIMS));
}

ADIOS_SELECTION *adios_selection_boundingbox(int ndim, const uint64_t *start, const uint64_t *count)
{
    if (refuses(ndim))
        return NULL;
    size_t bytes = (size_t)ndim * sizeof *start;
    return made((ADIOS_SELECTION){ADIOS_SELECTION_BOUNDINGBOX,
                                  .u.bb = {ndim, copy_of(start, bytes), copy_of(count, bytes)}});
}

ADIOS_SELECTION *adios_selection_points(int ndim, uint64_t npoints, const uint64_t *points)
{
    if (refuses(ndim))
        return NULL;
    return made((ADIOS_SELECTION){
        ADIOS_SELECTION_POINTS,
        .u.points = {.ndim = ndim, .npoints = npoints, .points = (uint64_t *)points}});
}

ADIOS_SELECTION *adios_selection_writeblock(int index)
{
    return made((ADIOS_SELECTION){ADIOS_SELECTION_WRITEBLOCK, .u.block = {.index = index}});
}

ADIOS_SELECTION *adios_selection_writeblock_bounded(int index, uint64_t first, uint64_t count,
                                                    int within_step)
{
    return made((ADIOS_SELECTION){ADIOS_SELECTION_WRITEBLOCK,
                                  .u.block = {index, !within_step, true, first, count}});
}

ADIOS_SELECTION *adios_selection_auto(char *hints)
{
    return made((ADIOS_SELECTION){ADIOS_SELECTION_AUTO, .u.autosel = {text_copy(hints)}});
}

void adios_selection_delete(ADIOS_SELECTION *selection)
{
    if (!selection)
        return;
    if (selection->type == ADIOS_SELECTION_BOUNDINGBOX) {
        free(selection->u.bb.start);
        free(selection->u.bb.count);
    } else if (selection->type == ADIOS_SELECTION_POINTS) {
        adios_selection_delete(selection->u.points.container_selection);
        if (selection->u.points._free_points_on_delete)
            free(selection->u.points.points);
    } else if (selection->type == ADIOS_SELECTION_AUTO) {
        free(selection->u.autosel.hints);
    }
    free(selection);
}

ADIOS_SELECTION *selection_copy(const ADIOS_SELECTION *from)
{
    if (!from)
        return NULL;
    if (from->type == ADIOS_SELECTION_BOUNDINGBOX)
        return adios_selection_boundingbox(from->u.bb.ndim, from->u.bb.start, from->u.bb.count);
    if (from->type == ADIOS_SELECTION_AUTO)
        return adios_selection_auto(from->u.autosel.hints);
    ADIOS_SELECTION *copy = made(*from);
    if (from->type == ADIOS_SELECTION_POINTS) {
        ADIOS_SELECTION_POINTS_STRUCT *points = &copy->u.points;
        points->points =
            copy_of(points->points, points->npoints * (size_t)points->ndim * sizeof(uint64_t));
        points->_free_points_on_delete = true;
        points->container_selection = selection_copy(points->container_selection);
    }
    return copy;
}

bool offset_to_point(uint64_t offset, int ndim, const uint64_t *count, uint64_t *coordinates)
{
    for (int d = ndim; d-- > 0; offset /= count[d]) {
        if (!count[d])
            return false;
        coordinates[d] = offset % count[d];
    }
    return offset == 0;
}

ADIOS_SELECTION *adios_selection_points_1DtoND(ADIOS_SELECTION *from, int global)
{
    bool is_offsets = from && from->type == ADIOS_SELECTION_POINTS && from->u.points.ndim == 1;
    const ADIOS_SELECTION *container = is_offsets ? from->u.points.container_selection : NULL;
    if (!container || container->type != ADIOS_SELECTION_BOUNDINGBOX) {
        report(
            fail(err_invalid_selection, "only points of one dimension in a box can be converted"));
        return NULL;
    }
    const ADIOS_SELECTION_BOUNDINGBOX_STRUCT *box = &container->u.bb;
    size_t ndim = (size_t)box->ndim, count = from->u.points.npoints;
    uint64_t *points = zeroed(count, ndim * sizeof *points);
    for (size_t i = 0; i < count; i++) {
        if (!offset_to_point(from->u.points.points[i], box->ndim, box->count, points + i * ndim)) {
            free(points);
            report(fail(err_out_of_bound, "point %zu lies outside its box", i));
            return NULL;
        }
        for (size_t d = 0; global && d < ndim; d++)
            points[i * ndim + d] += box->start[d];
    }
    return made((ADIOS_SELECTION){
        ADIOS_SELECTION_POINTS,
        .u.points = {box->ndim, true, count, points, global ? NULL : selection_copy(container)}});
}
