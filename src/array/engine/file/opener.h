/* Opens a data file on a thread. Making many files at once keeps a metadata server busy, and the
 * program need not wait for that. */
#ifndef WEIR_FILE_OPENER_H
#define WEIR_FILE_OPENER_H

#include "base/support.h"

/* All zeros to begin with. It must not move. */
typedef struct opener {
    weir_status_t (*open)(void *file);
    void *file;
    pthread_t thread;
    bool is_running;
} opener_t;

/* No failure is reported, not even that of starting the thread. So whoever needs the file awaits
 * the opener and then opens it again, which must do nothing if it is open. */
void opener_start(opener_t *opener, weir_status_t (*open)(void *file), void *file);
void opener_await(opener_t *opener);

#endif
