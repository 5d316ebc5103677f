#include "web/data/export.h"

static weir_status_t next_coordinates(export_t *export, weir_buffer_t *out)
{
    const weir_box_t *box = &export->region.box;
    int d = export->region.kept[export->axes_done];
    axis_t axis = axis_of(&export->quantity, d);
    double values[4096];
    size_t count = MIN(box->count[d] - export->done, COUNT_OF(values));
    TRY(axis_read(&axis, box->start[d] + export->done, 1, count, values));
    export->format->coordinates(values, count, out);
    export->done += count;
    if (export->done == box->count[d]) {
        export->axes_done++;
        export->done = 0;
    }
    return WEIR_OK;
}

/* Goes to the first of the steps that has the quantity, and drops those before it. */
static weir_status_t find_step(quantity_t *quantity, steps_t *steps)
{
    weir_status_t status;
    while ((status = quantity_enter(quantity, steps->first)) == WEIR_NOT_FOUND &&
           steps->first + 1 < steps->end)
        steps->first++;
    return status;
}

static weir_status_t take_step(export_t *export, steps_t *steps)
{
    quantity_t *quantity = &export->quantity;
    const weir_box_t *box = &export->region.box;
    if (steps->first == steps->end)
        return fail(WEIR_NOT_FOUND, "some of the steps are no longer kept");
    TRY(find_step(quantity, steps));
    steps->first++;
    bool is_same = quantity->ndim == box->ndim && quantity_stored_type(quantity) == export->type;
    for (int d = 0; is_same && d < box->ndim; d++)
        is_same = quantity->shape[d] == box->shape[d];
    return is_same ? WEIR_OK
                   : fail(WEIR_INVALID, "'%s' has another shape or type in step %" PRIu64,
                          quantity->name, quantity->step);
}

weir_status_t export_survey(export_t *export, const char *select)
{
    quantity_t *quantity = &export->quantity;
    TRY(find_step(quantity, &export->steps));
    TRY(region_parse(&export->region, quantity->ndim, quantity->shape, select, WEIR_MAX_DIMS));
    if (region_volume(&export->region) == 0)
        return fail(WEIR_INVALID, "the selection has no elements");
    export->type = quantity_stored_type(quantity);
    weir_status_t status;
    for (steps_t left = export->steps; (status = take_step(export, &left)) == WEIR_OK;)
        export->step_count++;
    return status == WEIR_NOT_FOUND ? quantity_enter(quantity, export->steps.first) : status;
}

weir_status_t export_next(export_t *export, weir_buffer_t *out)
{
    const export_format_t *format = export->format;
    uint64_t volume = region_volume(&export->region);
    if (!export->has_begun) {
        export->has_begun = true;
        return format->begin(export, out);
    }
    if (format->coordinates && export->axes_done < export->region.kept_count)
        return next_coordinates(export, out);
    if (export->steps_done == export->step_count)
        return WEIR_END;

    if (export->done == 0)
        TRY(take_step(export, &export->steps));
    if (export->done == 0 && format->begin_step)
        format->begin_step(export, out);
    region_t slab = region_slab(&export->region, export->done);
    const void *data;
    TRY(quantity_read_stored(&export->quantity, &slab, &data));
    TRY(format->slab(export, &slab, data, out));
    TRY(quantity_verify(&export->quantity));
    export->done += region_volume(&slab);
    if (export->done < volume)
        return WEIR_OK;
    if (format->end_step)
        format->end_step(export, out);
    export->steps_done++;
    export->done = 0;
    return WEIR_OK;
}
