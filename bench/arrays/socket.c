/* The limit over TCP: one blocking loopback socket, from the writer's array into the reader's. */
#include <netinet/in.h>
#include <sys/socket.h>

#include "contender.h"

static struct sockaddr_in address = {.sin_family = AF_INET};
static int listener, link_to_peer;

static void prepare(const job_t *job)
{
    (void)job;
    socklen_t size = sizeof address;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    listener = (int)checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
    checked(bind(listener, (struct sockaddr *)&address, size), "bind");
    checked(listen(listener, 1), "listen");
    checked(getsockname(listener, (struct sockaddr *)&address, &size), "getsockname");
}

static void open_writer(const job_t *job)
{
    (void)job;
    link_to_peer = (int)checked(accept(listener, NULL, NULL), "accept");
}

static void write_step(const job_t *job, const double *values)
{
    for (size_t done = 0; done < job->step_bytes;)
        done += (size_t)checked(
            send(link_to_peer, (const char *)values + done, job->step_bytes - done, 0), "send");
}

static void open_reader(const job_t *job)
{
    (void)job;
    link_to_peer = (int)checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
    checked(connect(link_to_peer, (struct sockaddr *)&address, sizeof address), "connect");
}

static const double *read_step(const job_t *job, double *buffer)
{
    if ((size_t)checked(recv(link_to_peer, buffer, job->step_bytes, MSG_WAITALL), "recv") !=
        job->step_bytes)
        errx(1, "the writer stopped within a step");
    return buffer;
}

const contender_t contender = {
    .prepare = prepare,
    .open_writer = open_writer,
    .write = write_step,
    .open_reader = open_reader,
    .read = read_step,
};
