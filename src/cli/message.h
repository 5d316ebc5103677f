/* Lines for the user. They may hold names from a file or a peer, which are made harmless. */
#ifndef WEIR_CLI_MESSAGE_H
#define WEIR_CLI_MESSAGE_H

#include <stdarg.h>

#include <weir/base.h>

/* The exit status with which the running command fails. */
extern int failure_status;

/* A message, on standard error. Of several ranks, only the first speaks. */
void say(const char *format, ...) WEIR_PRINTF(1, 2);
void say_list(const char *format, va_list arguments) WEIR_PRINTF(1, 0);

/* A line of the command's result, on standard output. */
void print_line(const char *format, ...) WEIR_PRINTF(1, 2);

/* Fails if anything written to standard output was lost. */
weir_status_t flush_output(void);

/* Reports weir_last_error() unless `status` is WEIR_OK, and gives the exit status. */
int conclude(weir_status_t status);

#endif
