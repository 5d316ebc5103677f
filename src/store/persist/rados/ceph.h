/* A pool's values in Ceph RADOS, in a namespace of its own. See docs/formats/persistence.md. */
#ifndef WEIR_PERSIST_CEPH_H
#define WEIR_PERSIST_CEPH_H

#include <linux/limits.h>
#include <rados/librados.h>

#include <weir/backend.h>

#define TRY(call)                                                                                  \
    do {                                                                                           \
        weir_status_t tried_ = (call);                                                             \
        if (tried_ != WEIR_OK)                                                                     \
            return tried_;                                                                         \
    } while (0)

/* Objects that are asked about, or written, at once. */
enum { WINDOW = 64, OBJECT_NAME_SIZE = 64 };

extern const weir_backend_services_t *_Atomic weir;

typedef struct object_name {
    char s[OBJECT_NAME_SIZE];
} object_name_t;

typedef struct change {
    object_name_t object;
    char digest[WEIR_DIGEST_SIZE]; /* of the key */
    size_t order;
    uint64_t parts; /* the id of the parts that hold the value; 0 if none do, or once it is sent */
    size_t label_size; /* 0 to remove the key */
    size_t size;       /* of `bytes`: the label, and then the value unless it is in parts */
    char bytes[];
} change_t;

/* A read of an object's labels. Start from zeros, with the object's name. */
typedef struct inquiry {
    object_name_t object;
    rados_read_op_t operation;
    rados_completion_t completion;
    rados_omap_iter_t entries;
    unsigned char more; /* labels remain after `last` */
    char last[WEIR_DIGEST_SIZE + 1];
    bool unread;
    size_t head_size;
    char head[WEIR_LABEL_MAX];
} inquiry_t;

/* How keys are laid out in objects. */
typedef struct layout {
    const char *name;
    bool by_row;       /* an object holds a row, not a key */
    size_t inline_max; /* a larger value goes in parts */

    /* Adds a read of the labels that these changes replace; with none, of the next of all. */
    weir_status_t (*ask)(inquiry_t *inquiry, change_t *const *changes, size_t count);
    bool (*next_label)(inquiry_t *inquiry, weir_bytes_t *label);
    /* The changes are to one object, and to different keys. */
    void (*write)(rados_write_op_t operation, change_t *const *changes, size_t count);
    /* Returns the size of the value that stands with a label, or a negative errno. */
    int (*read)(rados_ioctx_t io, const change_t *key, size_t label_size, void *data, size_t size);
} layout_t;

extern const layout_t indexed_layout, flat_layout;

typedef struct ceph {
    char url[PATH_MAX];
    const char *pool; /* Ceph's */
    const layout_t *layout;
    rados_t cluster;
    rados_ioctx_t io;

    change_t **changes; /* not sent yet */
    size_t count, capacity, bytes;

    object_name_t writer; /* its latest record, if it has had one */
    bool enrolled;        /* no batch has failed under that record */
} ceph_t;

/* A write that is under way. */
typedef struct pending {
    rados_completion_t completion;
    int code; /* if it could not start */
} pending_t;

/* ---- plugin.c ---- */

/* `code` is a negative errno. */
weir_status_t ceph_fail(const ceph_t *ceph, int code, const char *verb, const char *object);
weir_status_t ceph_fail_memory(void);

/* Sets the object and the digest. */
void ceph_locate(const ceph_t *ceph, const weir_stored_key_t *key, change_t *change);

/* Waits, releases the completion, and returns its result; 0 if there is none. */
int ceph_await(rados_completion_t *completion);

/* Starting and writing release the operation. The results are 0 or more, or a negative errno. */
pending_t ceph_start(const ceph_t *ceph, rados_write_op_t operation, const char *object);
int ceph_finish(pending_t *write);
int ceph_write(const ceph_t *ceph, rados_write_op_t operation, const char *object, int flags);

/* Never 0. */
weir_status_t ceph_random_id(uint64_t *id);

/* ---- fence.c ---- */

weir_status_t ceph_fence(void *state);

/* Called before each change, so that every fence from then on cancels the batch. */
weir_status_t fence_enrol(ceph_t *ceph);

/* The steps of a change to at most WINDOW objects. Each must have ended before the next begins. */
rados_write_op_t fence_mark(const ceph_t *ceph, bool creates);
weir_status_t fence_announce(const ceph_t *ceph, const char *const *objects, size_t count);
rados_write_op_t fence_guarded_write(const ceph_t *ceph);
/* What a guarded write's result means: WEIR_BUSY if a fence has stopped it. */
weir_status_t fence_outcome(const ceph_t *ceph, int code, const char *object);

/* ---- reading.c ---- */

weir_status_t inquiry_start(const ceph_t *ceph, inquiry_t *inquiry, change_t *const *changes,
                            size_t count);
/* Fails with WEIR_NOT_FOUND if there is no such object. */
weir_status_t inquiry_await(const ceph_t *ceph, inquiry_t *inquiry);
void inquiry_end(inquiry_t *inquiry);

weir_status_t ceph_load(void *state, const weir_stored_key_t *key, void *data, size_t size);
weir_status_t ceph_enumerate(void *state, const bool *shards, weir_stored_fn *visit, void *context);

/* ---- writing.c ---- */

weir_status_t ceph_store(void *state, const weir_stored_key_t *key, weir_bytes_t value);
weir_status_t ceph_remove(void *state, const weir_stored_key_t *key);
weir_status_t ceph_flush(void *state);
void ceph_cancel(void *state);
void ceph_remove_if_empty(const ceph_t *ceph, const char *object);

/* ---- parts.c: a large value is in objects of its own, whose id is the label's `extra` ---- */

weir_status_t parts_write(const ceph_t *ceph, weir_label_t *label, const void *data);
weir_status_t parts_read(const ceph_t *ceph, const weir_label_t *label, void *data);
/* What this leaves, the next enumeration removes. */
void parts_remove(const ceph_t *ceph, const weir_label_t *label);
/* The id in a part's name; 0 for any other object. */
uint64_t parts_id(const char *object);

#endif
