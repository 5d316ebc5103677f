/* Bounds the memory of the answers that are being made or sent, however many clients ask. */
#ifndef WEIR_WEB_SERVER_BUDGET_H
#define WEIR_WEB_SERVER_BUDGET_H

#include <pthread.h>

#include "web/print.h"

/* Waits for the room to make one answer, and adds it to *held. Fails with WEIR_TIMEOUT. */
weir_status_t budget_take(size_t *held);

/* Changes what is held, without waiting. */
void budget_set(size_t *held, size_t bytes);

/* Waits on a condition until a time of clock_now(). False if that has come. */
bool wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline);

#endif
