#include "support/etcd.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <unistd.h>

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

/* Bound but not listening, the sockets keep the ports from other tests until the next choice. etcd
 * sets the same option, and so can have them. */
static void choose_ports(etcd_t *etcd)
{
    int *ports[] = {&etcd->port, &etcd->peer_port};
    static int fds[2] = {-1, -1};
    for (int i = 0; i < 2; i++) {
        struct sockaddr_in address = loopback(0);
        socklen_t size = sizeof address;
        if (fds[i] >= 0)
            close(fds[i]);
        REQUIRE((fds[i] = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) >= 0);
        REQUIRE(setsockopt(fds[i], SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0);
        REQUIRE(bind(fds[i], (struct sockaddr *)&address, size) == 0);
        REQUIRE(getsockname(fds[i], (struct sockaddr *)&address, &size) == 0);
        *ports[i] = ntohs(address.sin_port);
    }
}

static bool is_listening(int port)
{
    struct sockaddr_in address = loopback(port);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(fd >= 0);
    bool listening = connect(fd, (struct sockaddr *)&address, sizeof address) == 0;
    close(fd);
    return listening;
}

static void run_etcd(void *argument)
{
    const etcd_t *etcd = argument;
    char client[40], peer[40], cluster[60], data[40];
    snprintf(client, sizeof client, "%s://127.0.0.1:%d", etcd->key ? "https" : "http", etcd->port);
    snprintf(peer, sizeof peer, "http://127.0.0.1:%d", etcd->peer_port);
    snprintf(cluster, sizeof cluster, "default=%s", peer);
    snprintf(data, sizeof data, "etcd-%d", etcd->port);
    REQUIRE(freopen("etcd.log", "a", stderr) && freopen("etcd.log", "a", stdout));
    clearenv(); /* no proxy, and no ETCD_ setting of the user's */
    if (etcd->key) {
        setenv("ETCD_CERT_FILE", etcd->certificate, 1);
        setenv("ETCD_KEY_FILE", etcd->key, 1);
        setenv("ETCD_TRUSTED_CA_FILE", etcd->certificate, 1);
        setenv("ETCD_CLIENT_CERT_AUTH", "true", 1);
    }
    execl("/usr/bin/etcd", "etcd", "--data-dir", data, "--listen-client-urls", client,
          "--advertise-client-urls", client, "--listen-peer-urls", peer,
          "--initial-advertise-peer-urls", peer, "--initial-cluster", cluster,
          "--heartbeat-interval=10", "--election-timeout=50", NULL);
    fail_msg("cannot run etcd");
}

void etcd_start(etcd_t *etcd)
{
    if (access("/usr/bin/etcd", X_OK) != 0)
        skip_without("etcd-server");
    if (!etcd->port)
        choose_ports(etcd);
    snprintf(etcd->location, sizeof etcd->location, "etcd://127.0.0.1:%d", etcd->port);
    etcd->process = spawn(run_etcd, etcd);
    AWAIT(is_listening(etcd->port));
}
