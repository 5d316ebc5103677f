/* The ways to reach a host. Each turns a caller's options into a program to run on this one. */
#ifndef WEIR_LAUNCH_LAUNCHER_H
#define WEIR_LAUNCH_LAUNCHER_H

#include <weir/launch.h>

#include "base/support.h"

/* All zeros is an empty one. A failed allocation sticks. */
typedef struct invocation {
    ARRAY_OF(const char *) words;
    ARRAY_OF(const char *) settings; /* room for a launcher that makes its own `environment` */
    const char *const *environment;
    const char *folder;
    weir_buffer_t preamble; /* goes to stdin before the caller's input */
    /* Stdin stays open after the input. It then carries the names of signals, one a line, and its
     * end tells the far side to kill the program. */
    bool lifeline;
    const char *tag, *verdict; /* of a batch job: its name, and the file for its exit code */
    scratch_t memory;
    bool failed;
} invocation_t;

typedef struct launcher {
    const char *name;
    const char *program;  /* NULL if it starts the caller's by itself */
    const char *variable; /* that may hold a command line in place of that; or NULL */
    bool needs_host;
    /* Its program's death would leave the caller's running. It gets SIGTERM, once, in place of any
     * signal that ends a program, and time to act on it. */
    bool needs_notice;
    bool batch; /* its program submits a job, and ends: see job.h */
    /* Adds what follows the launcher's own command. */
    void (*prepare)(const weir_launch_options_t *options, invocation_t *invocation);
    weir_status_t (*cancel)(const weir_launch_options_t *options); /* may be NULL */
} launcher_t;

extern const launcher_t local_launcher, mpi_launcher, ssh_launcher, srun_launcher, sbatch_launcher;

/* Checks the options. The invocation points into them, and must be freed even after a failure. */
weir_status_t launcher_prepare(const weir_launch_options_t *options, const launcher_t **launcher,
                               invocation_t *invocation);

/* `words` ends with NULL, and is not copied. */
void invocation_add(invocation_t *invocation, const char *const *words);
#define invocation_print(invocation, ...)                                                          \
    invocation_add(invocation, WORDS(invocation_text(invocation, __VA_ARGS__)))
/* Adds `script` as a command, and frees it. */
void invocation_add_script(invocation_t *invocation, weir_buffer_t *script);
/* Sets a variable for the launcher's own program. `setting` is not copied. */
void invocation_set(invocation_t *invocation, const char *setting);
/* Text that lasts as long as the invocation, and is empty if that has failed. */
const char *invocation_text(invocation_t *invocation, const char *format, ...) WEIR_PRINTF(2, 3);
void invocation_free(invocation_t *invocation);

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A copy, of the size that this library knows, of options whose size has been checked. */
weir_launch_options_t options_adopt(const weir_launch_options_t *given);

/* A word that no other launch has. */
short_text_t unique_word(void);

/* Appends commands that become mpirun, with the program's ranks. */
void mpi_add_to_script(weir_buffer_t *script, const weir_launch_options_t *options);

/* Adds srun's options and the program. */
void srun_add_step(const weir_launch_options_t *options, invocation_t *invocation);

/* The name by which a lifeline carries a signal, or NULL if it does not. */
const char *lifeline_signal_name(int signal);

#endif
