/* What the commands that use a pool share: their flags, the handle and the key. */
#ifndef WEIR_CLI_CLIENT_H
#define WEIR_CLI_CLIENT_H

#include <weir/store.h>

#include "cli/command.h"

/* clang-format off */
#define BUCKET_FLAG {"bucket", "NAME", "the bucket that the keys are in", false}
#define KEY_FLAGS                                                                                  \
    {"column", "NAME", "a column of the row KEY", false},                                          \
    BUCKET_FLAG,                                                                                   \
    DIRECTORY_FLAG,                                                                                \
    {"timeout", "TIME", "how long to wait for a silent pool (60s)", false}
/* clang-format on */

typedef struct client {
    const arguments_t *arguments;
    weir_pool_t *pool;
    weir_key_t key;
    double wait; /* what is left of --wait */
} client_t;

/* Opens the pool of the first operand, and calls `act` with the key of the second. Gives the exit
 * status. */
int client_run(const arguments_t *arguments, weir_status_t (*act)(client_t *client));

#endif
