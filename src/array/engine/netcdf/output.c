#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static weir_status_t check_call(int result, const char *action, const output_t *output)
{
    return check(result < 0 ? errno : 0, action, output->label);
}

/* Follows links, so that the file is replaced and not the link, and outlasts a chdir(). */
static weir_status_t choose_paths(output_t *output)
{
    char real[PATH_MAX], copy[PATH_MAX], folder[PATH_MAX];
    const char *path = realpath(output->label, real) ? real : output->label;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    snprintf(copy, sizeof copy, "%s", path);
    TRY(check(realpath(dirname(copy), folder) ? 0 : errno, "cannot create", output->label));
    if (asprintf(&output->path, "%s/%s", folder, name) >= 0)
        return WEIR_OK;
    output->path = NULL;
    return fail_memory();
}

static weir_status_t check_unclaimed(const output_t *output, const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0)
        return WEIR_OK;
    if (!S_ISREG(about.st_mode))
        return fail(WEIR_INVALID, "'%s' exists and is not a regular file", path);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return WEIR_OK;
    bool busy = is_being_written(fd);
    close(fd);
    return busy ? fail(WEIR_BUSY, "'%s' has another writer", output->label) : WEIR_OK;
}

static weir_status_t create_draft(output_t *output, const char *draft)
{
    TRY(check_unclaimed(output, draft));
    TRY(check_unclaimed(output, output->path));
    /* A file that was made read-only is not to be replaced, though the folder would allow it. */
    if (access(output->path, W_OK) != 0 && errno != ENOENT)
        return check_call(-1, "cannot replace", output);
    unlink(draft); /* of a writer that was killed */
    output->fd = open(draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (output->fd < 0 && errno == EEXIST)
        return fail(WEIR_BUSY, "'%s' has another writer", output->label);
    return check_call(output->fd, "cannot create", output);
}

weir_status_t output_open(output_t *output, const char *path, bool sync)
{
    *output = (output_t){.label = path, .fd = -1, .id = -1, .sync = sync};
    TRY(choose_paths(output));
    char *draft;
    if (asprintf(&draft, "%s.weir-draft", output->path) < 0)
        return fail_memory();
    weir_status_t status = create_draft(output, draft);
    if (status != WEIR_OK) {
        free(draft);
        return status;
    }
    output->draft = draft;
    TRY(output_reserve(output, 0));
    int id;
    TRY(check(nc_create(descriptor_path(output->fd).s, NC_NETCDF4, &id), "cannot create", path));
    output->id = id;
    return WEIR_OK;
}

/* Gives back what was set aside past the end. A failure only leaves it set aside. */
static bool release_room(const output_t *output)
{
    struct stat about;
    return fstat(output->fd, &about) == 0 && ftruncate(output->fd, about.st_size) == 0;
}

weir_status_t output_reserve(output_t *output, uint64_t bytes)
{
    enum { FOR_INDEXES = 256 << 10 };
    struct stat about;
    struct rlimit limit;
    TRY(check_call(fstat(output->fd, &about), "cannot write", output));
    bytes += bytes / 256 + FOR_INDEXES;
    if (bytes > INT64_MAX / 2 ||
        (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (uint64_t)about.st_size + bytes > limit.rlim_cur))
        return check(EFBIG, "no room for the step in", output->label);
    int result = fallocate(output->fd, FALLOC_FL_KEEP_SIZE, about.st_size, (off_t)bytes);
    /* Not every file system can do this. */
    if (result == 0 || (errno != ENOSPC && errno != EDQUOT && errno != EFBIG))
        return WEIR_OK;
    int code = errno;
    release_room(output);
    return check(code, "no room for the step in", output->label);
}

static weir_status_t flush(const output_t *output)
{
    TRY(check(nc_sync(output->id), "cannot write", output->label));
    return output->sync ? check_call(fsync(output->fd), "cannot flush", output) : WEIR_OK;
}

static weir_status_t flush_folder(const output_t *output)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", output->path);
    int fd = open(dirname(copy), O_RDONLY | O_CLOEXEC);
    TRY(check_call(fd, "cannot flush the folder of", output));
    weir_status_t status = check_call(fsync(fd), "cannot flush the folder of", output);
    close(fd);
    return status;
}

/* Where there are no locks, a second writer gets this far by taking the first one's name. */
static bool owns_draft(const output_t *output)
{
    struct stat ours, named;
    return fstat(output->fd, &ours) == 0 && stat(output->draft, &named) == 0 &&
           ours.st_ino == named.st_ino;
}

static weir_status_t put_in_place(output_t *output)
{
    if (!owns_draft(output))
        return fail(WEIR_BUSY, "'%s' has another writer", output->label);
    TRY(check_call(rename(output->draft, output->path), "cannot replace", output));
    free(output->draft);
    output->draft = NULL;
    return output->sync ? flush_folder(output) : WEIR_OK;
}

weir_status_t output_commit(output_t *output, uint64_t steps)
{
    TRY(flush(output));
    TRY(check(nc_put_att(output->id, NC_GLOBAL, UNCLOSED_MARK, NC_UINT64, 1, &steps),
              "cannot write", output->label));
    TRY(flush(output));
    return output->draft ? put_in_place(output) : WEIR_OK;
}

static weir_status_t finish(output_t *output)
{
    int code = output->draft ? NC_NOERR : nc_del_att(output->id, NC_GLOBAL, UNCLOSED_MARK);
    int closing = nc_close(output->id);
    TRY(check(code != NC_NOERR ? code : closing, "cannot finish", output->label));
    if (output->sync)
        TRY(check_call(fsync(output->fd), "cannot flush", output));
    /* A run with no steps gives an empty file, but does not destroy an older one. */
    return output->draft && access(output->path, F_OK) != 0 ? put_in_place(output) : WEIR_OK;
}

weir_status_t output_close(output_t *output, bool finished)
{
    weir_status_t status = finished ? finish(output) : WEIR_OK;
    if (!finished && output->id >= 0)
        nc_close(output->id);
    if (output->draft && owns_draft(output))
        unlink(output->draft);
    if (output->fd >= 0) {
        release_room(output);
        close(output->fd);
    }
    free(output->draft);
    free(output->path);
    return status;
}
