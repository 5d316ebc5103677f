/* Keys that programs make from numbers and names. */
#include <stdarg.h>
#include <stdio.h>

#include <weir/store.h>

/* What fills the room is too long for a key, however it is parted. */
static size_t print(weir_key_room_t *room, const char *format, va_list arguments)
{
    size_t size = (size_t)vsnprintf(room->bytes, sizeof room->bytes, format, arguments);
    return size < sizeof room->bytes ? size : sizeof room->bytes;
}

weir_key_t weir_key_format(weir_key_room_t *room, const char *format, ...)
{
    const char *bytes = room->bytes, *bar = strchr(format, '|');
    weir_key_room_t other_format, other;
    if (strlen(format) >= sizeof other_format.bytes)
        return weir_key_bytes(bytes, sizeof room->bytes, NULL, 0); /* which every call refuses */
    va_list arguments;
    va_start(arguments, format);
    size_t size = print(room, format, arguments);
    va_end(arguments);
    if (!bar)
        return weir_key_bytes(bytes, size, NULL, 0);

    /* The row ends where the text differs if the format has something else for its bar. Its part of
     * the format cannot be printed alone, since that may skip numbered arguments. */
    memcpy(other_format.bytes, format, strlen(format) + 1);
    other_format.bytes[bar - format] = '/';
    va_start(arguments, format);
    print(&other, other_format.bytes, arguments);
    va_end(arguments);
    for (size_t row = 0; row < size; row++)
        if (bytes[row] != other.bytes[row])
            return weir_key_bytes(bytes, row, bytes + row + 1, size - row - 1);
    return weir_key_bytes(bytes, size, NULL, 0);
}
