/* A daemon's part in the protocol. docs/formats/overlay.md explains it. */
#ifndef WEIR_OVERLAY_NODE_H
#define WEIR_OVERLAY_NODE_H

#include "overlay/filter/graph.h"
#include "overlay/node/roster.h"
#include "overlay/protocol/seeker.h"
#include "overlay/protocol/table.h"

/* What it points to must outlast the node. */
typedef struct node_settings {
    acquaintance_t self;
    uint32_t rank;
    uint32_t heirs;      /* how many its domain has */
    uint32_t first_slot; /* above those of any earlier daemon in its place */
    double timeout, grace;
    const acquaintance_t *lineage; /* its parent first */
    size_t lineage_count;
    const acquaintance_t *known; /* heirs */
    size_t known_count;
    const filters_t *filters;
} node_settings_t;

/* Spaces out reports: the first goes at once, and a run of them ever more slowly. */
typedef struct pace {
    double began, next, gap;
} pace_t;

typedef struct node {
    machine_t machine;
    node_settings_t settings;
    seeker_t seeker;
    bool is_root;    /* it has looked for a parent, and found none */
    bool is_manager; /* it has no parent in its own domain, and is an heir */
    bool is_down;
    uint64_t parents;          /* that it has had */
    double unsure_until;       /* a root that had a parent may not yet have heard of every stream */
    char *obstacle;            /* why the last that it tried would not do, or NULL */
    bool was_met_with_silence; /* by the last that it lost */

    table_t peers;   /* below it, by serial */
    table_t streams; /* by key */
    table_t slots;   /* the next for each service */
    uint64_t serial; /* of the last peer or census */

    roster_t roster;
    uint64_t epoch; /* that it claimed as manager */
    uint64_t above; /* a bit for each domain between the root and its own */
    bool tell_parent, tell_peers;
    pace_t roster_pace;
    link_t *closing; /* from the last manager to the first, at the last */
    bool closing_is_up;
    uint32_t closing_domain;
    double closing_due;

    ids_t scratch;
} node_t;

/* Starts looking for its parent. It must be freed even if `machine.starved`. */
void node_start(node_t *node, const node_settings_t *settings, driver_t *driver);
/* Closes its links. The driver's threads must have stopped. */
void node_free(node_t *node);

/* Tells the whole session to end, and sets `is_down`. */
void node_bring_down(node_t *node);

/* Those attached here, but for the service with that key. */
uint64_t node_count_members(const node_t *node, uint64_t except);

/* The domain and order of its parent. False if it has none. */
bool node_parent(const node_t *node, uint32_t *domain, uint32_t *order);

#endif
