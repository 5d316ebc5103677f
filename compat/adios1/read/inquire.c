/* Variables, their blocks, and attributes. */
#include "read/inquire.h"

#include "outcome.h"

void *info_take(info_t *info, size_t count, size_t size)
{
    return list_add(&info->owned, zeroed(count, size));
}

int info_entry(const file_t *file, const ADIOS_VARINFO *info, const entry_t **entry)
{
    const list_t *entries = &file->catalog.variables.entries;
    size_t id = info ? (size_t)((const info_t *)info)->id : SIZE_MAX;
    *entry = id < entries->count ? entries->items[id] : NULL;
    if (!info || !*entry || entry_steps(*entry) != info->nsteps || (*entry)->ndim != info->ndim ||
        (*entry)->type != info->type || entry_step(*entry, 0).blocks != info->nblocks[0])
        return fail(err_invalid_argument,
                    "the ADIOS_VARINFO is not of this file and step; call adios_inq_var() again");
    return 0;
}

static int read_value(file_t *file, const entry_t *entry, info_t *info)
{
    const weir_variable_t *variable;
    TRY(file_enter(file, entry, 0, &variable));
    size_t bytes = variable->blocks[0]->bytes;
    info->shown.value = info_take(info, 1, bytes);
    return code_of(weir_read_block(file->source->reader, entry->name, variable->type, 0,
                                   info->shown.value, bytes),
                   err_file_read_error);
}

/* Those named VARIABLE/NAME. */
static void list_attributes(const shelf_t *shelf, const char *variable, info_t *info)
{
    variable += *variable == '/';
    size_t length = strlen(variable);
    for (size_t i = 0; i < shelf->count; i++) {
        const char *name = shelf->names.items[shelf->first + i];
        name += *name == '/';
        if (strncmp(name, variable, length) != 0 || strrchr(name, '/') != name + length)
            continue;
        if (!info->shown.attr_ids)
            info->shown.attr_ids = info_take(info, shelf->count - i, sizeof(int));
        info->shown.attr_ids[info->shown.nattrs++] = (int)i;
    }
}

int info_make(file_t *file, const entry_t *entry, ADIOS_VARINFO **result)
{
    info_t *info = zeroed(1, sizeof *info);
    ADIOS_VARINFO *shown = &info->shown;
    info->id = entry->id;
    *shown = (ADIOS_VARINFO){.varid = entry->id - (int)file->catalog.variables.first,
                             .type = entry->type,
                             .ndim = entry->ndim,
                             .nsteps = entry_steps(entry),
                             .global = entry->is_global};
    shown->dims = entry->ndim ? info_take(info, (size_t)entry->ndim, sizeof *shown->dims) : NULL;
    if (shown->dims)
        file_order(file, entry->ndim, entry->dims, shown->dims);
    shown->nblocks = info_take(info, (size_t)shown->nsteps, sizeof(int));
    for (int step = 0; step < shown->nsteps; step++)
        shown->sum_nblocks += shown->nblocks[step] = entry_step(entry, step).blocks;
    list_attributes(&file->catalog.attributes, entry->name, info);
    int code = entry->ndim ? 0 : read_value(file, entry, info);
    *result = code ? NULL : shown;
    if (code)
        adios_free_varinfo(shown);
    return code;
}

ADIOS_VARINFO *adios_inq_var(ADIOS_FILE *shown, const char *name)
{
    TAKE_FILE(shown, NULL);
    const entry_t *entry;
    ADIOS_VARINFO *info = NULL;
    int code = catalog_variable(&file->catalog, name, &entry);
    report(code ? code : info_make(file, entry, &info));
    return info;
}

ADIOS_VARINFO *adios_inq_var_byid(ADIOS_FILE *shown, int id)
{
    TAKE_FILE(shown, NULL);
    const entry_t *entry;
    ADIOS_VARINFO *info = NULL;
    int code = catalog_variable_by_id(&file->catalog, id, &entry);
    report(code ? code : info_make(file, entry, &info));
    return info;
}

void adios_free_varinfo(ADIOS_VARINFO *info)
{
    if (info)
        list_free(&((info_t *)info)->owned, free);
    free(info);
}

static int list_blocks(file_t *file, info_t *info)
{
    const entry_t *entry;
    TRY(info_entry(file, (ADIOS_VARINFO *)info, &entry));
    size_t total = (size_t)info->shown.sum_nblocks, ndim = (size_t)entry->ndim;
    ADIOS_VARBLOCK *blocks = info_take(info, total, sizeof *blocks), *block = blocks;
    uint64_t *numbers = info_take(info, 2 * total * ndim, sizeof *numbers);
    for (int step = 0; step < info->shown.nsteps; step++) {
        const weir_variable_t *variable;
        TRY(file_enter(file, entry, step, &variable));
        const weir_step_t *current = weir_current_step(file->source->reader);
        const weir_attribute_t *note = NOTE_OF(current, "bp:time_index");
        uint32_t time = note ? *(const uint32_t *)note->data : (uint32_t)current->index + 1;
        for (size_t i = 0; i < variable->block_count; i++, block++, numbers += 2 * ndim) {
            *block = (ADIOS_VARBLOCK){numbers, numbers + ndim, (uint32_t)variable->blocks[i]->rank,
                                      time};
            file_order(file, entry->ndim, variable->blocks[i]->start, block->start);
            file_order(file, entry->ndim, variable->blocks[i]->count, block->count);
        }
    }
    info->shown.blockinfo = blocks;
    return 0;
}

int adios_inq_var_blockinfo(ADIOS_FILE *shown, ADIOS_VARINFO *info)
{
    TAKE_FILE(shown, adios_errno);
    return report(list_blocks(file, (info_t *)info));
}

int adios_get_absolute_writeblock_index(const ADIOS_VARINFO *info, int index, int step)
{
    if (!info || step < 0 || step >= info->nsteps || index < 0 || index >= info->nblocks[step]) {
        report(fail(err_invalid_argument, "there is no block %d in step %d", index, step));
        return -1;
    }
    while (step-- > 0)
        index += info->nblocks[step];
    return index;
}

/* ---- Attributes ---- */

/* Gives its latest value. */
static int fetch(file_t *file, const entry_t *entry, const weir_attribute_t **attribute)
{
    const entry_t *owner = entry->owner;
    TRY(file_seek(file, owner ? entry_step(owner, entry_steps(owner) - 1).step
                              : file->catalog.last_step));
    return code_of(weir_find_attribute(file->source->reader, owner ? owner->name : NULL,
                                       entry->own_name, attribute),
                   err_corrupted_attribute);
}

int attribute_find(file_t *file, const char *name, const weir_attribute_t **attribute)
{
    const entry_t *entry = shelf_find(&file->catalog.attributes, name);
    return entry ? fetch(file, entry, attribute)
                 : fail(err_invalid_attrname, "there is no attribute '%s'", name ? name : "");
}

static void give(const weir_attribute_t *attribute, enum ADIOS_DATATYPES *type, int *bytes,
                 void **data)
{
    const char *const *texts = attribute->data;
    bool is_text = attribute->type == WEIR_STRING;
    *type = is_text && attribute->is_list ? adios_string_array : type_from_weir(attribute->type);
    size_t size = *type == adios_string ? strlen(*texts) + 1 : attribute->count * type_size(*type);
    *bytes = (int)size;
    *data = copy_of(*type == adios_string ? *texts : attribute->data, size);
    for (size_t i = 0; *type == adios_string_array && i < attribute->count; i++)
        ((char **)*data)[i] = text_copy(texts[i]);
}

int adios_get_attr(ADIOS_FILE *shown, const char *name, enum ADIOS_DATATYPES *type, int *bytes,
                   void **data)
{
    *data = NULL;
    TAKE_FILE(shown, adios_errno);
    const weir_attribute_t *attribute;
    int code = attribute_find(file, name, &attribute);
    if (!code)
        give(attribute, type, bytes, data);
    return report(code);
}

int adios_get_attr_byid(ADIOS_FILE *shown, int id, enum ADIOS_DATATYPES *type, int *bytes,
                        void **data)
{
    *data = NULL;
    TAKE_FILE(shown, adios_errno);
    if (id < 0 || id >= shown->nattrs)
        return report(fail(err_invalid_attrid, "there are %d attributes, so none is number %d",
                           shown->nattrs, id));
    const shelf_t *shelf = &file->catalog.attributes;
    const weir_attribute_t *attribute;
    int code = fetch(file, shelf->entries.items[shelf->first + (size_t)id], &attribute);
    if (!code)
        give(attribute, type, bytes, data);
    return report(code);
}

const char *adios_type_to_string(enum ADIOS_DATATYPES type)
{
    return type_name(type);
}

int adios_type_size(enum ADIOS_DATATYPES type, const void *data)
{
    if (type == adios_string && data)
        return (int)strlen(data) + 1;
    return type_size(type) ? (int)type_size(type) : -1;
}
