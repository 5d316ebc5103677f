/* The end of `weir perf` that answers. */
#ifndef WEIR_CLI_PERF_SERVER_H
#define WEIR_CLI_PERF_SERVER_H

#include <sys/types.h>

#include <weir/net.h>

/* Serves clients that have the contact file, until an interrupt. */
weir_status_t server_run(weir_endpoint_options_t options, const char *path);

/* Forks a server, on `cpu` unless that is negative, which ends with this process at the latest.
 * *child is for server_stop(), even after a failure. */
weir_status_t server_spawn(weir_endpoint_options_t options, int cpu, pid_t *child,
                           weir_contact_t *contact);
void server_stop(pid_t child);

/* Keeps this process on `cpu`, unless that is negative. */
weir_status_t pin_to(int cpu);

#endif
