#include "outcome.h"

#include <stdarg.h>
#include <stdio.h>

int adios_errno;
static char message[2048];

static void print(const char *text)
{
    const char *level = getenv("WEIR_LOG");
    if (!level || strcasecmp(level, "off") != 0)
        fprintf(stderr, "weir: %s\n", text);
}

int report_quietly(int code)
{
    if (code)
        snprintf(message, sizeof message, "%s", weir_last_error());
    return adios_errno = code;
}

int report(int code)
{
    if (report_quietly(code))
        print(message);
    return code;
}

void warn(const char *format, ...)
{
    char text[sizeof message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    print(text);
}

int code_of(weir_status_t status, int otherwise)
{
    return status == WEIR_OK            ? 0
           : status == WEIR_NO_MEMORY   ? err_no_memory
           : status == WEIR_UNSUPPORTED ? err_operation_not_supported
                                        : otherwise;
}

const char *adios_errmsg(void)
{
    return message;
}

const char *adios_get_last_errmsg(void)
{
    return message;
}

void adios_clear_error(void)
{
    adios_errno = 0;
    *message = '\0';
}

void adios_error(enum ADIOS_ERRCODES code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    adios_errno = code;
    print(message);
}

void adios_error_at_line(enum ADIOS_ERRCODES code, const char *file, unsigned line,
                         const char *format, ...)
{
    char text[sizeof message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    adios_error(code, "%s:%u: %s", file, line, text);
}
