/* Notes, layouts, collaborators, scripts and machines; and the records of analyses. */
#ifndef WEIR_WEB_API_COLLECTIONS_H
#define WEIR_WEB_API_COLLECTIONS_H

#include "web/server/access.h"

/* Whether there is such a collection, and the viewer may list it. */
weir_status_t collection_check_for(const viewer_t *viewer, const char *name);

/* Turns a stored item into the answer for a viewer, in place. */
json_t *item_shown(const viewer_t *viewer, json_t *item);

#endif
