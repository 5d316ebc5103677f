/* The memory and files that peers may reach. */
#ifndef WEIR_NET_REGION_H
#define WEIR_NET_REGION_H

#include <weir/net.h>

struct weir_region {
    weir_endpoint_t *endpoint;
    weir_region_key_t key;
    unsigned rights;
    unsigned char *data; /* NULL for a file */
    uint64_t size;       /* for a file, as last seen */
    int fd;              /* -1 for the caller's memory */
    bool allocated;
};

/* NULL if there is none. */
weir_region_t *region_find(const weir_endpoint_t *endpoint, weir_region_key_t key);

/* Finds the region of a peer's piece, and checks the right and the bounds. */
weir_status_t region_grant(const weir_endpoint_t *endpoint, const weir_rma_piece_t *piece,
                           unsigned right, weir_region_t **region);

void regions_free(weir_endpoint_t *endpoint);

#endif
