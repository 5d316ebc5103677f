#include "web/print.h"

#include <stdarg.h>

path_t folder_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? path_of("%.*s", (int)MAX(slash - path, 1), path) : path_of(".");
}

const char *ending_of(const char *path)
{
    const char *dot = strrchr(basename(path), '.');
    return dot ? dot + 1 : "";
}

bool is_among(const char *word, const char *words)
{
    for (size_t length; *words; words += length + strspn(words + length, " "))
        if (word_is(words, length = strcspn(words, " "), word))
            return true;
    return false;
}

const char *after_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

bool take_count(const char **text, uint64_t *count)
{
    const char *start = *text + strspn(*text, " ");
    size_t digits = strspn(start, "0123456789");
    *text = start;
    if (digits == 0 || digits > 18)
        return false;
    *count = strtoull(start, NULL, 10);
    *text = start + digits + strspn(start + digits, " ");
    return true;
}

void put_bytes(weir_buffer_t *out, const void *data, size_t size)
{
    buffer_append(out, (weir_bytes_t){data, size});
    weir_buffer_u8(out, 0);
    out->size -= !out->failed;
}

short_text_t real_text(double value, bool single)
{
    short_text_t text;
    for (int digits = single ? 7 : 15; digits <= 17; digits++) {
        snprintf(text.s, sizeof text.s, "%.*g", digits, value);
        if (single ? strtof(text.s, NULL) == (float)value : strtod(text.s, NULL) == value)
            break;
    }
    return text;
}
