/* An LD_PRELOAD library that simulates the awkward side of NFS and Lustre, with each process as a
 * client node of its own. It applies within the tests' scratch folders.
 *
 * - locks.c: locks and inotify are refused.
 * - contents.c: pwrite() reaches others late, unless the file is closed or flushed, and reports its
 *   errors only then. A descriptor learns late that its file has grown.
 * - names.c: a name found absent, and a folder's listing, are remembered for a while, unless the
 *   process changes a name itself.
 *
 * A process that sets $SHIM_OTHER_NODE also gets a boot id that no other has.
 * Calls made inside libc, such as those of fopen(), go past the shim. */
#ifndef WEIR_TESTS_SHIM_H
#define WEIR_TESTS_SHIM_H

#include <dlfcn.h>
#include <stdbool.h>

/* Seconds. */
#define SHIM_DELAY 0.1

#define EXPORT __attribute__((visibility("default")))

/* The function that this one stands in for. */
#define REAL(function)                                                                             \
    ({                                                                                             \
        static _Atomic(void *) real;                                                               \
        if (!real)                                                                                 \
            real = dlsym(RTLD_NEXT, #function);                                                    \
        (__typeof__(&(function)))(void *)real;                                                     \
    })

double shim_now(void);

/* One lock guards all of the shim's state. Unlocking keeps errno. */
void shim_lock(void);
void shim_unlock(void);

/* These need the lock. */
void contents_opened(int fd, bool shared);
void contents_after_fork(void);
void names_forget(void);

#endif
