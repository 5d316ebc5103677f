/* RFC 4180, with a row for each element. */
#include "web/data/export.h"

/* A cell that a spreadsheet takes as text. */
static void csv_text(weir_buffer_t *out, const char *text)
{
    char first = text[strspn(text, " ")];
    buffer_print(out, "\"%s", first && strchr("=+-@\t\r\n", first) ? "'" : "");
    for (; *text; text++)
        put_bytes(out, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    buffer_print(out, "\"");
}

static void put_short(weir_buffer_t *out, short_text_t text)
{
    put_bytes(out, text.s, strlen(text.s));
}

void csv_number(weir_buffer_t *out, double value)
{
    if (!isnan(value))
        put_short(out, real_text(value, false));
}

static weir_status_t begin(export_t *export, weir_buffer_t *out)
{
    buffer_print(out, "step,time,");
    for (int d = 0; d < export->region.box.ndim; d++) {
        csv_text(out, axis_of(&export->quantity, d).name);
        buffer_print(out, ",");
    }
    csv_text(out, export->quantity.name);
    buffer_print(out, "\r\n");
    return WEIR_OK;
}

static bool is_masked(const export_t *export, const void *element)
{
    double value = element_value(export->type, element);
    return isnan(value) ||
           (export->type < WEIR_F32 && operand_masks(export->quantity.operands, value));
}

static void put_rows(const export_t *export, const region_t *slab, double *const *coordinates,
                     const char *element, weir_buffer_t *out)
{
    /* What leads a row is printed again only from the first dimension that has moved. */
    weir_buffer_t lead = {0};
    size_t ends[WEIR_MAX_DIMS + 1] = {0};
    uint64_t index[WEIR_MAX_DIMS] = {0};
    buffer_print(&lead, "%" PRIu64 ",", export->quantity.step);
    csv_number(&lead, export->quantity.time);
    buffer_print(&lead, ",");
    ends[0] = lead.size;
    int moved = 0, ndim = slab->box.ndim;
    do {
        lead.size = ends[moved];
        for (int d = moved; d < ndim; d++) {
            csv_number(&lead, coordinates[d][index[d]]);
            put_bytes(&lead, ",", 1);
            ends[d + 1] = lead.size;
        }
        put_bytes(out, lead.data, lead.size);
        if (!is_masked(export, element))
            put_short(out, element_text(export->type, element));
        put_bytes(out, "\r\n", 2);
        element += weir_type_size(export->type);
        for (moved = ndim - 1; moved >= 0 && ++index[moved] == slab->box.count[moved]; moved--)
            index[moved] = 0;
    } while (moved >= 0);
    out->failed |= lead.failed;
    weir_buffer_free(&lead);
}

static weir_status_t put_slab(export_t *export, const region_t *slab, const void *data,
                              weir_buffer_t *out)
{
    double *coordinates[WEIR_MAX_DIMS] = {0};
    weir_status_t status = WEIR_OK;
    for (int d = 0; d < slab->box.ndim && status == WEIR_OK; d++) {
        axis_t axis = axis_of(&export->quantity, d);
        coordinates[d] = calloc(slab->box.count[d], sizeof(double));
        status = coordinates[d]
                     ? axis_read(&axis, slab->box.start[d], 1, slab->box.count[d], coordinates[d])
                     : fail_memory();
    }
    if (status == WEIR_OK)
        put_rows(export, slab, coordinates, data, out);
    for (int d = 0; d < slab->box.ndim; d++)
        free(coordinates[d]);
    return status;
}

const export_format_t csv_format = {"csv", "csv", "text/csv; charset=utf-8", begin,
                                    .slab = put_slab};
