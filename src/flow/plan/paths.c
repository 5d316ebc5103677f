#include "flow/plan/paths.h"

#include <stdlib.h>
#include <string.h>

path_t path_from(const char *folder, const char *path)
{
    path_t whole = path_of("%s/%s", *path == '/' ? "" : folder, path);
    char *end = whole.s;
    for (const char *part = whole.s; *(part += strspn(part, "/"));) {
        size_t length = strcspn(part, "/");
        if (length == 2 && strncmp(part, "..", 2) == 0) {
            while (end > whole.s && *--end != '/')
                continue;
        } else if (length > 1 || *part != '.') {
            *end++ = '/';
            memmove(end, part, length);
            end += length;
        }
        part += length;
    }
    end[end == whole.s && *whole.s] = '\0';
    return whole;
}

weir_status_t workflow_locate(const char *path, char **folder, char **name)
{
    const char *file = basename(path), *dot = strrchr(file, '.');
    *folder = realpath(path_of("%.*s.", (int)(file - path), path).s, NULL);
    if (!*folder)
        return fail_errno("cannot find the folder of %s", path);
    *name = strndup(file, dot && dot > file ? (size_t)(dot - file) : strlen(file));
    if (*name)
        return WEIR_OK;
    free(*folder);
    return fail_memory();
}

path_t installed_file(const char *name)
{
    return path_beside(weir_version(), path_of("weir/%s", name).s);
}

static bool take_prefix(char **text, const char *prefix)
{
    size_t length = strlen(prefix);
    if (strnlen(*text, length) < length || !word_is(*text, length, prefix))
        return false;
    *text += length;
    return true;
}

static bool has_ending(const char *path)
{
    const char *dot = strrchr(basename(path), '.');
    return dot && ascii_lower(dot[1]) >= 'a' && ascii_lower(dot[1]) <= 'z';
}

location_t location_parse(char *text, bool named, const char *folder)
{
    static const char *const formats[] = {"file:", "netcdf:", "hdf5:", "bp:", "adios2:"};
    location_t location = {.medium = MEDIUM_FILE, .options = ""};
    const char *start = text;
    location.discards = take_prefix(&text, "null:") || take_prefix(&text, "ssh://");
    if (take_prefix(&text, "stream:"))
        location.medium = MEDIUM_STREAM;
    else if (take_prefix(&text, "pool:"))
        location.medium = MEDIUM_POOL;
    for (size_t i = 0; i < COUNT_OF(formats) && text == start; i++)
        take_prefix(&text, formats[i]);
    bool prefixed = text != start;

    if (named || prefixed || strchr(text + words_find(text, "?"), '=')) {
        char *options = text;
        text = words_unescape(words_cut(&options, '?'));
        location.options = options ? options : "";
    }
    path_t path = path_of("%s%s", text, named && !prefixed && !has_ending(text) ? ".weir" : "");
    location.path =
        *path.s ? path_from(location.medium == MEDIUM_POOL ? "" : folder, path.s) : path;
    return location;
}

const char *location_option(const location_t *location, const char *key)
{
    for (const char *at = location->options; *at; at += *at == '&') {
        at += strspn(at, BLANKS);
        size_t length = strcspn(at, "=&" BLANKS);
        if (word_is(at, length, key))
            return at + length + strspn(at + length, "=" BLANKS);
        at += words_find(at, "&");
    }
    return NULL;
}
