/* What the files of this folder share.
 *
 * No library can take back work that it has started, short of closing the connection. So it is
 * never given a caller's memory, only slots that stay registered; and what it hands over in its
 * callbacks is only queued there, so that no program's callback runs inside the library. */
#ifndef WEIR_NET_FABRIC_PORT_H
#define WEIR_NET_FABRIC_PORT_H

#include "net/fabric/fabric.h"

enum { SLOT_SMALL = 4 << 10, SLOT_LARGE = 256 << 10 };

/* An endpoint's use of one library. */
typedef struct port {
    struct port *next;
    weir_endpoint_t *endpoint;
    const weir_transport_t *transport;
    const weir_fabric_t *table;
    void *library;
    weir_fabric_facts_t facts;
    watch_t watch;
    weir_timer_t wake;
    bool armed;          /* the loop may be asleep */
    unsigned busy_polls; /* that found work, since it was last armed */

    ARRAY_OF(struct link *) links; /* by the index in their token; NULL if vacant */
    list_t ready;                  /* links with something to do */
    list_t refused;                /* links whose slots the library had no room for */
    list_t posted, finished;       /* slots */
    list_t spare[2];               /* small and large */
    size_t spare_count[2];

    list_t exposures;
    weir_timer_t sweep;
} port_t;

/* One connection. It stays until the library has finished its work. */
typedef struct link {
    port_t *port;
    weir_connection_t *connection; /* NULL once that has gone */
    unsigned references;
    uint64_t token, peer_token; /* mark the parcels that are for this link, and for the peer's */
    void *peer;                 /* the library's */
    list_t ready, refused;
    list_t unposted; /* slots */
    uint32_t events; /* that the connection waits for */

    bool introduced;
    size_t socket_left; /* bytes of the introduction that have yet to leave */
    watch_t watch;
    weir_timer_t timer;

    uint64_t sent, credited; /* bytes; the second, as many as the peer has consumed */
    size_t sending, sending_bytes;
    list_t parcels; /* slots that have arrived, by position */
    uint64_t consumed, reported;
    bool receiving; /* the inbox has yet to count what it has just been given */

    double closed_at;
    unsigned waits;
    bool peer_is_closing, hung_up;
    bool broken;  /* nothing more can be sent */
    bool drained; /* nor will anything more arrive */

    list_t operations; /* slots with RMA */
    size_t operation_count;
    ARRAY_OF(struct exposure *) holds; /* one for each key that the peer has not released */
} link_t;

/* Registered memory for one piece of work, or for bytes that have arrived. */
typedef struct slot {
    weir_fabric_work_t work;
    list_t node;
    link_t *link;
    size_t capacity;
    bool failed;

    uint64_t position; /* in the stream, of the byte at `start` */
    size_t start;

    list_t operation;
    transfer_t *transfer; /* NULL if it has been cancelled */
    remote_t *remote;
    void *destination; /* of a read */
} slot_t;

/* ---- loader.c ---- */

weir_status_t fabric_load(const weir_transport_t *transport, const weir_fabric_t **table);

/* ---- port.c ---- */

/* NULL unless the endpoint has opened that transport. */
port_t *port_of(const weir_endpoint_t *endpoint, const weir_transport_t *transport);

/* Makes sure that a pass follows. */
void port_wake(port_t *port);
/* Takes in credit and finished sends, outside a pass. It touches no connection's queue. */
void port_catch_up(port_t *port);

/* ---- slot.c ---- */

/* `size` is at most SLOT_LARGE, and becomes work.size. NULL if out of memory. */
slot_t *slot_take(port_t *port, size_t size);
void slot_return(port_t *port, slot_t *slot);

/* Gives the work to the library, now or when it has room. */
void slot_post(link_t *link, slot_t *slot);
void slots_post_again(link_t *link);

/* Takes back a slot that was posted, and is no longer the library's. */
void slot_finish(slot_t *slot);

/* Frees the spare slots. */
void slots_trim(port_t *port);

/* ---- link.c ---- */

weir_status_t link_attach(weir_link_t *socket, bool dialled);
void link_detach(weir_link_t *socket);
bool link_undelivered(weir_link_t *socket);
void link_release(link_t *link);

/* Has link_serve() called soon. */
void link_stir(link_t *link);
void link_serve(link_t *link);

/* The peer cannot be reached. The connection is lost once its last parcels have had time to come.
 */
void link_break(link_t *link);

/* ---- parcel.c ---- */

ssize_t parcel_send(weir_link_t *socket, const struct iovec *parts, size_t count, bool more,
                    int descriptor);
ssize_t parcel_send_file(weir_link_t *socket, int file, uint64_t offset, size_t size);
ssize_t parcel_receive(weir_link_t *socket, void *data, size_t size, int *descriptor);

bool parcel_has_room(const link_t *link);
bool parcel_is_waiting(const link_t *link);
void parcel_give_credit(link_t *link);

/* The library's callback; it takes the port. */
void parcel_arrived(void *port, const void *data, size_t size);

/* ---- remote.c and exposure.c ---- */

void remote_finished(slot_t *slot);

/* The connection has gone. `for_good` says that the peer has too, or knows of it. */
void exposures_abandon(link_t *link, bool for_good);
void exposures_sweep(void *port);
void exposures_free(port_t *port);

enum { LINK_INDEXES = 1 << 24 };

static inline link_t *link_of(const weir_link_t *socket)
{
    return socket->state;
}

#endif
