#include "values.h"

#include <math.h>

#include "types.h"

typedef struct strings {
    char **items; /* NULL stands for an empty string */
    size_t count;
} strings_t;

weir_box_t values_box(const source_variable_t *variable)
{
    weir_box_t box = {.ndim = variable->ndim + (variable->width > 0)};
    for (int d = 0; d < box.ndim; d++)
        box.shape[d] = box.count[d] =
            d < variable->ndim ? variable->dimensions[d]->length : variable->width;
    return box;
}

static weir_status_t get(const source_variable_t *variable, uint64_t step, const uint64_t *start,
                         const uint64_t *count, void *out)
{
    size_t starts[WEIR_MAX_DIMS + 1] = {step}, counts[WEIR_MAX_DIMS + 1] = {1};
    for (int d = 0; d < variable->ndim; d++) {
        starts[variable->stepped + d] = start[d];
        counts[variable->stepped + d] = count[d];
    }
    return source_check(nc_get_vara(variable->group, variable->id, starts, counts, out),
                        variable->name);
}

static void strings_free(strings_t *strings)
{
    nc_free_string(strings->count, strings->items);
    free((void *)strings->items);
}

static weir_status_t strings_get(const source_variable_t *variable, uint64_t step,
                                 const uint64_t *start, const uint64_t *count, strings_t *strings)
{
    strings->count = volume_of(variable->ndim, count);
    strings->items = (char **)calloc(MAX(strings->count, 1), sizeof *strings->items);
    if (!strings->items)
        return fail_memory();
    weir_status_t status =
        strings->count ? get(variable, step, start, count, (void *)strings->items) : WEIR_OK;
    if (status != WEIR_OK)
        strings_free(strings);
    return status;
}

weir_status_t values_longest(const source_variable_t *variable, uint64_t step, size_t *longest)
{
    weir_box_t box = values_box(variable);
    strings_t strings;
    TRY(strings_get(variable, step, box.start, box.count, &strings));
    *longest = 0;
    for (size_t i = 0; i < strings.count; i++)
        if (strings.items[i])
            *longest = MAX(*longest, strlen(strings.items[i]));
    strings_free(&strings);
    return WEIR_OK;
}

/* Copies `width` characters of each string, from the `first`, padded with zeros. */
static weir_status_t read_text(const source_variable_t *variable, uint64_t step,
                               const uint64_t *start, const uint64_t *count, size_t first,
                               size_t width, char *out)
{
    strings_t strings;
    TRY(strings_get(variable, step, start, count, &strings));
    for (size_t i = 0; i < strings.count; i++) {
        const char *text = strings.items[i] ? strings.items[i] : "";
        strncpy(out + i * width, text + strnlen(text, first), width);
    }
    strings_free(&strings);
    return WEIR_OK;
}

/* A string, of `text_size` bytes, is copied whole. */
static weir_status_t values_read(const source_variable_t *variable, uint64_t step,
                                 const uint64_t *start, const uint64_t *count, size_t text_size,
                                 void *out)
{
    int last = variable->ndim, unfilled = 0;
    if (variable->width)
        return read_text(variable, step, start, count, start[last], count[last], out);
    if (variable->type == WEIR_STRING) {
        ((char *)out)[text_size - 1] = '\0';
        return read_text(variable, step, start, count, 0, text_size - 1, out);
    }
    /* Where nothing was written to a variable that has filling turned off, HDF5 leaves the buffer
     * as it was. */
    TRY(source_check(nc_inq_var_fill(variable->group, variable->id, &unfilled, NULL),
                     variable->name));
    if (unfilled)
        memset(out, 0, volume_of(variable->ndim, count) * host->type_size(variable->type));
    return get(variable, step, start, count, out);
}

weir_status_t source_read(source_t *source, const weir_transfer_t *transfer)
{
    const source_variable_t *variable = source_find(source, transfer->variable->name);
    if (!variable)
        return WEIR_NOT_FOUND;
    TRY(values_read(variable, source->step, transfer->start, transfer->count,
                    transfer->pieces->block->bytes, transfer->out));
    /* The file may have been cut short meanwhile. */
    return classic_check(source->fd, source->path, &source->extent, source->step);
}

static bool is_fill(const source_variable_t *variable, const char *attribute, double value)
{
    size_t length = 0;
    double fill;
    return nc_inq_attlen(variable->group, variable->id, attribute, &length) == NC_NOERR &&
           length == 1 &&
           nc_get_att_double(variable->group, variable->id, attribute, &fill) == NC_NOERR &&
           fill == value;
}

static weir_status_t time_from(const source_variable_t *variable, weir_record_t *record)
{
    if (!variable || !variable->stepped || variable->ndim || type_is_text(variable->type))
        return WEIR_OK;
    element_t element, unwritten = default_fill(variable->type);
    weir_box_t box = values_box(variable);
    TRY(values_read(variable, record->step, box.start, box.count, 0, &element));
    double time = (double)element_value(variable->type, &element);
    record->has_time = isfinite(time) && !is_fill(variable, FILL_VALUE, time) &&
                       !is_fill(variable, MISSING_VALUE, time) &&
                       time != (double)element_value(variable->type, &unwritten);
    record->time = record->has_time ? time : 0;
    return WEIR_OK;
}

weir_status_t source_time(source_t *source, weir_record_t *record)
{
    record->has_time = false;
    if (!source->axis)
        return WEIR_OK;
    TRY(time_from(source_find(source, STEP_TIME), record));
    return record->has_time ? WEIR_OK : time_from(source_find(source, source->axis->name), record);
}
