#include "dir/folder/term.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/support.h"

#define LEASE_MAGIC "WEIRTERM"

enum { LEASE_VERSION = 1, LEASE_BYTES = 44, NUMBER_DIGITS = 10 };

term_file_t term_file(const char *folder, uint64_t number, const char *kind)
{
    term_file_t file;
    snprintf(file.s, sizeof file.s, "%s/%0*" PRIu64 ".%s", folder, NUMBER_DIGITS, number, kind);
    return file;
}

/* 0 unless the name is that of a term's file of this kind. */
static uint64_t number_in(const char *name, const char *kind)
{
    static const char *const kinds[] = {"lease", "contact", "journal", "draft"};
    if (strspn(name, "0123456789") != NUMBER_DIGITS || name[NUMBER_DIGITS] != '.')
        return 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(name + NUMBER_DIGITS + 1, kind ? kind : kinds[i]) == 0)
            return strtoull(name, NULL, 10);
    return 0;
}

/* Finds the latest term, and removes the files of those before `keep_from`. */
static weir_status_t sweep(const char *folder, const char *kind, uint64_t keep_from,
                           uint64_t *latest)
{
    *latest = 0;
    DIR *names = opendir(folder);
    if (!names)
        return errno == ENOENT ? WEIR_OK : fail_errno("cannot read the state folder '%s'", folder);
    weir_status_t status = WEIR_OK;
    for (const struct dirent *item; status == WEIR_OK;) {
        errno = 0;
        if (!(item = readdir(names))) {
            status = errno ? fail_errno("cannot read the state folder '%s'", folder) : WEIR_OK;
            break;
        }
        uint64_t number = number_in(item->d_name, kind);
        *latest = MAX(*latest, number);
        if (number && number < keep_from && unlinkat(dirfd(names), item->d_name, 0) != 0 &&
            errno != ENOENT)
            status = fail_errno("cannot remove '%s/%s'", folder, item->d_name);
    }
    closedir(names);
    return status;
}

weir_status_t term_latest(const char *folder, const char *kind, uint64_t *number)
{
    return sweep(folder, kind, 0, number);
}

weir_status_t term_remove_before(const char *folder, const char *kind, uint64_t number)
{
    uint64_t latest;
    return sweep(folder, kind, number, &latest);
}

weir_status_t term_sync_folder(const char *folder)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool synced = fd >= 0 && (fsync(fd) == 0 || errno == EINVAL);
    weir_status_t status = synced ? WEIR_OK : fail_errno("cannot flush the folder '%s'", folder);
    if (fd >= 0)
        close(fd);
    return status;
}

/* Closes `fd`, which is when other nodes are sure to see the bytes. */
static weir_status_t lease_write(int fd, const term_t *term, const char *path)
{
    weir_buffer_t out = {0};
    weir_buffer_raw(&out, LEASE_MAGIC, 8);
    weir_buffer_u32(&out, LEASE_VERSION);
    weir_buffer_u64(&out, term->owner);
    weir_buffer_u64(&out, term->beat);
    weir_buffer_f64(&out, term->lease);
    if (!out.failed)
        weir_buffer_u64(&out, kernel_checksum(out.data, out.size));
    weir_status_t status = weir_buffer_status(&out);
    if (status == WEIR_OK)
        status = io_write_at(fd, out.data, out.size, 0, path);
    if (close(fd) != 0 && status == WEIR_OK)
        status = fail_errno("cannot write '%s'", path);
    weir_buffer_free(&out);
    return status;
}

static weir_status_t lease_read(int fd, term_t *term, const char *path)
{
    unsigned char bytes[LEASE_BYTES] = {0};
    if (pread(fd, bytes, sizeof bytes, 0) < 0 && errno != ESTALE)
        return fail_errno("cannot read '%s'", path);
    weir_cursor_t in = weir_cursor(bytes, sizeof bytes);
    bool marked = memcmp(weir_cursor_raw(&in, 8), LEASE_MAGIC, 8) == 0;
    if (weir_cursor_u32(&in) > LEASE_VERSION && marked)
        return fail(WEIR_UNSUPPORTED, "'%s' is of a later version; upgrade Weir", path);
    term->owner = weir_cursor_u64(&in);
    term->beat = weir_cursor_u64(&in);
    term->lease = weir_cursor_f64(&in);
    if (!marked || weir_cursor_u64(&in) != kernel_checksum(bytes, sizeof bytes - 8))
        return fail(WEIR_NOT_FOUND, "'%s' is not whole", path);
    return WEIR_OK;
}

/* On success the caller closes *fd. */
static weir_status_t lease_open(term_t *term, int flags, int *fd)
{
    term_file_t path = term_file(term->folder, term->number, "lease");
    *fd = open(path.s, flags | O_CLOEXEC);
    if (*fd < 0)
        return errno == ENOENT || errno == ESTALE ? fail(WEIR_NOT_FOUND, "'%s' is gone", path.s)
                                                  : fail_errno("cannot open '%s'", path.s);
    weir_status_t status = lease_read(*fd, term, path.s);
    if (status != WEIR_OK)
        close(*fd);
    return status;
}

weir_status_t term_read(term_t *term)
{
    int fd;
    TRY(lease_open(term, O_RDONLY, &fd));
    close(fd);
    return WEIR_OK;
}

static weir_status_t lease_open_own(const term_t *term, int flags, int *fd)
{
    term_t found = *term;
    weir_status_t status = lease_open(&found, flags, fd);
    if (status == WEIR_OK && found.owner != term->owner) {
        close(*fd);
        status = WEIR_NOT_FOUND;
    }
    if (status == WEIR_NOT_FOUND)
        return fail(WEIR_BUSY, "another process has taken over");
    return status;
}

weir_status_t term_check(const term_t *term)
{
    int fd;
    TRY(lease_open_own(term, O_RDONLY, &fd));
    close(fd);
    return WEIR_OK;
}

weir_status_t term_renew(term_t *term)
{
    int fd;
    TRY(lease_open_own(term, O_RDWR, &fd));
    term->beat++;
    return lease_write(fd, term, term_file(term->folder, term->number, "lease").s);
}

void term_resign(term_t *term)
{
    failure_t earlier = {0};
    failure_keep(&earlier, WEIR_IO);
    term->lease = 0;
    term_renew(term);
    failure_raise(&earlier);
}

weir_status_t term_claim(term_t *term)
{
    TRY(io_random(&term->owner, sizeof term->owner));
    term_file_t path = term_file(term->folder, term->number, "lease");
    int fd = open(path.s, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0)
        return errno == EEXIST ? fail(WEIR_BUSY, "another process has created '%s'", path.s)
                               : fail_errno("cannot create '%s'", path.s);
    TRY(lease_write(fd, term, path.s));

    /* A process that was long delayed can create a file that has been used and removed since. The
     * latest term's is never removed, and the creation has made this node list the folder anew. */
    uint64_t latest;
    TRY(term_latest(term->folder, NULL, &latest));
    if (latest > term->number) {
        unlink(path.s);
        return fail(WEIR_BUSY, "another process has begun a later term");
    }
    return term_remove_before(term->folder, "lease", term->number);
}
