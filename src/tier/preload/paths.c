/* Calls that take a path. They make a held file's link look like the file. */
#include <stdarg.h>
#include <sys/sysmacros.h>

#include "tier/preload/preload.h"

WRAP(int, openat, int at, const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = __OPEN_NEEDS_MODE(flags) ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    if (!is_active() || !path || flags & (O_PATH | O_DIRECTORY))
        return NEXT(openat)(at, path, flags, mode);
    return WITHIN(client_open(at, path, flags, mode));
}

WRAP(int, open, const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = __OPEN_NEEDS_MODE(flags) ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return wrap_openat(AT_FDCWD, path, flags, mode);
}

static int holds(int at, const char *path)
{
    int error = errno, held = is_active() && path ? WITHIN(client_holds(at, path)) : 0;
    errno = held < 0 ? errno : error;
    return held;
}

/* The flags with which to ask again about what has proved to be a link, or -1. */
static int flags_for_link(int at, const char *path, int flags)
{
    int held = holds(at, path);
    return held < 0 ? -1 : held ? flags & ~AT_SYMLINK_NOFOLLOW : flags;
}

/* After a failure: whether a user's link led to a file on another node, which is here by now. */
bool has_reached(int at, const char *path)
{
    return is_active() && path && (errno == ENOENT || errno == EACCES) &&
           WITHIN(client_reach(at, path));
}

/* The value of a call that follows links. */
#define REACHING(at, path, call) ((call) == 0 ? 0 : has_reached(at, path) ? (call) : -1)

WRAP(int, fstatat, int at, const char *path, struct stat *info, int flags)
{
    if (!is_active())
        return NEXT(fstatat)(at, path, info, flags);
    bool is_itself = !path || !*path;
    if ((is_itself && !follows(at)) || NEXT(fstatat)(at, path, info, flags | AT_SYMLINK_NOFOLLOW))
        return -1;
    /* cp, for one, refuses a file that is not the one that stat() told of. */
    const struct stat *original = is_itself ? client_original(at) : NULL;
    if (original)
        *info = *original;
    if (is_itself || !S_ISLNK(info->st_mode))
        return 0;
    flags = flags_for_link(at, path, flags);
    return flags < 0 ? -1 : REACHING(at, path, NEXT(fstatat)(at, path, info, flags));
}

WRAP(int, fstat, int fd, struct stat *info)
{
    return client_kind(fd) ? wrap_fstatat(fd, "", info, AT_EMPTY_PATH) : NEXT(fstat)(fd, info);
}

WRAP(int, statx, int at, const char *path, int flags, unsigned mask, struct statx *info)
{
    if (!is_active())
        return NEXT(statx)(at, path, flags, mask, info);
    bool is_itself = !path || !*path;
    if ((is_itself && !follows(at)) ||
        NEXT(statx)(at, path, flags | AT_SYMLINK_NOFOLLOW, mask | STATX_TYPE, info))
        return -1;
    const struct stat *original = is_itself ? client_original(at) : NULL;
    if (original) {
        info->stx_ino = original->st_ino;
        info->stx_mode = (uint16_t)original->st_mode;
        info->stx_nlink = (uint32_t)original->st_nlink;
        info->stx_uid = original->st_uid;
        info->stx_gid = original->st_gid;
        info->stx_dev_major = major(original->st_dev);
        info->stx_dev_minor = minor(original->st_dev);
    }
    if (is_itself || !S_ISLNK(info->stx_mode))
        return 0;
    flags = flags_for_link(at, path, flags);
    return flags < 0 ? -1 : REACHING(at, path, NEXT(statx)(at, path, flags, mask, info));
}

static bool concerns(int at, const char *path)
{
    return is_active() && path && client_may_manage(at, path);
}

WRAP(int, unlinkat, int at, const char *path, int flags)
{
    return !flags && concerns(at, path) ? WITHIN(client_unlink(at, path))
                                        : NEXT(unlinkat)(at, path, flags);
}

WRAP(int, remove, const char *path)
{
    return concerns(AT_FDCWD, path) && wrap_unlinkat(AT_FDCWD, path, 0) == 0 ? 0
                                                                             : NEXT(remove)(path);
}

WRAP(int, renameat2, int at, const char *path, int to_at, const char *to, unsigned flags)
{
    /* A path may reach a managed folder by way of a link, as ~/scratch often does. */
    if (is_active() && path && to &&
        (concerns(at, path) || concerns(to_at, to) || WITHIN(client_may_hold(at, path))))
        return WITHIN(client_rename(at, path, to_at, to, flags));
    return NEXT(renameat2)(at, path, to_at, to, flags);
}

WRAP(int, linkat, int at, const char *path, int to_at, const char *to, int flags)
{
    if (is_active() && path && !WITHIN(client_drain(at, path)))
        return -1;
    return NEXT(linkat)(at, path, to_at, to, flags);
}

WRAP(ssize_t, readlinkat, int at, const char *path, char *text, size_t size)
{
    ssize_t length = NEXT(readlinkat)(at, path, text, size);
    if (length < 0 || !concerns(at, path) || !WITHIN(link_read(&client, at, path)).kind)
        return length;
    errno = EINVAL;
    return -1;
}

WRAP(char *, realpath, const char *path, char *resolved)
{
    record_t record;
    if (concerns(AT_FDCWD, path) && holds(AT_FDCWD, path) < 0)
        return NULL;
    char real[PATH_MAX]; /* an older glibc gives us the version that takes no NULL */
    if (!NEXT(realpath)(path, resolved ? resolved : real))
        return NULL;
    link_t link = is_active() ? link_parse(&client, resolved ? resolved : real) : (link_t){0};
    if (link.kind == LINK_OWN && link.tier >= 0 && WITHIN(record_read(&client, link.id, &record)))
        memcpy(resolved ? resolved : real, record.path.s, strlen(record.path.s) + 1);
    return resolved ? resolved : strdup(real);
}

/* Drafts are left out, and a caller is made to ask whether a link really is one. */
WRAP(struct dirent *, readdir, DIR *listing)
{
    struct dirent *entry = NEXT(readdir)(listing);
    while (entry && is_active() && is_draft(entry->d_name))
        entry = NEXT(readdir)(listing);
    if (entry && entry->d_type == DT_LNK && is_active())
        entry->d_type = DT_UNKNOWN;
    return entry;
}

static int changed_folder(int result)
{
    client_changed_folder();
    return result;
}

static int seen_through(int at, const char *path, int flags)
{
    return concerns(at, path) && holds(at, path) > 0 ? flags & ~AT_SYMLINK_NOFOLLOW : flags;
}

static void before_mode(int at, const char *path, mode_t mode)
{
    if (concerns(at, path) && *path && (mode & S_IRWXU) != S_IRWXU)
        WITHIN((client_before_mode(at, path, mode), 0));
}

/* cp gives a folder its mode in the form of an ACL, whose first entry is the owner's. */
WRAP(int, setxattr, const char *path, const char *name, const void *value, size_t size, int flags)
{
    enum { OWNER_RIGHTS = 6 };
    if (name && value && size > OWNER_RIGHTS && strcmp(name, "system.posix_acl_access") == 0)
        before_mode(AT_FDCWD, path, (mode_t)((const unsigned char *)value)[OWNER_RIGHTS] << 6);
    return NEXT(setxattr)(path, name, value, size, flags);
}

/* A call whose whole body is one value. */
#define AS(value, type, name, ...)                                                                 \
    WRAP(type, name, __VA_ARGS__)                                                                  \
    {                                                                                              \
        return value;                                                                              \
    }
#define CWD AT_FDCWD
typedef const char *text_t;

// clang-format off
AS(wrap_openat(CWD, p, f, 0), int, __open_2, text_t p, int f)
AS(wrap_openat(at, p, f, 0), int, __openat_2, int at, text_t p, int f)
AS(wrap_openat(CWD, p, O_WRONLY | O_CREAT | O_TRUNC, m), int, creat, text_t p, mode_t m)
AS(wrap_fstatat(CWD, p, s, 0), int, stat, text_t p, struct stat *s)
AS(wrap_fstatat(CWD, p, s, AT_SYMLINK_NOFOLLOW), int, lstat, text_t p, struct stat *s)
AS(((void)v, wrap_stat(p, s)), int, __xstat, int v, text_t p, struct stat *s)
AS(((void)v, wrap_lstat(p, s)), int, __lxstat, int v, text_t p, struct stat *s)
AS(((void)v, wrap_fstat(fd, s)), int, __fxstat, int v, int fd, struct stat *s)
AS(((void)v, wrap_fstatat(at, p, s, f)), int, __fxstatat, int v, int at, text_t p, struct stat *s, int f)
AS(wrap_unlinkat(CWD, p, 0), int, unlink, text_t p)
AS(wrap_renameat2(CWD, p, CWD, q, 0), int, rename, text_t p, text_t q)
AS(wrap_renameat2(at, p, to, q, 0), int, renameat, int at, text_t p, int to, text_t q)
AS(wrap_linkat(CWD, p, CWD, q, 0), int, link, text_t p, text_t q)
AS(wrap_readlinkat(CWD, p, t, n), ssize_t, readlink, text_t p, char *t, size_t n)
AS(wrap_readlink(p, t, MIN(n, m)), ssize_t, __readlink_chk, text_t p, char *t, size_t n, size_t m)
AS(wrap_readlinkat(at, p, t, MIN(n, m)), ssize_t, __readlinkat_chk, int at, text_t p, char *t, size_t n, size_t m)
AS(((void)n, wrap_realpath(p, r)), char *, __realpath_chk, text_t p, char *r, size_t n)
AS(wrap_realpath(p, NULL), char *, canonicalize_file_name, text_t p)
AS(changed_folder(NEXT(chdir)(p)), int, chdir, text_t p)
AS(changed_folder(NEXT(fchdir)(fd)), int, fchdir, int fd)
AS(NEXT(utimensat)(at, p, t, seen_through(at, p, f)), int, utimensat, int at, text_t p, const void *t, int f)
AS((before_mode(at, p, m), NEXT(fchmodat)(at, p, m, seen_through(at, p, f))), int, fchmodat, int at, text_t p, mode_t m, int f)
AS(NEXT(fchownat)(at, p, u, g, seen_through(at, p, f)), int, fchownat, int at, text_t p, uid_t u, gid_t g, int f)
AS(NEXT(faccessat)(at, p, m, seen_through(at, p, f)), int, faccessat, int at, text_t p, int m, int f)
AS(wrap_fchownat(CWD, p, u, g, AT_SYMLINK_NOFOLLOW), int, lchown, text_t p, uid_t u, gid_t g)
AS((seen_through(CWD, p, 0), concerns(CWD, p) ? REACHING(CWD, p, NEXT(access)(p, m)) : NEXT(access)(p, m)), int, access, text_t p, int m)
AS(wrap_fchmodat(CWD, p, m, 0), int, chmod, text_t p, mode_t m)
AS(wrap_fchmodat(CWD, p, m, AT_SYMLINK_NOFOLLOW), int, lchmod, text_t p, mode_t m)
/* MPI-IO chooses its driver by this. */
AS(concerns(CWD, p) && !WITHIN(client_drain(CWD, p)) ? -1 : NEXT(statfs)(p, s), int, statfs, text_t p, void *s)
AS(concerns(CWD, p) && !WITHIN(client_drain(CWD, p)) ? -1 : NEXT(truncate)(p, n), int, truncate, text_t p, off_t n)

ALIAS(open, open64) ALIAS(openat, openat64) ALIAS(__open_2, __open64_2) ALIAS(creat, creat64)
ALIAS(__openat_2, __openat64_2) ALIAS(stat, stat64) ALIAS(lstat, lstat64) ALIAS(fstat, fstat64)
ALIAS(fstatat, fstatat64) ALIAS(__xstat, __xstat64) ALIAS(__lxstat, __lxstat64)
ALIAS(__fxstat, __fxstat64) ALIAS(__fxstatat, __fxstatat64) ALIAS(readdir, readdir64)
ALIAS(statfs, statfs64) ALIAS(truncate, truncate64)
