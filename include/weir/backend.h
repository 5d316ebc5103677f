/* Where a pool's values outlive its servers: a folder, Ceph RADOS, or a program's own backend.
 * docs/store/persistence.md says what a server does with one. Most programs do not need this
 * header.
 *
 * All members of a pool open the same place. Rows move between members by whole shards, and a shard
 * is changed by its primary alone. Calls come off the server's loop, one at a time, and may wait.
 *
 * A plugin is a shared object, weir-persist-SCHEME.so, that exports weir_backend_plugin(). It
 * imports no Weir symbol. */
#ifndef WEIR_BACKEND_H
#define WEIR_BACKEND_H

#include <weir/base.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    WEIR_SHARDS = 5120,
    WEIR_LABEL_MAX = 2560, /* bytes in a label */
    WEIR_DIGEST_SIZE = 33, /* bytes in a digest, with its closing zero */
    WEIR_POOL_NAME_SIZE = 80
};

/* All four parts tell keys apart. The bytes may be any, and the row is never empty. */
typedef struct weir_stored_key {
    unsigned shard; /* below WEIR_SHARDS */
    weir_bytes_t bucket, row, column;
} weir_stored_key_t;

typedef weir_status_t weir_stored_fn(const weir_stored_key_t *key, uint64_t size, void *context);

typedef struct weir_backend {
    size_t size; /* sizeof(weir_backend_t) */

    /* `pool` is the pool's path; pools in one place are apart. A plugin gets what follows
     * SCHEME://. Both are lent for the call. If this sets *state, close() follows, even after a
     * failure. */
    weir_status_t (*open)(const char *url, const char *pool, void *context, void **state);
    /* Changes that were not flushed may be lost. */
    void (*close)(void *state);

    /* The changes since the last flush are a batch, in which a key's last change counts. Arguments
     * are lent for the call, and removing an absent key is no failure. A batch is durable, and can
     * be loaded by every member, once flush() has returned. A failure of any of the three ends it:
     * each change may or may not have been made, and the caller may make them all again. */
    weir_status_t (*store)(void *state, const weir_stored_key_t *key, weir_bytes_t value);
    weir_status_t (*remove)(void *state, const weir_stored_key_t *key);
    weir_status_t (*flush)(void *state);
    /* Ends the batch with none of its remaining changes made. May be NULL if none is held back. */
    void (*cancel)(void *state);

    /* The rest are called between batches. */

    /* Fills `data` with a value of exactly `size` bytes, or fails with WEIR_NOT_FOUND or
     * WEIR_CORRUPT. */
    weir_status_t (*load)(void *state, const weir_stored_key_t *key, void *data, size_t size);

    /* Visits every key of the shards that are set among the WEIR_SHARDS flags, and stops at the
     * first failure of `visit`. The caller is their primary, so debris in them may be removed. If
     * some keys cannot be read, it visits the others, and then fails with WEIR_CORRUPT. */
    weir_status_t (*enumerate)(void *state, const bool *shards, weir_stored_fn *visit,
                               void *context);

    /* May be NULL. Called when the caller has taken shards over, before any other call on them. It
     * completes or cancels every other member's batch, so that one that was stopped in the middle
     * changes nothing when it wakes. A cancelled batch fails with WEIR_BUSY, and so may a member's
     * next. A batch must be within a fence's reach once its first change is given, and that call
     * must change no key: the caller then checks that it is still the primary. */
    weir_status_t (*fence)(void *state);
} weir_backend_t;

/* ---- Plugins ---- */

/* What is stored beside a value: see docs/formats/persistence.md. */
typedef struct weir_label {
    weir_stored_key_t key;
    uint64_t size, checksum; /* of the value */
    uint64_t extra;          /* the backend's own */
} weir_label_t;

typedef struct weir_backend_services {
    size_t size; /* sizeof(weir_backend_services_t) */
    weir_status_t (*fail)(weir_status_t status, const char *format, ...) WEIR_PRINTF(2, 3);
    /* Reads PLACE?OPTIONS. The results point into `url`. */
    weir_status_t (*parse)(char *url, const weir_option_t *options, void *settings,
                           const char **place);
    uint64_t (*checksum)(const void *data, size_t size);
    /* Hexadecimal digits that stand for a key, and make a safe name. */
    void (*digest)(const weir_stored_key_t *key, char digest[WEIR_DIGEST_SIZE]);
    /* A safe name for a pool, part of which can be read. */
    void (*pool_name)(const char *pool, char name[WEIR_POOL_NAME_SIZE]);
    /* Returns the label's size. */
    size_t (*label_write)(const weir_label_t *label, unsigned char out[WEIR_LABEL_MAX]);
    /* The label starts the bytes, and points into them. Fails with WEIR_CORRUPT or
     * WEIR_UNSUPPORTED. */
    weir_status_t (*label_read)(weir_bytes_t bytes, weir_label_t *label);
    /* Fails with WEIR_CORRUPT unless the label is that of this key, with a value of this size. */
    weir_status_t (*label_match)(const weir_label_t *label, const weir_stored_key_t *key,
                                 uint64_t size);
} weir_backend_services_t;

/* A plugin's entry point. `services` and the result last as long as the process. */
WEIR_API const weir_backend_t *weir_backend_plugin(const weir_backend_services_t *services);

#ifdef __cplusplus
}
#endif

#endif
