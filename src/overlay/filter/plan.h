/* What a plan holds: vertices in an order in which every edge leads forward, SRC first and SNK
 * last. */
#ifndef WEIR_OVERLAY_PLAN_H
#define WEIR_OVERLAY_PLAN_H

#include "overlay/filter/graph.h"

enum { MOST_VERTICES = 64 };

/* A set of vertices, a bit for each. */
typedef uint64_t vertices_t;

static inline vertices_t only(unsigned vertex)
{
    return (vertices_t)1 << vertex;
}

/* Takes the lowest out of a set that is not empty. */
static inline unsigned take_lowest(vertices_t *set)
{
    unsigned vertex = (unsigned)__builtin_ctzll(*set);
    *set &= *set - 1;
    return vertex;
}

static inline bool are_several(vertices_t set)
{
    return (set & (set - 1)) != 0;
}

typedef struct planned {
    const char *name;
    const char *filter; /* as typed, with its parameters; "" for SRC and SNK */
    vertices_t next;
} planned_t;

typedef struct plan {
    bool upstream;
    waves_t waves;
    unsigned count;
    planned_t vertices[MOST_VERTICES];
} plan_t;

void plan_encode(const plan_t *plan, weir_buffer_t *out);
/* Checks the shape, and not the filters. The texts point into `bytes`. */
bool plan_decode(weir_bytes_t bytes, plan_t *plan);

/* Checks all that graph_open() does, except for users' filters. */
weir_status_t plan_check(const plan_t *plan);

#endif
