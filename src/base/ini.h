/* The syntax of a configuration file. */
#ifndef WEIR_BASE_INI_H
#define WEIR_BASE_INI_H

#include <weir/base.h>

enum { CONFIG_WORD_MAX = 49 }; /* bytes in a section's name or a key, as inih allows */

/* Appends a whole file of text, and a zero byte. */
weir_status_t config_file_text(const char *path, weir_buffer_t *text);

/* The texts may be changed, and last for the call. `section` is empty above the first heading. */
typedef weir_status_t config_visitor_t(void *self, int line, char *section, char *key, char *value);

/* Calls `visit` for each "key = value". A failure gains the file and line. */
weir_status_t config_file_read(const char *path, config_visitor_t *visit, void *self);

/* The same, and also for each heading, with a NULL key and value. */
weir_status_t config_file_read_all(const char *path, config_visitor_t *visit, void *self);

#endif
