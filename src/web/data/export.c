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

static weir_status_t enter_step(export_t *export)
{
    quantity_t *quantity = &export->quantity;
    const weir_box_t *box = &export->region.box;
    TRY(quantity_enter(quantity, export->steps.first + export->steps_done));
    bool is_same = quantity->ndim == box->ndim && quantity_stored_type(quantity) == export->type;
    for (int d = 0; is_same && d < box->ndim; d++)
        is_same = quantity->shape[d] == box->shape[d];
    return is_same ? WEIR_OK
                   : fail(WEIR_INVALID, "'%s' has another shape or type in step %" PRIu64,
                          quantity->name, quantity->step);
}

weir_status_t export_next(export_t *export, weir_buffer_t *out)
{
    const export_format_t *format = export->format;
    uint64_t volume = region_volume(&export->region);
    if (!export->has_begun) {
        export->has_begun = true;
        export->type = quantity_stored_type(&export->quantity);
        return volume > 0 ? format->begin(export, out)
                          : fail(WEIR_INVALID, "the selection has no elements");
    }
    if (format->coordinates && export->axes_done < export->region.kept_count)
        return next_coordinates(export, out);
    if (export->steps.first + export->steps_done == export->steps.end)
        return WEIR_END;

    if (export->done == 0)
        TRY(enter_step(export));
    if (export->done == 0 && format->begin_step)
        format->begin_step(export, out);
    region_t slab = region_slab(&export->region, export->done);
    const void *data;
    TRY(quantity_read_stored(&export->quantity, &slab, &data));
    TRY(format->slab(export, &slab, data, out));
    export->done += region_volume(&slab);
    if (export->done < volume)
        return WEIR_OK;
    if (format->end_step)
        format->end_step(export, out);
    export->steps_done++;
    export->done = 0;
    return WEIR_OK;
}
