/* Text for a POSIX shell on another host. */
#ifndef WEIR_LAUNCH_SCRIPT_H
#define WEIR_LAUNCH_SCRIPT_H

#include <weir/launch.h>

/* Appends the shell's own syntax, with no zero byte. */
void script_add(weir_buffer_t *script, const char *syntax);

/* Appends commands that enter the folder, set the variables and become the program. */
void script_add_program(weir_buffer_t *script, const weir_launch_options_t *options);

#endif
