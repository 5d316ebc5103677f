#include "base/log.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/status.h"

enum { LEVEL_OFF, LEVEL_WARNING, LEVEL_INFO, LEVEL_DEBUG };

static weir_status_t read_level(int *level)
{
    static const weir_option_t option = {
        .key = "WEIR_LOG", .kind = WEIR_OPTION_CHOICE, .choices = "off|warning|info|debug"};
    const char *text = getenv(option.key);
    *level = LEVEL_WARNING;
    return text && *text ? weir_option_parse(&option, text, level) : WEIR_OK;
}

weir_status_t log_check_level(void)
{
    int level;
    return read_level(&level);
}

static void log_line(int level, const char *format, va_list arguments)
{
    char line[ERROR_TEXT_MAX + 256];
    int wanted;
    vsnprintf(line, sizeof line, format, arguments);
    (void)read_level(&wanted);
    if (level > wanted)
        return;
    /* Names from files and peers must not be able to forge a line or drive the terminal. */
    for (char *c = line; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = '?';
    fprintf(stderr, "weir: %s\n", line);
}

#define DEFINE_LOG(function, level)                                                                \
    void function(const char *format, ...)                                                         \
    {                                                                                              \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        log_line(level, format, arguments);                                                        \
        va_end(arguments);                                                                         \
    }

DEFINE_LOG(log_warning, LEVEL_WARNING)
DEFINE_LOG(log_info, LEVEL_INFO)
DEFINE_LOG(log_debug, LEVEL_DEBUG)
