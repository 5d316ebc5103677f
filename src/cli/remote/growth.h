/* Waits for a .weir file, here or far, to have more steps. */
#ifndef WEIR_CLI_REMOTE_GROWTH_H
#define WEIR_CLI_REMOTE_GROWTH_H

#include "cli/remote/transfer.h"
#include "cli/source.h"

/* All zeros to begin with. */
typedef struct growth {
    source_t source; /* of a file on this host */
    long signature;  /* of a far one's head and indexes */
    bool begun;
    bool writer_lost;
} growth_t;

/* Returns at once the first time, and after that once the file has changed since the last return,
 * or its writer is gone. */
weir_status_t growth_await(growth_t *growth, const transfer_t *transfer);
void growth_free(growth_t *growth);

/* Opens a .weir file on this host, whatever its path holds. Close it even after a failure. */
weir_status_t open_near(source_t *source, const char *path);

#endif
