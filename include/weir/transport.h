/* The table behind a transport. Only the author of one needs this header.
 *
 * Every connection has a stream socket, which carries the handshake and heartbeats and shows when
 * the peer dies. A transport says how to make that socket and how to move bytes through it;
 * framing, authentication, queues and RMA are the same above all of them. Entries are called with
 * the endpoint's lock held, and never block. Every descriptor is non-blocking and close-on-exec. */
#ifndef WEIR_TRANSPORT_H
#define WEIR_TRANSPORT_H

#include <sys/types.h>
#include <sys/uio.h>

#include <weir/net.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One connection, as its transport sees it. */
typedef struct weir_link {
    int socket;
    void *state; /* the transport's own */
} weir_link_t;

typedef struct weir_transport {
    size_t size; /* sizeof(weir_transport_t) */
    const char *name;
    /* Both ends are on one host and can pass descriptors, which gives them rings and mappings. */
    bool shares_memory;

    /* Fails with WEIR_UNSUPPORTED, saying why, if this process cannot use the transport. */
    weir_status_t (*check)(void);

    /* Makes a listening socket, and writes the ways to dial it, best first and separated by commas.
     * A route holds no comma or semicolon. */
    weir_status_t (*listen)(const weir_endpoint_options_t *options, int *listener, char *routes,
                            size_t capacity);
    /* Starts to connect; the socket turns writable once that has succeeded or failed. `nearby` says
     * that the peer is on this host and in this network namespace. Fails with WEIR_UNSUPPORTED if
     * the route cannot lead there, and with WEIR_NOT_FOUND if nobody listens on it. */
    weir_status_t (*dial)(const char *route, bool nearby, int *socket);

    /* Prepare a connected socket, and free `state` before Weir closes it. Either may be NULL. */
    weir_status_t (*attach)(weir_link_t *link, bool dialled);
    void (*detach)(weir_link_t *link);

    /* These three return the bytes moved, or -1 with errno set; EAGAIN waits for the socket. They
     * raise no signal. */

    /* `more` says that bytes follow at once. `descriptor`, unless -1, goes with the first byte. */
    ssize_t (*send)(weir_link_t *link, const struct iovec *parts, size_t count, bool more,
                    int descriptor);
    /* Sends part of a file without copying it. */
    ssize_t (*send_file)(weir_link_t *link, int file, uint64_t offset, size_t size);
    /* Returns 0 at the end. Sets *descriptor only if one was sent: to -1 if it could not be taken.
     */
    ssize_t (*receive)(weir_link_t *link, void *data, size_t size, int *descriptor);

    /* Whether closing the socket now could lose bytes that were sent. NULL: never. */
    bool (*undelivered)(weir_link_t *link);
} weir_transport_t;

#ifdef __cplusplus
}
#endif

#endif
