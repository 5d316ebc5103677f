#include "web/server/bundle.h"

#include <unistd.h>

#include "web/server/disk.h"
#include "web/server/site.h"

static const char *type_of(const char *name)
{
    static const struct {
        const char *ending, *type;
    } types[] = {
        {"html", "text/html; charset=utf-8"},
        {"js", "text/javascript; charset=utf-8"},
        {"css", "text/css; charset=utf-8"},
        {"txt", "text/plain; charset=utf-8"},
        {"svg", "image/svg+xml"},
        {"woff2", "font/woff2"},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (is_among(ending_of(name), types[i].ending))
            return types[i].type;
    return NULL;
}

weir_status_t bundle_check(void)
{
    if (access(path_of("%s/index.html", site.bundle.s).s, R_OK) == 0)
        return WEIR_OK;
    return fail(
        WEIR_NOT_FOUND,
        "the page has not been built, so only /api/ is served. Install Node.js and npm, "
        "and run make again; or install Weir from its source archive or .deb, which have it");
}

weir_status_t bundle_serve(request_t *request)
{
    TRY(bundle_check());
    const char *name = strcmp(request->url, "/") == 0 ? "/index.html" : request->url;
    if (strcmp(request->method, "GET") != 0 || *name != '/' || path_is_hidden(name) ||
        !type_of(name))
        return fail(WEIR_NOT_FOUND, "there is no such page");
    int fd;
    uint64_t size;
    TRY(file_open(path_of("%s%s", site.bundle.s, name).s, name, &fd, &size));
    return reply_file(request, type_of(name), fd, 0, size);
}
