/* The right to write a file, which one writer has at a time.
 *
 * Claims are numbered upwards, and a writer puts its number in the name of every part that it
 * makes. So one that was wrongly taken for dead cannot touch its successor's work when it wakes,
 * and claim_check() tells it to stop. */
#ifndef WEIR_FILE_CLAIM_H
#define WEIR_FILE_CLAIM_H

#include "array/engine/file/pulse.h"

/* All zeros is none. It must not move while it is held. */
typedef struct claim {
    int folder;
    handle_t file;
    pulse_t pulse;
    bool took_over; /* from a writer that might yet wake */

    bool beating;
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t stop;
} claim_t;

/* Fails with WEIR_BUSY if a writer lives. One that is silent is given `timeout` to show itself.
 * Call claim_release() even after a failure. */
weir_status_t claim_take(claim_t *claim, int folder, double timeout);

/* Fails with WEIR_BUSY if another writer has taken over. If it succeeds, any later writer will find
 * all that this one flushed before the call. */
weir_status_t claim_check(const claim_t *claim);

/* Starts the heartbeat of a claim that has its file and its pulse. claim_take() does this. */
weir_status_t claim_start_beating(claim_t *claim);

/* Stops the heartbeat, after which claim->file is the caller's to write. */
void claim_silence(claim_t *claim);

/* `recorded` says that a head bears this claim's number, which keeps that from being used again. */
void claim_release(claim_t *claim, bool recorded);

#endif
