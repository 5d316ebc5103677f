#include "array/engine/bp/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A writer that opens and closes the file at each step may cut into this many looks in a row. */
enum { MOST_LOOKS = 100 };

bp_source_t bp_source(const char *path)
{
    return (bp_source_t){.path = path, .fd = -1, .journal.fd = -1};
}

bool bp_is_named(int fd, const char *path)
{
    struct stat ours, named;
    return fstat(fd, &ours) == 0 && stat(path, &named) == 0 && ours.st_ino == named.st_ino;
}

bool bp_reopen(int folder, const char *path, int *fd)
{
    struct stat ours, named;
    int again = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (again < 0)
        return false;
    bool is_ours =
        fstat(*fd, &ours) == 0 && fstat(again, &named) == 0 && ours.st_ino == named.st_ino;
    close(is_ours ? *fd : again);
    *fd = is_ours ? again : *fd;
    return is_ours;
}

static weir_status_t name_beside(const char *path, const char *ending, char **name)
{
    free(*name);
    if (asprintf(name, "%s%s", path, ending) >= 0)
        return WEIR_OK;
    *name = NULL;
    return fail_memory();
}

static weir_status_t open_file(bp_source_t *source)
{
    char real[PATH_MAX];
    if (!realpath(source->path, real))
        return fail_errno("cannot open '%s'", source->path);
    TRY(name_beside(real, BP_JOURNAL_ENDING, &source->journal_path));
    TRY(name_beside(real, BP_PRESENCE_ENDING, &source->presence_path));
    source->journal.path = source->journal_path;
    source->fd = open(real, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return source->fd < 0 ? fail_errno("cannot open '%s'", source->path) : WEIR_OK;
}

static void forget(bp_source_t *source)
{
    if (source->journal.fd >= 0)
        close(source->journal.fd);
    source->journal.fd = -1;
    source->journal.end = 0;
    source->state = BP_UNREAD;
    source->edition++;
    source->changes++;
    bp_index_free(&source->index);
}

static weir_status_t load_index(bp_source_t *source, uint64_t start)
{
    forget(source);
    size_t size = (size_t)source->about.st_size - start;
    void *bytes = malloc(size);
    weir_status_t status =
        bytes ? io_read_at(source->fd, bytes, size, start, source->path) : fail_memory();
    if (status == WEIR_OK) {
        source->checksum = kernel_checksum(bytes, size);
        status = bp_index_absorb(&source->index, (weir_bytes_t){bytes, size});
    }
    free(bytes);
    source->data_end = start;
    source->state = status == WEIR_OK ? BP_CLOSED : BP_UNREAD;
    return status;
}

/* The lock is looked at first, so that a writer's last records are not missed. */
static weir_status_t follow_journal(bp_source_t *source)
{
    source->state = bp_journal_is_held(source->journal.fd) ? BP_LIVE : BP_ABANDONED;
    uint64_t end = source->journal.end;
    TRY(bp_journal_read(&source->journal, &source->index));
    if (source->journal.end != end) {
        source->changes++;
        bp_source_reopen(source);
    }
    struct stat about;
    if (fstat(source->fd, &about) != 0)
        return fail_errno("cannot read '%s'", source->path);
    source->data_end = (uint64_t)about.st_size;
    return WEIR_OK;
}

/* `damage` is why the file's own index would not do. */
static weir_status_t load_journal(bp_source_t *source, weir_status_t damage)
{
    int fd = open(source->journal_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 && errno != ENOENT)
        return fail_errno("cannot open '%s'", source->journal_path);
    bool is_ours = fd >= 0 && bp_is_named(source->fd, source->path);
    if (!is_ours ||
        (source->journal.fd >= 0 && bp_is_named(source->journal.fd, source->journal_path))) {
        if (fd >= 0)
            close(fd);
        return source->journal.fd >= 0 ? follow_journal(source) : damage;
    }
    forget(source);
    source->journal.fd = fd;
    TRY(follow_journal(source));
    /* A journal has a record before it gets its name. */
    return source->journal.end ? WEIR_OK
                               : fail(WEIR_CORRUPT, "'%s' is damaged", source->journal_path);
}

static bool is_same(const struct stat *a, const struct stat *b)
{
    return a->st_size == b->st_size && a->st_mtim.tv_sec == b->st_mtim.tv_sec &&
           a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* A sound index comes first: a journal may be left from a file that another program replaced. */
static weir_status_t look(bp_source_t *source)
{
    bp_footer_t footer;
    weir_status_t status =
        bp_footer_read(source->fd, (uint64_t)source->about.st_size, source->path, &footer);
    if (status == WEIR_OK)
        status = load_index(source, footer.parts);
    return status == WEIR_CORRUPT ? load_journal(source, status) : status;
}

static weir_status_t look_until_still(bp_source_t *source)
{
    weir_status_t status = WEIR_OK;
    for (int looks = 0; looks < MOST_LOOKS; looks++) {
        struct stat about;
        if (fstat(source->fd, &about) != 0)
            return fail_errno("cannot read '%s'", source->path);
        if (!S_ISREG(about.st_mode))
            return fail(WEIR_INVALID,
                        "'%s' is not a BP3 file; to wait for a BP4 or BP5 folder, give format=",
                        source->path);
        if ((looks || source->state == BP_CLOSED) && is_same(&about, &source->about))
            return status;
        if (looks && status == WEIR_OK && source->state == BP_CLOSED)
            forget(source); /* an appender may have written over the index as it was read */
        source->about = about;
        status = look(source);
        if (status == WEIR_OK && source->state == BP_LIVE)
            return WEIR_OK;
    }
    return fail(WEIR_NOT_FOUND, "'%s' keeps changing as it is read", source->path);
}

weir_status_t bp_source_refresh(bp_source_t *source)
{
    if (source->fd < 0)
        TRY(open_file(source));
    weir_status_t status = source->state == BP_LIVE ? follow_journal(source) : WEIR_OK;
    if (status == WEIR_OK && source->state != BP_LIVE)
        status = look_until_still(source);
    if (status != WEIR_OK)
        forget(source);
    return status;
}

bool bp_source_reopen(bp_source_t *source)
{
    return bp_reopen(AT_FDCWD, source->path, &source->fd) || bp_is_named(source->fd, source->path);
}

void bp_source_close(bp_source_t *source)
{
    forget(source);
    if (source->fd >= 0)
        close(source->fd);
    free(source->journal_path);
    free(source->presence_path);
    *source = bp_source(source->path);
}
