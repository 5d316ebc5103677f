/* The overlay's real nodes and members, on a simulated clock and network. A seed decides every
 * delay, so a run can be repeated. */
#ifndef WEIR_TESTS_WORLD_H
#define WEIR_TESTS_WORLD_H

#include "overlay/member/member.h"
#include "overlay/node/node.h"
#include "overlay/setup/setup.h"

#include "support/harness.h"

#define TIMEOUT 2.0
#define GRACE 0.5

typedef struct world world_t;
typedef struct wire wire_t;

typedef struct actor {
    driver_t driver;
    world_t *world;
    machine_t *machine; /* NULL once it is dead */
    node_t *node;       /* one of these two */
    member_t *member;
    char address[12];
    bool is_cut_off; /* from those that are not */
    ARRAY_OF(wire_t *) wires;
    double alarm;
    uint64_t records, bytes; /* that it has received */
    uint64_t jobs;
    uint64_t to_grant, to_refuse; /* so many of its allocations succeed, and then so many fail */
    bool was_refused;

    bool is_leaf;
    acquaintance_t *lineage;
    void (*act)(struct actor *actor); /* a member's program, run after whatever happens to it */
    void *program;
} actor_t;

struct world {
    uint64_t seed;
    double now;
    double bandwidth; /* of each link, in bytes a second; 0 for no limit */
    bool has_workers; /* daemons run their graphs as jobs */
    ARRAY_OF(actor_t *) actors;
    size_t daemon_count; /* they come first */
    ARRAY_OF(struct event) events;
    uint64_t serial;
    acquaintance_t managers[MOST_DOMAINS];
    uint32_t domain_count;
};

/* Adds a domain, as `hosts` and `fanout` make one. The last fan-out is followed by 0. */
void world_plant(world_t *world, size_t daemons, const uint32_t *fanouts);
actor_t *world_attach(world_t *world, const actor_t *daemon, weir_tree_role_t role,
                      void (*act)(actor_t *), void *program);
void world_kill(actor_t *actor);
/* Ends a member as a detach does. */
void world_dismiss(actor_t *actor);
/* Call after changing `is_cut_off`: the links that cross fall silent. */
void world_cut(world_t *world);
/* Runs a member's program, for a test that has given it something to do. */
void world_prod(actor_t *actor);

typedef enum way { UPSTREAM, DOWNSTREAM } way_t;

/* Proposes the graph "SRC -> `filters` SNK", so each filter is followed by its arrow. */
void propose_graph(subscription_t *stream, const char *filters, way_t way, uint64_t quorum);

/* For the allocator of a test that sets `to_refuse`. */
bool world_refuses_allocation(void);

void world_run(world_t *world, double seconds);
/* Fails the test if that takes a simulated minute. */
#define RUN_UNTIL(world, condition)                                                                \
    for (double limit = (world)->now + 60; !(condition); world_run(world, 0.002))                  \
    REQUIRE((world)->now < limit && #condition)

void world_free(world_t *world);

#endif
