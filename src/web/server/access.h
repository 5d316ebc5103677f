/* Who a token stands for, and what they may see. Refusals are WEIR_DENIED. */
#ifndef WEIR_WEB_SERVER_ACCESS_H
#define WEIR_WEB_SERVER_ACCESS_H

#include "web/server/json.h"

typedef enum role { ROLE_NONE, ROLE_READ, ROLE_NOTE, ROLE_OWNER } role_t;

typedef struct viewer {
    role_t role;
    json_t *collaborator; /* their item, which the viewer owns; NULL for the owner */
    json_t *results;      /* likewise: the memory of results.h */
} viewer_t;

/* ROLE_NONE if the token is wrong or NULL. */
viewer_t viewer_of(const char *token);
viewer_t viewer_copy(const viewer_t *viewer);
void viewer_free(viewer_t *viewer);

/* Whether what a collaborator may see can have changed since viewer_of(). */
bool viewer_is_stale(const viewer_t *viewer);

const char *viewer_id(const viewer_t *viewer);
const char *viewer_name(const viewer_t *viewer);
const char *role_name(role_t role);

/* A token for a stored collaborator, of which the item keeps only a digest. */
weir_status_t collaborator_issue_token(json_t *item, path_t *token);

/* These take names as the server gives them, after links. */
weir_status_t viewer_check_run(const viewer_t *viewer, const char *run);
weir_status_t viewer_check_data(const viewer_t *viewer, const char *data);
weir_status_t viewer_check_file(const viewer_t *viewer, const char *path);

#endif
