/* What a step, or a file's remark, tells readers about a writer whose destinations have changed. */
#ifndef WEIR_ARRAY_ROUTE_H
#define WEIR_ARRAY_ROUTE_H

#include "base/support.h"

typedef enum route_kind {
    ROUTE_HERE,      /* an ordinary step */
    ROUTE_ELSEWHERE, /* this one step is step `index` of the file `name` */
    ROUTE_MOVED,     /* the steps go on from step `index` of `name` */
    ROUTE_REOPENS,   /* the writer is about to open this file again */
    ROUTE_KINDS
} route_kind_t;

typedef struct route {
    uint64_t leg; /* random, and shared by the steps between two switches; 0 before the first */
    route_kind_t kind;
    uint64_t index;
    const char *name;
    const char *writer; /* its process */
} route_t;

void route_encode(const route_t *route, weir_buffer_t *out);

/* The route points into the cursor's bytes. A malformed one fails the cursor. */
route_t route_decode(weir_cursor_t *in);

#endif
