/* What the harness itself needs to know of child processes. */
#ifndef WEIR_TESTS_PROCESS_H
#define WEIR_TESTS_PROCESS_H

#include <stdbool.h>

bool in_child(void);
void kill_remaining_children(void);

#endif
