/* Seeded kills and partitions, under a summing service. */
#ifndef WEIR_TESTS_FAULTS_H
#define WEIR_TESTS_FAULTS_H

#include "summing.h"

/* Kills daemons and back ends while waves and casts are in flight, `rounds` times. Requires that no
 * wave is lost, and that whoever survives is in every wave and answer and hears every cast once. */
void survive_kills(summing_t *summing, int rounds, uint64_t burst);

/* Cuts off some daemons with their members, and heals the cut. Requires that all are counted again
 * in the end. */
void survive_partitions(summing_t *summing, int rounds, uint64_t burst);

/* Requires one root, and one manager for each domain that has an heir. */
void require_one_tree(const world_t *world);

#endif
