/* A BP file's index, kept up to date while the file is written and appended to. */
#ifndef WEIR_BP_SOURCE_H
#define WEIR_BP_SOURCE_H

#include <sys/stat.h>

#include "array/engine/bp/journal.h"

#define BP_PRESENCE_ENDING ".weir-writer" /* see presence.h */

/* What the file and its journal show. */
typedef enum bp_state { BP_UNREAD, BP_CLOSED, BP_LIVE, BP_ABANDONED } bp_state_t;

typedef struct bp_source {
    const char *path;
    int fd;
    char *journal_path, *presence_path;
    bp_journal_t journal;
    bp_state_t state;
    struct stat about; /* as of the last look */
    uint64_t data_end; /* where the index starts, or else the file's size */
    uint64_t checksum; /* of the file's own index, under BP_CLOSED */
    bp_index_t index;
    uint64_t edition; /* rises whenever the index is replaced, and not only added to */
    uint64_t changes; /* rises in either case */
} bp_source_t;

/* `path` must last as long as the source. */
bp_source_t bp_source(const char *path);

/* Fails with WEIR_NOT_FOUND if there is nothing to read yet. Once a file has been found, the source
 * stays with it, even if another takes its name. */
weir_status_t bp_source_refresh(bp_source_t *source);

/* As bp_reopen(). False if the file has lost its name. */
bool bp_source_reopen(bp_source_t *source);

void bp_source_close(bp_source_t *source);

/* Opens a file again in place of *fd, which on NFS is what shows its changes. False, with *fd as it
 * was, unless `path` opens the same file. */
bool bp_reopen(int folder, const char *path, int *fd);

/* Whether `path` leads to the open file. */
bool bp_is_named(int fd, const char *path);

#endif
