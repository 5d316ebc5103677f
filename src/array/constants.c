#include "array/constants.h"

#include <stdlib.h>
#include <string.h>

weir_status_t constants_mark(constants_t *constants, const char *name)
{
    TRY(name_check("variable", name));
    if (names_find(&constants->by_name, name))
        return WEIR_OK;
    size_t size = strlen(name) + 1;
    constant_mark_t *mark = calloc(1, sizeof *mark + size);
    if (!mark || !ARRAY_PUSH(constants->marks, mark)) {
        free(mark);
        return fail_memory();
    }
    return names_set(&constants->by_name, memcpy(mark->name, name, size), mark);
}

static const char *name_of(const owed_block_t *owed)
{
    return owed->description.blocks.items[0]->variable->shown.name;
}

/* What a failed commit left owed gives way to the retry. */
static void cancel_owed(constants_t *constants, const char *name)
{
    for (size_t i = 0; i < constants->owed_before_step; i++) {
        owed_block_t *owed = &constants->owed.items[i];
        owed->withdrawn |= strcmp(name_of(owed), name) == 0;
    }
}

weir_status_t constants_admit(constants_t *constants, entry_t *entry, uint64_t attempt)
{
    constant_mark_t *mark = names_find(&constants->by_name, entry->variable.name);
    if (!mark)
        return WEIR_OK;
    if (mark->written_in != 0 && mark->written_in != attempt)
        return fail(WEIR_INVALID, "variable '%s' is constant, and an earlier step has written it",
                    mark->name);
    if (mark->written_in == 0)
        cancel_owed(constants, mark->name);
    mark->written_in = attempt;
    entry->variable.constant = true;
    return WEIR_OK;
}

static void free_owed(owed_block_t *owed)
{
    layout_free(&owed->description);
    free(owed->data);
}

weir_status_t constants_owe(constants_t *constants, const entry_t *entry, uint64_t outlets,
                            void **data)
{
    uint64_t size = align_up(MAX(entry->block.bytes, 1), BLOCK_ALIGNMENT);
    owed_block_t owed = {.data = aligned_alloc(BLOCK_ALIGNMENT, size), .outlets = outlets};
    if (!owed.data || layout_add(&owed.description, entry) != WEIR_OK ||
        !ARRAY_PUSH(constants->owed, owed)) {
        free_owed(&owed);
        return fail_memory();
    }
    *data = owed.data;
    return WEIR_OK;
}

static bool is_owed(const owed_block_t *owed, const outlet_t *outlet)
{
    return (owed->outlets & outlet->bit) && !owed->withdrawn &&
           location_wants(outlet->location, name_of(owed));
}

weir_status_t constants_deliver(const constants_t *constants, outlet_t *outlet)
{
    for (size_t i = 0; i < constants->owed.count; i++) {
        const owed_block_t *owed = &constants->owed.items[i];
        if (!is_owed(owed, outlet))
            continue;
        entry_t entry = entry_of_block(owed->description.blocks.items[0]);
        TRY(outlet_write(outlet, &entry, owed->data));
    }
    return WEIR_OK;
}

void constants_delivered(constants_t *constants, const outlet_t *outlet)
{
    for (size_t i = 0; i < constants->owed.count; i++)
        if (is_owed(&constants->owed.items[i], outlet))
            constants->owed.items[i].outlets &= ~outlet->bit;
}

void constants_welcome(constants_t *constants, const outlet_t *outlet)
{
    for (size_t i = 0; i < constants->owed.count; i++)
        constants->owed.items[i].outlets |= outlet->bit;
}

void constants_end_step(constants_t *constants, uint64_t attempt, bool committed, bool reached_some)
{
    for (size_t i = 0; !committed && i < constants->marks.count; i++)
        if (constants->marks.items[i]->written_in == attempt)
            constants->marks.items[i]->written_in = 0;

    size_t kept = 0;
    for (size_t i = 0; i < constants->owed.count; i++) {
        owed_block_t *owed = &constants->owed.items[i];
        bool is_wanted = !owed->withdrawn && (owed->outlets || constants->keeps_all);
        if (is_wanted && (committed || reached_some || i < constants->owed_before_step))
            constants->owed.items[kept++] = *owed;
        else
            free_owed(owed);
    }
    constants->owed.count = constants->owed_before_step = kept;
}

void constants_free(constants_t *constants)
{
    for (size_t i = 0; i < constants->marks.count; i++)
        free(constants->marks.items[i]);
    for (size_t i = 0; i < constants->owed.count; i++)
        free_owed(&constants->owed.items[i]);
    free(constants->marks.items);
    free(constants->owed.items);
    names_free(&constants->by_name);
}
