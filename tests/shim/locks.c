/* Locks and inotify are refused, as on Lustre mounted without `flock`. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "shim.h"

static int refuse(void)
{
    errno = ENOSYS;
    return -1;
}

EXPORT int fcntl(int fd, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (command == F_GETLK || command == F_SETLK || command == F_SETLKW || command == F_OFD_GETLK ||
        command == F_OFD_SETLK || command == F_OFD_SETLKW)
        return refuse();
    return REAL(fcntl)(fd, command, argument);
}

EXPORT int flock(int fd, int operation)
{
    (void)fd, (void)operation;
    return refuse();
}

EXPORT int lockf(int fd, int command, off_t length)
{
    (void)fd, (void)command, (void)length;
    return refuse();
}

EXPORT int inotify_add_watch(int fd, const char *path, uint32_t mask)
{
    (void)fd, (void)path, (void)mask;
    return refuse();
}
