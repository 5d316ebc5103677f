/* Classic NetCDF: CDF-2, or CDF-5 where the type or the size needs it. libnetcdf writes only to a
 * file that it can seek in, so it cannot make a download of any size in bounded space.
 *
 * The variables are the coordinates, then with several steps their index and time, and then the
 * values. */
#include <weir/query.h>

#include "web/data/export.h"

enum { DIMENSIONS = 10, VARIABLES = 11, ATTRIBUTES = 12, NC_CHAR = 2, NC_DOUBLE = 6 };
enum { MOST_NAMES = WEIR_MAX_DIMS + 4, NAME_BYTES = 200 };

static const uint32_t type_codes[] = {
    [WEIR_I8] = 1,  [WEIR_I16] = 3, [WEIR_I32] = 4, [WEIR_I64] = 10,
    [WEIR_U8] = 7,  [WEIR_U16] = 8, [WEIR_U32] = 9, [WEIR_U64] = 11,
    [WEIR_F32] = 5, [WEIR_F64] = 6, [WEIR_C64] = 5, [WEIR_C128] = 6};

typedef struct header {
    export_t *export;
    weir_buffer_t *out;
    bool is_wide;
    uint64_t offset; /* of the next variable's data */
    int name_count;
    char names[MOST_NAMES][NAME_BYTES + MOST_NAMES + 1];
} header_t;

static void put_big_endian(weir_buffer_t *out, const void *data, size_t count, size_t size)
{
    unsigned char *to = weir_buffer_extend(out, count * size);
    for (size_t i = 0; to && i < count * size; i++)
        to[i] = ((const unsigned char *)data)[i ^ (size - 1)];
}

static void pad(weir_buffer_t *out, uint64_t size)
{
    put_bytes(out, "\0\0\0", -size % 4);
}

static void put_tag(const header_t *header, uint32_t tag)
{
    put_big_endian(header->out, &tag, 1, 4);
}

static void put_count(const header_t *header, uint64_t count)
{
    put_big_endian(header->out, &count, 1, header->is_wide ? 8 : 4);
}

static void put_list(const header_t *header, uint32_t tag, int count)
{
    put_tag(header, count ? tag : 0);
    put_count(header, (uint64_t)count);
}

static void put_text(const header_t *header, const char *text)
{
    put_count(header, strlen(text));
    put_bytes(header->out, text, strlen(text));
    pad(header->out, strlen(text));
}

static void put_text_attribute(const header_t *header, const char *name, const char *text)
{
    if (!text)
        return;
    put_text(header, name);
    put_tag(header, NC_CHAR);
    put_text(header, text);
}

/* A name that NetCDF allows, and that no earlier one has. */
static const char *add_name(header_t *header, const char *wanted)
{
    char *name = header->names[header->name_count];
    size_t length = 0;
    for (; wanted[length] && length < NAME_BYTES; length++) {
        char c = wanted[length], lower = ascii_lower(c);
        bool is_plain = (lower >= 'a' && lower <= 'z') || (c >= '0' && c <= '9') ||
                        (length > 0 && strchr(".+-@", c));
        name[length] = (char)(is_plain ? c : '_');
    }
    name[length] = '\0';
    for (int i = 0; i < header->name_count; i++)
        if (strcmp(header->names[i], name) == 0) {
            name[length++] = '_';
            name[length] = '\0';
            i = -1;
        }
    header->name_count++;
    return name;
}

static void put_placement(header_t *header, uint32_t type, uint64_t bytes)
{
    put_tag(header, type);
    put_count(header, align_up(bytes, 4));
    put_big_endian(header->out, &header->offset, 1, 8);
    header->offset += align_up(bytes, 4);
}

static void put_axis(header_t *header, const char *name, int dimension, const char *units,
                     uint64_t length)
{
    put_text(header, name);
    put_count(header, 1);
    put_count(header, (uint64_t)dimension);
    put_list(header, ATTRIBUTES, units != NULL);
    put_text_attribute(header, "units", units);
    put_placement(header, NC_DOUBLE, length * sizeof(double));
}

static uint64_t step_bytes(const export_t *export)
{
    return region_volume(&export->region) * weir_type_size(export->type);
}

static weir_status_t put_values(header_t *header, const char *name, int dimensions)
{
    const export_t *export = header->export;
    const weir_variable_t *variable = quantity_variable(&export->quantity);
    const char *units = variable_text(variable, "units");
    const char *long_name = variable_text(variable, "long_name");
    if (!long_name && strcmp(name, export->quantity.name) != 0)
        long_name = export->quantity.name;
    weir_fills_t fills = {0};
    if (variable && export->type < WEIR_F32)
        TRY(weir_fill_values(export->quantity.operands->source->reader, variable->name, &fills));

    put_text(header, name);
    put_count(header, (uint64_t)dimensions);
    for (int d = 0; d < dimensions; d++)
        put_count(header, (uint64_t)d);
    put_list(header, ATTRIBUTES, (units != NULL) + (long_name != NULL) + fills.count);
    put_text_attribute(header, "units", units);
    put_text_attribute(header, "long_name", long_name);
    for (int f = 0; f < fills.count; f++) {
        put_text(header, f ? "missing_value" : "_FillValue");
        put_tag(header, type_codes[export->type]);
        put_count(header, 1);
        put_big_endian(header->out, fills.values[f], 1, weir_type_size(export->type));
        pad(header->out, weir_type_size(export->type));
    }
    put_placement(header, type_codes[export->type], step_bytes(export));
    return WEIR_OK;
}

static weir_status_t put_header(header_t *header)
{
    const export_t *export = header->export;
    const quantity_t *quantity = &export->quantity;
    const region_t *region = &export->region;
    int stepped = export->has_step_axis, kept = region->kept_count;
    int dimensions = stepped + kept + type_is_complex(export->type);
    axis_t steps = axis_of_steps(quantity->sources[0]);
    header->name_count = 0;
    const char *name = add_name(header, quantity->name), *axis_names[WEIR_MAX_DIMS];
    const char *time_name = stepped ? add_name(header, steps.name) : NULL;

    put_bytes(header->out, header->is_wide ? "CDF\5" : "CDF\2", 4);
    put_count(header, stepped ? export->step_count : 0);
    put_list(header, DIMENSIONS, dimensions);
    if (stepped) {
        put_text(header, time_name);
        put_count(header, 0);
    }
    for (int k = 0; k < kept; k++) {
        put_text(header, axis_names[k] = add_name(header, axis_of(quantity, region->kept[k]).name));
        put_count(header, region->box.count[region->kept[k]]);
    }
    if (type_is_complex(export->type)) {
        put_text(header, add_name(header, "complex"));
        put_count(header, 2);
    }
    put_list(header, ATTRIBUTES, 1);
    put_text_attribute(header, "source", quantity->sources[0]->name);

    put_list(header, VARIABLES, kept + 2 * stepped + 1);
    for (int k = 0; k < kept; k++)
        put_axis(header, axis_names[k], stepped + k, axis_of(quantity, region->kept[k]).units,
                 region->box.count[region->kept[k]]);
    if (stepped) {
        put_axis(header, add_name(header, "step"), 0, NULL, 1);
        put_axis(header, time_name, 0, steps.units, 1);
    }
    return put_values(header, name, dimensions);
}

/* The header holds offsets that depend on its own size, so it is made twice. */
static weir_status_t begin(export_t *export, weir_buffer_t *out)
{
    size_t start = out->size;
    header_t header = {.export = export, .out = out};
    header.is_wide = type_codes[export->type] > NC_DOUBLE ||
                     region_volume(&export->region) > INT32_MAX / 16 ||
                     export->step_count > INT32_MAX;
    TRY(put_header(&header));
    header.offset = out->size - start;
    out->size = start;
    return put_header(&header);
}

static void put_doubles(const double *values, size_t count, weir_buffer_t *out)
{
    put_big_endian(out, values, count, sizeof *values);
}

static void begin_step(const export_t *export, weir_buffer_t *out)
{
    double step = (double)export->quantity.step, time = export->quantity.time;
    if (export->has_step_axis)
        put_doubles((double[]){step, isnan(time) ? step : time}, 2, out);
}

static weir_status_t put_slab(export_t *export, const region_t *slab, const void *data,
                              weir_buffer_t *out)
{
    size_t parts = type_is_complex(export->type) ? 2 : 1;
    put_big_endian(out, data, region_volume(slab) * parts, weir_type_size(export->type) / parts);
    return WEIR_OK;
}

static void end_step(const export_t *export, weir_buffer_t *out)
{
    pad(out, step_bytes(export));
}

const export_format_t netcdf_format = {
    "netcdf", "nc", "application/x-netcdf", begin, put_doubles, begin_step, put_slab, end_step};
