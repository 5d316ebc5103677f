/* The memory and files that peers may reach. */
#ifndef WEIR_NET_REGION_H
#define WEIR_NET_REGION_H

#include <stdatomic.h>

#include <weir/net.h>

#include "base/support.h"
#include "net/list.h"

struct weir_region {
    weir_endpoint_t *endpoint;
    weir_region_key_t key; /* also the seal of registered memory */
    unsigned rights;
    unsigned char *data; /* NULL for a file */
    uint64_t size;       /* for a file, as last seen */
    int fd;              /* -1 for the caller's memory */
    bool allocated;
    bool has_windows;
    list_t offers;  /* of windows onto it */
    list_t senders; /* connections that have been lent its bytes, and may still be sending them */
    struct exposure *exposure; /* its registration with a fabric, or NULL */
};

/* Allocated memory is followed by a flag, which is 1 from its first window until it is freed. */
static inline uint64_t region_flag_offset(uint64_t size)
{
    return align_up(size, 64);
}

static inline uint64_t region_extent(uint64_t size)
{
    return region_flag_offset(size) + sizeof(uint64_t);
}

static inline _Atomic uint64_t *region_live_flag(unsigned char *data, uint64_t size)
{
    return (_Atomic uint64_t *)(void *)(data + region_flag_offset(size));
}

/* NULL if there is none. */
weir_region_t *region_find(const weir_endpoint_t *endpoint, weir_region_key_t key);

/* Finds the region of a peer's piece, and checks the right and the bounds. */
weir_status_t region_grant(const weir_endpoint_t *endpoint, const weir_rma_piece_t *piece,
                           unsigned right, weir_region_t **region);

void regions_free(weir_endpoint_t *endpoint);

#endif
