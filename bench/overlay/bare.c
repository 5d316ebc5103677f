/* The machine's limits, with no protocol.
 *
 *   overlay-bare single WAVES     a word to each of 16 processes and back, on blocking TCP sockets
 *   overlay-bare spawn COUNT      starts `true` so many times at once, and waits for them */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "waves.h"

static int without_delay(int socket)
{
    checked(setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), "setsockopt");
    return socket;
}

static void be_leaf(const struct sockaddr_in *address, uint64_t leaf)
{
    int link = without_delay((int)checked(socket(AF_INET, SOCK_STREAM, 0), "socket"));
    checked(connect(link, (const struct sockaddr *)address, sizeof *address), "connect");
    for (uint64_t wave; recv(link, &wave, 8, MSG_WAITALL) == 8 && wave != UINT64_MAX;)
        checked(write(link, &(uint64_t){part_of(leaf, wave)}, 8), "write");
    _exit(0);
}

static void run(const int *links, uint64_t waves)
{
    for (uint64_t wave = 0; wave < waves; wave++) {
        uint64_t sum = 0, part = 0;
        for (int i = 0; i < LEAVES; i++)
            checked(write(links[i], &wave, 8), "write");
        for (int i = 0; i < LEAVES; i++, sum += part)
            checked(recv(links[i], &part, 8, MSG_WAITALL), "recv");
        expect(sum, sum_of(wave));
    }
}

static void time_waves(uint64_t waves)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = (int)checked(socket(AF_INET, SOCK_STREAM, 0), "socket"), links[LEAVES];
    checked(bind(listener, (struct sockaddr *)&address, sizeof address), "bind");
    checked(listen(listener, LEAVES), "listen");
    checked(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}),
            "name");
    meter_t meter = {0};
    for (uint64_t leaf = 0; leaf < LEAVES; leaf++)
        if ((meter.processes[meter.count++] = (pid_t)checked(fork(), "fork")) == 0)
            be_leaf(&address, leaf);
    for (int i = 0; i < LEAVES; i++)
        links[i] = without_delay((int)checked(accept(listener, NULL, NULL), "accept"));
    run(links, waves / 4);
    meter_read(&meter);
    run(links, waves);
    meter_read(&meter);
    meter_print(&meter, waves);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: single WAVES, or spawn COUNT");
    if (strcmp(argv[1], "single") == 0) {
        time_waves(number(argv[2]));
        return 0;
    }
    pid_t child;
    for (uint64_t i = 0; i < number(argv[2]); i++)
        expect(
            (uint64_t)posix_spawnp(&child, "true", NULL, NULL, (char *[]){"true", NULL}, environ),
            0);
    for (int status; wait(&status) > 0;)
        expect((uint64_t)status, 0);
    return 0;
}
