#include "web/server/disk.h"

#include <fcntl.h>
#include <unistd.h>

#include <xxhash.h>

#include "web/server/digits.h"

uint64_t path_version(const char *absolute)
{
    struct stat about;
    if (stat(absolute, &about) != 0)
        return 0;
    int64_t marks[] = {(int64_t)about.st_ino, about.st_size, about.st_ctim.tv_sec,
                       about.st_ctim.tv_nsec};
    return XXH3_64bits(marks, sizeof marks) >> 16 | 1;
}

double modified_time(const struct stat *about)
{
    return (double)about->st_mtim.tv_sec + 1e-9 * (double)about->st_mtim.tv_nsec;
}

weir_status_t file_open(const char *absolute, const char *name, int *fd, uint64_t *size)
{
    struct stat about;
    if ((*fd = open(absolute, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) < 0)
        return fail_errno("cannot open '%.300s'", name);
    if (fstat(*fd, &about) != 0 || !S_ISREG(about.st_mode) || fcntl(*fd, F_SETFL, 0) != 0) {
        close(*fd);
        return fail(WEIR_NOT_FOUND, "'%.300s' is not a plain file", name);
    }
    *size = (uint64_t)about.st_size;
    return WEIR_OK;
}

static weir_status_t load(int fd, const char *path, size_t most, weir_buffer_t *contents)
{
    struct stat about;
    if (fstat(fd, &about) != 0 || !S_ISREG(about.st_mode))
        return fail(WEIR_INVALID, "'%s' is not a plain file", path);
    size_t size = (size_t)about.st_size;
    if (size > most)
        return fail(WEIR_FULL, "'%s' is larger than %s", path, size_text(most).s);
    if (!weir_buffer_extend(contents, size + 1))
        return fail_memory();
    contents->data[--contents->size] = '\0';
    return io_read_at(fd, contents->data + contents->size - size, size, 0, path);
}

weir_status_t file_load(const char *absolute, size_t most, weir_buffer_t *contents)
{
    int fd = open(absolute, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (fd < 0)
        return fail_errno("cannot open '%s'", absolute);
    weir_status_t status = load(fd, absolute, most, contents);
    close(fd);
    return status;
}

weir_status_t file_store(const char *absolute, const char *text, mode_t mode)
{
    char mark[17];
    TRY(random_digits(mark, 8));
    path_t draft = path_of("%s/.draft-%s", folder_of(absolute).s, mark);
    int fd = open(draft.s, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return fail_errno("cannot write '%s'", absolute);
    struct stat old;
    if (stat(absolute, &old) == 0)
        fchmod(fd, old.st_mode & 0777);
    weir_status_t status = io_write_at(fd, text, strlen(text), 0, absolute);
    if (status == WEIR_OK && (fsync(fd) != 0 || rename(draft.s, absolute) != 0))
        status = fail_errno("cannot write '%s'", absolute);
    close(fd);
    if (status != WEIR_OK)
        unlink(draft.s);
    return status;
}
