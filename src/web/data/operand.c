#include "web/data/operand.h"

#include <weir/query.h>

/* What NetCDF leaves in the real numbers that nobody wrote, if no fill value is declared. */
#define DEFAULT_FILL 0x1.ep122

/* ---- What the attributes say ---- */

/* The range is of the stored numbers. Some packed variables give one of reals, which may be of the
 * unpacked ones, and so is passed over. */
static void take_bound(const weir_variable_t *variable, const weir_attribute_t *attribute,
                       size_t index, double *bound)
{
    if (!attribute || index >= attribute->count || attribute->type > WEIR_F64 ||
        (variable->type < WEIR_F32 && attribute->type >= WEIR_F32))
        return;
    double value = element_value(attribute->type, (const char *)attribute->data +
                                                      index * weir_type_size(attribute->type));
    *bound = variable->type == WEIR_F32 ? (float)value : value;
}

static void take_valid_range(operand_t *operand)
{
    const weir_variable_t *variable = operand->variable;
    double low = -INFINITY, high = INFINITY;
    if (!type_is_complex(variable->type) && !variable_attribute(variable, "_Unsigned")) {
        const weir_attribute_t *range = variable_attribute(variable, "valid_range");
        take_bound(variable, range ? range : variable_attribute(variable, "valid_min"), 0, &low);
        take_bound(variable, range ? range : variable_attribute(variable, "valid_max"),
                   range != NULL, &high);
    }
    operand->least = low <= high ? low : -INFINITY;
    operand->most = low <= high ? high : INFINITY;
}

weir_status_t operand_bind(operand_t *operand, uint64_t step)
{
    weir_reader_t *reader = operand->source->reader;
    const char *name = operand->term.name;
    if (weir_find_variable(reader, name, &operand->variable) != WEIR_OK)
        return fail(WEIR_NOT_FOUND, "%s has no variable '%s' in step %" PRIu64,
                    operand->source->name, name, step);
    const weir_variable_t *variable = operand->variable;
    if (type_is_text(variable->type))
        return fail(WEIR_INVALID, "'%s' is text, and not numbers", name);

    operand->scale = variable_number(variable, "scale_factor", 1);
    operand->offset = variable_number(variable, "add_offset", 0);
    take_valid_range(operand);
    weir_fills_t fills = {0};
    if (variable->attribute_count > 0)
        TRY(weir_fill_values(reader, name, &fills));
    for (operand->fill_count = 0; operand->fill_count < fills.count; operand->fill_count++)
        operand->fills[operand->fill_count] =
            element_value(variable->type, fills.values[operand->fill_count]);
    if (variable->type == WEIR_F32 || variable->type == WEIR_F64)
        operand->fills[operand->fill_count++] = DEFAULT_FILL;

    operand->is_array = variable->ndim > 0 && !operand->term.summary;
    if (operand->is_array)
        return WEIR_OK;
    spread_t spread;
    TRY(operand_spread(operand, &spread));
    operand->value = operand->term.summary == WEIR_SUMMARY_MEAN  ? spread.mean
                     : operand->term.summary == WEIR_SUMMARY_MAX ? spread.max
                                                                 : spread.min;
    return WEIR_OK;
}

static weir_bound_t bound_of(double value)
{
    return isinf(value) ? (weir_bound_t){0} : WEIR_REAL(value);
}

weir_status_t operand_spread(const operand_t *operand, spread_t *spread)
{
    weir_reader_t *reader = operand->source->reader;
    weir_statistics_t statistics = {.size = sizeof statistics};
    TRY(weir_statistics(reader, operand->term.name, WEIR_ALL_BLOCKS, &statistics));
    double most = statistics.max == DEFAULT_FILL ? fmin(operand->most, nextafter(DEFAULT_FILL, 0))
                                                 : operand->most;
    if (statistics.min < operand->least || statistics.max > most)
        TRY(weir_query_statistics(
            reader, operand->term.name,
            WEIR_QUERY(.min = bound_of(operand->least), .max = bound_of(most)), &statistics, NULL));
    double low = statistics.min * operand->scale + operand->offset;
    double high = statistics.max * operand->scale + operand->offset;
    *spread = (spread_t){fmin(low, high), fmax(low, high),
                         statistics.mean * operand->scale + operand->offset};
    return WEIR_OK;
}

/* ---- Elements ---- */

/* Of the slab's elements along a dimension, how many lie before an index. */
static uint64_t count_before(const region_t *slab, int d, uint64_t index)
{
    uint64_t distance = index - MIN(index, slab->box.start[d]);
    return MIN((distance + slab->stride[d] - 1) / slab->stride[d], slab->box.count[d]);
}

/* Reads what each block has of a slab of real numbers, and masks the rest. */
static weir_status_t read_with_holes(const operand_t *operand, const region_t *slab,
                                     weir_selection_t selection)
{
    const weir_variable_t *variable = operand->variable;
    weir_box_t part = slab->box;
    weir_memory_t memory = {.size = sizeof memory};
    memcpy(memory.shape, slab->box.count, sizeof memory.shape);
    selection.box = &part;
    selection.memory = &memory;
    memset(selection.out, 0xFF, selection.out_bytes); /* NaN, of either width */
    for (size_t i = 0; i < variable->block_count; i++) {
        const weir_block_t *block = variable->blocks[i];
        bool meets = true;
        for (int d = 0; meets && d < variable->ndim; d++) {
            memory.start[d] = count_before(slab, d, block->start[d]);
            part.start[d] = slab->box.start[d] + memory.start[d] * slab->stride[d];
            part.count[d] =
                count_before(slab, d, block->start[d] + block->count[d]) - memory.start[d];
            meets = part.count[d] > 0;
        }
        if (meets)
            TRY(weir_read_selections(operand->source->reader, &selection, 1));
    }
    return WEIR_OK;
}

static weir_status_t read_as(operand_t *operand, uint64_t block, const region_t *slab,
                             weir_type_t type)
{
    const weir_variable_t *variable = operand->variable;
    TRY(make_room(&operand->room, region_volume(slab) * weir_type_size(type)));
    weir_selection_t selection =
        WEIR_SELECTION(variable->name, type, operand->room.data, operand->room.size,
                       .in_block = variable->kind == WEIR_LOCAL,
                       .block = variable->kind == WEIR_LOCAL ? block : 0);
    selection.box = variable->ndim > 0 ? &slab->box : NULL;
    for (int d = 0; d < variable->ndim; d++)
        if (slab->stride[d] > 1)
            selection.stride = slab->stride;
    weir_status_t status = weir_read_selections(operand->source->reader, &selection, 1);
    return status == WEIR_NOT_FOUND && variable->kind == WEIR_GLOBAL && type >= WEIR_F32
               ? read_with_holes(operand, slab, selection)
               : status;
}

weir_status_t operand_read(operand_t *operand, uint64_t block, const region_t *slab)
{
    bool is_complex = type_is_complex(operand->variable->type);
    TRY(read_as(operand, block, slab, is_complex ? WEIR_C128 : WEIR_F64));
    double *values = (double *)operand->room.data;
    size_t count = region_volume(slab);
    for (size_t i = 0; is_complex && i < count; i++)
        values[i] = hypot(values[2 * i], values[2 * i + 1]);
    for (int f = 0; f < operand->fill_count; f++)
        for (size_t i = 0; i < count; i++)
            values[i] = values[i] == operand->fills[f] ? NAN : values[i];
    for (size_t i = 0; (isfinite(operand->least) || isfinite(operand->most)) && i < count; i++)
        values[i] = values[i] < operand->least || values[i] > operand->most ? NAN : values[i];
    for (size_t i = 0; (operand->scale != 1 || operand->offset != 0) && i < count; i++)
        values[i] = values[i] * operand->scale + operand->offset;
    return WEIR_OK;
}

weir_status_t operand_read_stored(operand_t *operand, uint64_t block, const region_t *slab)
{
    weir_type_t type = operand->variable->type;
    TRY(read_as(operand, block, slab, type));
    float *singles = (float *)operand->room.data;
    for (size_t i = 0; type == WEIR_F32 && i < operand->room.size / sizeof *singles; i++)
        singles[i] = operand_masks(operand, singles[i]) ? NAN : singles[i];
    return WEIR_OK;
}
