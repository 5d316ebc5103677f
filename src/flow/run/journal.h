/* A file of checksummed records that one process appends to. docs/formats/runs.md has the format.
 */
#ifndef WEIR_FLOW_RUN_JOURNAL_H
#define WEIR_FLOW_RUN_JOURNAL_H

#include "base/support.h"

typedef struct journal {
    int fd;
    char *path;
    uint64_t size;
    weir_buffer_t pending;
    size_t record; /* where the last pending one starts */
} journal_t;

typedef weir_status_t journal_reader_t(void *context, weir_cursor_t record);

/* Gives each record up to the first that is not whole. A file that is missing has none. */
weir_status_t journal_read(const char *path, journal_reader_t *take, void *context, uint64_t *size);

/* Opens it to append after its first `size` bytes, and drops the rest. */
weir_status_t journal_open(journal_t *journal, const char *path, uint64_t size);

/* A record is what is put in the buffer between these two. */
weir_buffer_t *journal_begin(journal_t *journal, unsigned kind);
void journal_end(journal_t *journal);

/* Hands the records so far to the kernel, so that they survive a kill. */
weir_status_t journal_write(journal_t *journal);
void journal_release(journal_t *journal);

/* Lists of words, which end with NULL. A NULL list is written as an empty one. */
void buffer_words(weir_buffer_t *out, const char *const *words);
const char *const *cursor_words(weir_cursor_t *in, scratch_t *memory);

#endif
