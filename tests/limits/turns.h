/* Simulated ranks, which take turns on the calling thread. */
#ifndef WEIR_TESTS_LIMITS_TURNS_H
#define WEIR_TESTS_LIMITS_TURNS_H

#include <weir/base.h>

/* Returns when all have. They must wait for nothing but each other. */
void run_in_turns(int ranks, void (*run)(weir_group_t group, int rank, int ranks));

#endif
