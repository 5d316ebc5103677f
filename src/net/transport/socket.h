/* The built-in transports, and the socket calls that they share. */
#ifndef WEIR_NET_TRANSPORT_SOCKET_H
#define WEIR_NET_TRANSPORT_SOCKET_H

#include <sys/socket.h>

#include <weir/transport.h>

extern const weir_transport_t shm_transport, tcp_transport;

/* Fails with WEIR_UNSUPPORTED if the system has no such sockets. */
weir_status_t socket_open(int family, int *socket);
weir_status_t socket_check(int family);
/* Sets an option that is an int. */
bool socket_set(int socket, int level, int name, int value);

/* Starts to connect a new socket. */
weir_status_t socket_dial(const struct sockaddr *address, socklen_t size, int *socket);

/* The failure for a connection that could not be made, from errno. */
weir_status_t socket_dial_failure(void);

ssize_t socket_send(weir_link_t *link, const struct iovec *parts, size_t count, bool more,
                    int descriptor);
ssize_t socket_send_file(weir_link_t *link, int file, uint64_t offset, size_t size);

#endif
