/* The HTTP server: its guards, and the way from a request to its route. */
#ifndef WEIR_WEB_SERVER_HTTP_H
#define WEIR_WEB_SERVER_HTTP_H

#include "web/print.h"

/* Listens on loopback. A port of 0 is replaced by a free one. */
weir_status_t http_listen(uint16_t *port, int *listener);

weir_status_t http_start(int listener);
void http_stop(void);

#endif
