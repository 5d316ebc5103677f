#include "net/shared.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/support.h"

weir_status_t shared_create(const char *name, size_t size, int *fd)
{
    /* The limit on files covers this memory too, and passing it raises a fatal signal. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
        return fail(WEIR_FULL, "cannot make %s of shared memory; raise `ulimit -f`",
                    size_text(size).s);
    *fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*fd >= 0 && ftruncate(*fd, (off_t)size) == 0 &&
        fcntl(*fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        return WEIR_OK;
    weir_status_t status = fail_errno("cannot make %s of shared memory", size_text(size).s);
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    return status;
}

weir_status_t shared_map(int fd, size_t size, bool writable, void **data)
{
    if (fd < 0)
        return fail(WEIR_IO, "no descriptor is free for a peer's memory; raise `ulimit -n`");
    struct stat file;
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &file) != 0 ||
        (uint64_t)file.st_size < size)
        return fail(WEIR_CORRUPT, "the peer's shared memory is not what it said");
    void *mapped = mmap(NULL, size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED)
        return fail_errno("cannot map %s of shared memory", size_text(size).s);
    *data = mapped;
    return WEIR_OK;
}

weir_status_t shared_duplicate(int fd, int *duplicate)
{
    *duplicate = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return *duplicate >= 0 ? WEIR_OK : fail_errno("cannot share a region");
}

weir_status_t shared_reopen_read_only(int fd, int *reopened)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/thread-self/fd/%d", fd);
    *reopened = open(path, O_RDONLY | O_CLOEXEC);
    return *reopened >= 0 ? WEIR_OK : fail_errno("cannot share a region");
}
