/* Rank 0's care of a writer's files. A new file is a draft beside its path until the first commit.
 */
#ifndef WEIR_BP_SITE_H
#define WEIR_BP_SITE_H

#include <limits.h>

#include "array/engine/bp/bp.h"
#include "array/engine/bp/presence.h"

typedef struct bp_site {
    scratch_t names;
    const char *path, *parent, *folder, *journal_path;
    const char *draft, *draft_folder, *draft_journal;
    bp_journal_t journal;
    bool is_claimed, is_draft, sync;
    int fd;
    size_t subfiles;
    uint64_t stripe_count, stripe_size;

    bool is_indexed;       /* by bp_site_finish(), and there is no journal */
    uint64_t indexed_size; /* of the file then */
    bp_index_t *pieces;    /* the subfiles' own indexes, as they were last written */
    weir_buffer_t encoded;
    bool has_presence; /* it must tell readers that such a file goes on */
    bp_presence_t presence;
} bp_site_t;

/* Fails with WEIR_BUSY if the file has a writer. Close the site even after a failure. */
weir_status_t bp_site_claim(bp_site_t *site, const char *path, const bp_settings_t *settings);

/* Under stripe_count, has Lustre stripe the files that are made in `folder`. */
weir_status_t bp_site_stripe(const bp_site_t *site, const char *folder);

/* Starts an empty file, with so many subfiles. */
weir_status_t bp_site_create(bp_site_t *site, size_t subfiles);

/* Moves an old file's index to the journal, and finds where the data of each of `files` ends. If
 * the file was closed, its index starts at `index_offset`; otherwise that is WEIR_UNSET. */
weir_status_t bp_site_reopen(bp_site_t *site, const bp_index_t *index, uint64_t index_offset,
                             uint64_t *ends, size_t files);

/* The data file that ranks open; with subfiles, they add a dot and their number. */
const char *bp_site_data_path(bp_site_t *site, bool of_draft);

/* Adds a record to the journal, and puts a draft in place. */
weir_status_t bp_site_commit(bp_site_t *site, weir_buffer_t *record);

/* Gives the file and its subfiles their indexes, and removes the journal. */
weir_status_t bp_site_finish(bp_site_t *site, bp_index_t *index, const uint64_t *ends);

/* Undoes that, for another step. Fails with WEIR_BUSY if another writer has come between. After a
 * failure that leaves `is_indexed` set, all is as it was. */
weir_status_t bp_site_resume(bp_site_t *site, const bp_index_t *index, uint64_t *ends,
                             size_t files);

/* After the last bp_site_finish(): tells readers that no step follows. */
weir_status_t bp_site_end(bp_site_t *site);

/* Removes a draft that was never put in place. */
void bp_site_close(bp_site_t *site);

/* ---- Between site.c and indexing.c ---- */

typedef struct bp_subfile_path {
    char s[2 * PATH_MAX];
} bp_subfile_path_t;
bp_subfile_path_t bp_subfile_path(const bp_site_t *site, const char *folder, size_t number);

/* To the device, under sync=commit. */
weir_status_t bp_site_flush(const bp_site_t *site, int fd, const char *path);

/* Takes the draft journal; gives it its lasting name; lets go of it under either. */
weir_status_t bp_site_hold_journal(bp_site_t *site);
weir_status_t bp_site_place_journal(bp_site_t *site);
void bp_site_drop_journal(bp_site_t *site);

#endif
