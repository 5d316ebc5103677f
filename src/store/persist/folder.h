/* The folder backend: one file a value, named by a digest. See docs/formats/persistence.md. */
#ifndef WEIR_STORE_PERSIST_FOLDER_H
#define WEIR_STORE_PERSIST_FOLDER_H

#include <errno.h>
#include <linux/limits.h>

#include "store/persist/label.h"

enum { SHARD_DIGITS = 4, ID_DIGITS = 16 };

/* A path within the pool's folder. */
typedef struct inner_path {
    char s[96];
} inner_path_t;

inner_path_t inner_path(const char *format, ...) WEIR_PRINTF(1, 2);

/* One pool's folder. */
typedef struct vault {
    int fd; /* the pool's folder */
    char path[PATH_MAX + WEIR_POOL_NAME_SIZE];
    bool on_local_disk; /* where syncfs() is known to reach the device */

    /* The batch being made. */
    char id[ID_DIGITS + 1]; /* empty if there is none */
    bool abandoned;         /* it failed, and could not be removed yet */
    size_t changes;
    bool touched[WEIR_SHARDS];
} vault_t;

/* On NFS, what another node has removed may be stale rather than absent. */
static inline bool is_gone(void)
{
    return errno == ENOENT || errno == ESTALE;
}

/* ---- folder.c ---- */

/* Fails as errno says, naming the file. */
weir_status_t vault_fail(const vault_t *folder, const char *verb, const char *path);

/* These two do nothing if `path` is gone. */
weir_status_t vault_sync(const vault_t *folder, const char *path);
typedef weir_status_t vault_name_fn(const vault_t *folder, const char *name, void *context);
weir_status_t vault_list(const vault_t *folder, const char *path, vault_name_fn *visit,
                         void *context);

/* ---- value_file.c. `path` is for messages ---- */

weir_status_t value_file_write(int fd, const weir_stored_key_t *key, weir_bytes_t value,
                               const char *path);
/* The label points into `space`. */
weir_status_t value_file_label(int fd, unsigned char space[WEIR_LABEL_MAX], weir_label_t *label,
                               const char *path);
weir_status_t value_file_read(int fd, const weir_stored_key_t *key, void *data, size_t size,
                              const char *path);

/* ---- batch.c ---- */

/* A NULL `value` removes the key. */
weir_status_t vault_stage(vault_t *folder, const weir_stored_key_t *key, const weir_bytes_t *value);
weir_status_t vault_flush(vault_t *folder);
weir_status_t vault_abandon(vault_t *folder);
weir_status_t vault_fence(vault_t *folder);

#endif
