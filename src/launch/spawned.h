/* A child process, from its start until it is reaped. */
#ifndef WEIR_LAUNCH_SPAWNED_H
#define WEIR_LAUNCH_SPAWNED_H

#include <sys/types.h>

#include "launch/launcher.h"

/* It stays a zombie until it is released, so that its number names no other process group. */
typedef struct spawned {
    pid_t pid; /* 0: there is none */
    int pidfd;
} spawned_t;

enum { STREAM_SHARED = -1, STREAM_NULL = -2, STREAM_OUTPUT = -3 /* where stdout goes */ };

/* Opens a file to append a program's output to. */
weir_status_t log_open(const char *path, int *fd);

/* `streams` are its stdin, stdout and stderr: each a descriptor above 2, or one of the above. */
weir_status_t spawned_start(spawned_t *child, const invocation_t *invocation, const int streams[3],
                            bool own_session);

/* For a child whose pidfd is readable. Fails if another has reaped it. */
weir_status_t spawned_exit(const spawned_t *child, weir_exit_t *exit);

/* Signals its process group. */
void spawned_signal(const spawned_t *child, int signal);

/* Waits at most that long for its end. */
void spawned_await(const spawned_t *child, int seconds);

/* Reaps it now, or whenever it ends. */
void spawned_release(spawned_t *child);

#endif
