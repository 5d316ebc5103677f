/* A term's journal: a snapshot, then the changes since. The format is in docs/formats/directory.md.
 */
#ifndef WEIR_DIR_FOLDER_JOURNAL_H
#define WEIR_DIR_FOLDER_JOURNAL_H

#include "dir/folder/ledger.h"
#include "dir/folder/term.h"

typedef struct journal {
    const term_t *term;
    int fd; /* -1 at first */
    uint64_t size, snapshot_size;
    bool spoiled; /* a write failed and could not be undone, so this term must end */
} journal_t;

/* Reads the folder's latest journal, if there is one, into a ledger of zeros. */
weir_status_t journal_load(const char *folder, ledger_t *ledger);

/* Replaces this term's journal, in one step, with a snapshot. */
weir_status_t journal_compact(journal_t *journal, const ledger_t *ledger);

/* Whether the changes have outgrown the snapshot. */
bool journal_is_long(const journal_t *journal);

/* Returns once the change is on the device. */
weir_status_t journal_append(journal_t *journal, const petition_t *petition);

void journal_close(journal_t *journal);

#endif
