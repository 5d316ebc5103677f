#include "cli/text.h"

#include <inttypes.h>
#include <string.h>

#include "cli/support.h"

short_text_t size_text(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1024;
    short_text_t text;
    snprintf(text.s, sizeof text.s, "%.4g %s", value, units[unit]);
    return text;
}

short_text_t extents_text(int ndim, const uint64_t *extents)
{
    short_text_t text = {"["};
    size_t used = 1;
    for (int d = 0; d < ndim; d++)
        used += (size_t)sprintf(text.s + used, "%s%" PRIu64, d ? ", " : "", extents[d]);
    text.s[used] = ']';
    return text;
}

short_text_t shape_text(const weir_variable_t *variable)
{
    short_text_t text = {"scalar"};
    if (variable->kind == WEIR_LOCAL)
        snprintf(text.s, sizeof text.s, "local %dD", variable->ndim);
    return variable->kind == WEIR_GLOBAL ? extents_text(variable->ndim, variable->shape) : text;
}

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* mbrlen() would answer for the user's locale, and JSON is UTF-8 in every locale. */
size_t character_size(const char *text, size_t size)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return 1;
    size_t length = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4 || length > size)
        return 0;
    uint32_t code = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3F);
    }
    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code >= least[length] && code <= 0x10FFFF && !surrogate ? length : 0;
}

/* As character_size(), but also 0 for a control character: C0, delete or C1. */
static size_t printable_size(const char *text, size_t size)
{
    const unsigned char *bytes = (const unsigned char *)text;
    size_t length = character_size(text, size);
    bool c1 = length == 2 && bytes[0] == 0xC2 && bytes[1] < 0xA0;
    return bytes[0] < 0x20 || bytes[0] == 0x7F || c1 ? 0 : length;
}

void put_characters(FILE *out, const char *text, size_t size)
{
    for (size_t at = 0, length; at < size; at += MAX(length, 1)) {
        length = printable_size(text + at, size - at);
        if (length)
            fwrite(text + at, 1, length, out);
        else
            fprintf(out, "\\x%02x", (unsigned char)text[at]);
    }
}

void put_text(FILE *out, const char *text)
{
    put_characters(out, text, strlen(text));
}

int text_width(const char *text)
{
    int width = 0;
    for (size_t at = 0, size = strlen(text), length; at < size; at += MAX(length, 1)) {
        length = printable_size(text + at, size - at);
        width += length ? 1 : 4;
    }
    return width;
}
