/* A mock of what Weir asks of Lustre, for a program to link or preload. While $PRETENDED_LUSTRE
 * names a file, the working folder is Lustre's, and each layout that is set adds a line to that
 * file: the folder's name, and then the layout's bytes in hexadecimal. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

enum { LAYOUT_SIZE = 32 };

static int note_layout(const char *record, int fd, const unsigned char *layout)
{
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    FILE *out = readlink(link, path, sizeof path - 1) > 0 ? fopen(record, "ae") : NULL;
    if (!out)
        return -1;
    fprintf(out, "%s ", strrchr(path, '/') + 1);
    for (int i = 0; i < LAYOUT_SIZE; i++)
        fprintf(out, "%02x", layout[i]);
    fputc('\n', out);
    return fclose(out);
}

EXPORT int ioctl(int fd, unsigned long request, ...)
{
    const char *record = getenv("PRETENDED_LUSTRE");
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (request != 0x4008669a)
        return ((__typeof__(ioctl) *)dlsym(RTLD_NEXT, "ioctl"))(fd, request, argument);
    errno = ENOTTY;
    return record ? note_layout(record, fd, argument) : -1;
}

EXPORT int statfs(const char *path, struct statfs *system)
{
    int result = ((__typeof__(statfs) *)dlsym(RTLD_NEXT, "statfs"))(path, system);
    char here[PATH_MAX];
    if (getenv("PRETENDED_LUSTRE") && getcwd(here, sizeof here) && strcmp(path, here) == 0)
        system->f_type = 0x0BD00BD0;
    return result;
}
