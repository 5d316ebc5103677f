/* Scheduled reads. */
#ifndef WEIR_ADIOS1_READ_READS_H
#define WEIR_ADIOS1_READ_READS_H

#include "read/file.h"

/* `room` bounds a string, with its zero byte; SIZE_MAX trusts the program. */
int requests_add(file_t *file, const entry_t *entry, const ADIOS_SELECTION *selection,
                 int first_step, int steps, void *data, size_t room);
/* Does them all, and adds to *bytes what they gave. */
int requests_perform(file_t *file, uint64_t *bytes);
void requests_clear(file_t *file);

#endif
