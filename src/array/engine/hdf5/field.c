#include "field.h"

#include <search.h>
#include <stdio.h>

#include "paths.h"

/* Whole chunks are written once, so only those that small steps share are worth keeping. */
enum { CACHE_BYTES = 16 << 10, CACHE_SLOTS = 7, DEFLATE_LEVEL = 1, BYTES_A_DATASET = 1 << 10 };

weir_status_t fields_add(fields_t *fields, const char *name, field_t **field)
{
    *field = LIST_ADD(fields->list);
    return name_item(&fields->by_name, (char **)*field, name);
}

void fields_free(fields_t *fields)
{
    for (size_t i = 0; i < fields->list.count; i++) {
        release(&fields->list.items[i]->id);
        free(fields->list.items[i]->path);
    }
    tdestroy(fields->by_name, leave_alone);
    LIST_FREE(fields->list);
    *fields = (fields_t){0};
}

bool is_local(const weir_variable_t *variable)
{
    if (variable->kind != WEIR_LOCAL)
        return false;
    for (size_t i = 0; i < variable->block_count; i++)
        for (int d = 0; d < variable->ndim; d++)
            if (variable->blocks[i]->count[d])
                return true;
    return false;
}

element_t fill_of(const weir_variable_t *variable)
{
    static const char *const names[] = {FILL_VALUE, MISSING_VALUE};
    element_t fill;
    for (size_t n = 0; n < sizeof names / sizeof *names; n++)
        for (size_t i = 0; i < variable->attribute_count; i++)
            if (strcmp(variable->attributes[i]->name, names[n]) == 0 &&
                element_from_attribute(variable->attributes[i], variable->type, &fill))
                return fill;
    return default_fill(variable->type);
}

uint64_t stored_bytes_of(const weir_variable_t *variable, bool sparse)
{
    tiling_t tiling = tiling_for(variable->type, variable->ndim, variable->shape);
    uint64_t sum = 0;
    for (size_t i = 0; i < variable->block_count; i++) {
        const weir_block_t *block = variable->blocks[i];
        if (variable->kind != WEIR_GLOBAL) {
            sum += MAX(block->bytes,
                       tiling_for(variable->type, variable->ndim, block->count).all_bytes) +
                   BYTES_A_DATASET;
        } else if (block->bytes) {
            uint64_t bytes = tiling.bytes;
            for (int d = 0; d < variable->ndim; d++)
                bytes *= howmany(block->start[d] + block->count[d], tiling.count[d]) -
                         block->start[d] / tiling.count[d];
            sum = MIN(sum + bytes, tiling.all_bytes);
        }
    }
    return sparse ? sum : MAX(sum, tiling.all_bytes);
}

void field_whole_fill(const field_t *field, element_t whole[2])
{
    size_t size = host->type_size(type_of_part(field->type));
    memcpy(mempcpy(whole, &field->fill, size), &field->fill, size);
}

static hid_t create_dataset(const field_t *field, hid_t parent, const char *path,
                            const uint64_t *shape, bool deflate)
{
    tiling_t tiling = tiling_for(field->type, field->ndim, shape);
    int rank = field->stepped + field->ndim;
    hsize_t lengths[WEIR_MAX_DIMS + 1] = {0}, most[WEIR_MAX_DIMS + 1] = {H5S_UNLIMITED},
                                    chunk[WEIR_MAX_DIMS + 1] = {tiling.steps};
    for (int d = 0; d < field->ndim; d++) {
        lengths[field->stepped + d] = most[field->stepped + d] = shape[d];
        chunk[field->stepped + d] = tiling.count[d];
    }
    HANDLE space = H5Screate_simple(rank, lengths, most);
    HANDLE type = type_to_hdf5(field->type);
    HANDLE creation = ordered_creation(H5P_DATASET_CREATE);
    HANDLE access = H5Pcreate(H5P_DATASET_ACCESS);
    /* A chunk that steps share would be compressed, and moved, at every commit. */
    deflate &= field->ndim > 0 && !(field->stepped && tiling.steps > 1);
    if (field->stepped || deflate || tiling.all_bytes > tiling.bytes)
        H5Pset_chunk(creation, rank, chunk);
    if (deflate) {
        H5Pset_shuffle(creation);
        H5Pset_deflate(creation, DEFLATE_LEVEL);
    }
    element_t fill[2];
    field_whole_fill(field, fill);
    if (field->type != WEIR_STRING)
        H5Pset_fill_value(creation, type, fill);
    H5Pset_chunk_cache(access, CACHE_SLOTS, CACHE_BYTES, 1);
    return H5Dcreate2(parent, path, type, space, H5P_DEFAULT, creation, access);
}

weir_status_t field_create(field_t *field, hid_t parent, const weir_variable_t *variable,
                           bool deflate)
{
    field->type = variable->type;
    field->ndim = variable->ndim;
    field->first_fill = field->fill;
    for (int d = 0; d < variable->ndim; d++)
        field->shape[d] = variable->shape[d];
    TRY(path_choose(parent, variable->name, &field->path));
    field->id = is_local(variable)
                    ? group_create(parent, field->path)
                    : create_dataset(field, parent, field->path, field->shape, deflate);
    TRY(check_write(field->id, variable->name));
    if (is_local(variable))
        TRY(attribute_put_number(field->id, OWN_BLOCKS, WEIR_U64,
                                 &(uint64_t){variable->block_count}));
    return strcmp(field->path, variable->name) == 0
               ? WEIR_OK
               : attribute_put_text(field->id, OWN_NAME, variable->name);
}

weir_status_t field_extend(field_t *field, uint64_t step)
{
    hsize_t lengths[WEIR_MAX_DIMS + 1] = {step + 1};
    for (int d = 0; d < field->ndim; d++)
        lengths[d + 1] = field->shape[d];
    field->has_gap |= step > field->steps && volume_of(field->ndim, field->shape);
    field->steps = step + 1;
    return check_write(H5Dset_extent(field->id, lengths), field->name);
}

static weir_status_t write_tile(void *context, const uint64_t *start, const uint64_t *count,
                                const void *data)
{
    const field_t *field = context;
    int rank = field->stepped + field->ndim;
    hsize_t starts[WEIR_MAX_DIMS + 1] = {field->steps - 1}, counts[WEIR_MAX_DIMS + 1] = {1};
    for (int d = 0; d < field->ndim; d++) {
        starts[field->stepped + d] = start[d];
        counts[field->stepped + d] = count[d];
    }
    HANDLE type = type_to_hdf5(field->type);
    HANDLE in_memory = H5Screate_simple(rank, counts, NULL);
    HANDLE in_file = H5Dget_space(field->id);
    if (rank)
        TRY(check_write(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, starts, NULL, counts, NULL),
                        field->name));
    return check_write(H5Dwrite(field->id, type, in_memory, in_file, H5P_DEFAULT,
                                field->type == WEIR_STRING ? (const void *)&data : data),
                       field->name);
}

weir_status_t field_write_scalar(field_t *field, const void *value)
{
    return write_tile(field, field->shape, field->shape, value);
}

static weir_status_t write_blocks(const field_t *field, funnel_t *funnel,
                                  const weir_variable_t *variable, bool deflate)
{
    for (size_t i = 0; i < variable->block_count; i++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", i);
        HANDLE id = create_dataset(field, field->id, number, variable->blocks[i]->count, deflate);
        TRY(check_write(id, field->name));
        field_t part = *field;
        part.id = id;
        TRY(funnel_pour(funnel, &(pour_t){variable, variable->blocks[i], .sink = write_tile,
                                          .context = &part}));
    }
    return WEIR_OK;
}

weir_status_t field_write(field_t *field, funnel_t *funnel, const weir_variable_t *variable,
                          bool deflate)
{
    if (is_local(variable))
        return write_blocks(field, funnel, variable, deflate);
    pour_t pour = {.variable = variable,
                   .fill = field->fill,
                   .sparse = same_element(field->type, field->fill, field->first_fill),
                   .sink = write_tile,
                   .context = field};
    TRY(funnel_pour(funnel, &pour));
    field->has_gap |= pour.has_gap;
    return WEIR_OK;
}

weir_variable_t field_absent(const field_t *field)
{
    return (weir_variable_t){.name = field->name,
                             .type = field->type,
                             .kind = field->ndim ? WEIR_GLOBAL : WEIR_SCALAR,
                             .ndim = field->ndim,
                             .shape = field->shape};
}
