/* Loading a value, and listing the keys. */
#include <errno.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ceph.h"

weir_status_t inquiry_start(const ceph_t *ceph, inquiry_t *inquiry, change_t *const *changes,
                            size_t count)
{
    inquiry->operation = rados_create_read_op();
    TRY(ceph->layout->ask(inquiry, changes, count));
    rados_aio_create_completion2(NULL, NULL, &inquiry->completion);
    int code = rados_aio_read_op_operate(inquiry->operation, ceph->io, inquiry->completion,
                                         inquiry->object.s, 0);
    if (code == 0)
        return WEIR_OK;
    rados_aio_release(inquiry->completion);
    inquiry->completion = NULL;
    return ceph_fail(ceph, code, "read", inquiry->object.s);
}

weir_status_t inquiry_await(const ceph_t *ceph, inquiry_t *inquiry)
{
    int code = ceph_await(&inquiry->completion);
    return code < 0 ? ceph_fail(ceph, code, "read", inquiry->object.s) : WEIR_OK;
}

void inquiry_end(inquiry_t *inquiry)
{
    ceph_await(&inquiry->completion);
    if (inquiry->entries)
        rados_omap_get_end(inquiry->entries);
    if (inquiry->operation)
        rados_release_read_op(inquiry->operation);
    inquiry->entries = inquiry->operation = NULL;
}

/* ---- Loading ---- */

static weir_status_t fail_damaged(const ceph_t *ceph, const change_t *place, const char *what)
{
    return weir->fail(WEIR_CORRUPT, "the object %s in Ceph's pool '%s' is damaged: %s",
                      place->object.s, ceph->pool, what);
}

static weir_status_t read_value(const ceph_t *ceph, inquiry_t *inquiry, change_t *place,
                                const weir_stored_key_t *key, void *data, size_t size)
{
    TRY(inquiry_start(ceph, inquiry, &place, 1));
    TRY(inquiry_await(ceph, inquiry));
    weir_bytes_t bytes;
    if (!ceph->layout->next_label(inquiry, &bytes))
        return ceph_fail(ceph, -ENOENT, "find a value in", place->object.s);
    weir_label_t label;
    if (weir->label_read(bytes, &label) != WEIR_OK || weir->label_match(&label, key, size))
        return fail_damaged(ceph, place, "its label is not that of the value that was put");
    if (label.extra) {
        TRY(parts_read(ceph, &label, data));
    } else if (size) {
        size_t label_size = weir->label_write(&label, (unsigned char[WEIR_LABEL_MAX]){0});
        int found = ceph->layout->read(ceph->io, place, label_size, data, size);
        if (found < 0)
            return ceph_fail(ceph, found, "read", place->object.s);
        if ((size_t)found != size)
            return fail_damaged(ceph, place, "a value has the wrong size");
    }
    if (weir->checksum(data, size) != label.checksum)
        return fail_damaged(ceph, place, "a value does not match its checksum");
    return WEIR_OK;
}

weir_status_t ceph_load(void *state, const weir_stored_key_t *key, void *data, size_t size)
{
    change_t place;
    ceph_locate(state, key, &place);
    inquiry_t inquiry = {.object = place.object};
    weir_status_t status = read_value(state, &inquiry, &place, key, data, size);
    inquiry_end(&inquiry);
    return status;
}

/* ---- Listing ---- */

typedef struct census {
    ceph_t *ceph;
    const bool *shards;
    weir_stored_fn *visit; /* NULL on the second look */
    void *context;
    void *parts_in_use;   /* a search tree of ids */
    object_name_t *parts; /* that the first look found */
    size_t part_count, part_capacity;
    size_t unreadable;
    object_name_t damaged;
    size_t count;
    inquiry_t inquiries[WINDOW];
} census_t;

static int compare_ids(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static void *id_item(uint64_t id)
{
    return (void *)(uintptr_t)id; /* NOLINT(performance-no-int-to-ptr) */
}

static void keep_id(void *id)
{
    (void)id;
}

static weir_status_t count_label(census_t *census, const inquiry_t *inquiry, weir_bytes_t bytes)
{
    weir_label_t label;
    change_t place;
    bool readable = weir->label_read(bytes, &label) == WEIR_OK;
    if (readable)
        ceph_locate(census->ceph, &label.key, &place);
    if (!readable || strcmp(place.object.s, inquiry->object.s) != 0) {
        census->unreadable++;
        census->damaged = inquiry->object;
        return WEIR_OK;
    }
    if (label.extra && !tsearch(id_item(label.extra), &census->parts_in_use, compare_ids))
        return ceph_fail_memory();
    return census->visit ? census->visit(&label.key, label.size, census->context) : WEIR_OK;
}

static weir_status_t count_object(census_t *census, inquiry_t *inquiry)
{
    for (bool empty = true;;) {
        weir_status_t status = inquiry_await(census->ceph, inquiry);
        if (status != WEIR_OK)
            return status == WEIR_NOT_FOUND ? WEIR_OK : status;
        for (weir_bytes_t label; census->ceph->layout->next_label(inquiry, &label); empty = false)
            TRY(count_label(census, inquiry, label));
        if (empty)
            ceph_remove_if_empty(census->ceph, inquiry->object.s);
        if (!inquiry->more)
            return WEIR_OK;
        inquiry_end(inquiry);
        TRY(inquiry_start(census->ceph, inquiry, NULL, 0));
    }
}

/* Ends the inquiries that are under way, and counts their answers unless `status` is a failure. */
static weir_status_t count_window(census_t *census, weir_status_t status)
{
    for (size_t i = 0; i < census->count; i++) {
        if (status == WEIR_OK)
            status = count_object(census, &census->inquiries[i]);
        inquiry_end(&census->inquiries[i]);
    }
    census->count = 0;
    return status;
}

static weir_status_t note_part(census_t *census, const char *object)
{
    if (census->part_count == census->part_capacity) {
        size_t capacity = 2 * census->part_capacity + WINDOW;
        object_name_t *grown = realloc(census->parts, capacity * sizeof *grown);
        if (!grown)
            return ceph_fail_memory();
        census->parts = grown;
        census->part_capacity = capacity;
    }
    snprintf(census->parts[census->part_count++].s, OBJECT_NAME_SIZE, "%s", object);
    return WEIR_OK;
}

static weir_status_t ask_about(census_t *census, const char *object)
{
    if (parts_id(object))
        return census->visit ? note_part(census, object) : WEIR_OK;
    if (census->count == WINDOW)
        TRY(count_window(census, WEIR_OK));
    inquiry_t *inquiry = &census->inquiries[census->count++];
    *inquiry = (inquiry_t){0};
    snprintf(inquiry->object.s, sizeof inquiry->object.s, "%s", object);
    return inquiry_start(census->ceph, inquiry, NULL, 0);
}

static weir_status_t ask_about_each(census_t *census)
{
    rados_list_ctx_t listing;
    int code = rados_nobjects_list_open(census->ceph->io, &listing);
    if (code < 0)
        return ceph_fail(census->ceph, code, "list", "the objects");
    weir_status_t status = WEIR_OK;
    for (const char *object; status == WEIR_OK && (code = rados_nobjects_list_next(
                                                       listing, &object, NULL, NULL)) == 0;) {
        char *end;
        unsigned long shard = strtoul(object, &end, 10);
        if (end == object + 4 && *end == '.' && shard < WEIR_SHARDS && census->shards[shard])
            status = ask_about(census, object);
    }
    rados_nobjects_list_close(listing);
    return code < 0 && code != -ENOENT ? ceph_fail(census->ceph, code, "list", "the objects")
                                       : status;
}

static weir_status_t look(census_t *census)
{
    TRY(count_window(census, ask_about_each(census)));
    if (census->unreadable)
        return weir->fail(WEIR_CORRUPT,
                          "%zu label(s) in Ceph's pool '%s' are damaged, so their keys are "
                          "missing; one is in the object %s",
                          census->unreadable, census->ceph->pool, census->damaged.s);
    return WEIR_OK;
}

/* Forgets the parts that a label names, and returns how many remain. */
static size_t keep_strays(census_t *census)
{
    size_t kept = 0;
    for (size_t i = 0; i < census->part_count; i++)
        if (!tfind(id_item(parts_id(census->parts[i].s)), &census->parts_in_use, compare_ids))
            census->parts[kept++] = census->parts[i];
    return census->part_count = kept;
}

/* The caller may have been stopped and replaced, so a part with no label may be one that its
 * successor is about to name. After a fence, such a part has its label or will never get one. */
static weir_status_t take_census(census_t *census)
{
    TRY(look(census));
    if (keep_strays(census) == 0)
        return WEIR_OK;
    TRY(ceph_fence(census->ceph));
    census->visit = NULL;
    TRY(look(census));
    for (size_t i = keep_strays(census); i > 0; i--)
        rados_remove(census->ceph->io, census->parts[i - 1].s);
    return WEIR_OK;
}

weir_status_t ceph_enumerate(void *state, const bool *shards, weir_stored_fn *visit, void *context)
{
    census_t *census = calloc(1, sizeof *census);
    if (!census)
        return ceph_fail_memory();
    census->ceph = state;
    census->shards = shards;
    census->visit = visit;
    census->context = context;
    weir_status_t status = take_census(census);
    tdestroy(census->parts_in_use, keep_id);
    free(census->parts);
    free(census);
    return status;
}
