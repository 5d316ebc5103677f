/* The ways to reach a host. Each turns a caller's options into a program to run on this one. */
#ifndef WEIR_LAUNCH_LAUNCHER_H
#define WEIR_LAUNCH_LAUNCHER_H

#include <weir/launch.h>

#include "base/support.h"

/* All zeros is an empty one. A failed allocation sticks. */
typedef struct invocation {
    ARRAY_OF(const char *) words;
    const char *const *environment;
    const char *folder;
    weir_buffer_t preamble; /* goes to stdin before the caller's input */
    /* Stdin stays open after the input. It then carries the names of signals, one a line, and its
     * end tells the far side to kill the program. */
    bool lifeline;
    scratch_t memory;
    bool failed;
} invocation_t;

typedef struct launcher {
    const char *name;
    bool remote;     /* it needs a host, and its name is that of its program */
    int stop_signal; /* makes that program end, and take the caller's with it */
    /* Adds what follows the launcher's own command. */
    void (*prepare)(const weir_launch_options_t *options, invocation_t *invocation);
} launcher_t;

extern const launcher_t local_launcher, ssh_launcher, srun_launcher;

/* Checks the options. The invocation points into them, and must be freed even after a failure. */
weir_status_t launcher_prepare(const weir_launch_options_t *options, const launcher_t **launcher,
                               invocation_t *invocation);

/* `words` ends with NULL, and is not copied. */
void invocation_add(invocation_t *invocation, const char *const *words);
void invocation_print(invocation_t *invocation, const char *format, ...) WEIR_PRINTF(2, 3);
void invocation_free(invocation_t *invocation);

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The name by which a lifeline carries a signal, or NULL if it does not. */
const char *lifeline_signal_name(int signal);

#endif
