/* Two network namespaces that stand for two hosts, joined by a cable. */
#ifndef WEIR_TESTS_HOSTS_H
#define WEIR_TESTS_HOSTS_H

#include "support/checks.h"

enum { NEAR, FAR };

/* First thing in main(): without the privilege, runs the program again under `unshare -rn`. */
void become_network_owner(char **arguments);

/* Makes both anew, or skips the test. The cable is eth0 on each, with 192.0.2.1 and fd00::1 on
 * NEAR, and 192.0.2.2 and fd00::2 on FAR. This thread is left on NEAR. */
void make_hosts(void);

/* Moves this thread, and so the sockets, threads and processes that it then makes. */
void go_to(int host);

/* Runs a command on this thread's host, and requires that it succeeds. $FAR names that host. */
void shell(const char *command);

#endif
