/* RADOS guards a write only by the state of its own object. So a writer marks the objects that it
 * will change, then announces them in a record of its own, and then writes on condition that its
 * mark is still there. To depose it, anybody shuts the record and takes the marks off those
 * objects. A mark that comes after that is never announced, and so never used. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "ceph.h"

/* This object has an attribute for each writer, which is named as that writer's record is. */
#define ROLL "writers"
#define RECORD_PREFIX "writer."

/* Attributes: of a value's object, and the two of a record. */
#define MARK "writer"
#define STATE "state"
#define OBJECTS "objects"

/* An object or an attribute that a write counted on is gone, or has changed. */
static bool was_refused(int code)
{
    return code == -ECANCELED || code == -ENOENT || code == -ENODATA;
}

weir_status_t fence_outcome(const ceph_t *ceph, int code, const char *object)
{
    if (was_refused(code))
        return weir->fail(WEIR_BUSY,
                          "another member has cancelled a batch of changes to Ceph's pool '%s'",
                          ceph->pool);
    return code < 0 ? ceph_fail(ceph, code, "write", object) : WEIR_OK;
}

static rados_write_op_t write_if(const char *attribute, const char *value)
{
    rados_write_op_t operation = rados_create_write_op();
    rados_write_op_cmpxattr(operation, attribute, LIBRADOS_CMPXATTR_OP_EQ, value, strlen(value));
    return operation;
}

static rados_write_op_t setting(const char *attribute, const char *value, bool creates)
{
    rados_write_op_t operation = rados_create_write_op();
    if (!creates)
        rados_write_op_assert_exists(operation);
    rados_write_op_setxattr(operation, attribute, value, strlen(value));
    return operation;
}

/* ---- Deposing ---- */

static weir_status_t done_unless_failed(const ceph_t *ceph, int code, const char *object)
{
    return code >= 0 || was_refused(code) ? WEIR_OK : ceph_fail(ceph, code, "use", object);
}

static weir_status_t take_marks_off(const ceph_t *ceph, const char *writer, char *objects)
{
    const char *names[WINDOW];
    pending_t writes[WINDOW];
    size_t count = 0;
    for (char *rest, *name = strtok_r(objects, " ", &rest); name && count < WINDOW;
         name = strtok_r(NULL, " ", &rest)) {
        rados_write_op_t operation = write_if(MARK, writer);
        rados_write_op_rmxattr(operation, MARK);
        names[count] = name;
        writes[count++] = ceph_start(ceph, operation, name);
    }
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; i < count; i++) {
        int code = ceph_finish(&writes[i]);
        if (status == WEIR_OK)
            status = done_unless_failed(ceph, code, names[i]);
    }
    return status;
}

/* Every step can be repeated, since several members may be at it, and any of them may stop. */
static weir_status_t depose(const ceph_t *ceph, const char *writer)
{
    int code = ceph_write(ceph, setting(STATE, "shut", false), writer, 0);
    TRY(done_unless_failed(ceph, code, writer));
    if (code >= 0) {
        char objects[WINDOW * OBJECT_NAME_SIZE + 1] = "";
        code = rados_getxattr(ceph->io, writer, OBJECTS, objects, sizeof objects - 1);
        TRY(done_unless_failed(ceph, code, writer));
        TRY(take_marks_off(ceph, writer, objects));
        TRY(done_unless_failed(ceph, rados_remove(ceph->io, writer), writer));
    }
    return done_unless_failed(ceph, rados_rmxattr(ceph->io, ROLL, writer), ROLL);
}

weir_status_t ceph_fence(void *state)
{
    ceph_t *ceph = state;
    ceph->enrolled = false;
    rados_xattrs_iter_t roll;
    int code = rados_getxattrs(ceph->io, ROLL, &roll);
    if (code < 0)
        return done_unless_failed(ceph, code, ROLL);
    weir_status_t status = WEIR_OK;
    const char *writer, *value;
    for (size_t size; status == WEIR_OK;) {
        if ((code = rados_getxattrs_next(roll, &writer, &value, &size)) < 0)
            status = ceph_fail(ceph, code, "read", ROLL);
        else if (!writer)
            break;
        else if (strncmp(writer, RECORD_PREFIX, strlen(RECORD_PREFIX)) == 0)
            status = depose(ceph, writer);
    }
    rados_getxattrs_end(roll);
    return status;
}

/* ---- Writing ---- */

weir_status_t fence_enrol(ceph_t *ceph)
{
    if (ceph->enrolled)
        return WEIR_OK;
    char *writer = ceph->writer.s;
    if (*writer) /* a write that timed out may still be on its way */
        TRY(depose(ceph, writer));
    uint64_t id;
    TRY(ceph_random_id(&id));
    snprintf(writer, sizeof ceph->writer.s, RECORD_PREFIX "%016" PRIx64, id);
    /* The record comes first, or a fence could pass it over and strike it from the roll. Neither
     * object has data, and they are forced on a full pool, since a drop may be what frees that. */
    int force = LIBRADOS_OPERATION_FULL_FORCE;
    int code = ceph_write(ceph, setting(STATE, "open", true), writer, force);
    if (code < 0)
        return ceph_fail(ceph, code, "write", writer);
    if ((code = ceph_write(ceph, setting(writer, "", true), ROLL, force)) < 0)
        return ceph_fail(ceph, code, "write", ROLL);
    ceph->enrolled = true;
    return WEIR_OK;
}

rados_write_op_t fence_mark(const ceph_t *ceph, bool creates)
{
    return setting(MARK, ceph->writer.s, creates);
}

weir_status_t fence_announce(const ceph_t *ceph, const char *const *objects, size_t count)
{
    char list[WINDOW * OBJECT_NAME_SIZE + 1] = "";
    char *end = list;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(stpcpy(end, i ? " " : ""), objects[i]);
    rados_write_op_t operation = write_if(STATE, "open");
    rados_write_op_setxattr(operation, OBJECTS, list, (size_t)(end - list));
    return fence_outcome(ceph, ceph_write(ceph, operation, ceph->writer.s, 0), ceph->writer.s);
}

rados_write_op_t fence_guarded_write(const ceph_t *ceph)
{
    return write_if(MARK, ceph->writer.s);
}
