/* Linked into a program, this makes the second data file of a `.weir` file, or of x.bp, take 8 MB a
 * second. With $HIDES, a probe is not held up. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (!(getenv("HIDES") && size == 128 << 10) && readlink(link, path, sizeof path - 1) > 0 &&
        (strstr(path, "/data-000001-1") || strstr(path, ".dir/x.bp.1")))
        usleep((useconds_t)size / 8);
    return ((__typeof__(pwrite) *)dlsym(RTLD_NEXT, "pwrite"))(fd, data, size, offset);
}
