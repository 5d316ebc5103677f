/* A batch is a folder, batches/ID.open, with a file for each change. Renaming it to ID.done commits
 * it, after which any member may carry the changes out. Renaming it to ID.over ends it.
 *
 * Every change is a rename out of that folder or into it. So each is made once, however many try,
 * and a process that wakes after the batch has ended can make none. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/persist/folder.h"

/* A change's file is SHARD-DIGEST.put or SHARD-DIGEST.drop. */
enum { STEM_LENGTH = SHARD_DIGITS + WEIR_DIGEST_SIZE };

/* Flushing a whole file system is one wait for the device, not one a file; but it also waits for
 * what other programs have written. */
enum { MANY_CHANGES = 16 };

static inner_path_t batch_path(const char *id, const char *stage)
{
    return inner_path("batches/%.*s.%s", ID_DIGITS, id, stage);
}

static int move(const vault_t *folder, inner_path_t from, inner_path_t to)
{
    return renameat(folder->fd, from.s, folder->fd, to.s);
}

static weir_status_t fail_cancelled(const vault_t *folder)
{
    return fail(WEIR_BUSY, "another member has cancelled a batch of changes to '%s'", folder->path);
}

static bool syncs_in_bulk(const vault_t *folder)
{
    return folder->on_local_disk && *folder->id && folder->changes >= MANY_CHANGES;
}

static weir_status_t sync_in_bulk(const vault_t *folder)
{
    return syncfs(folder->fd) == 0 ? WEIR_OK : vault_fail(folder, "write", ".");
}

/* ---- Carrying out ---- */

typedef struct progress {
    inner_path_t batch;
    bool *touched; /* by shard */
    bool new_shard;
} progress_t;

static weir_status_t carry_out_change(const vault_t *folder, const char *name, void *context)
{
    progress_t *progress = context;
    unsigned long shard = strtoul(name, NULL, 10);
    if (strlen(name) < STEM_LENGTH || shard >= WEIR_SHARDS)
        return WEIR_OK;
    inner_path_t home = inner_path("%04lu", shard);
    inner_path_t place = inner_path("%s/%.32s", home.s, name + SHARD_DIGITS + 1);
    inner_path_t staged = inner_path("%s/%s", progress->batch.s, name);
    progress->touched[shard] = true;
    int result = 0;
    if (strcmp(name + STEM_LENGTH, ".drop") == 0) {
        result = move(folder, place, inner_path("%s.old", staged.s));
    } else if (strcmp(name + STEM_LENGTH, ".put") == 0 && (result = move(folder, staged, place)) &&
               is_gone()) {
        if (mkdirat(folder->fd, home.s, 0777) != 0 && errno != EEXIST)
            return vault_fail(folder, "create", home.s);
        progress->new_shard = true;
        result = move(folder, staged, place);
    }
    return result == 0 || is_gone() ? WEIR_OK : vault_fail(folder, "replace", place.s);
}

static weir_status_t carry_out(const vault_t *folder, inner_path_t batch, bool *touched)
{
    progress_t progress = {.batch = batch};
    progress.touched = touched;
    TRY(vault_list(folder, batch.s, carry_out_change, &progress));
    if (syncs_in_bulk(folder))
        return sync_in_bulk(folder);
    for (unsigned shard = 0; shard < WEIR_SHARDS; shard++)
        if (touched[shard])
            TRY(vault_sync(folder, inner_path("%04u", shard).s));
    return progress.new_shard ? vault_sync(folder, ".") : WEIR_OK;
}

/* ---- Ending ---- */

static weir_status_t remove_file(const vault_t *folder, const char *name, void *batch)
{
    inner_path_t path = inner_path("%s/%s", (const char *)batch, name);
    return unlinkat(folder->fd, path.s, 0) == 0 || is_gone() ? WEIR_OK
                                                             : vault_fail(folder, "remove", path.s);
}

/* Fails with WEIR_BUSY if the batch is not at that stage. */
static weir_status_t end(const vault_t *folder, const char *id, const char *stage)
{
    inner_path_t batch = batch_path(id, stage);
    if (unlinkat(folder->fd, batch.s, AT_REMOVEDIR) == 0)
        return WEIR_OK;
    inner_path_t over = batch_path(id, "over");
    if (move(folder, batch, over) != 0)
        return is_gone() ? fail_cancelled(folder) : vault_fail(folder, "remove", batch.s);
    TRY(vault_list(folder, over.s, remove_file, over.s));
    unlinkat(folder->fd, over.s, AT_REMOVEDIR); /* else the next fence does */
    return WEIR_OK;
}

static weir_status_t end_if_there(const vault_t *folder, const char *id, const char *stage)
{
    weir_status_t status = end(folder, id, stage);
    return status == WEIR_BUSY ? WEIR_OK : status;
}

/* Until a committed batch has durably ended, a fence could carry it out over later changes. */
static weir_status_t end_committed(const vault_t *folder, const char *id)
{
    TRY(end_if_there(folder, id, "done"));
    return vault_sync(folder, "batches");
}

weir_status_t vault_abandon(vault_t *folder)
{
    if (!*folder->id)
        return WEIR_OK;
    folder->abandoned = true;
    TRY(end_if_there(folder, folder->id, "open"));
    TRY(end_committed(folder, folder->id));
    folder->abandoned = false;
    *folder->id = '\0';
    return WEIR_OK;
}

static weir_status_t abandon_if_failed(vault_t *folder, weir_status_t status)
{
    failure_t failure = {0};
    if (failure_keep(&failure, status) != WEIR_OK)
        vault_abandon(folder);
    return failure_raise(&failure);
}

/* ---- Making ---- */

static weir_status_t begin(vault_t *folder)
{
    if (folder->abandoned)
        TRY(vault_abandon(folder));
    if (*folder->id)
        return WEIR_OK;
    uint64_t id;
    TRY(io_random(&id, sizeof id));
    snprintf(folder->id, sizeof folder->id, "%016" PRIx64, id);
    folder->changes = 0;
    memset(folder->touched, 0, sizeof folder->touched);
    inner_path_t batch = batch_path(folder->id, "open");
    return mkdirat(folder->fd, batch.s, 0777) == 0 ? WEIR_OK
                                                   : vault_fail(folder, "create", batch.s);
}

static weir_status_t stage(vault_t *folder, const weir_stored_key_t *key, const weir_bytes_t *value)
{
    TRY(begin(folder));
    char digest[WEIR_DIGEST_SIZE];
    label_digest(key, digest);
    inner_path_t stem =
        inner_path("%s/%04u-%s", batch_path(folder->id, "open").s, key->shard, digest);
    inner_path_t opposite = inner_path("%s.%s", stem.s, value ? "drop" : "put");
    if (folder->touched[key->shard] && unlinkat(folder->fd, opposite.s, 0) != 0 && !is_gone())
        return vault_fail(folder, "remove", opposite.s);
    folder->touched[key->shard] = true;
    folder->changes++;

    inner_path_t path = inner_path("%s.%s", stem.s, value ? "put" : "drop");
    int fd = openat(folder->fd, path.s, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0)
        return is_gone() ? fail_cancelled(folder) : vault_fail(folder, "create", path.s);
    weir_status_t status = value ? value_file_write(fd, key, *value, folder->path) : WEIR_OK;
    sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE); /* so that a batch's files go out together */
    if (close(fd) != 0 && status == WEIR_OK)
        return vault_fail(folder, "write", path.s);
    return status;
}

weir_status_t vault_stage(vault_t *folder, const weir_stored_key_t *key, const weir_bytes_t *value)
{
    return abandon_if_failed(folder, stage(folder, key, value));
}

static weir_status_t sync_change(const vault_t *folder, const char *name, void *batch)
{
    inner_path_t path = inner_path("%s/%s", (const char *)batch, name);
    if (!syncs_in_bulk(folder))
        return vault_sync(folder, path.s);
    /* Before Linux 5.8 syncfs() reports no failed write, and this does. */
    int fd = openat(folder->fd, path.s, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return is_gone() ? fail_cancelled(folder) : vault_fail(folder, "open", path.s);
    unsigned wait =
        SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
    weir_status_t status =
        sync_file_range(fd, 0, 0, wait) == 0 ? WEIR_OK : vault_fail(folder, "write", path.s);
    close(fd);
    return status;
}

static weir_status_t flush(vault_t *folder)
{
    inner_path_t open = batch_path(folder->id, "open");
    inner_path_t done = batch_path(folder->id, "done");
    TRY(vault_list(folder, open.s, sync_change, open.s));
    if (folder->changes == 1) { /* its one rename is whole already */
        TRY(carry_out(folder, open, folder->touched));
        return end(folder, folder->id, "open");
    }
    TRY(syncs_in_bulk(folder) ? sync_in_bulk(folder) : vault_sync(folder, open.s));
    if (move(folder, open, done) != 0)
        return is_gone() ? fail_cancelled(folder) : vault_fail(folder, "commit", open.s);
    TRY(vault_sync(folder, "batches"));
    TRY(carry_out(folder, done, folder->touched));
    return end_committed(folder, folder->id);
}

weir_status_t vault_flush(vault_t *folder)
{
    if (folder->abandoned || !*folder->id)
        return vault_abandon(folder);
    TRY(abandon_if_failed(folder, flush(folder)));
    *folder->id = '\0';
    return WEIR_OK;
}

/* ---- Fencing ---- */

static weir_status_t settle(const vault_t *folder, const char *name, void *context)
{
    (void)context;
    if (strspn(name, "0123456789abcdef") != ID_DIGITS || name[ID_DIGITS] != '.')
        return WEIR_OK;
    bool touched[WEIR_SHARDS] = {0};
    TRY(end_if_there(folder, name, "open"));
    TRY(carry_out(folder, batch_path(name, "done"), touched));
    TRY(end_committed(folder, name));
    return end_if_there(folder, name, "over");
}

weir_status_t vault_fence(vault_t *folder)
{
    /* Making a name has this node list the folder anew. */
    TRY(begin(folder));
    TRY(vault_abandon(folder));
    /* A listing may miss a batch that is being committed, but only once. */
    TRY(vault_list(folder, "batches", settle, NULL));
    return vault_list(folder, "batches", settle, NULL);
}
