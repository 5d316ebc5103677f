#include "array/catalog.h"

#include <stdlib.h>

#include "array/plan.h"
#include "array/record.h"
#include "array/view.h"

struct weir_catalog {
    layout_t layout;
    weir_buffer_t encoded_layout;
    weir_buffer_t statements;
    view_t view;
    const weir_variable_t *located; /* what the locator is for */
    locator_t locator;
    block_list_t touching;
    plan_t plan;
};

weir_status_t catalog_open(weir_catalog_t **catalog)
{
    *catalog = calloc(1, sizeof **catalog);
    return *catalog ? WEIR_OK : fail_memory();
}

void catalog_close(weir_catalog_t *catalog)
{
    if (!catalog)
        return;
    layout_free(&catalog->layout);
    weir_buffer_free(&catalog->encoded_layout);
    weir_buffer_free(&catalog->statements);
    view_free(&catalog->view);
    locator_free(&catalog->locator);
    free((void *)catalog->touching.items);
    plan_free(&catalog->plan);
    free(catalog);
}

weir_status_t catalog_block(weir_catalog_t *catalog, const char *name, weir_type_t type,
                            const weir_box_t *box, uint64_t bytes, bool constant)
{
    entry_t entry;
    TRY(entry_from_box(&entry, name, type, box, bytes));
    entry.variable.constant = constant;
    entry.block.index = (uint32_t)catalog->layout.blocks.count;
    return layout_add(&catalog->layout, &entry);
}

weir_status_t catalog_attribute(weir_catalog_t *catalog, const char *variable,
                                const weir_attribute_t *attribute)
{
    return notes_state_attribute(&catalog->statements, variable, attribute);
}

weir_status_t catalog_dimensions(weir_catalog_t *catalog, const char *variable, int ndim,
                                 const char *const *names)
{
    return notes_state_dimensions(&catalog->statements, variable, ndim, names);
}

weir_status_t catalog_encode(weir_catalog_t *catalog, weir_record_t *record)
{
    weir_buffer_clear(&catalog->encoded_layout);
    layout_encode(&catalog->layout, &catalog->encoded_layout);
    record->changed = ALL_SECTIONS;
    record->sections[WEIR_SECTION_LAYOUT] = buffer_contents(&catalog->encoded_layout);
    record->sections[WEIR_SECTION_NOTES] = buffer_contents(&catalog->statements);
    record->sections[WEIR_SECTION_STATISTICS] = (weir_bytes_t){0};
    return weir_buffer_status(&catalog->encoded_layout);
}

weir_status_t catalog_decode(weir_catalog_t *catalog, const weir_record_t *record,
                             const weir_step_t **step)
{
    weir_record_t whole = *record;
    whole.changed = ALL_SECTIONS;
    *step = &catalog->view.step;
    catalog->located = NULL;
    return view_update(&catalog->view, &whole);
}

weir_status_t catalog_pieces(weir_catalog_t *catalog, const weir_variable_t *variable,
                             const uint64_t *start, const uint64_t *count,
                             const weir_piece_t **pieces, size_t *piece_count)
{
    if (catalog->located != variable) {
        locator_free(&catalog->locator);
        catalog->locator = (locator_t){0};
        catalog->located = variable;
    }
    frame_t box = {start, count};
    TRY(locator_find(&catalog->locator, variable, box, &catalog->touching));
    TRY(plan_make(&catalog->plan, variable->ndim, &catalog->touching, box));
    *pieces = catalog->plan.pieces.items;
    *piece_count = catalog->plan.pieces.count;
    return WEIR_OK;
}
