/* Which files are served. It goes by a list of endings, so that no secret is among them. */
#ifndef WEIR_WEB_API_FILES_H
#define WEIR_WEB_API_FILES_H

#include "web/server/access.h"

/* "image", "text" or "file"; NULL for one that is not served. */
const char *file_kind(const char *relative);

/* It need not exist. */
weir_status_t file_find_for(const viewer_t *viewer, const char *path, path_t *real);

#endif
