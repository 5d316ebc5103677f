/* Where a session's daemons are found: STATE/SESSION/HOST/DOMAIN.RANK.contact. */
#ifndef WEIR_OVERLAY_FOLDER_H
#define WEIR_OVERLAY_FOLDER_H

#include <limits.h>

#include <weir/net.h>

#include "base/support.h"

typedef struct folder {
    path_t state, session, host;
    bool is_usual; /* the state folder is the one in /tmp */
} folder_t;

/* With a NULL `state`, $WEIR_TREE_STATE or else the usual one. */
weir_status_t folder_find(const char *state, const char *session, folder_t *folder);
/* Makes this host's. Only if it is shared may others look into it. */
weir_status_t folder_make(const folder_t *folder, bool shared);
path_t folder_file(const folder_t *folder, const char *format, ...) WEIR_PRINTF(2, 3);

/* Besides an address, a daemon's contact gives the session's timeout. */
weir_status_t contact_make(const char *address, const weir_secret_t *secret, double timeout,
                           weir_contact_t *contact);
double contact_timeout(const weir_contact_t *contact);

typedef weir_status_t contact_fn(const weir_contact_t *contact, void *context);

/* Tries the contacts that fit, this host's first, until one gives WEIR_OK. A NULL `domain` or a
 * negative `rank` is any. Fails with WEIR_NOT_FOUND if there are none, or else as the first did. */
weir_status_t folder_try(const folder_t *folder, const char *domain, int64_t rank,
                         contact_fn *attempt, void *context);

#endif
