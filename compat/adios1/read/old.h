/* What the old read API shares with its Fortran form. */
#ifndef WEIR_ADIOS1_READ_OLD_H
#define WEIR_ADIOS1_READ_OLD_H

#include "read/file.h"

/* The file behind a group, showing that group. NULL for NULL. */
ADIOS_FILE *old_group_file(const ADIOS_GROUP_V1 *group);

/* As adios_read_var(). `room` bounds a string. */
int64_t old_read(const ADIOS_GROUP_V1 *group, const char *name, const uint64_t *start,
                 const uint64_t *count, void *data, size_t room);

/* The variable's dimensions with its steps among them, and the place of those or -1. */
int old_dimensions(const file_t *file, const entry_t *entry, uint64_t *dims, int *time);

#endif
