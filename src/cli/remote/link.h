/* One ssh connection, which every command, transfer and forwarded port of a copy shares, so that
 * the user logs in once. */
#ifndef WEIR_CLI_REMOTE_LINK_H
#define WEIR_CLI_REMOTE_LINK_H

#include "cli/compose.h"
#include "cli/remote/child.h"

typedef struct link {
    char user[256], host[256], port[8]; /* the first and the last may be empty */
    char folder[64];                    /* for small files of the copy's own; or empty */
    char ssh[80];                       /* a script in it that runs ssh with the options */
    child_t master;                     /* none if the user's own is running */
} link_t;

/* A path or a location, on this host or on that one. */
typedef struct place {
    bool far;
    char *path;
} place_t;

bool is_remote(const char *operand);

/* Takes an operand apart. The caller frees place->path, even after a failure. */
weir_status_t link_parse(link_t *link, const char *operand, place_t *place);

/* Close it even after a failure. */
weir_status_t link_open(link_t *link);
void link_close(link_t *link);

/* Gives the path, for the caller to free, of a file that it writes in the link's folder. */
weir_status_t link_write(const link_t *link, const char *name, weir_bytes_t content, char **path);

/* Has sh run a script here or there, and frees that. The script's stdin ends with child_release().
 */
weir_status_t link_start(const link_t *link, bool far, weir_buffer_t *script, child_t *child);
/* What the script has printed, without what a login shell printed before it. */
const char *link_reply(const child_t *child);
/* Both at once, for a script that must succeed. The caller frees *reply, if it asks for one. */
weir_status_t link_run(const link_t *link, bool far, weir_buffer_t *script, char **reply);

/* Has the connection forward ("forward"), or no longer ("cancel"); `way` is "-L" or "-R". For a
 * port of 0, *port becomes the one that the far side chose. */
weir_status_t link_forward(const link_t *link, const char *order, const char *way, int *port,
                           int target);

#endif
