#ifndef WEIR_TESTS_SEEDS_H
#define WEIR_TESTS_SEEDS_H

#include <stdlib.h>

#include "world.h"

/* $SEED is the first, and $SEEDS how many there are: by default one if $SEED is set. */
static inline void for_each_seed(uint64_t usual, void (*run)(world_t *world))
{
    const char *many = getenv("SEEDS"), *one = getenv("SEED");
    uint64_t first = one ? strtoull(one, NULL, 10) : 0;
    uint64_t end = first + (many ? strtoull(many, NULL, 10) : one ? 1 : usual);
    for (uint64_t seed = first; seed < end; seed++) {
        if (many)
            printf("seed %llu\n", (unsigned long long)seed);
        run(&(world_t){.seed = seed, .has_workers = seed % 3 == 1});
    }
}

#endif
