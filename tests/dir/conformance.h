/* The promises that every kind of directory keeps. */
#ifndef WEIR_TESTS_DIR_CONFORMANCE_H
#define WEIR_TESTS_DIR_CONFORMANCE_H

#include "dir/cast.h"

typedef struct variant {
    /* Starts a directory in a child, and gives its location. */
    const char *(*start)(child_t *server);
    double short_lease;
    bool notices_death; /* of a member on its node, before the lease ends */
} variant_t;

int run_conformance(const variant_t *chosen);

#endif
