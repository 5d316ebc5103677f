/* Lines on stderr. $WEIR_LOG sets the level: off, warning (the default), info or debug. */
#ifndef WEIR_BASE_LOG_H
#define WEIR_BASE_LOG_H

#include <weir/base.h>

/* Something that the user would want to know, and that no status will tell them. */
void log_warning(const char *format, ...) WEIR_PRINTF(1, 2);
void log_info(const char *format, ...) WEIR_PRINTF(1, 2);
void log_debug(const char *format, ...) WEIR_PRINTF(1, 2);

/* Fails with WEIR_INVALID if $WEIR_LOG is set to anything but a level. */
weir_status_t log_check_level(void);

#endif
