/* Fortran's procedures for selections. */
#include "config/support.h"
#include "core.h"
#include "fortran/text.h"

FORTRAN(adios_selection_boundingbox, ADIOS_SELECTION **selection, const int *ndim,
        const uint64_t *start, const uint64_t *count)
{
    *selection = adios_selection_boundingbox(*ndim, start, count);
}

FORTRAN(adios_selection_points, ADIOS_SELECTION **selection, const int *ndim, const uint64_t *count,
        const uint64_t *points)
{
    /* The compiler may have passed a temporary. */
    *selection = adios_selection_points(*ndim, *count, NULL);
    if (*selection) {
        (*selection)->u.points.points = copy_of(points, *count * (size_t)*ndim * sizeof *points);
        (*selection)->u.points._free_points_on_delete = true;
    }
}

FORTRAN(adios_selection_writeblock, ADIOS_SELECTION **selection, const int *index)
{
    *selection = adios_selection_writeblock(*index);
}

FORTRAN(adios_selection_auto, ADIOS_SELECTION **selection, const char *hints, size_t length)
{
    *selection = adios_selection_auto(NAME(hints, length));
}

FORTRAN(adios_selection_delete, ADIOS_SELECTION **selection)
{
    adios_selection_delete(*selection);
    *selection = NULL;
}

static bool is(ADIOS_SELECTION *const *selection, enum ADIOS_SELECTION_TYPE type)
{
    return *selection && (*selection)->type == type;
}

FORTRAN(adios_selection_get_type, ADIOS_SELECTION **selection, int *type)
{
    *type = *selection ? (int)(*selection)->type : -1;
}

FORTRAN(adios_selection_get_ndim, ADIOS_SELECTION **selection, int *ndim)
{
    *ndim = is(selection, ADIOS_SELECTION_BOUNDINGBOX) ? (*selection)->u.bb.ndim
            : is(selection, ADIOS_SELECTION_POINTS)    ? (*selection)->u.points.ndim
                                                       : 1;
}

FORTRAN(adios_selection_get_boundingbox, ADIOS_SELECTION **selection, uint64_t *start,
        uint64_t *count)
{
    for (int d = 0; is(selection, ADIOS_SELECTION_BOUNDINGBOX) && d < (*selection)->u.bb.ndim;
         d++) {
        start[d] = (*selection)->u.bb.start[d];
        count[d] = (*selection)->u.bb.count[d];
    }
}

FORTRAN(adios_selection_get_npoints, ADIOS_SELECTION **selection, uint64_t *count)
{
    *count = is(selection, ADIOS_SELECTION_POINTS) ? (*selection)->u.points.npoints : 0;
}

FORTRAN(adios_selection_get_points, ADIOS_SELECTION **selection, uint64_t *points,
        const uint64_t *first, const uint64_t *count)
{
    if (!is(selection, ADIOS_SELECTION_POINTS) || *first >= (*selection)->u.points.npoints)
        return;
    const ADIOS_SELECTION_POINTS_STRUCT *list = &(*selection)->u.points;
    size_t ndim = (size_t)list->ndim;
    memcpy(points, list->points + *first * ndim,
           MIN(*count, list->npoints - *first) * ndim * sizeof *points);
}

FORTRAN(adios_selection_get_index, ADIOS_SELECTION **selection, int *index)
{
    *index = is(selection, ADIOS_SELECTION_WRITEBLOCK) ? (*selection)->u.block.index : 0;
}

FORTRAN(adios_selection_get_hints, ADIOS_SELECTION **selection, char *hints, size_t length)
{
    fortran_give(hints, length,
                 is(selection, ADIOS_SELECTION_AUTO) ? (*selection)->u.autosel.hints : "");
}
