#include "base/path.h"

#include <stdarg.h>
#include <stdio.h>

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
