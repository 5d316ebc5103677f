/* The folder that is served, and the one way from a client's path to a file. */
#ifndef WEIR_WEB_SERVER_SITE_H
#define WEIR_WEB_SERVER_SITE_H

#include <stdatomic.h>
#include <sys/stat.h>

#include "web/server/digits.h"

#define HDF5_LOCKING "HDF5_USE_FILE_LOCKING"

/* Set before the first request, but for `stopping`. */
typedef struct site {
    path_t root, bundle, program; /* absolute. `program` is this one */
    const char *weir;             /* the command */
    const char *session;          /* of the monitor, or NULL */
    const char *config;           /* in place of a weir.ini, which might redirect a name */
    char host[HOST_NAME_MAX + 1], user[LOGIN_NAME_MAX];
    char token[2 * TOKEN_BYTES + 1];
    bool has_set_locking; /* in the environment, where the user had not */
    atomic_bool stopping;
} site_t;

extern site_t site;

/* Where a path within the root really leads, whether or not anything is there yet. Fails with
 * WEIR_DENIED if that is outside. */
weir_status_t site_confine(const char *path, path_t *real);

/* The same for what lies at an absolute path and, if it is a folder, for all the links in that. */
weir_status_t site_check_links(const char *absolute);

/* A real path as clients see it: "." for the root, and NULL if it is outside. */
const char *site_relative(const char *real);

/* Whether a name along a relative path starts with a dot. */
bool path_is_hidden(const char *relative);

#endif
