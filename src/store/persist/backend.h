/* From a --persist URL to the backend that it names. */
#ifndef WEIR_STORE_PERSIST_BACKEND_H
#define WEIR_STORE_PERSIST_BACKEND_H

#include <weir/backend.h>

typedef struct backend {
    weir_backend_t calls;
    void *state;
    uint64_t place; /* never 0, and the same for members that name the same place */
} backend_t;

/* `own` is the program's backend, or NULL to go by the URL: a folder, file://FOLDER or
 * rados://POOL. After a failure there is nothing to close. */
weir_status_t backend_open(backend_t *backend, const char *url, const char *pool,
                           const weir_backend_t *own, void *context);
/* All zeros is ignored. */
void backend_close(backend_t *backend);

extern const weir_backend_t folder_backend;

#endif
