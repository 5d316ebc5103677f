/* libfabric is opened by hand, because a library that it often links (libpsm_infinipath) replaces
 * the program's handlers of SIGINT, SIGTERM and others as it loads. They are put back afterwards.
 */
#ifndef WEIR_OFI_LIBRARY_H
#define WEIR_OFI_LIBRARY_H

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#define OFI_VERSION FI_VERSION(1, 11)

/* The rest of its interface is inline. */
typedef struct libfabric {
    __typeof__(fi_getinfo) *getinfo;
    __typeof__(fi_dupinfo) *dupinfo;
    __typeof__(fi_freeinfo) *freeinfo;
    __typeof__(fi_fabric) *fabric;
    __typeof__(fi_strerror) *strerror;
} libfabric_t;

extern libfabric_t libfabric;

/* Returns why it cannot be loaded, or NULL. */
const char *libfabric_load(void);

/* NULL for 0; otherwise text that lasts until this thread's next call. */
const char *libfabric_explain(const char *call, long code);

#define TRY(function, ...)                                                                         \
    do {                                                                                           \
        long tried = function(__VA_ARGS__);                                                        \
        if (tried != 0)                                                                            \
            return libfabric_explain(#function, tried);                                            \
    } while (0)

#endif
