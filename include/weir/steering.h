/* Values that a running program is given from outside: by `steer =` in its section of weir.ini.
 * docs/arrays/switching.md is the guide.
 *
 * These calls are local and cheap. Values change only within weir_commit(), and on all ranks alike.
 * Letter case does not matter in a name. */
#ifndef WEIR_STEERING_H
#define WEIR_STEERING_H

#include <weir/array.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sets *value to the number that `name` is steered to; true and false are 1 and 0.
 * Fails with WEIR_NOT_FOUND if it is not steered, and WEIR_INVALID if its value is no number. Both
 * leave *value as it was, so it can hold the program's own choice. */
WEIR_API weir_status_t weir_steering(const weir_writer_t *writer, const char *name, double *value);

/* The value as text, valid until the next commit; or NULL if `name` is not steered. */
WEIR_API const char *weir_steering_text(const weir_writer_t *writer, const char *name);

#ifdef __cplusplus
}
#endif

#endif
