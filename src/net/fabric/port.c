/* Opening a library, and giving it its turns in the loop. */
#include "net/fabric/port.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "net/transport/inet.h"

/* Where the endpoint's libraries may listen. */
typedef struct place {
    bool loopback;
    char address[INET6_ADDRSTRLEN], interface[IF_NAMESIZE]; /* both "" for anywhere */
} place_t;

static bool is_at(const struct sockaddr *candidate, const char *address)
{
    char text[INET6_ADDRSTRLEN];
    return candidate &&
           getnameinfo(candidate, sizeof(inet_t), text, sizeof text, NULL, 0, NI_NUMERICHOST) ==
               0 &&
           strcmp(text, address) == 0;
}

static weir_status_t find_place(const char *listen, place_t *place)
{
    inet_t chosen;
    TRY(inet_choose(listen, &chosen));
    *place = (place_t){.loopback = inet_is_loopback(&chosen)};
    if (is_at(&chosen.any, "::") || is_at(&chosen.any, "0.0.0.0"))
        return WEIR_OK;
    getnameinfo(&chosen.any, sizeof chosen, place->address, sizeof place->address, NULL, 0,
                NI_NUMERICHOST);
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return fail_errno("cannot list the network interfaces");
    for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next)
        if (place->loopback ? entry->ifa_flags & IFF_LOOPBACK
                            : is_at(entry->ifa_addr, place->address))
            snprintf(place->interface, sizeof place->interface, "%s", entry->ifa_name);
    freeifaddrs(all);
    if (*place->interface)
        return WEIR_OK;
    return fail(WEIR_INVALID, "listen='%s' is not an address of this host", place->address);
}

/* ---- Turns ---- */

void port_wake(port_t *port)
{
    if (port->armed)
        timer_start(&port->wake, 0);
    port->armed = false;
}

static void on_finished(void *context, weir_fabric_work_t *work, const char *failure)
{
    port_t *port = context;
    slot_t *slot = CONTAINER_OF(work, slot_t, work);
    if (failure)
        log_debug("%s: %s", port->transport->name, failure);
    slot->failed = failure != NULL;
    list_remove(&slot->node);
    list_append(&port->finished, &slot->node);
}

static void on_lost(void *context, void *peer)
{
    port_t *port = context;
    for (size_t i = 0; i < port->links.count; i++)
        if (port->links.items[i] && port->links.items[i]->peer == peer)
            link_break(port->links.items[i]);
}

void port_catch_up(port_t *port)
{
    port->table->progress(port->library);
    LIST_EACH (node, &port->finished) {
        slot_t *slot = CONTAINER_OF(node, slot_t, node);
        if (slot->work.kind == WEIR_FABRIC_SEND)
            slot_finish(slot);
    }
    port_wake(port);
}

/* A descriptor that is watched costs each message a wake-up call, which a busy loop has no use for.
 * Whoever may be asleep on it is woken, and arms the port again. */
static void note_busy(port_t *port)
{
    enum { BUSY = 32 };
    if (++port->busy_polls != BUSY)
        return;
    loop_watch(&port->endpoint->loop, &port->watch, port->facts.descriptor, 0);
    progress_hand_back(&port->endpoint->progress);
}

static bool poll_port(port_t *port)
{
    port->armed = false;
    bool worked = port->table->progress(port->library);

    list_t turn;
    list_move_all(&port->refused, &turn);
    for (list_t *node; (node = list_pop(&turn));)
        slots_post_again(CONTAINER_OF(node, link_t, refused));
    for (list_t *node; (node = list_pop(&port->finished)); worked = true)
        slot_finish(CONTAINER_OF(node, slot_t, node));
    list_move_all(&port->ready, &turn);
    for (list_t *node; (node = list_pop(&turn)); worked = true)
        link_serve(CONTAINER_OF(node, link_t, ready));
    if (worked)
        note_busy(port);
    return worked;
}

static bool arm_port(port_t *port)
{
    /* No library says when it has room again, as after making a connection. */
    const double retry = 1e-3;
    if (!list_empty(&port->ready) || !list_empty(&port->finished) ||
        !port->table->arm(port->library))
        return false;
    port->busy_polls = 0;
    if (loop_watch(&port->endpoint->loop, &port->watch, port->facts.descriptor, EPOLLIN) != WEIR_OK)
        return false;
    if (!list_empty(&port->refused))
        timer_start(&port->wake, retry);
    return port->armed = true;
}

bool fabrics_poll(weir_endpoint_t *endpoint)
{
    bool worked = false;
    for (port_t *port = endpoint->ports; port; port = port->next)
        worked |= poll_port(port);
    return worked;
}

bool fabrics_arm(weir_endpoint_t *endpoint)
{
    for (port_t *port = endpoint->ports; port; port = port->next)
        if (!arm_port(port))
            return false;
    return true;
}

/* The descriptor may stay readable until the library is armed again. */
static void on_descriptor(watch_t *watch, uint32_t events)
{
    (void)events;
    port_t *port = CONTAINER_OF(watch, port_t, watch);
    if (!poll_port(port))
        port->table->arm(port->library);
}

/* The pass that runs this polls the port anyway. */
static void on_wake(void *port)
{
    (void)port;
}

/* ---- Opening and closing ---- */

port_t *port_of(const weir_endpoint_t *endpoint, const weir_transport_t *transport)
{
    port_t *port = endpoint->ports;
    while (port && port->transport != transport)
        port = port->next;
    return port;
}

static weir_status_t open_library(port_t *port, const place_t *place)
{
    TRY(fabric_load(port->transport, &port->table));
    weir_fabric_setup_t setup = {.size = sizeof setup,
                                 .loopback = place->loopback,
                                 .address = *place->address ? place->address : NULL,
                                 .interface = *place->interface ? place->interface : NULL,
                                 .context = port,
                                 .arrived = parcel_arrived,
                                 .finished = on_finished,
                                 .lost = on_lost};
    /* The library's threads inherit this mask, and so take none of the program's signals. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const char *failure = port->table->open(&setup, &port->library, &port->facts);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        return fail(WEIR_UNSUPPORTED, "transport '%s' cannot start: %s", port->transport->name,
                    failure);
    return loop_watch(&port->endpoint->loop, &port->watch, port->facts.descriptor, EPOLLIN);
}

static void port_close(port_t *port)
{
    if (port->library) {
        loop_watch(&port->endpoint->loop, &port->watch, port->facts.descriptor, 0);
        port->table->stop(port->library);
        for (list_t *node; (node = list_pop(&port->finished)) || (node = list_pop(&port->posted));)
            slot_finish(CONTAINER_OF(node, slot_t, node));
        exposures_free(port);
        slots_trim(port);
        port->table->close(port->library);
    }
    if (port->wake.endpoint)
        timer_destroy(&port->wake);
    if (port->sweep.endpoint)
        timer_destroy(&port->sweep);
    free(port->links.items);
    free(port);
}

static weir_status_t port_open(weir_endpoint_t *endpoint, const weir_transport_t *transport,
                               const place_t *place)
{
    port_t *port = malloc(sizeof *port);
    if (!port)
        return fail_memory();
    *port =
        (port_t){endpoint->ports, endpoint, transport, .watch.ready = on_descriptor, .armed = true};
    list_t *lists[] = {&port->ready,    &port->refused,  &port->posted,   &port->finished,
                       &port->spare[0], &port->spare[1], &port->exposures};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_init(lists[i]);
    weir_status_t status = timer_init(&port->wake, endpoint, on_wake, port);
    if (status == WEIR_OK)
        status = timer_init(&port->sweep, endpoint, exposures_sweep, port);
    if (status == WEIR_OK)
        status = open_library(port, place);
    if (status != WEIR_OK) {
        port_close(port);
        return status;
    }
    endpoint->ports = port;
    port_wake(port);
    return WEIR_OK;
}

weir_status_t fabric_prepare(weir_endpoint_t *endpoint, const weir_transport_t *transport,
                             bool nearby)
{
    if (!transport_is_fabric(transport) || (nearby && port_of(endpoint, transport)))
        return WEIR_OK;
    place_t place;
    TRY(find_place(endpoint->listen, &place));
    if (!nearby && place.loopback)
        return fail(WEIR_UNSUPPORTED,
                    "it is on another host or network namespace, and %s must listen on both sides; "
                    "set listen here too, to an interface, an address or 'all'",
                    transport->name);
    return port_of(endpoint, transport) ? WEIR_OK : port_open(endpoint, transport, &place);
}

void fabrics_close(weir_endpoint_t *endpoint)
{
    for (port_t *port; (port = endpoint->ports);) {
        endpoint->ports = port->next;
        port_close(port);
    }
}
