#include "array/first_pass.h"

#include <string.h>

weir_status_t weir_stage_load(const char *name, const weir_stage_t **stage)
{
    plugin_t plugin;
    TRY(plugin_load_named("stage", name, "weir_stage_plugin", &plugin));
    *stage = ((const weir_stage_t *(*)(void))plugin.entry)();
    if (!*stage || (*stage)->size < sizeof **stage)
        return fail(WEIR_UNSUPPORTED, "%s gives no stage with a valid size", plugin.path);
    return WEIR_OK;
}

static weir_status_t begin_note(outlet_t *outlet)
{
    size_t size = outlet->location->stage->note_size;
    if (outlet->note.size > 0)
        return WEIR_OK;
    void *note = weir_buffer_extend(&outlet->note, size);
    if (!note)
        return fail_memory();
    memset(note, 0, size);
    return WEIR_OK;
}

weir_status_t first_pass_block(outlet_t *outlet, const weir_variable_t *variable,
                               const weir_block_t *block, const void *data)
{
    if (block->bytes == 0 || data == outlet->note.data)
        return WEIR_OK;
    TRY(begin_note(outlet));
    weir_part_t part = {variable->name,
                        variable->type,
                        {.ndim = variable->ndim},
                        block->bytes / weir_type_size(variable->type),
                        data};
    for (int d = 0; d < variable->ndim; d++) {
        part.box.shape[d] = variable->shape[d];
        part.box.start[d] = block->start[d];
        part.box.count[d] = block->count[d];
    }
    outlet->location->stage->first_pass(outlet->note.data, &part);
    return WEIR_OK;
}

weir_status_t first_pass_finish(outlet_t *outlet)
{
    entry_t entry;
    TRY(begin_note(outlet));
    weir_box_t box = {.ndim = 1, .count = {outlet->note.size}};
    TRY(entry_from_box(&entry, WEIR_FIRST_PASS, WEIR_U8, &box, 0));
    return outlet_write(outlet, &entry, outlet->note.data);
}
