/* A batch is held here, and sent as one atomic write for each object, which fence.c guards. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ceph.h"

/* About this much is held; more is sent before the flush. Ceph refuses a write of 90 MiB. */
enum { HELD_MAX = 16 << 20 };

/* The changes to one object. */
typedef struct errand {
    change_t *const *changes;
    size_t count;
    bool stores;
    bool marked;   /* if not, it only removes keys from an object that is absent */
    bool replaces; /* the object was there before */
    inquiry_t replaced;
    pending_t write;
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

static void remove_parts_of(const ceph_t *ceph, weir_bytes_t bytes)
{
    weir_label_t label;
    if (weir->label_read(bytes, &label) == WEIR_OK && label.extra)
        parts_remove(ceph, &label);
}

static void remove_unsent_parts(const ceph_t *ceph, const change_t *change)
{
    if (change->parts)
        remove_parts_of(ceph, (weir_bytes_t){change->bytes, change->label_size});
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
        remove_unsent_parts(ceph, change);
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
    errand->write = ceph_start(ceph, fence_mark(ceph, errand->stores), object->s);
    return WEIR_OK;
}

/* The labels are in hand before the write leaves: a read that Ceph had to send again could see
 * later ones, whose parts are in use. */
static weir_status_t errand_await_mark(const ceph_t *ceph, errand_t *errand)
{
    int code = ceph_finish(&errand->write);
    errand->marked = code >= 0;
    if (code < 0 && (code != -ENOENT || errand->stores))
        return ceph_fail(ceph, code, "write", errand->replaced.object.s);
    weir_status_t status = inquiry_await(ceph, &errand->replaced);
    errand->replaces = status == WEIR_OK;
    return status == WEIR_NOT_FOUND ? WEIR_OK : status;
}

static void errand_send(const ceph_t *ceph, errand_t *errand)
{
    rados_write_op_t operation = fence_guarded_write(ceph);
    ceph->layout->write(operation, errand->changes, errand->count);
    errand->write = ceph_start(ceph, operation, errand->replaced.object.s);
    /* Even a write that is refused may have been made, if Ceph had to send it again. */
    for (size_t i = 0; i < errand->count; i++)
        errand->changes[i]->parts = 0;
}

/* The version keeps a removal that is delayed from taking a later value with it. */
void ceph_remove_if_empty(const ceph_t *ceph, const char *object)
{
    rados_omap_iter_t entries = NULL;
    uint64_t size = 0;
    rados_read_op_t reading = rados_create_read_op();
    rados_read_op_stat(reading, &size, NULL, NULL);
    if (ceph->layout->by_row)
        rados_read_op_omap_get_keys2(reading, "", 1, &entries, NULL, NULL);
    if (rados_read_op_operate(reading, ceph->io, object, 0) == 0 && size == 0 &&
        (!entries || rados_omap_iter_size(entries) == 0)) {
        rados_write_op_t writing = rados_create_write_op();
        rados_write_op_assert_version(writing, rados_get_last_version(ceph->io));
        rados_write_op_remove(writing);
        ceph_write(ceph, writing, object, 0);
    }
    if (entries)
        rados_omap_get_end(entries);
    rados_release_read_op(reading);
}

static weir_status_t errand_finish(const ceph_t *ceph, errand_t *errand)
{
    const char *object = errand->replaced.object.s;
    TRY(fence_outcome(ceph, ceph_finish(&errand->write), object));
    for (weir_bytes_t label;
         errand->replaces && ceph->layout->next_label(&errand->replaced, &label);)
        remove_parts_of(ceph, label);
    if (ceph->layout->by_row && !errand->stores)
        ceph_remove_if_empty(ceph, object);
    return WEIR_OK;
}

static weir_status_t carry_out(const ceph_t *ceph, errand_t *errands, size_t count)
{
    const char *objects[WINDOW] = {0};
    for (size_t i = 0; i < count; i++) {
        TRY(errand_await_mark(ceph, &errands[i]));
        objects[i] = errands[i].replaced.object.s;
    }
    TRY(fence_announce(ceph, objects, count));
    for (size_t i = 0; i < count; i++)
        if (errands[i].marked)
            errand_send(ceph, &errands[i]);
    for (size_t i = 0; i < count; i++)
        if (errands[i].marked)
            TRY(errand_finish(ceph, &errands[i]));
    return WEIR_OK;
}

static weir_status_t send_window(const ceph_t *ceph, errand_t *errands, size_t *next)
{
    weir_status_t status = WEIR_OK;
    size_t count = 0;
    while (status == WEIR_OK && count < WINDOW && *next < ceph->count)
        status = errand_start(ceph, &errands[count++], next);
    if (status == WEIR_OK)
        status = carry_out(ceph, errands, count);
    for (errand_t *errand = errands; errand < errands + count; errand++) {
        ceph_finish(&errand->write);
        inquiry_end(&errand->replaced);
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
    for (size_t i = 0; status == WEIR_BUSY && i < ceph->count; i++)
        remove_unsent_parts(ceph, ceph->changes[i]);
    ceph->enrolled = status == WEIR_OK;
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
    TRY(fence_enrol(ceph));
    bool in_parts = value && value->size > ceph->layout->inline_max;
    size_t inline_size = value && !in_parts ? value->size : 0;
    TRY(make_room(ceph, inline_size));
    weir_label_t label = {.key = *key};
    unsigned char bytes[WEIR_LABEL_MAX];
    size_t label_size = 0;
    if (value) {
        label.size = value->size;
        label.checksum = weir->checksum(value->data, value->size);
        if (in_parts)
            TRY(parts_write(ceph, &label, value->data));
        label_size = weir->label_write(&label, bytes);
    }
    size_t size = label_size + inline_size;
    change_t *change = malloc(sizeof *change + size);
    if (!change)
        return ceph_fail_memory();
    *change = (change_t){.order = ceph->count, label.extra, label_size, size};
    ceph_locate(ceph, key, change);
    memcpy(change->bytes, bytes, label_size);
    if (inline_size)
        memcpy(change->bytes + label_size, value->data, inline_size);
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
