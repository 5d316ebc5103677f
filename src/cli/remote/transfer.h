/* A copy of files between this host and another, and the runs of rsync that it is made of. */
#ifndef WEIR_CLI_REMOTE_TRANSFER_H
#define WEIR_CLI_REMOTE_TRANSFER_H

#include "cli/remote/link.h"

/* A shell's pattern for the number in the name of a .weir file's part. */
#define PART_NUMBER "[0-9][0-9][0-9][0-9][0-9][0-9]"

/* Special is what rsync would pass over: a device, a pipe or a link to nothing. */
typedef enum kind { KIND_NONE, KIND_FILE, KIND_FOLDER, KIND_WEIR, KIND_SPECIAL } kind_t;

typedef struct transfer {
    link_t link;
    place_t from, to;
    kind_t from_kind, to_kind;
    char *from_label, *to_label;
    bool force, verbose, follow;
} transfer_t;

typedef struct rsync {
    place_t from, to; /* folders; `to` is made if it is missing */
    const char *const *options;
    const weir_buffer_t
        *rules;           /* lines of "+ PATTERN" and "- PATTERN"; all else is left out. Or NULL */
    const char *name;     /* the one file to send, or NULL */
    const char *new_name; /* for it, if `to` is on this host */
    bool bulk;            /* worth a progress bar */
} rsync_t;

/* Fails with WEIR_BUSY if a file vanished meanwhile. */
weir_status_t transfer_send(const transfer_t *transfer, const rsync_t *rsync);

/* Sends nothing. Fails with WEIR_INVALID if something is there, and differs from what would be
 * sent. */
weir_status_t transfer_compare(const transfer_t *transfer, const rsync_t *rsync);

weir_status_t transfer_probe(const transfer_t *transfer, place_t place, kind_t *kind);

/* Of a file or a folder; and of a .weir file. */
weir_status_t transfer_plain(transfer_t *transfer);
weir_status_t transfer_steps(transfer_t *transfer);

#endif
