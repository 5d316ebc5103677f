/* Keeps a target within its scratch folder. An input may name any path, so the linker leads the
 * calls that look one up through here. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fuzz.h"

static char folder[PATH_MAX];
static int outside, inside;
static bool is_fenced;

static void clean_up(void)
{
    is_fenced = false;
    harness_leave(NULL);
}

bool fence_enter(void)
{
    bool is_new = !*folder;
    if (is_new) {
        setenv("WEIR_LOG", "off", 0);
        outside = open(".", O_RDONLY | O_CLOEXEC);
        REQUIRE(harness_enter(NULL) == 0 && getcwd(folder, sizeof folder));
        REQUIRE(atexit(clean_up) == 0);
        inside = open(".", O_RDONLY | O_CLOEXEC);
    }
    REQUIRE(fchdir(inside) == 0);
    is_fenced = true;
    return is_new;
}

/* libFuzzer's own paths may be relative. */
void fence_leave(void)
{
    is_fenced = false;
    REQUIRE(fchdir(outside) == 0);
}

/* ext4 would write a file that had been emptied to the device. */
void put_file(const char *path, const void *data, size_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    REQUIRE(fd >= 0 && write(fd, data, size) == (ssize_t)size);
    REQUIRE(ftruncate(fd, (off_t)size) == 0 && close(fd) == 0);
}

static bool is_under(const char *path, const char *top)
{
    size_t length = strlen(top);
    return strncmp(path, top, length) == 0 && (path[length] == '/' || !path[length]);
}

static bool is_allowed(const char *path)
{
    bool is_within = *path != '/' || is_under(path, folder) ||
                     is_under(path, BUILD_DIR "/lib/weir") || strcmp(path, "/dev/null") == 0;
    if (!is_fenced || (is_within && !strstr(path, "..")))
        return true;
    errno = ENOENT;
    return false;
}

#define FENCE(type, function, parameters, arguments, failure)                                      \
    type __real_##function parameters;                                                             \
    type __wrap_##function parameters;                                                             \
    type __wrap_##function parameters                                                              \
    {                                                                                              \
        return is_allowed(path) ? __real_##function arguments : (failure);                         \
    }

FENCE(int, access, (const char *path, int mode), (path, mode), -1)
FENCE(void *, dlopen, (const char *path, int flags), (path, flags), NULL)
FENCE(int, lstat, (const char *path, struct stat *about), (path, about), -1)
FENCE(DIR *, opendir, (const char *path), (path), NULL)
FENCE(char *, realpath, (const char *path, char *real), (path, real), NULL)
FENCE(int, stat, (const char *path, struct stat *about), (path, about), -1)

int __real_open(const char *path, int flags, ...);
int __wrap_open(const char *path, int flags, ...);

int __wrap_open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode =
        flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return is_allowed(path) ? __real_open(path, flags, mode) : -1;
}
