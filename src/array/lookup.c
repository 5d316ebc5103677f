/* What a reader keeps about each variable's blocks for as long as the layout stands. */
#include <inttypes.h>
#include <stdlib.h>

#include "array/reader.h"

void reader_forget_lookups(weir_reader_t *reader)
{
    for (size_t i = 0; i < reader->lookups.count; i++) {
        lookup_t *lookup = reader->lookups.items[i];
        if (!lookup)
            continue;
        for (size_t p = 0; p < PLANS_PER_VARIABLE; p++)
            plan_free(&lookup->plans[p]);
        locator_free(&lookup->locator);
        free(lookup);
    }
    reader->lookups.count = 0;
}

static lookup_t *lookup_of(weir_reader_t *reader, const weir_variable_t *variable)
{
    size_t position = ((const variable_t *)variable)->position;
    if (reader->looked_up_layout != reader->view.layout_version)
        reader_forget_lookups(reader);
    reader->looked_up_layout = reader->view.layout_version;
    while (reader->lookups.count <= position)
        if (!ARRAY_PUSH(reader->lookups, NULL))
            return NULL;
    if (!reader->lookups.items[position])
        reader->lookups.items[position] = calloc(1, sizeof(lookup_t));
    return reader->lookups.items[position];
}

weir_status_t reader_locate(weir_reader_t *reader, const weir_variable_t *variable, frame_t box)
{
    lookup_t *lookup = lookup_of(reader, variable);
    return lookup ? locator_find(&lookup->locator, variable, box, &reader->located) : fail_memory();
}

weir_status_t reader_plan(weir_reader_t *reader, const weir_variable_t *variable, frame_t box,
                          const plan_t **plan)
{
    lookup_t *lookup = lookup_of(reader, variable);
    if (!lookup)
        return fail_memory();
    for (*plan = lookup->plans; *plan < lookup->plans + PLANS_PER_VARIABLE; ++*plan)
        if (plan_is_for(*plan, variable->ndim, box))
            return WEIR_OK;
    plan_t *replaced = &lookup->plans[lookup->oldest++ % PLANS_PER_VARIABLE];
    *plan = replaced;
    TRY(reader_locate(reader, variable, box));
    return plan_make(replaced, variable->ndim, &reader->located, box);
}

weir_status_t reader_fill_value(weir_reader_t *reader, const weir_variable_t *variable,
                                frame_t hole, fills_t *fills)
{
    *fills = note_fills(notes_find(&reader->view.notes, variable->name), variable->type);
    if (fills->count > 0)
        return WEIR_OK;
    return fail(WEIR_NOT_FOUND,
                "nobody wrote start %s, count %s of variable '%s' in step %" PRIu64
                "; read within its blocks, or declare a _FillValue",
                extents_text(variable->ndim, hole.start).s,
                extents_text(variable->ndim, hole.count).s, variable->name,
                reader->view.step.index);
}
