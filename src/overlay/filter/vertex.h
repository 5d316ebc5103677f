/* What a filter is, and what it has to work with. */
#ifndef WEIR_OVERLAY_VERTEX_H
#define WEIR_OVERLAY_VERTEX_H

#include <stdlib.h>

#include <weir/filter.h>

#include "overlay/filter/plan.h"
#include "overlay/filter/spec.h"

typedef struct vertex vertex_t;

typedef enum role {
    FORWARDS, /* puts out the packets that it was given, or one by one what it makes of them */
    REDUCES,  /* merges its own results from below; what follows it runs at the root */
    AT_ROOT
} role_t;

typedef struct filter {
    const char *name;
    const char *usage; /* of the parameters, as "(size[,ms])" */
    size_t fewest, most;
    role_t role;
    waves_t waves;
    size_t state_size;

    /* Any may be NULL. close() is called only after open() succeeded. */
    weir_status_t (*open)(vertex_t *vertex, const spec_t *spec);
    /* The set is not empty, and what is in it afterwards goes on. After a failure it holds only
     * packets that may be freed. */
    weir_status_t (*run)(vertex_t *vertex, bundle_t *set);
    /* For a filter that holds packets: passes on those that are due. */
    weir_status_t (*release)(vertex_t *vertex);
    void (*close)(vertex_t *vertex);
} filter_t;

struct vertex {
    graph_t *graph;
    char *name;
    const filter_t *filter;
    const weir_filter_t *user; /* NULL if it is built in */
    void *state;               /* zeros at first */
    role_t role;               /* open() may change it */
    uint8_t exit;
    double deadline;

    vertices_t next, previous;
    vertices_t path;     /* those that every way here leads through, and itself */
    vertices_t holders;  /* those that can hold packets, on any way here */
    vertices_t joins;    /* those that wait for this one as their fork */
    bool waits_for_fork; /* it runs once, on all that its predecessors made of a set there */
    bundle_t inbox;
    bundle_t made; /* unless run() leaves it empty, this goes on in place of the set */

    double quiet_until;
    uint64_t unlogged;
};

struct graph {
    bool upstream, may_hold, has_users;
    size_t result_max;
    vertices_t below_root; /* those that run at every daemon; they form a tree */
    vertices_t exits;      /* those that a packet from another daemon can have left */
    turn_t turn;
    bundle_t *out;
    ids_t senders; /* scratch */
    unsigned count;
    vertex_t vertices[];
};

/* For each filter that holds packets. */
enum { HELD_BYTES_MAX = 64 << 20, MOST_HELD_TAGS = 1024 };

static inline size_t footprint(const packet_t *packet)
{
    return sizeof *packet + packet->from.range_count * sizeof *packet->from.ranges + packet->size;
}

/* Puts what came to a join in the order of its predecessors. */
weir_status_t sort_by_exit(bundle_t *set);

/* Sends a set on to the vertex's successors, and leaves it empty even on failure. */
weir_status_t vertex_pass(vertex_t *vertex, bundle_t *set);

/* Whether the packet has yet to go through the vertex, here or at any other daemon. */
static inline bool is_new_to(const vertex_t *vertex, const packet_t *packet)
{
    return packet->exit < vertex->exit;
}

/* Logs, though not often, that what `from` sent is missing from a result. */
void vertex_complain(vertex_t *vertex, weir_tree_set_t from, const char *why);

/* Drops and logs the packets for which `fault` has a reason. */
static inline void vertex_sift(vertex_t *vertex, bundle_t *set,
                               const char *(*fault)(const vertex_t *, const packet_t *))
{
    size_t kept = 0;
    for (size_t i = 0; i < set->count; i++) {
        packet_t *packet = set->items[i];
        const char *why = fault(vertex, packet);
        if (why) {
            vertex_complain(vertex, packet->from, why);
            free(packet);
        } else {
            set->items[kept++] = packet;
        }
    }
    set->count = kept;
}

#define DAMAGED_PARTIAL "a daemon's partial result is damaged"
#define OVER_RESULT_MAX "the result would be over the limit for a buffer, 256 MiB"

/* What a result says of its inputs. */
typedef struct label {
    uint32_t tag; /* the least */
    uint64_t weight;
    weir_tree_set_t from; /* in the graph's scratch */
} label_t;

/* Passes over an input that is NULL. */
weir_status_t vertex_label(vertex_t *vertex, packet_t *const *inputs, size_t count, label_t *label);

/* Adds a packet with unset data to vertex->made. */
weir_status_t vertex_make(vertex_t *vertex, label_t label, size_t size, void **data);

#endif
