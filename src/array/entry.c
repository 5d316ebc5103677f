/* Checks on a single block, before it joins a layout. */
#include <string.h>

#include "array/box.h"
#include "array/join.h"

weir_status_t name_check(const char *what, const char *name)
{
    if (!name || !*name)
        return fail(WEIR_INVALID, "the %s has no name", what);
    if (strnlen(name, WEIR_MAX_NAME + 1) > WEIR_MAX_NAME)
        return fail(WEIR_INVALID, "the name of %s '%.40s...' is over the limit of %d bytes", what,
                    name, WEIR_MAX_NAME);
    return WEIR_OK;
}

/* Empty dimensions count as 1 against the limit, so that no stride can overflow either. */
static bool measure(const weir_variable_t *variable, const uint64_t *count, uint64_t *bytes)
{
    uint64_t bound = weir_type_size(variable->type);
    *bytes = bound;
    for (int d = 0; d < variable->ndim; d++) {
        if (__builtin_mul_overflow(bound, MAX(count[d], 1), &bound) || bound > LARGEST_VARIABLE)
            return false;
        *bytes *= count[d];
    }
    return true;
}

static weir_status_t check_placement(const weir_variable_t *variable, const weir_block_t *block)
{
    int ndim = variable->ndim;
    if (variable->kind == WEIR_LOCAL && !box_is_zero(ndim, block->start))
        return fail(WEIR_INVALID,
                    "variable '%s' has a start but no shape; set the box's shape, or "
                    "leave out the start for a rank-local array",
                    variable->name);
    if (variable->kind == WEIR_GLOBAL)
        return box_check_within(variable, (frame_t){block->start, block->count});
    return WEIR_OK;
}

weir_status_t entry_check(entry_t *entry)
{
    weir_variable_t *variable = &entry->variable;
    TRY(name_check("variable", variable->name));
    if (weir_type_size(variable->type) == 0)
        return fail(WEIR_INVALID, "variable '%s': %d is not an element type", variable->name,
                    (int)variable->type);
    if (variable->ndim < 0 || variable->ndim > WEIR_MAX_DIMS)
        return fail(WEIR_INVALID, "variable '%s' has %d dimensions; the limit is %d",
                    variable->name, variable->ndim, WEIR_MAX_DIMS);
    variable->kind = variable->ndim == 0                            ? WEIR_SCALAR
                     : box_is_zero(variable->ndim, variable->shape) ? WEIR_LOCAL
                                                                    : WEIR_GLOBAL;
    if (variable->type == WEIR_STRING) {
        variable->bytes = entry->block.bytes;
        if (variable->ndim > 0 || variable->bytes == 0 || variable->bytes > LARGEST_VARIABLE)
            return fail(WEIR_INVALID,
                        "variable '%s': a string is one text, with no box; use "
                        "WEIR_CHAR for an array of characters",
                        variable->name);
        return WEIR_OK;
    }
    if (!measure(variable, variable->shape, &variable->bytes) ||
        !measure(variable, entry->block.count, &entry->block.bytes))
        return fail(WEIR_INVALID, "variable '%s' is over the limit of %s", variable->name,
                    size_text(LARGEST_VARIABLE).s);
    return check_placement(variable, &entry->block);
}

weir_status_t entry_from_box(entry_t *entry, const char *name, weir_type_t type,
                             const weir_box_t *box, uint64_t text_bytes)
{
    entry->joined = box && box->ndim > 0 && box->shape[0] == WEIR_JOINED;
    entry->variable = (weir_variable_t){.name = name,
                                        .type = type,
                                        .ndim = box ? box->ndim : 0,
                                        .shape = box && !entry->joined ? box->shape : box_origin};
    entry->block = (weir_block_t){.start = box ? box->start : box_origin,
                                  .count = box ? box->count : box_origin,
                                  .bytes = text_bytes};
    entry->summary = (weir_bytes_t){0};
    if (entry->joined && name && box->ndim <= WEIR_MAX_DIMS)
        TRY(join_check(name, box));
    return entry_check(entry);
}

entry_t entry_of_block(const block_t *block)
{
    return (entry_t){block->variable->shown, block->shown, block->summary, block->variable->joined};
}

bool entry_matches(const entry_t *entry, const block_t *block)
{
    const weir_variable_t *variable = &block->variable->shown;
    if (variable->ndim != entry->variable.ndim || variable->type != entry->variable.type ||
        variable->constant || entry->variable.constant ||
        block->shown.bytes != entry->block.bytes || block->variable->joined != entry->joined)
        return false;
    for (int d = 0; d < variable->ndim; d++)
        if (variable->shape[d] != entry->variable.shape[d] ||
            block->shown.start[d] != entry->block.start[d] ||
            block->shown.count[d] != entry->block.count[d])
            return false;
    return strcmp(variable->name, entry->variable.name) == 0;
}
