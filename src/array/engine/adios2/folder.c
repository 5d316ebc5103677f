#include "folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_CLOEXEC };

/* Gives an errno, or 0. */
typedef int visit_t(int folder, const char *name);

static int visit_files(const char *path, visit_t *visit)
{
    DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT ? 0 : errno;
    int code = 0;
    for (const struct dirent *entry; !code && (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            code = visit(dirfd(folder), entry->d_name);
    closedir(folder);
    return code;
}

static int check_replaceable(int folder, const char *name)
{
    if (fnmatch("@(md.idx|profiling.json|@(md|mmd|data).+([0-9]))", name, FNM_EXTMATCH) != 0)
        return ENOTEMPTY;
    return faccessat(folder, name, W_OK, 0) == 0 ? 0 : errno;
}

static int remove_file(int folder, const char *name)
{
    return unlinkat(folder, name, 0) == 0 ? 0 : errno;
}

static int flush_file(int folder, const char *name)
{
    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
    int code = fd < 0 || fsync(fd) != 0 ? errno : 0;
    if (fd >= 0)
        close(fd);
    return code;
}

static weir_status_t fail_busy(const folder_t *folder)
{
    return fail(WEIR_BUSY, "'%s' has another writer", folder->label);
}

static weir_status_t check_unclaimed(const folder_t *folder, const char *path)
{
    int fd = open(path, FOLDER_FLAGS);
    if (fd < 0 && errno == ENOTDIR)
        return fail(WEIR_INVALID, "'%s' is a file, and BP4 and BP5 are folders; remove it first",
                    path);
    if (fd < 0)
        return check_errno(errno == ENOENT ? 0 : errno, "cannot replace", folder->label);
    bool busy = is_being_written(fd);
    close(fd);
    if (busy)
        return fail_busy(folder);
    int code = visit_files(path, check_replaceable);
    if (code == ENOTEMPTY)
        return fail(WEIR_INVALID, "'%s' holds files that are not ADIOS2's, and is not replaced",
                    path);
    return check_errno(code, "cannot replace", folder->label);
}

/* Follows links, so that the folder is replaced and not the link, and outlasts a chdir(). */
static weir_status_t choose_path(folder_t *folder)
{
    char copy[PATH_MAX], parent[PATH_MAX];
    if ((folder->path = realpath(folder->label, NULL)))
        return WEIR_OK;
    const char *slash = strrchr(folder->label, '/');
    snprintf(copy, sizeof copy, "%s", folder->label);
    TRY(check_errno(realpath(dirname(copy), parent) ? 0 : errno, "cannot create", folder->label));
    return print_text(&folder->path, "%s/%s", parent, slash ? slash + 1 : folder->label);
}

weir_status_t folder_open(folder_t *folder, const char *path, bool sync)
{
    *folder = (folder_t){.label = path, .fd = -1, .sync = sync};
    TRY(choose_path(folder));
    long_name_t draft = long_name(folder->path, "", ".weir-draft");
    TRY(check_unclaimed(folder, draft.s));
    TRY(check_unclaimed(folder, folder->path));
    if ((mkdir(draft.s, 0777) != 0 && errno != EEXIST) ||
        (folder->fd = open(draft.s, FOLDER_FLAGS)) < 0)
        return check_errno(errno, "cannot create", path);
    if (flock(folder->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return fail_busy(folder);
    TRY(print_text(&folder->draft, "%s", draft.s));
    /* A writer that was killed may have left some. */
    return check_errno(visit_files(draft.s, remove_file), "cannot create", path);
}

weir_status_t folder_commit(folder_t *folder)
{
    int code = folder->sync ? visit_files(descriptor_path(folder->fd).s, flush_file) : 0;
    if (!code && folder->sync)
        code = flush_file(folder->fd, ".");
    TRY(check_errno(code, "cannot flush", folder->label));
    if (!folder->draft)
        return WEIR_OK;
    TRY(check_unclaimed(folder, folder->path));
    TRY(check_errno(visit_files(folder->path, remove_file), "cannot replace", folder->label));
    TRY(check_errno(rename(folder->draft, folder->path) ? errno : 0, "cannot replace",
                    folder->label));
    free(folder->draft);
    folder->draft = NULL;
    return check_errno(folder->sync ? flush_file(folder->fd, "..") : 0,
                       "cannot flush the folder of", folder->label);
}

void folder_close(folder_t *folder)
{
    if (folder->draft && visit_files(folder->draft, remove_file) == 0)
        rmdir(folder->draft);
    if (folder->fd >= 0)
        close(folder->fd);
    free(folder->draft);
    free(folder->path);
}
