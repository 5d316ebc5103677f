/* Parts are written under a new id before any label names them, so replacing a value is one step.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "ceph.h"

#define PART_MARK ".part."

enum { PART_BYTES = 4 << 20, PARTS_AT_ONCE = 4 };

typedef enum verb { PART_WRITE, PART_READ, PART_REMOVE } verb_t;

static object_name_t part_name(const weir_label_t *label, uint64_t index)
{
    object_name_t name;
    snprintf(name.s, sizeof name.s, "%04u" PART_MARK "%016" PRIx64 ".%" PRIu64, label->key.shard,
             label->extra, index);
    return name;
}

uint64_t parts_id(const char *object)
{
    const char *mark = strstr(object, PART_MARK);
    return mark ? strtoull(mark + strlen(PART_MARK), NULL, 16) : 0;
}

static size_t part_size(const weir_label_t *label, uint64_t index)
{
    return MIN(label->size - index * PART_BYTES, PART_BYTES);
}

static int start(const ceph_t *ceph, verb_t verb, const weir_label_t *label, uint64_t index,
                 char *data, rados_completion_t *completion)
{
    object_name_t name = part_name(label, index);
    size_t size = part_size(label, index);
    size_t offset = index * PART_BYTES;
    rados_aio_create_completion2(NULL, NULL, completion);
    int code = verb == PART_REMOVE ? rados_aio_remove(ceph->io, name.s, *completion)
               : verb == PART_READ
                   ? rados_aio_read(ceph->io, name.s, *completion, data + offset, size, 0)
                   : rados_aio_write_full(ceph->io, name.s, *completion, data + offset, size);
    if (code < 0) {
        rados_aio_release(*completion);
        *completion = NULL;
    }
    return code;
}

/* Returns the first negative errno, or 0. A short part counts as a missing one. */
static int for_each_part(const ceph_t *ceph, verb_t verb, const weir_label_t *label, char *data,
                         object_name_t *failed)
{
    rados_completion_t running[PARTS_AT_ONCE] = {0};
    uint64_t count = (label->size + PART_BYTES - 1) / PART_BYTES;
    int first = 0;
    for (uint64_t next = 0; next < count + PARTS_AT_ONCE; next++) {
        rados_completion_t *slot = &running[next % PARTS_AT_ONCE];
        if (*slot) {
            uint64_t index = next - PARTS_AT_ONCE;
            int code = ceph_await(slot);
            if (verb == PART_READ && code >= 0 && (size_t)code != part_size(label, index))
                code = -ENOENT;
            if (code < 0 && !first) {
                first = code;
                *failed = part_name(label, index);
            }
        }
        if (next < count && !first && (first = start(ceph, verb, label, next, data, slot)))
            *failed = part_name(label, next);
    }
    return first;
}

weir_status_t parts_write(const ceph_t *ceph, weir_label_t *label, const void *data)
{
    TRY(ceph_random_id(&label->extra));
    object_name_t failed;
    int code = for_each_part(ceph, PART_WRITE, label, (char *)data, &failed);
    if (code < 0 && code != -ETIMEDOUT)
        parts_remove(ceph, label);
    return code < 0 ? ceph_fail(ceph, code, "write", failed.s) : WEIR_OK;
}

weir_status_t parts_read(const ceph_t *ceph, const weir_label_t *label, void *data)
{
    object_name_t failed;
    int code = for_each_part(ceph, PART_READ, label, data, &failed);
    if (code == -ENOENT)
        return weir->fail(WEIR_CORRUPT, "the object %s in Ceph's pool '%s' is missing or cut short",
                          failed.s, ceph->pool);
    return code < 0 ? ceph_fail(ceph, code, "read", failed.s) : WEIR_OK;
}

void parts_remove(const ceph_t *ceph, const weir_label_t *label)
{
    for_each_part(ceph, PART_REMOVE, label, NULL, &(object_name_t){0});
}
