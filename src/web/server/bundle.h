/* The page's own files, which `scripts/web bundle` makes. */
#ifndef WEIR_WEB_SERVER_BUNDLE_H
#define WEIR_WEB_SERVER_BUNDLE_H

#include "web/server/request.h"

/* Whether the page has been built. */
weir_status_t bundle_check(void);

/* Answers what is not under /api/. */
weir_status_t bundle_serve(request_t *request);

#endif
