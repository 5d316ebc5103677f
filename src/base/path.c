#include "base/path.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

path_t path_of(const char *format, ...)
{
    path_t path;
    va_list arguments;
    va_start(arguments, format);
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized)
    if ((size_t)vsnprintf(path.s, sizeof path.s, format, arguments) >= sizeof path.s)
        path.s[0] = '\0';
    va_end(arguments);
    return path;
}

path_t path_beside(const void *address, const char *name)
{
    Dl_info holder;
    path_t own;
    if (!dladdr(address, &holder) || !realpath(holder.dli_fname, own.s))
        return (path_t){""};
    return path_of("%.*s%s", (int)(basename(own.s) - own.s), own.s, name);
}
