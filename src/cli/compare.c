#include "cli/compare.h"

#include <stdarg.h>
#include <string.h>

#include "cli/progress.h"
#include "cli/slab.h"
#include "cli/support.h"
#include "cli/value.h"

static WEIR_PRINTF(2, 3) void differ(comparison_t *comparison, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(comparison->difference, sizeof comparison->difference, format, arguments);
    va_end(arguments);
}

static bool same_so_far(const comparison_t *comparison)
{
    return comparison->difference[0] == '\0';
}

/* Reads a box, or all if that is NULL, into the buffer of one side. */
static weir_status_t read_side(comparison_t *comparison, int side, const weir_box_t *box,
                               uint64_t bytes)
{
    const weir_variable_t *variable = comparison->variables[side];
    TRY(room_for(&comparison->buffers[side], bytes));
    return weir_read(comparison->readers[side], variable->name, variable->type, box,
                     comparison->buffers[side].data, bytes);
}

/* Both buffers hold `box`. */
static void compare_buffers(comparison_t *comparison, const weir_box_t *box, uint64_t bytes,
                            const char *place)
{
    weir_type_t type = comparison->variables[0]->type;
    const void *a = comparison->buffers[0].data, *b = comparison->buffers[1].data;
    size_t count = bytes / weir_type_size(type), index = first_difference(type, a, b, count);
    progress_bytes(bytes);
    if (index == count)
        return;

    uint64_t position[WEIR_MAX_DIMS] = {0}, rest = index;
    for (int d = box->ndim - 1; d >= 0; rest /= box->count[d--])
        position[d] = box->start[d] + rest % box->count[d];
    differ(comparison, "%s and %s%s%s%s", element_text(type, a, index).s,
           element_text(type, b, index).s, box->ndim ? " at " : "",
           box->ndim ? extents_text(box->ndim, position).s : "", place);
}

static weir_status_t compare_box(comparison_t *comparison, const weir_box_t *box)
{
    slabs_t slab = slabs_of(box, comparison->variables[0]->type);
    while (same_so_far(comparison) && slabs_next(&slab)) {
        for (int side = 0; side < 2; side++)
            TRY(read_side(comparison, side, box->ndim ? &slab.box : NULL, slab.bytes));
        compare_buffers(comparison, &slab.box, slab.bytes, "");
    }
    return WEIR_OK;
}

/* For an array with holes: compares the regions that one side has written. */
static weir_status_t compare_written(comparison_t *comparison, int side)
{
    const weir_variable_t *variable = comparison->variables[side];
    for (size_t block = 0; block < variable->block_count && same_so_far(comparison); block++) {
        weir_box_t box = box_of_block(variable, block);
        weir_status_t status = compare_box(comparison, &box);
        if (status != WEIR_NOT_FOUND)
            TRY(status);
        else
            differ(comparison, "only the %s has all of %s from %s", side ? "second" : "first",
                   extents_text(box.ndim, box.count).s, extents_text(box.ndim, box.start).s);
    }
    return WEIR_OK;
}

static weir_status_t compare_global(comparison_t *comparison)
{
    const weir_variable_t *variable = comparison->variables[0];
    if (written_bytes(variable) >= variable->bytes) {
        weir_box_t box = box_of_variable(variable);
        weir_status_t status = compare_box(comparison, &box);
        if (status != WEIR_NOT_FOUND)
            return status;
    }
    TRY(compare_written(comparison, 0));
    return compare_written(comparison, 1);
}

static weir_status_t compare_local_block(comparison_t *comparison, size_t block)
{
    const weir_variable_t *variable = comparison->variables[0];
    weir_box_t a = box_of_block(variable, block), b = box_of_block(comparison->variables[1], block);
    char place[48];
    snprintf(place, sizeof place, " in block %zu", block);
    if (a.ndim != b.ndim || memcmp(a.count, b.count, sizeof a.count) != 0) {
        differ(comparison, "shapes %s and %s%s", extents_text(a.ndim, a.count).s,
               extents_text(b.ndim, b.count).s, place);
        return WEIR_OK;
    }
    uint64_t bytes = variable->blocks[block]->bytes;
    for (int side = 0; side < 2; side++) {
        TRY(room_for(&comparison->buffers[side], bytes));
        TRY(weir_read_block(comparison->readers[side], variable->name, variable->type, block,
                            comparison->buffers[side].data, bytes));
    }
    compare_buffers(comparison, &a, bytes, place);
    return WEIR_OK;
}

static weir_status_t compare_local(comparison_t *comparison)
{
    size_t count = comparison->variables[0]->block_count;
    if (count != comparison->variables[1]->block_count)
        differ(comparison, "%zu and %zu blocks", count, comparison->variables[1]->block_count);
    for (size_t block = 0; block < count && same_so_far(comparison); block++)
        TRY(compare_local_block(comparison, block));
    return WEIR_OK;
}

static weir_status_t compare_strings(comparison_t *comparison)
{
    for (int side = 0; side < 2; side++)
        TRY(read_side(comparison, side, NULL, comparison->variables[side]->bytes));
    const char *a = (char *)comparison->buffers[0].data, *b = (char *)comparison->buffers[1].data;
    size_t same = 0;
    while (a[same] && a[same] == b[same])
        same++;
    size_t from = same < 40 ? 0 : same - 20;
    if (a[same] != b[same])
        differ(comparison, "\"%.60s\" and \"%.60s\" from byte %zu", a + from, b + from, from);
    return WEIR_OK;
}

static bool same_shape(const weir_variable_t *a, const weir_variable_t *b)
{
    weir_box_t x = box_of_variable(a), y = box_of_variable(b);
    return a->kind == b->kind && x.ndim == y.ndim && memcmp(x.shape, y.shape, sizeof x.shape) == 0;
}

weir_status_t compare_variables(comparison_t *comparison, const weir_variable_t *a,
                                const weir_variable_t *b)
{
    comparison->variables[0] = a;
    comparison->variables[1] = b;
    comparison->difference[0] = '\0';
    if (a->type != b->type)
        differ(comparison, "types %s and %s", weir_type_name(a->type), weir_type_name(b->type));
    else if (!same_shape(a, b))
        differ(comparison, "shapes %s and %s", shape_text(a).s, shape_text(b).s);
    else if (a->type == WEIR_STRING)
        return compare_strings(comparison);
    else
        return a->kind == WEIR_LOCAL ? compare_local(comparison) : compare_global(comparison);
    return WEIR_OK;
}

void comparison_free(comparison_t *comparison)
{
    weir_buffer_free(&comparison->buffers[0]);
    weir_buffer_free(&comparison->buffers[1]);
}
