/* A selection as a file. */
#include "web/api/subject.h"
#include "web/data/export.h"

static const export_format_t *const formats[] = {&csv_format, &npy_format, &netcdf_format};

static weir_status_t next_piece(void *export, weir_buffer_t *out)
{
    return export_next(export, out);
}

static void close_export(void *state, weir_status_t outcome)
{
    export_t *export = state;
    quantity_close(&export->quantity, outcome);
    free(export);
}

static weir_status_t prepare(const request_t *request, export_t *export)
{
    quantity_t *quantity = &export->quantity;
    uint64_t step = NEWEST_STEP, reach;
    const char *steps = parameter(request, "steps");
    TRY(subject_open(request, quantity));
    TRY(parameter_count(request, "step", 0, UINT64_MAX, &step));
    TRY(read_reach(request, &reach));
    if (steps && step != NEWEST_STEP)
        return fail(WEIR_INVALID, "give either step or steps");
    export->steps = quantity->steps;
    export->has_step_axis = steps;
    TRY(steps_parse(steps, &export->steps));
    if (steps && export->steps.first == export->steps.end)
        return fail(WEIR_NOT_FOUND, "there is no step in %.50s", steps);
    if (!steps) {
        TRY(quantity_enter_last(quantity, step, reach));
        export->steps = (steps_t){quantity->step, quantity->step + 1};
    }
    return export_survey(export, parameter(request, "select"));
}

static weir_status_t get_download(request_t *request)
{
    const char *name = parameter(request, "format") ? parameter(request, "format") : "csv";
    const export_format_t *format = NULL;
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        format = is_among(name, formats[i]->name) ? formats[i] : format;
    bool is_series = false;
    TRY(parameter_switch(request, "series", &is_series));
    if (!format || (is_series && format != &csv_format))
        return fail(WEIR_INVALID, "format is csv%s",
                    is_series ? " for a series" : ", npy or netcdf");
    if (is_series && (parameter(request, "select") || parameter(request, "step") ||
                      parameter(request, "earlier")))
        return fail(
            WEIR_INVALID,
            "a series is of the whole variable over steps, and takes no select, step or earlier");
    if (is_series)
        return download_series(request);

    export_t *export = calloc(1, sizeof *export);
    if (!export)
        return fail_memory();
    export->format = format;
    weir_status_t status = prepare(request, export);
    if (status != WEIR_OK) {
        close_export(export, status);
        return status;
    }
    TRY(reply_stream(request, format->media_type,
                     (producer_t){next_piece, close_export, export, 256 * KIB, DOWNLOAD_BYTES}));
    reply_as_download(request, export->quantity.name, format->ending);
    return WEIR_OK;
}

const route_t download_routes[] = {
    {"GET", "download", ROLE_READ, SUBJECT_AT "steps format series", get_download, LOAD_DOWNLOAD},
    {0},
};
