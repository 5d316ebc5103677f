#include "web/server/site.h"

#include <dirent.h>

enum { LINK_DEPTH = 4 };

site_t site;

const char *site_relative(const char *real)
{
    const char *rest = after_prefix(real, site.root.s[1] ? site.root.s : "");
    if (!rest || (*rest && *rest != '/'))
        return NULL;
    return *rest && rest[1] ? rest + 1 : ".";
}

static weir_status_t refuse(const char *path)
{
    return fail(WEIR_DENIED, "'%.300s' leads outside the folder that is served", path);
}

weir_status_t site_confine(const char *path, path_t *real)
{
    path_t known = path_of("%s/%s", site.root.s, path), whole = known;
    if (!*known.s || !*path || has_control_character(path))
        return fail(WEIR_INVALID, "a path is empty, too long, or holds a control character");
    if (*path == '/' || strstr(path_of("/%s/", path).s, "/../"))
        return refuse(path);
    path_t found;
    struct stat about;
    while (!realpath(known.s, found.s)) {
        if (lstat(known.s, &about) == 0 || strlen(known.s) <= strlen(site.root.s))
            return refuse(path); /* a link to nothing may yet lead anywhere */
        known = folder_of(known.s);
    }
    *real = path_of("%s%s", found.s, whole.s + strlen(known.s));
    return site_relative(found.s) && *real->s ? WEIR_OK : refuse(path);
}

static weir_status_t check_links(const char *absolute, int depth)
{
    path_t real;
    struct stat about;
    if (lstat(absolute, &about) != 0)
        return WEIR_OK;
    if (!realpath(absolute, real.s) && !S_ISLNK(about.st_mode))
        return WEIR_OK; /* its writer has just removed it */
    if (stat(absolute, &about) != 0 || !site_relative(real.s))
        return refuse(absolute);
    if (!S_ISDIR(about.st_mode))
        return S_ISREG(about.st_mode) ? WEIR_OK
                                      : fail(WEIR_INVALID, "'%s' is not a plain file", absolute);
    if (depth == 0)
        return fail(WEIR_INVALID, "'%s' lies too deep to be part of a data set", absolute);
    DIR *folder = opendir(real.s);
    if (!folder)
        return fail_errno("cannot list '%s'", absolute);
    weir_status_t status = WEIR_OK;
    for (const struct dirent *entry; status == WEIR_OK && (entry = readdir(folder));)
        if (entry->d_type != DT_REG && entry->d_name[0] != '.')
            status = check_links(path_of("%s/%s", real.s, entry->d_name).s, depth - 1);
    closedir(folder);
    return status;
}

weir_status_t site_check_links(const char *absolute)
{
    return check_links(absolute, LINK_DEPTH);
}

bool path_is_hidden(const char *relative)
{
    return (relative[0] == '.' && relative[1]) || strstr(relative, "/.");
}
