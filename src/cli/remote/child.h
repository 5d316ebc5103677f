/* ssh, rsync and sh as parts of this command. Unlike what libweir-launch starts, they stay in its
 * process group, so that ssh can ask for a password, and they end when it does. */
#ifndef WEIR_CLI_REMOTE_CHILD_H
#define WEIR_CLI_REMOTE_CHILD_H

#include <sys/types.h>

#include "cli/support.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* All zeros is none. */
typedef struct child {
    pid_t pid;
    int input, output;
    weir_buffer_t said; /* has a zero byte beyond its size */
    bool ended;
    int code; /* or 128 and the signal */
} child_t;

typedef enum child_voice {
    CHILD_KEPT,
    CHILD_SHOWN /* on stderr */,
    CHILD_MUTE /* nor errors */
} child_voice_t;

/* `input` may be NULL. Its stdin stays open after that, until child_release(). */
weir_status_t child_start(child_t *child, const char *const *words, const char *input,
                          child_voice_t voice);

/* Gathers its output for up to that long, or until there is news. Fails only if interrupted. */
weir_status_t child_attend(child_t *child, int milliseconds);
weir_status_t child_await(child_t *child);
const char *child_said(const child_t *child);

void child_release(child_t *child);

/* Asks it to end, and waits for that. */
void child_free(child_t *child);

#endif
