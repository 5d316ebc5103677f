#include "net/transport/socket.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/support.h"

weir_status_t socket_open(int family, int *opened)
{
    *opened = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*opened >= 0)
        return WEIR_OK;
    bool absent = errno == EAFNOSUPPORT;
    weir_status_t status = fail_errno("cannot make a socket");
    return absent ? WEIR_UNSUPPORTED : status;
}

weir_status_t socket_check(int family)
{
    int socket;
    TRY(socket_open(family, &socket));
    close(socket);
    return WEIR_OK;
}

bool socket_set(int socket, int level, int name, int value)
{
    return setsockopt(socket, level, name, &value, sizeof value) == 0;
}

weir_status_t socket_dial_failure(void)
{
    if (errno == ECONNREFUSED || errno == ECONNRESET)
        return fail(WEIR_NOT_FOUND, "nobody listens there");
    status_from_errno("no way through");
    return WEIR_PEER_LOST;
}

weir_status_t socket_dial(const struct sockaddr *address, socklen_t size, int *socket)
{
    TRY(socket_open(address->sa_family, socket));
    if (connect(*socket, address, size) == 0 || errno == EINPROGRESS)
        return WEIR_OK;
    weir_status_t status = socket_dial_failure();
    close(*socket);
    return status;
}

ssize_t socket_send(weir_link_t *link, const struct iovec *parts, size_t count, bool more,
                    int descriptor)
{
    int flags = MSG_NOSIGNAL | (more ? MSG_MORE : 0);
    if (count == 1 && descriptor < 0)
        return send(link->socket, parts->iov_base, parts->iov_len, flags);

    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptor)] = {0};
    struct msghdr message = {.msg_iov = (struct iovec *)parts, .msg_iovlen = count};
    if (descriptor >= 0) {
        message.msg_control = control;
        message.msg_controllen = sizeof control;
        struct cmsghdr *header = CMSG_FIRSTHDR(&message);
        header->cmsg_len = CMSG_LEN(sizeof descriptor);
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
    }
    return sendmsg(link->socket, &message, flags);
}

/* sendfile() has no MSG_NOSIGNAL, so SIGPIPE is blocked around it, and taken if it was raised. That
 * can happen after part of the bytes have gone. */
ssize_t socket_send_file(weir_link_t *link, int file, uint64_t offset, size_t size)
{
    sigset_t pipe;
    sigset_t before;
    sigemptyset(&pipe);
    sigaddset(&pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe, &before);
    off_t position = (off_t)offset;
    ssize_t sent = sendfile(link->socket, file, &position, size);
    int code = errno;
    if (sent < 0 ? code == EPIPE : (size_t)sent < size)
        sigtimedwait(&pipe, NULL, &(struct timespec){0});
    if (!sigismember(&before, SIGPIPE))
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = code;
    return sent;
}
