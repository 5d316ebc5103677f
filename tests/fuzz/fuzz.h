#ifndef WEIR_TESTS_FUZZ_H
#define WEIR_TESTS_FUZZ_H

#include "support/checks.h"

/* What each target defines: tries one input and returns 0, or ends the process. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Between these two, the working folder is the target's own scratch folder, and a path that leads
 * out of it does not exist. The first gives true once, when the folder is new. */
bool fence_enter(void);
void fence_leave(void);

void put_file(const char *path, const void *data, size_t size);

/* A copy of a journal or spool, for the caller to free, with each record's checksums made right so
 * that its decoder is reached. One that is 0 stays wrong. With `is_placed`, a record also has the
 * frame check of the directory's journal. */
void *sealed_copy(const uint8_t *data, size_t size, bool is_placed);

#endif
