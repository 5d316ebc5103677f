/* What lies between adios_open() and adios_close(). */
#ifndef WEIR_ADIOS1_WRITE_STEP_H
#define WEIR_ADIOS1_WRITE_STEP_H

#include "config/group.h"

/* Whether the program is writing a string, which Fortran passes differently. */
bool step_takes_text(int64_t file, const char *name);

/* adios_read(). With `pads`, a string is filled up with blanks. */
int step_read(int64_t file, const char *name, void *buffer, uint64_t bytes, bool pads);

/* Frees the steps that were never closed, and fails if there were any. */
int steps_abandon(void);

#endif
