/* A session's file: its settings, and a tree for each domain. */
#ifndef WEIR_OVERLAY_SETUP_H
#define WEIR_OVERLAY_SETUP_H

#include "overlay/setup/charter.h"

typedef struct domain {
    domain_settings_t settings;
    ARRAY_OF(place_t) places; /* depth first */
    uint32_t leaf_count;
} domain_t;

/* It must be freed even after a failure. */
typedef struct setup {
    session_settings_t session;
    ARRAY_OF(domain_t) domains;
    scratch_t memory;
} setup_t;

/* Refuses by name, and with the line, whatever would not work. */
weir_status_t setup_read(const char *path, setup_t *setup);

/* One domain on this host, with so many leaves, and as few other daemons as `fanout` allows. */
weir_status_t setup_local(const char *name, uint32_t leaves, uint32_t fanout, setup_t *setup);

void setup_free(setup_t *setup);

/* Adds the places of a tree over `count` hosts, filled level by level. The last fan-out repeats,
 * and a level that is not full is spread evenly over the one above. The hosts are not copied. */
weir_status_t domain_plant(domain_t *domain, const char *const *hosts, size_t count,
                           const uint32_t *fanouts, size_t fanout_count);

/* Appends the trees, and the ring if there is one, as a DOT graph with no zero byte. That of one
 * domain can be read back as its topology. */
void setup_print_dot(const setup_t *setup, weir_buffer_t *out);

/* The charter of domains.items[domain].places.items[place], with the secret from the session's file
 * or else a random one. Of the others it lists those that have a fixed port. It points into the
 * setup, and must be freed even after a failure. */
weir_status_t setup_charter(const setup_t *setup, size_t domain, size_t place, charter_t *charter);

#endif
