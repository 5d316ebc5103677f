#include "raw.h"

#include <arpa/inet.h>
#include <errno.h>
#include <openssl/hmac.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static const unsigned char own_nonce[32] = {1, 2, 3};

static int connect_to(const void *address, size_t size)
{
    int made = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    REQUIRE(made >= 0 && connect(made, address, (socklen_t)size) == 0);
    return made;
}

static int dial_shm(const char *address)
{
    struct sockaddr_un local = {.sun_family = AF_UNIX};
    const char *route = strstr(address, "shm=");
    REQUIRE(route && sscanf(route, "shm=%100[^;]", local.sun_path + 1) == 1);
    return connect_to(&local, sizeof local.sun_family + 1 + strlen(local.sun_path + 1));
}

static int dial_tcp(const char *address)
{
    char field[64];
    snprintf(field, sizeof field, "%s=127.0.0.1:", transport);
    const char *route = strstr(address, field);
    REQUIRE(route);
    struct sockaddr_in loopback = {.sin_family = AF_INET,
                                   .sin_port = htons(strtoul(route + strlen(field), NULL, 10)),
                                   .sin_addr = {htonl(INADDR_LOOPBACK)}};
    return connect_to(&loopback, sizeof loopback);
}

raw_t raw_dial(const char *address, weir_endpoint_t *driven)
{
    int socket = strcmp(transport, "shm") == 0 ? dial_shm(address) : dial_tcp(address);
    return (raw_t){.socket = socket, .descriptor = -1, .driven = driven};
}

void raw_close(raw_t *raw)
{
    close(raw->socket);
    if (raw->descriptor >= 0)
        close(raw->descriptor);
}

static void await_socket(raw_t *raw, short events)
{
    struct pollfd watched[] = {{.fd = raw->socket, .events = events}, {.fd = -1, .events = POLLIN}};
    if (raw->driven) {
        weir_endpoint_progress(raw->driven);
        watched[1].fd = weir_endpoint_descriptor(raw->driven);
    }
    REQUIRE(poll(watched, 2, (int)PATIENCE * 1000) != 0);
}

bool raw_write(raw_t *raw, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent =
            send(raw->socket, (const char *)data + done, size - done, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent >= 0)
            done += (size_t)sent;
        else if (errno == EAGAIN)
            await_socket(raw, POLLOUT);
        else
            return false;
    }
    return true;
}

void raw_header(raw_t *raw, unsigned type, uint32_t size)
{
    raw_write(raw, (uint32_t[]){size, type}, 8);
}

void raw_frame(raw_t *raw, unsigned type, const void *body, size_t size)
{
    raw_header(raw, type, (uint32_t)size);
    raw_write(raw, body, size);
}

static ssize_t receive_some(raw_t *raw, void *data, size_t size)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr message = {.msg_iov = &(struct iovec){data, size},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t got = recvmsg(raw->socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (got > 0 && CMSG_FIRSTHDR(&message)) {
        if (raw->descriptor >= 0)
            close(raw->descriptor);
        memcpy(&raw->descriptor, CMSG_DATA((struct cmsghdr *)control), sizeof(int));
    }
    return got;
}

static bool read_all(raw_t *raw, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = receive_some(raw, (char *)data + done, size - done);
        if (got > 0)
            done += (size_t)got;
        else if (got < 0 && errno == EAGAIN)
            await_socket(raw, POLLIN);
        else
            return false;
    }
    return true;
}

weir_bytes_t raw_expect(raw_t *raw, frame_type_t type)
{
    uint32_t header[2] = {0};
    do
        REQUIRE(read_all(raw, header, sizeof header) && header[0] <= sizeof raw->body &&
                read_all(raw, raw->body, header[0]));
    while ((uint8_t)header[1] != type);
    return (weir_bytes_t){raw->body, header[0]};
}

void raw_expect_end(raw_t *raw)
{
    while (read_all(raw, raw->body, sizeof raw->body))
        continue;
}

void raw_hello(raw_t *raw, uint32_t version)
{
    unsigned char hello[48] = {'W', 'E', 'I', 'R'};
    memcpy(hello + 4, &version, 4);
    memcpy(hello + 16, own_nonce, 32);
    raw_frame(raw, FRAME_HELLO, hello, sizeof hello);
}

void raw_prove(raw_t *raw, const weir_secret_t *secret)
{
    raw_hello(raw, 1);
    REQUIRE(raw_expect(raw, FRAME_HELLO).size >= 48 && memcmp(raw->body, "WEIR\1\0\0", 8) == 0);
    unsigned char text[1 + 8 + 32 + 32] = {'D'};
    memcpy(text + 1, raw->body + 8, 8);
    memcpy(text + 9, own_nonce, 32);
    memcpy(text + 41, raw->body + 16, 32);
    unsigned char proof[32];
    REQUIRE(HMAC(EVP_sha256(), secret->bytes, 32, text, sizeof text, proof, NULL));
    raw_frame(raw, FRAME_PROOF, proof, sizeof proof);
}

void raw_open(raw_t *raw, const weir_secret_t *secret)
{
    raw_prove(raw, secret);
    weir_buffer_t introduction = {0};
    weir_buffer_f64(&introduction, WEIR_FOREVER);
    weir_buffer_u64(&introduction, 1 << 20);
    weir_buffer_u64(&introduction, 1 << 20);
    weir_buffer_text(&introduction, "a raw peer");
    weir_buffer_bytes(&introduction, "", 0);
    raw_frame(raw, FRAME_CONNECT, introduction.data, introduction.size);
    weir_buffer_free(&introduction);
    raw_expect(raw, FRAME_ACCEPT);
}

unsigned char *raw_start_ring(raw_t *raw)
{
    for (int i = 0; i < 4; i++)
        raw_frame(raw, FRAME_MESSAGE, "", 0);
    raw_expect(raw, FRAME_RING_OFFER);
    unsigned char *memory = mmap(NULL, RAW_RING_HEAD + RAW_RING_SIZE, PROT_READ | PROT_WRITE,
                                 MAP_SHARED, raw->descriptor, 0);
    REQUIRE(memory != MAP_FAILED);
    raw_frame(raw, FRAME_RING_START, "", 0);
    return memory + RAW_RING_HEAD;
}

void raw_unmap_ring(unsigned char *records)
{
    munmap(records - RAW_RING_HEAD, RAW_RING_HEAD + RAW_RING_SIZE);
}
