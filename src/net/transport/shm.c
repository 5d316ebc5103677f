/* shm: a Unix socket in the abstract namespace, which passes memory as descriptors. Neither has a
 * name in any file system, so a killed process leaves nothing behind. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/support.h"
#include "net/transport/socket.h"

static weir_status_t shm_check(void)
{
    int memory = memfd_create("weir-check", MFD_CLOEXEC);
    if (memory < 0) {
        status_from_errno("cannot make shared memory");
        return WEIR_UNSUPPORTED;
    }
    close(memory);
    return socket_check(AF_UNIX);
}

static socklen_t abstract_address(const char *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = strnlen(name, sizeof address->sun_path - 1);
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

static weir_status_t shm_listen(const weir_endpoint_options_t *options, int *listener, char *routes,
                                size_t capacity)
{
    (void)options;
    uint64_t name;
    TRY(io_random(&name, sizeof name));
    snprintf(routes, capacity, "weir-%016" PRIx64, name);
    struct sockaddr_un address;
    socklen_t size = abstract_address(routes, &address);
    TRY(socket_open(AF_UNIX, listener));
    if (bind(*listener, (struct sockaddr *)&address, size) == 0 &&
        listen(*listener, SOMAXCONN) == 0)
        return WEIR_OK;
    weir_status_t status = fail_errno("cannot listen for local peers");
    close(*listener);
    return status;
}

static weir_status_t shm_dial(const char *route, bool nearby, int *socket)
{
    if (!nearby)
        return fail(WEIR_UNSUPPORTED, "shm does not reach another host or network namespace");
    struct sockaddr_un address;
    socklen_t size = abstract_address(route, &address);
    return socket_dial((struct sockaddr *)&address, size, socket);
}

static ssize_t shm_receive(weir_link_t *link, void *data, size_t size, int *descriptor)
{
    /* Room for exactly one, so that the kernel discards any more. */
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof *descriptor)];
    struct msghdr message = {.msg_iov = &(struct iovec){data, size},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = CMSG_LEN(sizeof *descriptor)};
    ssize_t got = recvmsg(link->socket, &message, MSG_CMSG_CLOEXEC);
    struct cmsghdr *header = got > 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS)
        memcpy(descriptor, CMSG_DATA(header), sizeof *descriptor);
    else if (got > 0 && (message.msg_flags & MSG_CTRUNC))
        *descriptor = -1;
    return got;
}

const weir_transport_t shm_transport = {
    .size = sizeof(weir_transport_t),
    .name = "shm",
    .shares_memory = true,
    .check = shm_check,
    .listen = shm_listen,
    .dial = shm_dial,
    .send = socket_send,
    .send_file = socket_send_file,
    .receive = shm_receive,
};
