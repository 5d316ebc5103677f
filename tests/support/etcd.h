/* A real etcd for a test, on loopback. Like any child, it ends with the test. */
#ifndef WEIR_TESTS_ETCD_H
#define WEIR_TESTS_ETCD_H

#include "support/checks.h"

/* The shortest lease that it grants, in seconds. */
#define ETCD_LEASE 1.0

typedef struct etcd {
    const char *certificate, *key; /* for TLS, which then requires the same of clients; or NULL */
    child_t process;
    int port, peer_port;
    char location[64];
} etcd_t;

/* Starts one, with its data in the working folder, and waits until it listens. Start from zeros;
 * the same struct again restarts it with its data. Skips the test if etcd is not installed. */
void etcd_start(etcd_t *etcd);

#endif
