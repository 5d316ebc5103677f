/* Monotonic time, in seconds. A deadline is a time, and INFINITY if there is none. */
#ifndef WEIR_BASE_CLOCK_H
#define WEIR_BASE_CLOCK_H

#include <pthread.h>
#include <stdbool.h>

double clock_now(void);

/* Seconds since 1970: for people and records, never for a deadline. */
double clock_wall(void);

/* The deadline of a wait that starts now. */
double clock_deadline(double timeout);

/* The wait that remains: 0 once the deadline has passed, and WEIR_FOREVER if there is none. */
double clock_left(double deadline);

/* Sleeps for about that long; a signal may cut it short. */
void clock_sleep(double seconds);

/* Waits on a condition, with its mutex held. False if the deadline ended the wait. */
bool clock_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, double deadline);

#endif
