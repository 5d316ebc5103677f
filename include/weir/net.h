/* Endpoints, authenticated connections, messages, remote memory access (RMA) and requests.
 *
 * Threads. Any thread may make any call. An endpoint has one recursive lock, which every call takes
 * and every callback runs under; a program may guard its own state with it.
 *
 * Progress. Callbacks run only from the endpoint's loop: on its progress thread, or on a caller's
 * thread inside a call that waits or polls. A callback may make any call except one that waits
 * (WEIR_INVALID), and weir_endpoint_close().
 *
 * Sending. Every call that sends copies its bytes before it returns. What the peer cannot take yet
 * joins the connection's backlog. A caller that holds the lock, as every callback does, is never
 * made to wait, and gets WEIR_FULL once the backlog has reached its limit. Any other caller waits
 * for a long backlog to shrink. What a holder of the lock sends is batched, and leaves by the time
 * it unlocks, polls or waits. */
#ifndef WEIR_NET_H
#define WEIR_NET_H

#include <weir/base.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weir_endpoint weir_endpoint_t;
typedef struct weir_connection weir_connection_t;
typedef struct weir_request weir_request_t;
typedef struct weir_region weir_region_t;
typedef struct weir_timer weir_timer_t;

enum {
    WEIR_ADDRESS_MAX = 512,   /* bytes in an address, with its closing zero */
    WEIR_GREETING_MAX = 4096, /* bytes that weir_connect() can carry */
    WEIR_PIECES_MAX = 1 << 22 /* pieces in one RMA request */
};

/* What a peer must prove that it knows. It never crosses a connection. */
typedef struct weir_secret {
    unsigned char bytes[32];
} weir_secret_t;

/* ---- Events ---- */

typedef enum weir_event_kind {
    WEIR_EVENT_KNOCK = 1,     /* with `screen`: a peer awaits weir_accept() or weir_reject() */
    WEIR_EVENT_ACCEPTED = 2,  /* a peer's connection to this endpoint is established */
    WEIR_EVENT_CONNECTED = 3, /* a connection made by weir_connect() is established */
    WEIR_EVENT_MESSAGE = 4,   /* from the peer's weir_send() */
    WEIR_EVENT_CLOSED = 5,    /* the peer closed, and all that it sent has been delivered */
    WEIR_EVENT_LOST = 6       /* the connection failed, or could not be made */
} weir_event_kind_t;

/* CLOSED or LOST is a connection's last event. It follows every message that had left the peer,
 * even a killed one, and the failure of the connection's requests. */
typedef struct weir_event {
    weir_event_kind_t kind;
    weir_connection_t *connection;
    weir_bytes_t data;    /* the message, 8-byte aligned; for KNOCK and ACCEPTED, the greeting */
    weir_status_t status; /* WEIR_END for CLOSED, the cause for LOST, and otherwise WEIR_OK */
    const char *reason;   /* for CLOSED and LOST; otherwise "" */
} weir_event_t;

/* The event, and what it points to, are valid until the callback returns. It needs no release. */
typedef void weir_event_fn(const weir_event_t *event, void *context);

/* ---- Endpoints ---- */

typedef struct weir_endpoint_options {
    size_t size; /* sizeof(weir_endpoint_options_t) */

    /* The one transport to listen and dial with. NULL: listen on shm and tcp, and dial each peer
     * with the fastest that reaches it. On ucx and ofi, a side that dials needs `listen` too. */
    const char *transport;
    /* Where to accept peers from other hosts: an interface, an address, a host name or "all".
     * NULL: loopback only, or all interfaces inside a Slurm, PBS, LSF or Flux job. */
    const char *listen;
    uint16_t port_first, port_last; /* the ports to choose from; 0 and 0: any */
    const char *contact_group;      /* a Unix group that may read contact files, or NULL */
    const weir_secret_t *secret;    /* what peers must prove; NULL: a new random one */

    /* A peer that is silent for this long is lost, or WEIR_FOREVER. Its loop sends heartbeats to
     * suit, and time for which this process was itself stopped does not count. */
    double timeout;
    bool listening; /* accept connections, besides making them */
    bool thread;    /* run a progress thread, which serves peers while the caller makes no calls */
    bool screen;    /* let the program accept or reject each peer that has proved the secret */

    /* Events go to this callback; or, without one, to a queue that has `event_buffers` buffers for
     * messages; or, with neither, nowhere. */
    weir_event_fn *on_event;
    void *context;
    unsigned event_buffers;
    size_t event_buffer_size; /* the largest message that the queue takes */

    size_t message_limit; /* the largest message, RPC argument or reply that peers may send */
    size_t backlog_limit; /* a connection that holds this many unsent bytes takes no more */
    unsigned rings;       /* shared-memory rings to lease to the busiest local senders */
    double spin;          /* how long a wait polls before it sleeps, for as long as that pays */

    /* Wraps the transport in tap, which prints each message and can delay, drop or cut: "on", "off"
     * or settings such as "drop=0.1&seed=7" (docs/network/tap.md). NULL: as $WEIR_TAP says. */
    const char *tap;

    /* TLS 1.3, in which each side verifies the other (docs/network/security.md). Setting any of
     * these confines the endpoint to tcp, and to peers that use TLS. The files are PEM. */
    const char *tls_ca;          /* the authorities, one of which must have signed a peer's */
    const char *tls_certificate; /* this side's, and then any intermediate ones */
    const char *tls_key;         /* NULL: it is in the certificate's file */
    /* Host names or IP addresses joined by '|', one of which a peer's certificate must bear. NULL:
     * a listener's must bear the host in its address, and a dialler's any. */
    const char *tls_name;
} weir_endpoint_options_t;

#define WEIR_ENDPOINT_OPTIONS_INIT                                                                 \
    {                                                                                              \
        .size = sizeof(weir_endpoint_options_t), .timeout = 60, .listening = true, .thread = true, \
        .event_buffer_size = 16 << 10, .message_limit = 1 << 30, .backlog_limit = 64 << 20,        \
        .rings = 16, .spin = 100e-6                                                                \
    }

/* `options` may be NULL for the defaults, and is not kept. Fails with WEIR_UNSUPPORTED (no such
 * transport), WEIR_INVALID (no such interface, group or certificate) or WEIR_BUSY (no free port).
 */
WEIR_API weir_status_t weir_endpoint_open(weir_endpoint_t **endpoint,
                                          const weir_endpoint_options_t *options);

/* Closes every connection as weir_connection_close() does, waits at most `timeout` for their
 * backlogs to leave, and frees the endpoint with all its connections, requests, regions, timers and
 * events. Completion callbacks that are due run first. Mappings stay valid. The caller must not
 * hold the lock, and no other thread may be using the endpoint. NULL is ignored. */
WEIR_API void weir_endpoint_close(weir_endpoint_t *endpoint, double timeout);

/* One line of text that says how to reach the endpoint and holds no secret; "" if it does not
 * listen. Both are valid until it closes. */
WEIR_API const char *weir_endpoint_address(const weir_endpoint_t *endpoint);
WEIR_API const weir_secret_t *weir_endpoint_secret(const weir_endpoint_t *endpoint);

/* The lock is recursive, and is granted in order of arrival. The loop gives it up after a few MiB
 * of work. No peer is served, and no heartbeat sent, while a program holds it. */
WEIR_API void weir_endpoint_lock(weir_endpoint_t *endpoint);
WEIR_API void weir_endpoint_unlock(weir_endpoint_t *endpoint);

/* For the holder of the lock: whether it is in a callback, and so may not wait. */
WEIR_API bool weir_endpoint_in_callback(const weir_endpoint_t *endpoint);

typedef bool weir_predicate_fn(void *context);

/* Runs the loop on this thread until `ready` returns true: polls, spins briefly, then sleeps.
 *
 * `ready` is called under the lock: at once, after any callback, and after another thread has held
 * the lock. The caller may hold the lock, to any depth. It is given up meanwhile, as for a
 * condition variable, and held from the last call of `ready` on. A `timeout` of 0 serves rings,
 * sockets and timers once. Fails with WEIR_TIMEOUT, which is also how a NULL `ready` ends. */
WEIR_API weir_status_t weir_endpoint_wait(weir_endpoint_t *endpoint, weir_predicate_fn *ready,
                                          void *context, double timeout);

/* Delivers what is in the shared-memory rings, with no system call, and says whether there was
 * anything. Sockets and timers are left to the progress thread or, without one, served every few
 * milliseconds. Does nothing inside a callback. */
WEIR_API bool weir_endpoint_poll(weir_endpoint_t *endpoint);

/* For a program with its own loop and no progress thread. weir_endpoint_progress() serves all that
 * is ready, without waiting; after it, the descriptor polls readable when it should be called
 * again. Call it, and empty the event queue, last thing before each sleep. */
WEIR_API int weir_endpoint_descriptor(const weir_endpoint_t *endpoint);
WEIR_API void weir_endpoint_progress(weir_endpoint_t *endpoint);

/* Takes the oldest event from the queue, running the loop until there is one. The event lends its
 * buffer and keeps its connection's handle valid until it is released, in any order. A sender whose
 * messages fill their share of the buffers is held back. Fails with WEIR_TIMEOUT. */
WEIR_API weir_status_t weir_event_next(weir_endpoint_t *endpoint, double timeout,
                                       const weir_event_t **event);
WEIR_API void weir_event_release(const weir_event_t *event);

/* ---- Timers ---- */

typedef void weir_timer_fn(void *context);

WEIR_API weir_status_t weir_timer_create(weir_endpoint_t *endpoint, weir_timer_fn *fire,
                                         void *context, weir_timer_t **timer);
/* Has the loop call `fire` once, after `seconds`, in place of any earlier setting. WEIR_FOREVER
 * stops the timer. */
WEIR_API void weir_timer_set(weir_timer_t *timer, double seconds);
/* Stops and frees it, also from its own callback. NULL is ignored. */
WEIR_API void weir_timer_free(weir_timer_t *timer);

/* ---- Transports ---- */

/* The transports by position, in the order tried; NULL past the last. */
WEIR_API const char *weir_transport_name(size_t index);

/* WEIR_OK if this process can use the transport; otherwise WEIR_UNSUPPORTED, with the reason. */
WEIR_API weir_status_t weir_transport_check(const char *name);

/* ---- Contact files ---- */

typedef struct weir_contact {
    char address[WEIR_ADDRESS_MAX];
    weir_secret_t secret;
} weir_contact_t;

/* Puts the endpoint's address and secret at `path` in one step, replacing what is there. The mode
 * is 0600, or 0640 with a `contact_group`. */
WEIR_API weir_status_t weir_contact_publish(weir_endpoint_t *endpoint, const char *path);

/* The same for any address, such as a peer's. `group` may be NULL. */
WEIR_API weir_status_t weir_contact_write(const char *path, const weir_contact_t *contact,
                                          const char *group);

/* Fails with WEIR_NOT_FOUND if the file is missing, or not yet whole on a shared file system;
 * WEIR_DENIED if it may not be read; WEIR_UNSUPPORTED if it is of a later version; and WEIR_CORRUPT
 * if it is some other kind of file. */
WEIR_API weir_status_t weir_contact_read(const char *path, weir_contact_t *contact);

/* Removes the file if it still names this endpoint. */
WEIR_API void weir_contact_withdraw(weir_endpoint_t *endpoint, const char *path);

/* ---- Requests ----
 *
 * A call that starts something takes `options`, which may be NULL, and gives a handle in *request,
 * which the caller frees. With a NULL `request`, Weir frees it after its callback. If the call
 * itself fails there is no request, and no callback. When a connection ends, its requests fail:
 * with WEIR_PEER_LOST if the peer closed or died, and WEIR_CANCELLED if this side closed. */

/* Called once, from the loop; never from inside the call that starts or cancels the request. If
 * `status` is a failure, weir_last_error() describes it. */
typedef void weir_done_fn(weir_request_t *request, weir_status_t status, void *context);

typedef struct weir_request_options {
    size_t size; /* sizeof(weir_request_options_t) */
    weir_done_fn *done;
    void *context;
    double deadline; /* seconds until it is cancelled with WEIR_TIMEOUT; 0 or WEIR_FOREVER: never */

    /* For RMA only. */
    bool fence;           /* start only when the connection's earlier RMA has completed */
    weir_bytes_t message; /* if `data` is not NULL: weir_send() this once the RMA has succeeded */
} weir_request_options_t;

/* Options in place: WEIR_REQUEST(.done = on_reply, .context = job, .deadline = 5) */
#define WEIR_REQUEST(...) WEIR_SIZED(weir_request_options_t, __VA_ARGS__)

WEIR_API bool weir_request_done(const weir_request_t *request);

/* The outcome, with its text as the last error; WEIR_BUSY if the request is not done. */
WEIR_API weir_status_t weir_request_status(const weir_request_t *request);

/* What a successful request brought back, such as an RPC's reply. Valid until it is freed. */
WEIR_API weir_bytes_t weir_request_result(const weir_request_t *request);

/* Waits for the request and returns its outcome. If the wait runs out first, this fails with
 * WEIR_TIMEOUT and the request goes on. */
WEIR_API weir_status_t weir_request_wait(weir_request_t *request, double timeout);

/* The same for several requests of one endpoint, passing over NULL entries. `any` sets *index to
 * one that is done and returns its outcome; `all` returns the first failure in the list. */
WEIR_API weir_status_t weir_request_wait_any(weir_request_t *const *requests, size_t count,
                                             double timeout, size_t *index);
WEIR_API weir_status_t weir_request_wait_all(weir_request_t *const *requests, size_t count,
                                             double timeout);

/* Ends the request with WEIR_CANCELLED, unless it is done. Once a request is done, for any reason,
 * Weir no longer touches its local buffers. The peer may still have acted on it. */
WEIR_API void weir_request_cancel(weir_request_t *request);

/* Cancels the request if need be, and frees it; its callback will not run after this. It may be
 * called from that callback. NULL is ignored. */
WEIR_API void weir_request_free(weir_request_t *request);

/* ---- Connections ----
 *
 * The handle from weir_connect() is valid until the program closes or aborts it, even after its
 * last event. An accepted connection's is valid until then or until its last event has been
 * handled, whichever is first. weir_connection_retain() extends either. */

/* What a connection promises of weir_send(). docs/network/datagrams.md describes the last three, on
 * which a message is one UDP datagram: it may be lost or overtaken, but arrives whole and at most
 * once. */
typedef enum weir_connection_kind {
    WEIR_RELIABLE_ORDERED = 0,
    WEIR_RELIABLE_UNORDERED = 1, /* a transport may deliver in any order */
    WEIR_UNRELIABLE = 2,         /* RPC and RMA on it stay reliable */
    /* The address is a group's, "udp=239.1.2.3:4000", on the interface that `listen` names. Its
     * members share the secret. There is no peer, and so no greeting, RPC or RMA. */
    WEIR_MULTICAST_SEND = 3,
    WEIR_MULTICAST_RECEIVE = 4
} weir_connection_kind_t;

typedef struct weir_connect_options {
    size_t size;           /* sizeof(weir_connect_options_t) */
    weir_bytes_t greeting; /* shown to the peer in its KNOCK and ACCEPTED events */
    void *data;            /* the connection's first user data */
    const weir_request_options_t *request;
    weir_connection_kind_t kind;
} weir_connect_options_t;

#define WEIR_CONNECT(...) WEIR_SIZED(weir_connect_options_t, __VA_ARGS__)

/* Starts a connection. It can be used at once: messages, calls and RMA wait for
 * it to be established. A NULL `secret` is this endpoint's own. `options` and `request` may be
 * NULL. Cancelling the request, or freeing it early, fails the connection.
 *
 * The call itself, or else the request and a LOST event, fail with:
 *   WEIR_NOT_FOUND    that endpoint is gone, as with a stale contact file; nothing is logged
 *   WEIR_UNSUPPORTED  no permitted transport reaches it (the text says to set `listen`, where that
 *                     would help), or it speaks another version of the protocol
 *   WEIR_DENIED       the secret is wrong, TLS failed, or the peer rejected the connection
 *   WEIR_PEER_LOST    no answer within the endpoint's timeout, or no route
 *   WEIR_INVALID      `address` is not an address */
WEIR_API weir_status_t weir_connect(weir_endpoint_t *endpoint, const char *address,
                                    const weir_secret_t *secret,
                                    const weir_connect_options_t *options,
                                    weir_connection_t **connection, weir_request_t **request);

/* Connects and waits. On failure there is nothing to close. */
WEIR_API weir_status_t weir_connect_wait(weir_endpoint_t *endpoint, const char *address,
                                         const weir_secret_t *secret, double timeout,
                                         weir_connection_t **connection);

/* The answers to a KNOCK, given in its callback or later. Accepting leads to an ACCEPTED event.
 * Rejecting closes the connection, and `reason` reaches the peer. */
WEIR_API weir_status_t weir_accept(weir_connection_t *connection);
WEIR_API void weir_reject(weir_connection_t *connection, const char *reason);

/* Gives up the connection, without waiting. Its backlog is still sent, and the peer then sees
 * CLOSED. Here it brings no more events or calls. NULL, or a second close of a handle that is still
 * valid, is ignored. */
WEIR_API void weir_connection_close(weir_connection_t *connection);

/* The same, but discards the backlog, and the peer sees LOST. */
WEIR_API void weir_connection_abort(weir_connection_t *connection);

/* Keeps the handle valid, not the connection open, until the matching release. */
WEIR_API void weir_connection_retain(weir_connection_t *connection);
WEIR_API void weir_connection_release(weir_connection_t *connection);

/* WEIR_OK until the connection ends; then the failure that its requests get. */
WEIR_API weir_status_t weir_connection_status(const weir_connection_t *connection);

WEIR_API void weir_connection_set_data(weir_connection_t *connection, void *data);
WEIR_API void *weir_connection_data(const weir_connection_t *connection);
WEIR_API weir_endpoint_t *weir_connection_endpoint(const weir_connection_t *connection);

/* Such as "shm" or "tcp"; "udp" if its messages are datagrams. */
WEIR_API const char *weir_connection_transport(const weir_connection_t *connection);

/* As the side that dialled chose it; for the other, from its KNOCK or ACCEPTED event on. */
WEIR_API weir_connection_kind_t weir_connection_kind(const weir_connection_t *connection);

typedef enum weir_datagram_fate {
    WEIR_DATAGRAMS_SENT = 0,
    WEIR_DATAGRAMS_RECEIVED = 1,
    WEIR_DATAGRAMS_FORGED = 2,   /* dropped: damaged, or made without the secret */
    WEIR_DATAGRAMS_REPLAYED = 3, /* dropped: seen before, or too old to tell */
    WEIR_DATAGRAMS_UNTAKEN = 4   /* dropped: no event buffer was free, or large enough */
} weir_datagram_fate_t;

/* How many of the connection's datagrams have met that fate; 0 once it has ended. */
WEIR_API uint64_t weir_connection_datagrams(const weir_connection_t *connection,
                                            weir_datagram_fate_t fate);

/* Whether weir_map() works on it. */
WEIR_API bool weir_connection_can_map(const weir_connection_t *connection);

/* The peer, for messages: "PROGRAM[PID] on HOST" once the connection is established. */
WEIR_API const char *weir_connection_peer(const weir_connection_t *connection);

/* The most bytes that the peer takes in one weir_send(), once the connection is established. */
WEIR_API size_t weir_connection_largest_message(const weir_connection_t *connection);

/* Bytes of messages that the transport has not taken yet. */
WEIR_API size_t weir_connection_backlog(const weir_connection_t *connection);

/* Waits until the connection is established and has no backlog. */
WEIR_API weir_status_t weir_connection_flush(weir_connection_t *connection, double timeout);

/* Sends a message, which the peer gets as an event. Messages, calls and replies on an ordered
 * connection arrive in the order sent. Fails with WEIR_INVALID (too large), WEIR_FULL or
 * WEIR_PEER_LOST. */
WEIR_API weir_status_t weir_send(weir_connection_t *connection, const void *data, size_t size);

/* ---- Regions ----
 *
 * Any peer of the endpoint that has a region's key can reach its bytes, with the rights given,
 * until it is freed. Keys are hard to guess and are never 0. */

typedef uint64_t weir_region_key_t;

enum { WEIR_REMOTE_READ = 1, WEIR_REMOTE_WRITE = 2, WEIR_REMOTE_ATOMIC = 4 };

/* Allocates zeroed, page-aligned memory that local peers can map and that tcp sends without a copy.
 * A page costs nothing until it is touched. The region holds one descriptor. */
WEIR_API weir_status_t weir_region_allocate(weir_endpoint_t *endpoint, size_t size, unsigned rights,
                                            weir_region_t **region);

/* Registers the caller's memory, which must outlast the region. */
WEIR_API weir_status_t weir_region_register(weir_endpoint_t *endpoint, void *data, size_t size,
                                            unsigned rights, weir_region_t **region);

/* Lets peers read a file, up to its size at the time of each read. `fd` is duplicated. */
WEIR_API weir_status_t weir_region_register_file(weir_endpoint_t *endpoint, int fd,
                                                 weir_region_t **region);

WEIR_API weir_region_key_t weir_region_key(const weir_region_t *region);
/* NULL and 0 for a file. */
WEIR_API void *weir_region_data(const weir_region_t *region);
WEIR_API size_t weir_region_size(const weir_region_t *region);

/* Gives the whole pages within a range of an allocated region back to the system. They read as
 * zeros afterwards, in peers' mappings too. */
WEIR_API weir_status_t weir_region_discard(weir_region_t *region, size_t offset, size_t size);

/* Safe at any time: Weir does not touch the memory afterwards, a transfer that still needs it fails
 * with WEIR_NOT_FOUND, and peers' mappings keep their contents. NULL is ignored. */
WEIR_API void weir_region_free(weir_region_t *region);

/* Asks for a read-only mapping of a whole region that the peer allocated. The call fails with
 * WEIR_UNSUPPORTED unless weir_connection_can_map(); the request, as a read does. */
WEIR_API weir_status_t weir_map(weir_connection_t *connection, weir_region_key_t key,
                                const weir_request_options_t *options, weir_request_t **request);

/* The same, for reading and writing; the region must allow both. Freeing it does not stop the
 * holder from writing, but the owner no longer sees those bytes. */
WEIR_API weir_status_t weir_map_writable(weir_connection_t *connection, weir_region_key_t key,
                                         const weir_request_options_t *options,
                                         weir_request_t **request);

/* Takes the mapping from a finished weir_map() request, once, or returns the request's failure.
 * It is valid until weir_unmap(), whatever becomes of the region, the peer or the endpoint. One
 * that is not taken goes with the request. */
WEIR_API weir_status_t weir_request_mapping(weir_request_t *request, weir_bytes_t *mapping);
WEIR_API void weir_unmap(weir_bytes_t mapping);

/* ---- Remote memory access ----
 *
 * The peer's program takes no part, and its loop only where the transport cannot reach the memory
 * itself (docs/network/transports.md). They are not ordered with messages, nor with each other
 * unless fenced. A request fails with WEIR_NOT_FOUND (no such key), WEIR_DENIED (no such right) or
 * WEIR_INVALID (outside the region), and the connection goes on. After a failure, the destination
 * may hold any part of the data, or zeros. */

typedef struct weir_rma_piece {
    weir_region_key_t key;
    uint64_t offset; /* in the peer's region */
    void *local;     /* any memory; it must stay valid until the request is done */
    uint64_t size;
} weir_rma_piece_t;

/* The list is copied. A write is done when its bytes are in the peer's memory. */
WEIR_API weir_status_t weir_rma_read(weir_connection_t *connection, const weir_rma_piece_t *pieces,
                                     size_t count, const weir_request_options_t *options,
                                     weir_request_t **request);
WEIR_API weir_status_t weir_rma_write(weir_connection_t *connection, const weir_rma_piece_t *pieces,
                                      size_t count, const weir_request_options_t *options,
                                      weir_request_t **request);

/* Atomic operations on an aligned 64-bit word, also with respect to the owner's C11 atomics.
 * A sum wraps around. *before, unless NULL, gets the word's earlier value by the time the request
 * is done. */
WEIR_API weir_status_t weir_rma_fetch_add_u64(weir_connection_t *connection, weir_region_key_t key,
                                              uint64_t offset, uint64_t addend, uint64_t *before,
                                              const weir_request_options_t *options,
                                              weir_request_t **request);
WEIR_API weir_status_t weir_rma_compare_swap_u64(weir_connection_t *connection,
                                                 weir_region_key_t key, uint64_t offset,
                                                 uint64_t expected, uint64_t desired,
                                                 uint64_t *before,
                                                 const weir_request_options_t *options,
                                                 weir_request_t **request);

/* The same on an aligned 32-bit word. Operations of different widths on the same bytes need not be
 * atomic with each other. */
WEIR_API weir_status_t weir_rma_fetch_add_u32(weir_connection_t *connection, weir_region_key_t key,
                                              uint64_t offset, uint32_t addend, uint32_t *before,
                                              const weir_request_options_t *options,
                                              weir_request_t **request);
WEIR_API weir_status_t weir_rma_compare_swap_u32(weir_connection_t *connection,
                                                 weir_region_key_t key, uint64_t offset,
                                                 uint32_t expected, uint32_t desired,
                                                 uint32_t *before,
                                                 const weir_request_options_t *options,
                                                 weir_request_t **request);

/* ---- Building a protocol ----
 *
 * What <weir/rpc.h> is made of. A channel is a numbered share of every connection's messages. */

enum { WEIR_CHANNEL_EVENTS = 0, WEIR_CHANNEL_RPC = 1, WEIR_CHANNEL_USER = 4, WEIR_CHANNELS = 8 };

typedef struct weir_channel {
    size_t size; /* sizeof(weir_channel_t) */

    /* Handles a message, which is lent until it returns. WEIR_BUSY leaves the message, and all that
     * follow it on the connection, until weir_channel_resume(). Any other failure ends the
     * connection. */
    weir_status_t (*receive)(weir_connection_t *connection, weir_bytes_t message, void *context);
    /* Called as the endpoint is freed. May be NULL. */
    void (*close)(void *context);
} weir_channel_t;

/* `table` must outlast the endpoint. Fails with WEIR_BUSY if the number is taken. A message for a
 * channel that is not open ends its connection. */
WEIR_API weir_status_t weir_channel_open(weir_endpoint_t *endpoint, unsigned channel,
                                         const weir_channel_t *table, void *context);
/* NULL if the channel is not open. */
WEIR_API void *weir_channel_context(weir_endpoint_t *endpoint, unsigned channel);
/* Has the loop offer again each message that a `receive` has left, so call it once for a batch. */
WEIR_API void weir_channel_resume(weir_endpoint_t *endpoint);

/* Sends up to 7 parts as one message. */
WEIR_API weir_status_t weir_channel_send(weir_connection_t *connection, unsigned channel,
                                         const weir_bytes_t *parts, size_t count);

/* Ends a connection whose peer has broken the protocol. Unlike weir_connection_abort(), this keeps
 * the handle, and leads to a LOST event with `status` and the last error. */
WEIR_API void weir_connection_drop(weir_connection_t *connection, weir_status_t status);

/* The wait that sending makes for a long backlog, for a protocol to make before it locks. Fails
 * with WEIR_TIMEOUT, or as the connection does if that ends meanwhile. */
WEIR_API weir_status_t weir_connection_pace(weir_connection_t *connection, double timeout);

/* Whether the backlog is that long. A channel that stalls the connection for this reason is resumed
 * when it has shrunk. */
WEIR_API bool weir_connection_congested(const weir_connection_t *connection);

/* Whether a request is pending, whose answer a stall would hold up. Starting one resumes the
 * connection. Call it with the lock held. */
WEIR_API bool weir_connection_awaits(const weir_connection_t *connection);

/* Makes a pending request that fails with the connection. Call it with the lock held. `*id` has 48
 * bits, and can travel to the peer and back. `request` is as for any call that starts one. */
WEIR_API weir_status_t weir_request_start(weir_connection_t *connection,
                                          const weir_request_options_t *options, uint64_t *id,
                                          weir_request_t **request);

/* The same, for a request that the peer knows nothing of, and which weir_connection_awaits() does
 * not count: a way to hear of the connection's end. */
WEIR_API weir_status_t weir_request_watch(weir_connection_t *connection,
                                          const weir_request_options_t *options, uint64_t *id,
                                          weir_request_t **request);

/* Makes a connection that leads nowhere, for requests that must outlast any real one. It takes no
 * messages and no RMA. End it with weir_connection_abort(). */
WEIR_API weir_status_t weir_connection_anchor(weir_endpoint_t *endpoint,
                                              weir_connection_t **connection);

typedef void weir_withdrawn_fn(weir_connection_t *connection, uint64_t id, weir_status_t status);

/* Has `tell_peer` called if the pending request is cancelled or freed, or passes its deadline. Call
 * it with the lock held. */
WEIR_API void weir_request_on_withdrawal(weir_connection_t *connection, uint64_t id,
                                         weir_withdrawn_fn *tell_peer);

/* Completes that request, if it is still pending, with a copy of `result` or with the last error.
 * Inside a callback, its own callback runs at once. `id` may come from the peer: one that names an
 * RMA operation is ignored, and a watch can only be failed. */
WEIR_API void weir_request_finish(weir_connection_t *connection, uint64_t id, weir_status_t status,
                                  weir_bytes_t result);

/* Frees a request that could not be sent after all, without its callback. */
WEIR_API void weir_request_retract(weir_connection_t *connection, uint64_t id);

#ifdef __cplusplus
}
#endif

#endif
