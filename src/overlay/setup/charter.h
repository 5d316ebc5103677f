/* What one daemon needs to know, and to pass on to those that it starts. */
#ifndef WEIR_OVERLAY_CHARTER_H
#define WEIR_OVERLAY_CHARTER_H

#include <weir/net.h>

#include "overlay/ids.h"

enum { MOST_HEIRS = 32, MOST_LANES = 8, MOST_POOL_THREADS = 64 };
enum { MOST_LEVELS = 64, SESSION_NAME_MAX = 64 };

/* The [session] section. Text that was not given is NULL, and paths are absolute, but for a
 * program that is to be found on $PATH. */
typedef struct session_settings {
    const char *name;
    const char *state;  /* the folder for contact files and logs; NULL: each host's usual one */
    const char *secret; /* a file that holds it; NULL: `weir tree up` makes one up */
    const char *group;
    double timeout, grace;
    bool launching;
    uint64_t store; /* the budget of the key-value space; 0: there is none */
    const char *directory;
    const char *tls_ca; /* if set, the ring uses TLS */
} session_settings_t;

/* A [domain NAME] section, but for its tree. Lists end with NULL, and may be NULL. */
typedef struct domain_settings {
    const char *name;
    const char *launcher;
    const char *const *launcher_command;
    const char *program; /* the weir command on its hosts; NULL: where the launching one is */
    const char *transport, *listen, *ring_listen;
    uint64_t port; /* 0: any */
    uint64_t heirs;
    const char *const *filters;
    uint64_t send_threads, receive_threads, filter_threads;
    const char *tls_certificate, *tls_key, *tls_name;
} domain_settings_t;

/* A daemon with a fixed port has one more than this: one for each lane, and the ring's. */
static inline unsigned lane_count(const domain_settings_t *domain)
{
    return (unsigned)MAX(1, MAX(domain->send_threads, domain->receive_threads));
}

/* A daemon's place in its domain's tree. */
typedef struct place {
    const char *host;
    uint32_t order;       /* breadth first, from the manager's 0. Those below `heirs` are heirs */
    uint32_t rank;        /* depth first: the leaves, and then the others */
    uint32_t descendants; /* which follow it, depth first, in an array of places */
    uint16_t port;        /* its first, or 0. The ring's is next, and then its other lanes' */
} place_t;

/* Another daemon, and where it listens. */
typedef struct acquaintance {
    uint32_t domain, order;
    const char *address;      /* for those of its own domain */
    const char *ring_address; /* for the others; "" unless it is an heir */
} acquaintance_t;

typedef struct charter {
    session_settings_t session;
    domain_settings_t domain;
    uint32_t domain_index, domain_count;
    const char *const *domain_names;
    uint32_t daemon_count; /* in the session */
    uint32_t leaf_count;   /* in its domain */
    bool is_transient;     /* it ends with its parent, and the manager with its first client */
    bool is_childless;     /* something else starts its children */
    weir_secret_t secret;
    ARRAY_OF(place_t) places;         /* its own, and then its descendants' */
    ARRAY_OF(acquaintance_t) lineage; /* its parent first */
    ARRAY_OF(acquaintance_t) heirs;   /* of any domain, as far as their addresses are known */
    scratch_t memory;
} charter_t;

/* The charter of the child at places.items[child], whose lineage starts with `parent`. */
void charter_encode_child(const charter_t *charter, size_t child, const acquaintance_t *parent,
                          weir_buffer_t *out);
void charter_encode(const charter_t *charter, weir_buffer_t *out);

/* Copies what it needs. Fails with WEIR_CORRUPT, or WEIR_UNSUPPORTED for another version. The
 * charter must be freed even after a failure. */
weir_status_t charter_decode(weir_bytes_t bytes, charter_t *charter);
void charter_free(charter_t *charter);

#endif
