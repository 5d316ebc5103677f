/* Memory that has a descriptor, and so can be passed to a local peer. */
#ifndef WEIR_NET_SHARED_H
#define WEIR_NET_SHARED_H

#include <weir/base.h>

/* Its size is sealed, so that no holder can make another's mapping fault. */
weir_status_t shared_create(const char *name, size_t size, int *fd);

/* Fails unless `fd` is sealed memory of at least `size` bytes. */
weir_status_t shared_map(int fd, size_t size, bool writable, void **data);

weir_status_t shared_duplicate(int fd, int *duplicate);

/* A second descriptor, which cannot be mapped for writing. */
weir_status_t shared_reopen_read_only(int fd, int *reopened);

#endif
