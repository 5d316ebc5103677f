/* Keys that programs make from numbers and names. */
#include <stdarg.h>
#include <stdio.h>

#include <weir/store.h>

weir_key_t weir_key_format(weir_key_room_t *room, const char *format, ...)
{
    char *bytes = room->bytes, row_format[sizeof room->bytes];
    size_t split = strcspn(format, "|");
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(bytes, sizeof room->bytes, format, arguments);
    va_end(arguments);
    if (size >= sizeof room->bytes || split >= sizeof row_format)
        return weir_key_bytes(bytes, sizeof room->bytes, NULL, 0); /* which every call refuses */
    if (!format[split])
        return weir_key_bytes(bytes, size, NULL, 0);

    /* The row is as long as what its part of the format gives alone. */
    *(char *)mempcpy(row_format, format, split) = 0;
    va_start(arguments, format);
    size_t row_size = (size_t)vsnprintf(NULL, 0, row_format, arguments);
    va_end(arguments);
    return weir_key_bytes(bytes, row_size, bytes + row_size + 1, size - row_size - 1);
}
