/* Paths and locations as a workflow's file gives them. Only workflow_locate() asks the system. */
#ifndef WEIR_FLOW_PLAN_PATHS_H
#define WEIR_FLOW_PLAN_PATHS_H

#include "flow/plan/model.h"

/* `path` from the absolute `folder`, without dots or repeated slashes. */
path_t path_from(const char *folder, const char *path);

/* The real folder of a workflow's file, and its name without the ending. The caller frees both. */
weir_status_t workflow_locate(const char *path, char **folder, char **name);

/* A file that is installed with the libraries, in their folder weir/. */
path_t installed_file(const char *name);

typedef struct location {
    medium_t medium;
    bool discards;       /* it is null:, or somewhere that the runner cannot see */
    const char *options; /* after the question mark, or "" */
    path_t path;         /* absolute */
} location_t;

/* Reads one location, changing `text`. A program opens it by a name, or else it may be any file. */
location_t location_parse(char *text, bool named, const char *folder);

/* The value of one of its options, up to the next ampersand; or NULL. */
const char *location_option(const location_t *location, const char *key);

#endif
