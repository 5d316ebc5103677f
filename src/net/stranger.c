/* Peers that have connected, but have yet to prove the secret. */
#include <netdb.h>
#include <stdio.h>
#include <sys/socket.h>

#include "net/connection.h"

short_text_t stranger_name(int socket)
{
    short_text_t name = {"an unknown peer"};
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[64];
    char port[8];
    struct ucred process;
    if (getpeername(socket, (struct sockaddr *)&address, &size) != 0)
        return name;
    if (address.ss_family == AF_UNIX) {
        if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &process, &(socklen_t){sizeof process}) ==
            0)
            snprintf(name.s, sizeof name.s, "an unknown peer (process %d of user %u)",
                     (int)process.pid, (unsigned)process.uid);
    } else if (getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                           NI_NUMERICHOST | NI_NUMERICSERV) == 0) {
        snprintf(name.s, sizeof name.s, "an unknown peer (%s, port %s)", host, port);
    }
    return name;
}

bool strangers_evict(weir_endpoint_t *endpoint)
{
    const double time_enough = 0.9; /* within the second for which a listener pauses */
    double now = clock_now();
    bool evicted = false;
    LIST_EACH (node, &endpoint->connections) {
        weir_connection_t *connection = CONTAINER_OF(node, weir_connection_t, node);
        if (connection->dialled || connection->state > CONNECTION_AWAITING_PROOF ||
            now - connection->handshake->started < time_enough)
            continue;
        connection_fail(connection,
                        fail(WEIR_TIMEOUT, "it proved no secret, and descriptors have run out"));
        evicted = true;
    }
    return evicted;
}
