/* Each thread's last error. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/status.h"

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

unsigned error_serial(void)
{
    return errors_set;
}

/* Goes through a copy, since the arguments may point into last_error. */
weir_status_t weir_fail(weir_status_t status, const char *format, ...)
{
    char text[ERROR_TEXT_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(last_error, text, strlen(text) + 1);
    errors_set++;
    return status;
}
