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
    return family == AF_INET || !IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr);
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
    return found ? WEIR_OK : fail(WEIR_INVALID, "the interface is down, or has no address");
}

/* `host` has `length` bytes, and may be in brackets. */
static weir_status_t resolve(const char *host, size_t length, inet_t *address)
{
    bool brackets = length >= 2 && host[0] == '[' && host[length - 1] == ']';
    char name[NI_MAXHOST];
    snprintf(name, sizeof name, "%.*s", (int)length - 2 * brackets, host + brackets);
    struct addrinfo *found;
    int code = getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (code != 0)
        return fail(WEIR_INVALID, "no such interface, address or host (%s)", gai_strerror(code));
    const struct addrinfo *best = found;
    for (const struct addrinfo *other = found; other; other = other->ai_next)
        if (other->ai_family == AF_INET && best->ai_family != AF_INET)
            best = other;
    memcpy(address, best->ai_addr, MIN(best->ai_addrlen, sizeof *address));
    freeaddrinfo(found);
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
                                                 : resolve(listen, strlen(listen), address),
                          "listen='%s'", listen);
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
    uint16_t port = ntohs(is_v4(bound) ? bound->v4.sin_port : bound->v6.sin6_port);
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

weir_status_t inet_parse_route(const char *route, inet_t *address)
{
    const char *colon = strrchr(route, ':');
    char *end = NULL;
    unsigned long port = colon ? strtoul(colon + 1, &end, 10) : 0;
    if (port == 0 || port > UINT16_MAX || *end)
        return fail(WEIR_INVALID, "expected HOST:PORT");
    TRY(resolve(route, (size_t)(colon - route), address));
    inet_set_port(address, (uint16_t)port);
    return WEIR_OK;
}
