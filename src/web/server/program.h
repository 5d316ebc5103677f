/* Runs another program to its end, for what it prints. */
#ifndef WEIR_WEB_SERVER_PROGRAM_H
#define WEIR_WEB_SERVER_PROGRAM_H

#include <weir/launch.h>

#include "web/server/json.h"

typedef struct outcome {
    weir_exit_t exit;
    weir_buffer_t output; /* for the caller to free, even after a failure */
} outcome_t;

/* `machine` is a stored one, or NULL for this host. `folder` may be NULL.
 * Fails with WEIR_PEER_LOST, and the program's last words, unless it exits with 0. */
weir_status_t program_run(const json_t *machine, const char *const *command, const char *folder,
                          double timeout, outcome_t *outcome);

/* The last lines of a text that fit in an error. This cuts the blanks at its end. */
const char *last_words(char *text);

#endif
