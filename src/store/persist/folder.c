#include "store/persist/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "store/persist/backend.h"

#define VERSION_MARK "version-"

enum { FOLDER_VERSION = 1 };

typedef struct whole_path {
    char s[sizeof(((vault_t *)NULL)->path) + sizeof(inner_path_t)];
} whole_path_t;

inner_path_t inner_path(const char *format, ...)
{
    inner_path_t path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.s, sizeof path.s, format, arguments);
    va_end(arguments);
    return path;
}

weir_status_t vault_fail(const vault_t *folder, const char *verb, const char *path)
{
    return fail_errno("cannot %s '%s/%s'", verb, folder->path, path);
}

weir_status_t vault_sync(const vault_t *folder, const char *path)
{
    int fd = openat(folder->fd, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return is_gone() ? WEIR_OK : vault_fail(folder, "open", path);
    bool synced = fsync(fd) == 0 || errno == EINVAL || is_gone();
    weir_status_t status = synced ? WEIR_OK : vault_fail(folder, "write", path);
    close(fd);
    return status;
}

weir_status_t vault_list(const vault_t *folder, const char *path, vault_name_fn *visit,
                         void *context)
{
    int fd = openat(folder->fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return is_gone() ? WEIR_OK : vault_fail(folder, "list", path);
    DIR *names = fdopendir(fd);
    if (!names) {
        close(fd);
        return fail_memory();
    }
    weir_status_t status = WEIR_OK;
    for (const struct dirent *item; status == WEIR_OK;) {
        errno = 0;
        if (!(item = readdir(names))) {
            status = errno && !is_gone() ? vault_fail(folder, "list", path) : WEIR_OK;
            break;
        }
        if (item->d_name[0] != '.')
            status = visit(folder, item->d_name, context);
    }
    closedir(names);
    return status;
}

/* ---- Reading ---- */

/* Opening the shard's folder first has NFS look at it again, and see another node's renames. */
static weir_status_t open_value(const vault_t *folder, unsigned shard, const char *digest, int *fd,
                                whole_path_t *path)
{
    snprintf(path->s, sizeof path->s, "%s/%04u/%.32s", folder->path, shard, digest);
    int home = openat(folder->fd, inner_path("%04u", shard).s, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    *fd = home < 0 ? -1 : openat(home, digest, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    weir_status_t status = *fd < 0 ? fail_errno("cannot open '%s'", path->s) : WEIR_OK;
    if (home >= 0)
        close(home);
    return status;
}

static weir_status_t folder_load(void *state, const weir_stored_key_t *key, void *data, size_t size)
{
    char digest[WEIR_DIGEST_SIZE];
    label_digest(key, digest);
    int fd;
    whole_path_t path;
    TRY(open_value(state, key->shard, digest, &fd, &path));
    weir_status_t status = value_file_read(fd, key, data, size, path.s);
    close(fd);
    return status;
}

typedef struct census {
    const bool *shards;
    weir_stored_fn *visit;
    void *context;
    unsigned shard;
    size_t unreadable;
} census_t;

static weir_status_t identify(const vault_t *folder, unsigned shard, const char *name,
                              unsigned char *space, weir_label_t *label)
{
    int fd;
    whole_path_t path;
    TRY(open_value(folder, shard, name, &fd, &path));
    weir_status_t status = value_file_label(fd, space, label, path.s);
    close(fd);
    TRY(status);
    char digest[WEIR_DIGEST_SIZE];
    label_digest(&label->key, digest);
    if (label->key.shard != shard || strcmp(digest, name) != 0)
        return fail(WEIR_CORRUPT, "cannot use '%s': it holds another key", path.s);
    return WEIR_OK;
}

static weir_status_t count_value(const vault_t *folder, const char *name, void *context)
{
    census_t *census = context;
    if (strlen(name) != WEIR_DIGEST_SIZE - 1 || name[strspn(name, "0123456789abcdef")])
        return WEIR_OK;
    unsigned char space[WEIR_LABEL_MAX];
    weir_label_t label = {0};
    weir_status_t status = identify(folder, census->shard, name, space, &label);
    if (status == WEIR_OK)
        return census->visit(&label.key, label.size, census->context);
    if (status != WEIR_CORRUPT && status != WEIR_UNSUPPORTED && status != WEIR_NOT_FOUND)
        return status; /* the file itself may be whole */
    log_warning("%s", weir_last_error());
    census->unreadable++;
    return WEIR_OK;
}

static weir_status_t count_shard(const vault_t *folder, const char *name, void *context)
{
    census_t *census = context;
    if (strlen(name) != SHARD_DIGITS || name[strspn(name, "0123456789")])
        return WEIR_OK;
    census->shard = (unsigned)strtoul(name, NULL, 10);
    bool wanted = census->shard < WEIR_SHARDS && census->shards[census->shard];
    return wanted ? vault_list(folder, name, count_value, census) : WEIR_OK;
}

static weir_status_t folder_enumerate(void *state, const bool *shards, weir_stored_fn *visit,
                                      void *context)
{
    const vault_t *folder = state;
    census_t census = {shards, visit, .context = context};
    TRY(vault_list(folder, ".", count_shard, &census));
    if (census.unreadable)
        return fail(WEIR_CORRUPT, "%zu file(s) in '%s' cannot be read, so their keys are missing",
                    census.unreadable, folder->path);
    return WEIR_OK;
}

/* ---- Opening ---- */

static weir_status_t check_version(const vault_t *folder, const char *name, void *context)
{
    (void)context;
    size_t mark = strlen(VERSION_MARK);
    if (strncmp(name, VERSION_MARK, mark) == 0 && strtoul(name + mark, NULL, 10) > FOLDER_VERSION)
        return fail(WEIR_UNSUPPORTED, "'%s' is of version %s; upgrade Weir", folder->path,
                    name + mark);
    return WEIR_OK;
}

/* Makes each missing folder on the way, durably. */
static weir_status_t make_folders(char *path)
{
    for (size_t end = 0; path[end];) {
        end += 1 + strcspn(path + end + 1, "/");
        char cut = path[end];
        path[end] = '\0';
        struct stat info;
        if (stat(path, &info) != 0) {
            if (mkdir(path, 0777) != 0 && errno != EEXIST)
                return fail_errno("cannot create '%s'", path);
            vault_t made = {.fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
            vault_sync(&made, ".."); /* which may be one that this user cannot read */
            close(made.fd);
        }
        path[end] = cut;
    }
    return WEIR_OK;
}

static weir_status_t furnish(const vault_t *folder)
{
    TRY(vault_list(folder, ".", check_version, NULL));
    inner_path_t mark = inner_path(VERSION_MARK "%d", FOLDER_VERSION);
    int fd = openat(folder->fd, mark.s, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0)
        return vault_fail(folder, "create", mark.s);
    close(fd);
    if (mkdirat(folder->fd, "batches", 0777) != 0 && errno != EEXIST)
        return vault_fail(folder, "create", "batches");
    return vault_sync(folder, ".");
}

static weir_status_t folder_open(const char *url, const char *pool, void *context, void **state)
{
    (void)context;
    if (!*url || strchr(url, '?'))
        return fail(WEIR_INVALID, "give the folder's path, with no options");
    vault_t *folder = *state = calloc(1, sizeof *folder);
    if (!folder)
        return fail_memory();
    char name[WEIR_POOL_NAME_SIZE];
    label_pool(pool, name);
    snprintf(folder->path, sizeof folder->path, "%s%s%s", url,
             url[strlen(url) - 1] == '/' ? "" : "/", name);
    folder->fd = -1;
    TRY(make_folders(folder->path));
    folder->fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->fd < 0)
        return fail_errno("cannot open '%s'", folder->path);
    struct statfs system;
    folder->on_local_disk = fstatfs(folder->fd, &system) == 0 &&
                            (system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC);
    return furnish(folder);
}

static void folder_close(void *state)
{
    vault_t *folder = state;
    vault_abandon(folder);
    if (folder->fd >= 0)
        close(folder->fd);
    free(folder);
}

static weir_status_t folder_store(void *state, const weir_stored_key_t *key, weir_bytes_t value)
{
    return vault_stage(state, key, &value);
}

static weir_status_t folder_remove(void *state, const weir_stored_key_t *key)
{
    return vault_stage(state, key, NULL);
}

static weir_status_t folder_flush(void *state)
{
    return vault_flush(state);
}

static void folder_cancel(void *state)
{
    vault_abandon(state);
}

static weir_status_t folder_fence(void *state)
{
    return vault_fence(state);
}

const weir_backend_t folder_backend = {
    .size = sizeof(weir_backend_t),
    .open = folder_open,
    .close = folder_close,
    .store = folder_store,
    .remove = folder_remove,
    .flush = folder_flush,
    .cancel = folder_cancel,
    .load = folder_load,
    .enumerate = folder_enumerate,
    .fence = folder_fence,
};
