/* What the files that make a setup share. */
#ifndef WEIR_OVERLAY_SETUP_PARTS_H
#define WEIR_OVERLAY_SETUP_PARTS_H

#include <weir/launch.h>

#include "overlay/setup/keys.h"
#include "overlay/setup/setup.h"

enum { MOST_DAEMONS = WEIR_HOSTS_MAX }; /* in a domain */

/* A daemon, in an array that is breadth first. */
typedef struct sprout {
    const char *host;
    uint32_t parent;
} sprout_t;

/* Sets the domain's places. `count` is at least 1. */
weir_status_t domain_arrange(domain_t *domain, const sprout_t *sprouts, size_t count);

/* The same, from a DOT file or a list of hosts. */
weir_status_t domain_read_topology(domain_t *domain, const char *path, scratch_t *memory);
weir_status_t domain_read_hosts(domain_t *domain, const char *hosts, const uint32_t *fanouts,
                                size_t fanout_count, scratch_t *memory);

/* NULL gives the default. */
weir_status_t fanouts_read(const char *text, uint32_t fanouts[MOST_LEVELS], size_t *count);

/* Goes by the name alone, and asks no name server. */
bool host_is_this_one(const char *host);

/* Gives each daemon of the domains that have a fixed port its block. */
weir_status_t setup_allot_ports(setup_t *setup);

/* From the session's file, or else a random one. */
weir_status_t setup_secret(const session_settings_t *session, weir_secret_t *secret);

#endif
