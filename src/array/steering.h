/* The values of a section's `steer` key. */
#ifndef WEIR_ARRAY_STEERING_H
#define WEIR_ARRAY_STEERING_H

#include "base/support.h"

/* Reads "dt=0.01&mode=fine" into each name and value in turn, as weir_buffer_text() has them. Free
 * `steering` even after a failure. */
weir_status_t steering_parse(const char *text, weir_buffer_t *steering);

#endif
