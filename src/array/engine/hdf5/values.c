/* Reads the values of a source's variable in its current step. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "source.h"

enum { CACHE_BYTES = 32 << 20, CACHE_SLOTS = 4099 };

static hid_t open_dataset(hid_t group, const char *path)
{
    hid_t dataset = H5Dopen2(group, path, H5P_DEFAULT);
    if (dataset < 0)
        return dataset;
    /* A cache spares decoding a chunk for each read. Without filters it only adds a copy. */
    HANDLE creation = H5Dget_create_plist(dataset);
    HANDLE access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, CACHE_SLOTS, H5Pget_nfilters(creation) > 0 ? CACHE_BYTES : 0, 1);
    H5Dclose(dataset);
    return H5Dopen2(group, path, access);
}

weir_status_t values_open(source_t *source, const entry_t *entry, uint64_t block, hid_t *dataset)
{
    for (size_t i = 0; i < OPEN_DATASETS; i++) {
        *dataset = source->opened[i].id;
        if (source->opened[i].entry == entry && source->opened[i].block == block)
            return WEIR_OK;
    }
    char *path;
    TRY(entry->blocks ? print_text(&path, "%s/%" PRIu64, entry->path, block)
                      : print_text(&path, "%s", entry->path));
    *dataset = open_dataset(source->top, path);
    free(path);
    TRY(check_read(*dataset, entry->name));
    struct opened *oldest = &source->opened[source->openings++ % OPEN_DATASETS];
    release(&oldest->id);
    *oldest = (struct opened){entry, block, *dataset};
    return WEIR_OK;
}

void values_forget(source_t *source)
{
    for (size_t i = 0; i < OPEN_DATASETS; i++) {
        release(&source->opened[i].id);
        source->opened[i] = (struct opened){0};
    }
}

hid_t values_type(const entry_t *entry, hid_t dataset)
{
    HANDLE stored = H5Dget_type(dataset);
    return entry->member
               ? H5Tget_member_type(stored, (unsigned)H5Tget_member_index(stored, entry->member))
               : retained(stored);
}

static hid_t type_in_memory(const entry_t *entry, hid_t dataset)
{
    HANDLE stored = values_type(entry, dataset);
    form_t form = entry->form;
    form.type = form.type == WEIR_CHAR ? WEIR_STRING : form.type;
    HANDLE type = form_in_memory(form, stored);
    if (!entry->member)
        return retained(type);
    hid_t alone = H5Tcreate(H5T_COMPOUND, H5Tget_size(type));
    H5Tinsert(alone, entry->member, 0, type);
    return alone;
}

/* Where nothing was written to such a dataset, HDF5 leaves the buffer as it was. */
static bool is_never_filled(hid_t dataset)
{
    HANDLE creation = H5Dget_create_plist(dataset);
    H5D_fill_time_t when;
    return H5Pget_fill_time(creation, &when) < 0 || when == H5D_FILL_TIME_NEVER;
}

static weir_status_t get(source_t *source, const entry_t *entry, uint64_t block,
                         const uint64_t *start, const uint64_t *count, void *out)
{
    hid_t dataset;
    TRY(values_open(source, entry, block, &dataset));
    hsize_t starts[WEIR_MAX_DIMS + 1] = {source->step}, counts[WEIR_MAX_DIMS + 1] = {1};
    for (int d = entry->stepped; d < entry->ndim; d++) {
        starts[d] = start[d - entry->stepped];
        counts[d] = count[d - entry->stepped];
    }
    HANDLE type = type_in_memory(entry, dataset);
    HANDLE in_memory = H5Screate_simple(entry->ndim, counts, NULL);
    HANDLE in_file = H5Dget_space(dataset);
    if (H5Sget_simple_extent_ndims(in_file) != entry->ndim)
        return fail(WEIR_CORRUPT, "the blocks of '%s' differ in their dimensions", entry->name);
    if (entry->ndim)
        TRY(check_read(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, starts, NULL, counts, NULL),
                       entry->name));
    if (is_never_filled(dataset))
        memset(out, 0, volume_of(entry->ndim - entry->stepped, count) * H5Tget_size(type));
    return check_read(H5Dread(dataset, type, in_memory, in_file, H5P_DEFAULT, out), entry->name);
}

/* Free the texts even after a failure. */
static weir_status_t get_texts(source_t *source, const entry_t *entry, const uint64_t *start,
                               const uint64_t *count, texts_t *texts)
{
    TRY(texts_make(texts, entry->form, volume_of(entry->ndim - entry->stepped, count)));
    return texts->count ? get(source, entry, 0, start, count, texts->data) : WEIR_OK;
}

weir_status_t values_longest(source_t *source, const entry_t *entry, size_t *longest)
{
    texts_t texts;
    weir_status_t status = get_texts(source, entry, (uint64_t[WEIR_MAX_DIMS]){0},
                                     entry->shape + entry->stepped, &texts);
    *longest = 0;
    for (size_t i = 0, length; status == WEIR_OK && i < texts.count; i++) {
        texts_at(&texts, i, &length);
        *longest = MAX(*longest, length);
    }
    texts_free(&texts);
    return status;
}

/* Copies `width` characters of each string, from the `first`, padded with zeros. */
static weir_status_t read_text(source_t *source, const entry_t *entry,
                               const weir_transfer_t *transfer, size_t first, size_t width)
{
    texts_t texts;
    weir_status_t status = get_texts(source, entry, transfer->start, transfer->count, &texts);
    for (size_t i = 0, length; status == WEIR_OK && i < texts.count; i++) {
        const char *text = texts_at(&texts, i, &length);
        /* In an array, bytes after a zero byte are kept too. */
        length = entry->width && texts.width ? texts.width : length;
        char *out = memset((char *)transfer->out + i * width, 0, width);
        if (length > first)
            memcpy(out, text + first, MIN(length - first, width));
    }
    texts_free(&texts);
    return status;
}

weir_status_t source_read(source_t *source, const weir_transfer_t *transfer)
{
    const entry_t *entry = find_named(&source->by_name, transfer->variable->name);
    if (!entry)
        return WEIR_NOT_FOUND;
    const weir_block_t *block = transfer->pieces->block;
    int last = entry->ndim - entry->stepped;
    if (entry->width)
        return read_text(source, entry, transfer, transfer->start[last], transfer->count[last]);
    if (entry->form.type != WEIR_STRING)
        return get(source, entry, block->index - transfer->variable->blocks[0]->index,
                   transfer->start, transfer->count, transfer->out);
    ((char *)transfer->out)[block->bytes - 1] = '\0';
    return read_text(source, entry, transfer, 0, block->bytes - 1);
}

weir_status_t source_time(source_t *source, weir_record_t *record)
{
    const entry_t *entry = source->time;
    double time = NAN;
    if (source->is_grouped) {
        attribute_number(source->top, OWN_TIME, WEIR_F64, &time);
    } else if (entry && entry->stepped && entry->ndim == 1 && !type_is_text(entry->form.type) &&
               !type_is_complex(entry->form.type)) {
        element_t element;
        TRY(get(source, entry, 0, entry->shape, entry->shape, &element));
        time = (double)element_value(entry->form.type, &element);
    }
    record->has_time = isfinite(time);
    record->time = record->has_time ? time : 0;
    return WEIR_OK;
}
