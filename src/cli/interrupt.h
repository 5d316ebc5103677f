/* Lets a command that writes put its destination in order before SIGINT or SIGTERM ends it. */
#ifndef WEIR_CLI_INTERRUPT_H
#define WEIR_CLI_INTERRUPT_H

#include <weir/base.h>

/* From now on, those signals are only noted. */
void interrupt_catch(void);

/* Fails with WEIR_CANCELLED once one has come. */
weir_status_t interrupt_check(void);

/* If one has come, dies of it, so that a shell script that is running the command stops too. */
void interrupt_deliver(void);

/* For a command that waits in a thread for those signals: once they are blocked, and so in all
 * threads that start later, the second returns at each one. */
void interrupt_block(void);
void interrupt_await(void);

#endif
