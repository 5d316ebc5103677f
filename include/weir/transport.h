/* The table behind a transport. Only the author of one needs this header.
 *
 * Every connection has a stream socket, which carries the handshake and heartbeats and shows when
 * the peer dies. A transport says how to make that socket and how to move bytes through it;
 * framing, authentication, queues and RMA are the same above all of them. Entries are called with
 * the endpoint's lock held, and never block. Every descriptor is non-blocking and close-on-exec.
 *
 * A plugin fills in only `size`, `name` and `fabric`: its socket is tcp's, and after the handshake
 * its library carries the bytes. docs/network/transports.md says how to write one. */
#ifndef WEIR_TRANSPORT_H
#define WEIR_TRANSPORT_H

#include <sys/types.h>
#include <sys/uio.h>

#include <weir/net.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Fabrics: libraries with messages and RMA of their own ----
 *
 * An entry that returns text returns NULL for success, or else the reason, which Weir copies at
 * once. One thread at a time calls the entries of an opened library, but not always the same. */

typedef enum weir_fabric_kind {
    WEIR_FABRIC_SEND = 1, /* reliably, in any order; finished when `data` may be reused */
    WEIR_FABRIC_READ = 2,
    WEIR_FABRIC_WRITE = 3, /* finished when the bytes are in the peer's memory */
    WEIR_FABRIC_FETCH_ADD = 4,
    WEIR_FABRIC_COMPARE_SWAP = 5
} weir_fabric_kind_t;

/* The `data` of an atomic operation, whose `size` is that of the peer's word: 4 or 8. Each value is
 * in the first `size` bytes of its field. */
typedef struct weir_fabric_words {
    uint64_t operand; /* to add, or to swap in */
    uint64_t expected;
    uint64_t before; /* the result */
} weir_fabric_words_t;

/* It stays in place, with its data, peer and remote, until it has finished. */
typedef struct weir_fabric_work {
    void *room[8]; /* the plugin's own */
    weir_fabric_kind_t kind;
    void *peer; /* from `join` */
    void *data;
    size_t size;
    void *memory;    /* from `enroll`; it holds `data` */
    void *remote;    /* from `unpack` */
    uint64_t offset; /* in that */
} weir_fabric_work_t;

typedef struct weir_fabric_setup {
    size_t size; /* sizeof(weir_fabric_setup_t) */

    /* Where the library may listen, valid during `open`: a numeric IP address and its interface,
     * or NULL for anywhere. With `loopback`, no other host may be able to reach it. */
    bool loopback;
    const char *address, *interface;

    /* To be called from within any entry, on its thread. They do not call the plugin's `progress`,
     * `post` or `arm`. */
    void *context;
    void (*arrived)(void *context, const void *data, size_t size);
    void (*finished)(void *context, weir_fabric_work_t *work, const char *failure);
    void (*lost)(void *context, void *peer); /* if the library can tell */
} weir_fabric_setup_t;

/* What `open` fills in. It starts as zeros. */
typedef struct weir_fabric_facts {
    weir_bytes_t address; /* for a peer's `join`; at most 8,000 bytes, valid until `close` */
    int descriptor;       /* turns readable, after `arm`, when `progress` is due */
    size_t message_max;
    bool atomics;     /* it has both sizes, and they are atomic with the owner's processor */
    bool pins;        /* a device holds on to enrolled pages */
    bool checks_keys; /* RMA with the key of withdrawn memory touches nothing */
} weir_fabric_facts_t;

typedef struct weir_fabric {
    size_t size; /* sizeof(weir_fabric_t) */

    /* Once for each endpoint. After `stop` the library touches no work, finished or not; Weir then
     * leaves, forgets and withdraws what is left, and calls `close`. */
    const char *(*open)(const weir_fabric_setup_t *setup, void **library,
                        weir_fabric_facts_t *facts);
    void (*stop)(void *library);
    void (*close)(void *library);

    /* Does what is ready, and says whether there was anything. */
    bool (*progress)(void *library);
    /* Prepares `descriptor` for a sleep. False if `progress` is due first. */
    bool (*arm)(void *library);

    /* Once each for a connection; several may have the same address. */
    const char *(*join)(void *library, weir_bytes_t address, void **peer);
    void (*leave)(void *library, void *peer);

    /* Registers memory for local use, and with any WEIR_REMOTE_ rights. */
    const char *(*enroll)(void *library, void *data, size_t size, unsigned rights, void **memory);
    void (*withdraw)(void *library, void *memory);
    /* What a peer needs to reach it, valid until it is withdrawn. */
    weir_bytes_t (*pack)(void *library, void *memory);
    const char *(*unpack)(void *library, void *peer, weir_bytes_t packed, void **remote);
    void (*forget)(void *library, void *remote);

    /* Starts work, which leads to one call of `finished`. False if there is no room for it now. */
    bool (*post)(void *library, weir_fabric_work_t *work);
} weir_fabric_t;

/* ---- Transports ---- */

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

    const weir_fabric_t *fabric; /* a plugin's */
} weir_transport_t;

/* What weir-transport-NAME.so exports. Returns its table, or NULL with the reason in *failure. */
WEIR_API const weir_transport_t *weir_transport_plugin(const char **failure);

#ifdef __cplusplus
}
#endif

#endif
