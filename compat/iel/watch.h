/* Waiting: asleep, while serving other ranks, and never for what cannot come.
 *
 * A rank that has waited a while casts a vote, in a reduction that ends only when all have. If all
 * stay in the same waits through several votes, nothing can end those. The last vote is the one in
 * which all have finished. */
#ifndef WEIR_IEL_WATCH_H
#define WEIR_IEL_WATCH_H

#include "driver.h"

typedef enum reason {
    WAIT_UNDER_WAY,  /* for what needs no module of this driver to act */
    WAIT_IN_CALL,    /* for another module, within a module's call */
    WAIT_FOR_OTHERS, /* the same, but it may be a module of another driver */
    WAIT_FOR_TURN,   /* for other ranks, between modules */
    WAIT_FOR_THE_END /* this rank has finished */
} reason_t;

/* All zeros at first. */
typedef struct wait {
    double began;
    uint64_t number; /* 0 until it counts as idle */
    double idle_since;
} wait_t;

double seconds_now(void);

/* Looks around once. Gives WEIR_CANCELLED in a deadlock, and WEIR_END when all have finished. */
weir_status_t watch(wait_t *wait, reason_t reason);
/* Yields while the wait is young. Later it watches, and sleeps for a share of the wait's age. */
weir_status_t watch_and_rest(wait_t *wait, reason_t reason);

/* Whether any rank had failed, by the last vote. */
bool watch_saw_failure(void);

/* The least of the ranks' values, for a driver that is starting or ending. */
int least_of_all(int value);

/* ---- stall.c ---- */

/* Once the environment is that of this rank's module. */
void stall_prepare(void);
/* Tells the runner how long the driver has stood still. True once that has answered that all have.
 */
bool stall_is_hopeless(uint64_t number, uint64_t age);
void stall_withdraw(void);

#endif
