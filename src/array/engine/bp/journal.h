/* While a writer has a file open, the file has no index. Its journal, beside it, has one for each
 * commit, and goes once the writer has closed. docs/arrays/bp.md has its format. */
#ifndef WEIR_BP_JOURNAL_H
#define WEIR_BP_JOURNAL_H

#include "array/engine/bp/index.h"

#define BP_JOURNAL_ENDING ".weir-journal"

typedef struct bp_journal {
    int fd; /* -1 if there is none */
    const char *path;
    uint64_t end; /* of the records written or read */
} bp_journal_t;

/* Starts a record, to which the caller appends an index. */
void bp_journal_begin(weir_buffer_t *record);

/* Writes the record at the end. It counts once journal->end has been moved past it. */
weir_status_t bp_journal_write(const bp_journal_t *journal, weir_buffer_t *record);

/* Adds the records after journal->end to the index, up to one that is not whole. */
weir_status_t bp_journal_read(bp_journal_t *journal, bp_index_t *index);

/* Marks the journal as having a writer, for as long as it is open. False if it has another.
 * Where the file system has no locks, no journal seems to have a writer. */
bool bp_journal_hold(int fd);
bool bp_journal_is_held(int fd);

#endif
