/* Printing into a growing buffer. */
#ifndef WEIR_BASE_PRINT_H
#define WEIR_BASE_PRINT_H

#include <weir/base.h>

/* Appends the text. A zero byte follows it, which the buffer's size leaves out. */
void buffer_print(weir_buffer_t *out, const char *format, ...) WEIR_PRINTF(2, 3);

#endif
