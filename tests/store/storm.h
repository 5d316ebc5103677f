/* Faults on a pool with two replicas, one at a time, while clients write and check what they read.
 * No operation may fail, no acknowledged put be lost, no change be made twice, and no tuple or item
 * of a queue be taken twice or never. */
#ifndef WEIR_TESTS_STORE_STORM_H
#define WEIR_TESTS_STORE_STORM_H

#include "values.h"

typedef enum fault {
    FAULT_ADD,
    FAULT_DRAIN,
    FAULT_KILL,
    FAULT_RESTART,      /* kill one, and start another before the pool has recovered */
    FAULT_KILL_IN_MOVE, /* add one, and kill any while rows are on their way */
    FAULT_STOP,         /* until the pool has gone on without it */
    FAULT_KINDS
} fault_t;

typedef struct storm {
    uint64_t seed; /* $WEIR_TEST_SEED overrides it */
    int faults;
    const fault_t *script; /* NULL: chosen by the seed */
    bool spare_the_first;  /* which hosts the directory, and is slow to replace */
    const char *flags;
    bool two_hosts; /* of make_hosts(). Each server starts on either, and the clients stay NEAR */
} storm_t;

void weather(storm_t storm);

#endif
