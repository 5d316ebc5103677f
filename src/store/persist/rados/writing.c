/* A batch is held here, and sent as one atomic write for each object. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ceph.h"

/* More than this is sent without waiting for the flush. Ceph refuses a write of 90 MiB. */
enum { HELD_MAX = 16 << 20 };

/* The changes to one object. */
typedef struct errand {
    change_t *const *changes;
    size_t count;
    bool stores;
    inquiry_t replaced;
    rados_write_op_t operation;
    rados_completion_t completion;
} errand_t;

void ceph_cancel(void *state)
{
    ceph_t *ceph = state;
    while (ceph->count)
        free(ceph->changes[--ceph->count]);
    ceph->bytes = 0;
}

static int compare_changes(const void *left, const void *right)
{
    const change_t *a = *(change_t *const *)left;
    const change_t *b = *(change_t *const *)right;
    int order = strcmp(a->object.s, b->object.s);
    order = order ? order : strcmp(a->digest, b->digest);
    return order ? order : (a->order > b->order) - (a->order < b->order);
}

static void remove_parts_of(const ceph_t *ceph, weir_bytes_t bytes, const errand_t *errand)
{
    weir_label_t label;
    if (weir->label_read(bytes, &label) != WEIR_OK || !label.extra)
        return;
    /* A read that Ceph had to send again may have seen the new label. */
    for (size_t i = 0; errand && i < errand->count; i++)
        if (errand->changes[i]->parts == label.extra)
            return;
    parts_remove(ceph, &label);
}

/* Sorts the changes by object, and keeps each key's last. */
static void put_in_order(ceph_t *ceph)
{
    change_t **changes = ceph->changes;
    qsort((void *)changes, ceph->count, sizeof(void *), compare_changes);
    size_t kept = 0;
    for (size_t i = 0; i < ceph->count; i++) {
        change_t *change = changes[i];
        if (i + 1 == ceph->count || strcmp(change->digest, changes[i + 1]->digest) != 0) {
            changes[kept++] = change;
            continue;
        }
        remove_parts_of(ceph, (weir_bytes_t){change->bytes, change->label_size}, NULL);
        free(change);
    }
    ceph->count = kept;
}

/* Takes the changes at *next that are to one object. */
static weir_status_t errand_start(const ceph_t *ceph, errand_t *errand, size_t *next)
{
    const object_name_t *object = &ceph->changes[*next]->object;
    *errand = (errand_t){ceph->changes + *next, .replaced.object = *object};
    for (; *next < ceph->count && !strcmp(ceph->changes[*next]->object.s, object->s); ++*next) {
        errand->stores |= ceph->changes[*next]->label_size > 0;
        errand->count++;
    }
    TRY(inquiry_start(ceph, &errand->replaced, errand->changes, errand->count));
    errand->operation = rados_create_write_op();
    ceph->layout->write(errand->operation, errand->changes, errand->count);
    rados_aio_create_completion2(NULL, NULL, &errand->completion);
    int code = rados_aio_write_op_operate(errand->operation, ceph->io, errand->completion,
                                          object->s, NULL, LIBRADOS_OPERATION_FULL_TRY);
    if (code == 0)
        return WEIR_OK;
    rados_aio_release(errand->completion);
    errand->completion = NULL;
    return ceph_fail(ceph, code, "write", object->s);
}

/* The version keeps a removal that is delayed from taking a later value with it. */
static void remove_if_empty(const ceph_t *ceph, const char *object)
{
    rados_omap_iter_t entries;
    rados_read_op_t reading = rados_create_read_op();
    rados_read_op_omap_get_keys2(reading, "", 1, &entries, NULL, NULL);
    if (rados_read_op_operate(reading, ceph->io, object, 0) == 0 &&
        rados_omap_iter_size(entries) == 0) {
        rados_write_op_t writing = rados_create_write_op();
        rados_write_op_assert_version(writing, rados_get_last_version(ceph->io));
        rados_write_op_remove(writing);
        rados_write_op_operate(writing, ceph->io, object, NULL, LIBRADOS_OPERATION_FULL_TRY);
        rados_release_write_op(writing);
    }
    rados_omap_get_end(entries);
    rados_release_read_op(reading);
}

static weir_status_t errand_finish(const ceph_t *ceph, errand_t *errand)
{
    const char *object = errand->replaced.object.s;
    int code = ceph_await(&errand->completion);
    if (code < 0)
        return code == -ENOENT && !errand->stores ? WEIR_OK
                                                  : ceph_fail(ceph, code, "write", object);
    if (inquiry_await(ceph, &errand->replaced) == WEIR_OK)
        for (weir_bytes_t label; ceph->layout->next_label(&errand->replaced, &label);)
            remove_parts_of(ceph, label, errand);
    if (ceph->layout->by_row && !errand->stores)
        remove_if_empty(ceph, object);
    return WEIR_OK;
}

static weir_status_t send_window(const ceph_t *ceph, errand_t *errands, size_t *next)
{
    weir_status_t status = WEIR_OK;
    size_t count = 0;
    while (status == WEIR_OK && count < WINDOW && *next < ceph->count)
        status = errand_start(ceph, &errands[count++], next);
    for (errand_t *errand = errands; errand < errands + count; errand++) {
        if (status == WEIR_OK)
            status = errand_finish(ceph, errand);
        ceph_await(&errand->completion);
        inquiry_end(&errand->replaced);
        if (errand->operation)
            rados_release_write_op(errand->operation);
    }
    return status;
}

weir_status_t ceph_flush(void *state)
{
    ceph_t *ceph = state;
    if (!ceph->count)
        return WEIR_OK;
    put_in_order(ceph);
    errand_t *errands = malloc(WINDOW * sizeof *errands);
    weir_status_t status = errands ? WEIR_OK : ceph_fail_memory();
    for (size_t next = 0; errands && status == WEIR_OK && next < ceph->count;)
        status = send_window(ceph, errands, &next);
    free(errands);
    ceph_cancel(ceph);
    return status;
}

static weir_status_t make_room(ceph_t *ceph, size_t size)
{
    if (ceph->bytes + size > HELD_MAX)
        TRY(ceph_flush(ceph));
    if (ceph->count < ceph->capacity)
        return WEIR_OK;
    size_t capacity = 2 * ceph->capacity + WINDOW;
    void *grown = realloc((void *)ceph->changes, capacity * sizeof(void *));
    if (!grown)
        return ceph_fail_memory();
    ceph->changes = (change_t **)grown;
    ceph->capacity = capacity;
    return WEIR_OK;
}

/* A NULL `value` removes the key. */
static weir_status_t hold(ceph_t *ceph, const weir_stored_key_t *key, const weir_bytes_t *value)
{
    weir_label_t label = {.key = *key};
    unsigned char bytes[WEIR_LABEL_MAX];
    size_t label_size = 0;
    if (value) {
        label.size = value->size;
        label.checksum = weir->checksum(value->data, value->size);
        if (value->size > ceph->layout->inline_max)
            TRY(parts_write(ceph, &label, value->data));
        label_size = weir->label_write(&label, bytes);
    }
    size_t size = label_size + (label.extra ? 0 : label.size);
    TRY(make_room(ceph, sizeof(change_t) + size));
    change_t *change = malloc(sizeof *change + size);
    if (!change)
        return ceph_fail_memory();
    *change = (change_t){.order = ceph->count, label.extra, label_size, size};
    ceph_locate(ceph, key, change);
    memcpy(change->bytes, bytes, label_size);
    if (value && size > label_size)
        memcpy(change->bytes + label_size, value->data, value->size);
    ceph->changes[ceph->count++] = change;
    ceph->bytes += sizeof *change + size;
    return WEIR_OK;
}

static weir_status_t forget_if_failed(ceph_t *ceph, weir_status_t status)
{
    if (status != WEIR_OK)
        ceph_cancel(ceph);
    return status;
}

weir_status_t ceph_store(void *state, const weir_stored_key_t *key, weir_bytes_t value)
{
    return forget_if_failed(state, hold(state, key, &value));
}

weir_status_t ceph_remove(void *state, const weir_stored_key_t *key)
{
    return forget_if_failed(state, hold(state, key, NULL));
}
