/* One TCP connection over loopback, for the contenders that show its limit. */
#ifndef WEIR_BENCH_NETWORK_LOOPBACK_H
#define WEIR_BENCH_NETWORK_LOOPBACK_H

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <sys/socket.h>

#include "common.h"

/* On any free port. Call it before the two sides part. */
static inline int loopback_listen(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = (int)checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
    checked(bind(listener, (struct sockaddr *)&address, sizeof address), "bind");
    checked(listen(listener, 1), "listen");
    return listener;
}

static inline int loopback_join(int listener, bool accepts)
{
    struct sockaddr_in address;
    socklen_t size = sizeof address;
    checked(getsockname(listener, (struct sockaddr *)&address, &size), "getsockname");
    int line = accepts ? accept(listener, NULL, NULL) : socket(AF_INET, SOCK_STREAM, 0);
    checked(line, "accept or socket");
    if (!accepts)
        checked(connect(line, (struct sockaddr *)&address, size), "connect");
    checked(setsockopt(line, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), "TCP_NODELAY");
    return line;
}

/* All of `size`. With MSG_DONTWAIT among the flags, it polls. */
static inline void transmit(int line, void *data, size_t size, bool sending, int flags)
{
    for (char *next = data; size > 0;) {
        ssize_t moved = sending ? send(line, next, size, flags) : recv(line, next, size, flags);
        if (moved < 0 && errno == EAGAIN)
            continue;
        if (checked(moved, "the socket") == 0)
            errx(1, "the other side has gone");
        next += moved;
        size -= (size_t)moved;
    }
}

#endif
