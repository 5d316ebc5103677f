/* The folder being written. It lies beside its path, under another name, until its first commit. */
#ifndef WEIR_ADIOS2_FOLDER_H
#define WEIR_ADIOS2_FOLDER_H

#include "plugin.h"

typedef struct folder {
    const char *label;
    char *path, *draft; /* absolute; `draft` is NULL unless this writer has one */
    int fd;             /* which bears the writer's lock */
    bool sync;
} folder_t;

/* Close the folder even after a failure. Fails with WEIR_BUSY if the path has a writer. */
weir_status_t folder_open(folder_t *folder, const char *path, bool sync);

/* Flushes to the device if the user asked for that, and puts a draft in place. */
weir_status_t folder_commit(folder_t *folder);

/* Removes a draft that was never put in place. */
void folder_close(folder_t *folder);

#endif
