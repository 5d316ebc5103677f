#include "base/status.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[ERROR_TEXT_MAX];
static _Thread_local unsigned errors_set;

const char *weir_version(void)
{
    return WEIR_VERSION;
}

const char *weir_status_name(weir_status_t status)
{
    static const char *const names[] = {
        "WEIR_OK",          "WEIR_END",  "WEIR_TIMEOUT", "WEIR_PEER_LOST", "WEIR_CORRUPT",
        "WEIR_NOT_FOUND",   "WEIR_FULL", "WEIR_INVALID", "WEIR_IO",        "WEIR_NO_MEMORY",
        "WEIR_UNSUPPORTED", "WEIR_BUSY", "WEIR_DENIED",  "WEIR_CANCELLED",
    };
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "an unknown status";
}

const char *weir_last_error(void)
{
    return last_error;
}

/* Goes through a copy, since the arguments and the cause may point into last_error. */
static void set_error(const char *format, va_list arguments, const char *cause)
{
    char text[ERROR_TEXT_MAX];
    int length = vsnprintf(text, sizeof text, format, arguments);
    if (cause && length >= 0 && length < ERROR_TEXT_MAX)
        snprintf(text + length, sizeof text - (size_t)length, ": %s", cause);
    memcpy(last_error, text, strlen(text) + 1);
    errors_set++;
}

unsigned error_serial(void)
{
    return errors_set;
}

weir_status_t weir_fail(weir_status_t status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_error(format, arguments, NULL);
    va_end(arguments);
    return status;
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
    set_error(format, arguments, strerror_r(code, cause, sizeof cause));
    va_end(arguments);
    return status_for(code);
}

weir_status_t status_context(weir_status_t status, const char *format, ...)
{
    if (status == WEIR_OK)
        return WEIR_OK;
    va_list arguments;
    va_start(arguments, format);
    set_error(format, arguments, last_error);
    va_end(arguments);
    return status;
}

weir_status_t failure_keep(failure_t *failure, weir_status_t status)
{
    if (status != WEIR_OK && failure->status == WEIR_OK) {
        failure->status = status;
        memcpy(failure->text, last_error, strlen(last_error) + 1);
    }
    return status;
}

weir_status_t failure_raise(const failure_t *failure)
{
    return failure->status == WEIR_OK ? WEIR_OK : weir_fail(failure->status, "%s", failure->text);
}
