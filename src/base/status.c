#include "base/status.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static weir_status_t fail_because(weir_status_t status, const char *format, va_list arguments,
                                  const char *cause)
{
    char text[ERROR_TEXT_MAX];
    vsnprintf(text, sizeof text, format, arguments);
    return weir_fail(status, "%s: %s", text, cause);
}

static weir_status_t status_for(int code)
{
    switch (code) {
    case ENOENT:
        return WEIR_NOT_FOUND;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return WEIR_FULL;
    case ENOMEM:
        return WEIR_NO_MEMORY;
    case EACCES:
    case EPERM:
    case EROFS:
        return WEIR_DENIED;
    default:
        return WEIR_IO;
    }
}

weir_status_t status_from_errno(const char *format, ...)
{
    int code = errno;
    char cause[128];
    va_list arguments;
    va_start(arguments, format);
    fail_because(status_for(code), format, arguments, strerror_r(code, cause, sizeof cause));
    va_end(arguments);
    return status_for(code);
}

weir_status_t status_context(weir_status_t status, const char *format, ...)
{
    if (status == WEIR_OK)
        return WEIR_OK;
    va_list arguments;
    va_start(arguments, format);
    fail_because(status, format, arguments, weir_last_error());
    va_end(arguments);
    return status;
}

weir_status_t failure_keep(failure_t *failure, weir_status_t status)
{
    if (status != WEIR_OK && failure->status == WEIR_OK) {
        failure->status = status;
        memcpy(failure->text, weir_last_error(), strlen(weir_last_error()) + 1);
    }
    return status;
}

weir_status_t failure_raise(const failure_t *failure)
{
    return failure->status == WEIR_OK ? WEIR_OK : weir_fail(failure->status, "%s", failure->text);
}
