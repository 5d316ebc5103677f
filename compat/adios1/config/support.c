#include "config/support.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>

void *must(void *allocation)
{
    if (!allocation) {
        fputs("weir: out of memory\n", stderr);
        abort();
    }
    return allocation;
}

void *zeroed(size_t count, size_t size)
{
    return must(calloc(MAX(count, 1), MAX(size, 1)));
}

void *copy_of(const void *data, size_t size)
{
    void *copy = zeroed(1, size);
    return size ? memcpy(copy, data, size) : copy;
}

char *text_copy(const char *text)
{
    return must(strdup(text ? text : ""));
}

static char *format_list(const char *format, va_list arguments)
{
    char *text;
    return must(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

void text_append(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *more = format_list(format, arguments);
    va_end(arguments);
    size_t length = *text ? strlen(*text) : 0, added = strlen(more) + 1;
    *text = must(realloc(*text, length + added));
    memcpy(*text + length, more, added);
    free(more);
}

/* Whether these bytes are one blank. Text from a web page has no-break spaces. */
static bool is_space(const char *text, size_t length)
{
    return length == 1 ? isspace((unsigned char)*text) : memcmp(text, "\u00A0", 2) == 0;
}

char *text_trim(const char *text, size_t length)
{
    for (size_t width = 1; width <= MIN(length, 2);) {
        bool leads = is_space(text, width), found = leads || is_space(text + length - width, width);
        text += leads ? width : 0;
        length -= found ? width : 0;
        width = found ? 1 : width + 1;
    }
    return must(strndup(length ? text : "", length));
}

char *text_escape(const char *text, const char *special)
{
    char *escaped = zeroed(strlen(text) + 1, 2);
    for (char *out = escaped; *text; *out++ = *text++)
        if (strchr(special, *text))
            *out++ = '\\';
    return escaped;
}

bool is_blank(const char *text)
{
    return !text || !text[strspn(text, " \t\r\n")];
}

bool parse_real(const char *text, double *value)
{
    char *end;
    locale_t plain = must(newlocale(LC_ALL_MASK, "C", NULL));
    *value = strtod_l(text, &end, plain);
    freelocale(plain);
    return end != text && is_blank(end) && isfinite(*value);
}

void *list_add(list_t *list, void *item)
{
    if ((list->count & (list->count - 1)) == 0)
        list->items = must(reallocarray(list->items, MAX(2 * list->count, 1), sizeof(void *)));
    return list->items[list->count++] = item;
}

void list_remove(list_t *list, const void *item)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] != item)
            list->items[kept++] = list->items[i];
    list->count = kept;
}

void list_free(list_t *list, void (*release)(void *item))
{
    for (size_t i = 0; release && i < list->count; i++)
        release(list->items[i]);
    free(list->items);
    *list = (list_t){0};
}

list_t list_split(const char *text, const char *separators)
{
    list_t parts = {0};
    while (text && *text) {
        size_t length = strcspn(text, separators);
        char *part = text_trim(text, length);
        if (*part)
            list_add(&parts, part);
        else
            free(part);
        text += length + (text[length] != '\0');
    }
    return parts;
}

typedef struct pair {
    const char *name;
    void *value;
} pair_t;

static int compare_pairs(const void *a, const void *b)
{
    return strcmp(((const pair_t *)a)->name, ((const pair_t *)b)->name);
}

void *map_find(const map_t *map, const char *name)
{
    pair_t *const *found = tfind(&(pair_t){name, NULL}, &map->root, compare_pairs);
    return found ? (*found)->value : NULL;
}

void *map_find_path(const map_t *map, const char *name)
{
    void *value = map_find(map, name);
    if (value || *name == '/')
        return value ? value : map_find(map, name + 1);
    char *rooted = text_format("/%s", name);
    value = map_find(map, rooted);
    free(rooted);
    return value;
}

bool map_add(map_t *map, const char *name, void *value)
{
    pair_t *pair = copy_of(&(pair_t){name, value}, sizeof *pair);
    bool added = *(pair_t **)must(tsearch(pair, &map->root, compare_pairs)) == pair;
    if (!added)
        free(pair);
    return added;
}

void map_free(map_t *map)
{
    tdestroy(map->root, free);
    map->root = NULL;
}
