/* The logs, images and other files under the root. */
#include <dirent.h>

#include "web/api/files.h"
#include "web/api/routes.h"
#include "web/server/disk.h"

enum { MOST_LISTED = 10000 };

static const struct media {
    const char *endings, *type, *kind;
} media[] = {
    {"png", "image/png", "image"},
    {"jpg jpeg", "image/jpeg", "image"},
    {"gif", "image/gif", "image"},
    {"webp", "image/webp", "image"},
    {"svg", "image/svg+xml", "image"},
    {"log out err txt csv tsv json md dat", "text/plain; charset=utf-8", "text"},
    {"pdf", "application/pdf", "file"},
    {"mp4", "video/mp4", "file"},
    {"webm", "video/webm", "file"},
    {"npy", "application/octet-stream", "file"},
};

static const struct media *media_of(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(media); i++)
        if (is_among(ending_of(path), media[i].endings))
            return &media[i];
    return NULL;
}

const char *file_kind(const char *path)
{
    return media_of(path) && !path_is_hidden(path) ? media_of(path)->kind : NULL;
}

weir_status_t file_find_for(const viewer_t *viewer, const char *path, path_t *real)
{
    TRY(site_confine(path, real));
    TRY(viewer_check_file(viewer, site_relative(real->s)));
    if (!file_kind(site_relative(real->s)))
        return fail(WEIR_DENIED, "'%.300s' is hidden, or is not an image, a log or a result", path);
    return WEIR_OK;
}

static weir_status_t get_file(request_t *request)
{
    const char *path;
    path_t real;
    double place = 0;
    uint64_t limit = UINT64_MAX, size;
    bool is_download = false;
    int fd;
    TRY(parameter_required(request, "path", &path));
    TRY(parameter_number(request, "offset", &place));
    if (place != trunc(place))
        return fail(WEIR_INVALID, "offset is a whole number, not %g", place);
    TRY(parameter_switch(request, "download", &is_download));
    TRY(parameter_count(request, "limit", 0, UINT64_MAX, &limit));
    TRY(file_find_for(&request->viewer, path, &real));
    TRY(file_open(real.s, path, &fd, &size));
    uint64_t offset =
        (uint64_t)(place < 0 ? fmax((double)size + place, 0) : fmin(place, (double)size));
    TRY(reply_file(request, media_of(real.s)->type, fd, offset, MIN(limit, size - offset)));
    MHD_add_response_header(request->response, "Weir-Offset", path_of("%" PRIu64, offset).s);
    MHD_add_response_header(request->response, "Weir-Size", path_of("%" PRIu64, size).s);
    if (is_download)
        reply_as_download(request, basename(real.s), "");
    return WEIR_OK;
}

static weir_status_t get_folder(request_t *request)
{
    const char *path = parameter(request, "path");
    path_t real;
    TRY(site_confine(path && *path ? path : ".", &real));
    DIR *folder = opendir(real.s);
    if (!folder)
        return fail_errno("cannot list '%s'", real.s);
    json_t *entries = json_array();
    bool truncated = false;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        path_t inner = path_of("%s/%s", real.s[1] ? real.s : "", entry->d_name), target;
        struct stat about;
        if (entry->d_name[0] == '.' || !realpath(inner.s, target.s) || !site_relative(target.s) ||
            stat(target.s, &about) != 0)
            continue;
        if ((truncated = json_array_size(entries) == MOST_LISTED))
            break;
        json_array_append_new(
            entries,
            OBJECT("name", text_json(entry->d_name), "path", text_json(site_relative(inner.s)),
                   "folder", json_boolean(S_ISDIR(about.st_mode)), "executable",
                   json_boolean(S_ISREG(about.st_mode) && about.st_mode & S_IXUSR)));
    }
    closedir(folder);
    list_sort(entries, "name", false);
    return reply_json(request, OBJECT("entries", entries, "truncated", json_boolean(truncated)));
}

const route_t file_routes[] = {
    {"GET", "file", ROLE_READ, "path offset limit download", get_file, LOAD_LIGHT},
    {"GET", "folder", ROLE_OWNER, "path", get_folder, LOAD_LIGHT},
    {0},
};
