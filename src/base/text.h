/* Values as they appear in messages. Each returns its text by value: use size_text(n).s in place.
 */
#ifndef WEIR_BASE_TEXT_H
#define WEIR_BASE_TEXT_H

#include <weir/base.h>

typedef struct short_text {
    char s[160];
} short_text_t;

/* "512 B", "1.5 MiB" */
short_text_t size_text(uint64_t bytes);

/* "[4, 100]" */
short_text_t extents_text(int ndim, const uint64_t *extents);

/* This process, as "PROGRAM[PID] on HOST". */
short_text_t process_text(void);

#endif
