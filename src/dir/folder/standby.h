/* A possible host: it takes over when the host has resigned, is gone, or has stopped renewing. */
#ifndef WEIR_DIR_FOLDER_STANDBY_H
#define WEIR_DIR_FOLDER_STANDBY_H

#include <weir/dir.h>

typedef struct standby standby_t;

/* Hosts the folder before it returns, if that is free. `folder` and `endpoint`, with which it
 * dials the host, must outlast it. It is to be closed even if this fails. */
weir_status_t standby_open(standby_t **standby, const char *folder,
                           const weir_dir_options_t *options, weir_endpoint_t *endpoint);
bool standby_hosting(const standby_t *standby);
/* NULL is ignored. */
void standby_close(standby_t *standby);

#endif
