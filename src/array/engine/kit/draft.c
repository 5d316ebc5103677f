#include "draft.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static weir_status_t check_call(int result, const char *action, const draft_t *draft)
{
    return check_errno(result < 0 ? errno : 0, action, draft->label);
}

/* Follows links, so that the file is replaced and not the link, and outlasts a chdir(). */
static weir_status_t choose_paths(draft_t *draft)
{
    char real[PATH_MAX], copy[PATH_MAX], folder[PATH_MAX];
    const char *path = realpath(draft->label, real) ? real : draft->label;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    snprintf(copy, sizeof copy, "%s", path);
    TRY(check_errno(realpath(dirname(copy), folder) ? 0 : errno, "cannot create", draft->label));
    return print_text(&draft->path, "%s/%s", folder, name);
}

static weir_status_t check_unclaimed(const draft_t *draft, const char *path)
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
    return busy ? fail(WEIR_BUSY, "'%s' has another writer", draft->label) : WEIR_OK;
}

static weir_status_t create_draft(draft_t *draft, const char *temporary)
{
    TRY(check_unclaimed(draft, temporary));
    TRY(check_unclaimed(draft, draft->path));
    /* A file that was made read-only is not to be replaced, though the folder would allow it. */
    if (access(draft->path, W_OK) != 0 && errno != ENOENT)
        return check_call(-1, "cannot replace", draft);
    unlink(temporary); /* of a writer that was killed */
    draft->fd = open(temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (draft->fd < 0 && errno == EEXIST)
        return fail(WEIR_BUSY, "'%s' has another writer", draft->label);
    return check_call(draft->fd, "cannot create", draft);
}

weir_status_t draft_open(draft_t *draft, const char *path, bool sync)
{
    *draft = (draft_t){.label = path, .fd = -1, .sync = sync};
    TRY(choose_paths(draft));
    char *temporary;
    TRY(print_text(&temporary, "%s.weir-draft", draft->path));
    weir_status_t status = create_draft(draft, temporary);
    if (status != WEIR_OK) {
        free(temporary);
        return status;
    }
    draft->temporary = temporary;
    return draft_reserve(draft, 0);
}

/* Gives back what was set aside past the end. A failure only leaves it set aside. */
static bool release_room(const draft_t *draft)
{
    struct stat about;
    return fstat(draft->fd, &about) == 0 && ftruncate(draft->fd, about.st_size) == 0;
}

weir_status_t draft_reserve(draft_t *draft, uint64_t bytes)
{
    enum { FOR_INDEXES = 256 << 10 };
    struct stat about;
    struct rlimit limit;
    TRY(check_call(fstat(draft->fd, &about), "cannot write", draft));
    bytes += bytes / 256 + FOR_INDEXES;
    if (bytes > INT64_MAX / 2 ||
        (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (uint64_t)about.st_size + bytes > limit.rlim_cur))
        return check_errno(EFBIG, "no room for the step in", draft->label);
    int result = fallocate(draft->fd, FALLOC_FL_KEEP_SIZE, about.st_size, (off_t)bytes);
    /* Not every file system can do this. */
    if (result == 0 || (errno != ENOSPC && errno != EDQUOT && errno != EFBIG))
        return WEIR_OK;
    int code = errno;
    release_room(draft);
    return check_errno(code, "no room for the step in", draft->label);
}

weir_status_t draft_sync(const draft_t *draft)
{
    return draft->sync ? check_call(fsync(draft->fd), "cannot flush", draft) : WEIR_OK;
}

static weir_status_t flush_folder(const draft_t *draft)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", draft->path);
    int fd = open(dirname(copy), O_RDONLY | O_CLOEXEC);
    TRY(check_call(fd, "cannot flush the folder of", draft));
    weir_status_t status = check_call(fsync(fd), "cannot flush the folder of", draft);
    close(fd);
    return status;
}

/* Where there are no locks, a second writer gets this far by taking the first one's name. */
static bool owns_draft(const draft_t *draft)
{
    struct stat ours, named;
    return fstat(draft->fd, &ours) == 0 && stat(draft->temporary, &named) == 0 &&
           ours.st_ino == named.st_ino;
}

weir_status_t draft_place(draft_t *draft)
{
    if (!draft->temporary)
        return WEIR_OK;
    if (!owns_draft(draft))
        return fail(WEIR_BUSY, "'%s' has another writer", draft->label);
    TRY(check_call(rename(draft->temporary, draft->path), "cannot replace", draft));
    free(draft->temporary);
    draft->temporary = NULL;
    return draft->sync ? flush_folder(draft) : WEIR_OK;
}
weir_status_t draft_finish(draft_t *draft)
{
    TRY(draft_sync(draft));
    /* A run with no steps gives an empty file, but does not destroy an older one. */
    return access(draft->path, F_OK) != 0 ? draft_place(draft) : WEIR_OK;
}

weir_status_t draft_fail_broken(const draft_t *draft, uint64_t steps)
{
    return fail(WEIR_IO, "'%s' could not be written, and takes nothing after its %" PRIu64 " steps",
                draft->label, steps);
}

void draft_close(draft_t *draft)
{
    if (draft->temporary && owns_draft(draft))
        unlink(draft->temporary);
    if (draft->fd >= 0) {
        release_room(draft);
        close(draft->fd);
    }
    free(draft->temporary);
    free(draft->path);
}
