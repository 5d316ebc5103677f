/* Text for a POSIX shell on another host. */
#ifndef WEIR_LAUNCH_SCRIPT_H
#define WEIR_LAUNCH_SCRIPT_H

#include <weir/launch.h>

/* Appends the shell's own syntax, with no zero byte. */
void script_add(weir_buffer_t *script, const char *syntax);

/* Appends syntax, and then a word that stays as it is. */
void script_add_word(weir_buffer_t *script, const char *before, const char *word);

/* Appends commands, each with && after it, that enter the folder and set the variables. */
void script_add_setting(weir_buffer_t *script, const weir_launch_options_t *options);

/* Appends commands that enter the folder, set the variables and become the program. */
void script_add_program(weir_buffer_t *script, const weir_launch_options_t *options);

#endif
