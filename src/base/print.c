#include "base/print.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void buffer_print(weir_buffer_t *out, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    out->failed |= length < 0;
    if (length < 0)
        return;
    weir_buffer_raw(out, text, (size_t)length + 1);
    out->size -= !out->failed;
    free(text);
}
