/* The indexed layout: an object a row. Its omap has lDIGEST, a label, and vDIGEST, the value. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ceph.h"

enum { PAGE = 1024, ENTRY_LENGTH = WEIR_DIGEST_SIZE };

typedef struct entry_name {
    char s[ENTRY_LENGTH + 1];
} entry_name_t;

static entry_name_t entry_name(char kind, const change_t *change)
{
    entry_name_t name = {{kind}};
    memcpy(name.s + 1, change->digest, WEIR_DIGEST_SIZE);
    return name;
}

static weir_status_t indexed_ask(inquiry_t *inquiry, change_t *const *changes, size_t count)
{
    if (!count) {
        rados_read_op_omap_get_vals2(inquiry->operation, inquiry->last, "l", PAGE,
                                     &inquiry->entries, &inquiry->more, NULL);
        return WEIR_OK;
    }
    const char **keys = (const char **)malloc(count * (sizeof *keys + sizeof(entry_name_t)));
    if (!keys)
        return ceph_fail_memory();
    entry_name_t *names = (entry_name_t *)(keys + count);
    for (size_t i = 0; i < count; i++) {
        names[i] = entry_name('l', changes[i]);
        keys[i] = names[i].s;
    }
    rados_read_op_omap_get_vals_by_keys(inquiry->operation, keys, count, &inquiry->entries, NULL);
    free((void *)keys);
    return WEIR_OK;
}

static bool indexed_next_label(inquiry_t *inquiry, weir_bytes_t *label)
{
    char *name, *value;
    if (rados_omap_get_next(inquiry->entries, &name, &value, &label->size) != 0 || !name)
        return false;
    snprintf(inquiry->last, sizeof inquiry->last, "%s", name);
    label->data = value;
    return true;
}

static void indexed_write(rados_write_op_t operation, change_t *const *changes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const change_t *change = changes[i];
        entry_name_t label = entry_name('l', change);
        entry_name_t value = entry_name('v', change);
        const char *keys[] = {label.s, value.s};
        const char *contents[] = {change->bytes, change->bytes + change->label_size};
        size_t sizes[] = {change->label_size, change->size - change->label_size};
        if (change->label_size)
            rados_write_op_omap_set(operation, keys, contents, sizes, 2);
        else
            rados_write_op_omap_rm_keys(operation, keys, 2);
    }
}

static int indexed_read(rados_ioctx_t io, const change_t *key, size_t label_size, void *data,
                        size_t size)
{
    (void)label_size;
    entry_name_t wanted = entry_name('v', key);
    rados_omap_iter_t entries;
    rados_read_op_t operation = rados_create_read_op();
    rados_read_op_omap_get_vals_by_keys(operation, &(const char *){wanted.s}, 1, &entries, NULL);
    int result = rados_read_op_operate(operation, io, key->object.s, 0);
    char *name, *value;
    size_t found = 0;
    if (result == 0 && rados_omap_get_next(entries, &name, &value, &found) == 0 && found == size)
        memcpy(data, value, size);
    rados_omap_get_end(entries);
    rados_release_read_op(operation);
    return result < 0 ? result : (int)found;
}

const layout_t indexed_layout = {
    .name = "indexed",
    .by_row = true,
    .inline_max = 64 << 10,
    .ask = indexed_ask,
    .next_label = indexed_next_label,
    .write = indexed_write,
    .read = indexed_read,
};
