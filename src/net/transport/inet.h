/* IP addresses: which to listen on, which to advertise, and their text as "HOST:PORT". */
#ifndef WEIR_NET_TRANSPORT_INET_H
#define WEIR_NET_TRANSPORT_INET_H

#include <netinet/in.h>

#include "net/address.h"

typedef union inet {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} inet_t;

socklen_t inet_size(const inet_t *address);
uint16_t inet_port(const inet_t *address);
void inet_set_port(inet_t *address, uint16_t port);
bool inet_is_loopback(const inet_t *address);

/* Turns ::ffff:A.B.C.D into A.B.C.D. */
void inet_unmap(inet_t *address);

/* The address to bind for a `listen` setting, which may be NULL. */
weir_status_t inet_choose(const char *listen, inet_t *address);

/* The number of the interface that the setting stands for; 0 for all of them. */
weir_status_t inet_choose_interface(const char *listen, unsigned *interface);

/* Writes the routes to a bound address, separated by commas: as many as fit, for a wildcard. */
weir_status_t inet_routes(const inet_t *bound, char *routes, size_t capacity);

/* The HOST of a route, without brackets. */
address_part_t inet_route_host(const char *route);
weir_status_t inet_parse_route(const char *route, inet_t *address);

#endif
