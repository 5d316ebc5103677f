#ifndef WEIR_TESTS_SEEDS_H
#define WEIR_TESTS_SEEDS_H

#include <stdlib.h>

#include "world.h"

/* $SEEDS runs more of them, and $SEED one. */
static inline void for_each_seed(uint64_t usual, void (*run)(world_t *world))
{
    const char *many = getenv("SEEDS"), *one = getenv("SEED");
    uint64_t first = one ? strtoull(one, NULL, 10) : 0;
    uint64_t end = one ? first + 1 : many ? strtoull(many, NULL, 10) : usual;
    for (uint64_t seed = first; seed < end; seed++) {
        if (many)
            printf("seed %llu\n", (unsigned long long)seed);
        run(&(world_t){.seed = seed, .has_workers = seed % 3 == 1});
    }
}

#endif
