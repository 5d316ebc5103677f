/* A short-lived thread that takes part of a long read, write or copy to another core. */
#ifndef WEIR_BASE_PARTNER_H
#define WEIR_BASE_PARTNER_H

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

/* Moving this many bytes repays starting a partner. */
#define WORTH_A_PARTNER (8 * MIB)

typedef struct partner {
    void (*work)(void *argument);
    void *argument;
    pthread_t thread;
    pthread_mutex_t placing;
    cpu_set_t cores;
} partner_t;

/* Whether each of `ranks` processes like this one could have a partner on a core of its own. */
bool partner_has_room(int ranks);

/* False if the caller may use only one core, or gets no thread; `work` then never runs. */
bool partner_start(partner_t *partner, void (*work)(void *argument), void *argument);

/* Waits for the work of a partner that started. */
void partner_finish(partner_t *partner);

/* Copies, with a partner if one can start. `streaming` is as for kernel_pass(). */
void partner_copy(void *to, const void *from, size_t size, bool streaming);

#endif
