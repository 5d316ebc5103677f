/* `weir cp` to or from ssh://. */
#ifndef WEIR_CLI_REMOTE_REMOTE_H
#define WEIR_CLI_REMOTE_REMOTE_H

#include "cli/command.h"

bool has_remote_operand(const arguments_t *arguments);

/* Gives the exit status. */
int copy_remotely(const arguments_t *arguments);

#endif
