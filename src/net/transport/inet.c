#include "net/transport/inet.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/support.h"
#include "net/transport/socket.h"

static bool is_v4(const inet_t *address)
{
    return address->any.sa_family == AF_INET;
}

socklen_t inet_size(const inet_t *address)
{
    return is_v4(address) ? sizeof address->v4 : sizeof address->v6;
}

uint16_t inet_port(const inet_t *address)
{
    return ntohs(is_v4(address) ? address->v4.sin_port : address->v6.sin6_port);
}

void inet_set_port(inet_t *address, uint16_t port)
{
    *(is_v4(address) ? &address->v4.sin_port : &address->v6.sin6_port) = htons(port);
}

bool inet_is_loopback(const inet_t *address)
{
    return is_v4(address) ? ntohl(address->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
                          : IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

static bool is_wildcard(const inet_t *address)
{
    return is_v4(address) ? address->v4.sin_addr.s_addr == INADDR_ANY
                          : IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
}

static bool is_link_local(const inet_t *address)
{
    return !is_v4(address) && IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr);
}

static inet_t loopback(void)
{
    return (inet_t){.v4 = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)}};
}

/* False unless the entry is of that family and a peer could dial it. */
static bool interface_address(const struct ifaddrs *entry, int family, inet_t *address)
{
    if (!entry->ifa_addr || entry->ifa_addr->sa_family != family || !(entry->ifa_flags & IFF_UP))
        return false;
    memcpy(address, entry->ifa_addr, family == AF_INET ? sizeof address->v4 : sizeof address->v6);
    return !is_link_local(address);
}

static weir_status_t find_interface(const char *name, inet_t *address)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return fail_errno("cannot list the network interfaces");
    bool found = false;
    for (int pass = 0; pass < 2; pass++)
        for (const struct ifaddrs *entry = all; entry && !found; entry = entry->ifa_next)
            found = strcmp(entry->ifa_name, name) == 0 &&
                    interface_address(entry, pass ? AF_INET6 : AF_INET, address);
    freeifaddrs(all);
    return found ? WEIR_OK
                 : fail(WEIR_INVALID,
                        "the interface is down, or has no address other than a link-local one");
}

static address_part_t without_brackets(const char *host, size_t length)
{
    bool brackets = length >= 2 && host[0] == '[' && host[length - 1] == ']';
    address_part_t name;
    snprintf(name.text, sizeof name.text, "%.*s", (int)length - 2 * brackets, host + brackets);
    return name;
}

void inet_unmap(inet_t *address)
{
    if (is_v4(address) || !IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr))
        return;
    inet_t plain = {.v4 = {.sin_family = AF_INET, .sin_port = address->v6.sin6_port}};
    memcpy(&plain.v4.sin_addr, &address->v6.sin6_addr.s6_addr[12], sizeof plain.v4.sin_addr);
    *address = plain;
}

static weir_status_t resolve(const char *name, inet_t *address)
{
    struct addrinfo *found;
    int code = getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (code != 0)
        return fail(WEIR_INVALID, "no such interface, address or host (%s)", gai_strerror(code));
    const struct addrinfo *best = found;
    for (const struct addrinfo *other = found; other; other = other->ai_next)
        if (other->ai_family == AF_INET && best->ai_family != AF_INET)
            best = other;
    /* NOLINTNEXTLINE(*.NullDereference) */
    memcpy(address, best->ai_addr, MIN(best->ai_addrlen, sizeof *address));
    freeaddrinfo(found);
    inet_unmap(address);
    return WEIR_OK;
}

/* Such an address means nothing without its interface, whose name on a peer is not known here. */
static weir_status_t find_address(const char *listen, inet_t *address)
{
    TRY(resolve(without_brackets(listen, strlen(listen)).text, address));
    if (is_link_local(address))
        return fail(WEIR_INVALID, "peers could not dial a link-local address; give the interface a "
                                  "global or a unique local (fd00::/8) one");
    return WEIR_OK;
}

static bool in_batch_job(void)
{
    static const char *const names[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = getenv(names[i]);
        if (value && *value)
            return true;
    }
    return false;
}

weir_status_t inet_choose(const char *listen, inet_t *address)
{
    *address = loopback();
    if (!listen && !in_batch_job())
        return WEIR_OK;
    if (!listen || strcasecmp(listen, "all") == 0) {
        *address = (inet_t){.v6.sin6_family = socket_check(AF_INET6) ? AF_INET : AF_INET6};
        return WEIR_OK;
    }
    return status_context(if_nametoindex(listen) ? find_interface(listen, address)
                                                 : find_address(listen, address),
                          "listen='%s'", listen);
}

weir_status_t inet_choose_interface(const char *listen, unsigned *interface)
{
    if ((*interface = listen ? if_nametoindex(listen) : 0))
        return WEIR_OK;
    inet_t wanted = {0};
    TRY(inet_choose(listen, &wanted));
    if (is_wildcard(&wanted))
        return WEIR_OK;
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return fail_errno("cannot list the network interfaces");
    inet_t address;
    for (const struct ifaddrs *entry = all; entry && !*interface; entry = entry->ifa_next)
        if (interface_address(entry, wanted.any.sa_family, &address) &&
            memcmp(&address.any, &wanted.any, inet_size(&wanted)) == 0)
            *interface = if_nametoindex(entry->ifa_name);
    freeifaddrs(all);
    return *interface ? WEIR_OK
                      : fail(WEIR_INVALID, "listen='%s' is on no interface that is up",
                             listen ? listen : "127.0.0.1");
}

static void add_route(const inet_t *address, uint16_t port, char *routes, size_t capacity)
{
    char host[INET6_ADDRSTRLEN];
    inet_ntop(address->any.sa_family,
              is_v4(address) ? (const void *)&address->v4.sin_addr : &address->v6.sin6_addr, host,
              sizeof host);
    size_t used = strlen(routes);
    int length = snprintf(routes + used, capacity - used, is_v4(address) ? "%s%s:%u" : "%s[%s]:%u",
                          used ? "," : "", host, port);
    if ((size_t)length >= capacity - used)
        routes[used] = '\0';
}

weir_status_t inet_routes(const inet_t *bound, char *routes, size_t capacity)
{
    uint16_t port = inet_port(bound);
    inet_t address = is_wildcard(bound) ? loopback() : *bound;
    *routes = '\0';
    add_route(&address, port, routes, capacity);
    if (!is_wildcard(bound))
        return WEIR_OK;

    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return fail_errno("cannot list the network interfaces");
    for (int pass = 0; pass < (is_v4(bound) ? 1 : 2); pass++)
        for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next)
            if (interface_address(entry, pass ? AF_INET6 : AF_INET, &address) &&
                !inet_is_loopback(&address))
                add_route(&address, port, routes, capacity);
    freeifaddrs(all);
    return WEIR_OK;
}

address_part_t inet_route_host(const char *route)
{
    const char *colon = strrchr(route, ':');
    return without_brackets(route, colon ? (size_t)(colon - route) : 0);
}

weir_status_t inet_parse_route(const char *route, inet_t *address)
{
    const char *colon = strrchr(route, ':');
    char *end = NULL;
    unsigned long port = colon ? strtoul(colon + 1, &end, 10) : 0;
    if (port == 0 || port > UINT16_MAX || *end || (*route != '[' && strchr(route, ':') != colon))
        return fail(WEIR_INVALID, "expected HOST:PORT, or [ADDRESS]:PORT for IPv6");
    TRY(resolve(inet_route_host(route).text, address));
    if (is_link_local(address) && address->v6.sin6_scope_id == 0)
        return fail(WEIR_INVALID,
                    "a link-local address needs its interface, as in [fe80::1%%eth0]");
    inet_set_port(address, (uint16_t)port);
    return WEIR_OK;
}
