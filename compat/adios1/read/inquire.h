/* What stands behind an ADIOS_VARINFO. */
#ifndef WEIR_ADIOS1_READ_INQUIRE_H
#define WEIR_ADIOS1_READ_INQUIRE_H

#include "read/file.h"

typedef struct info {
    ADIOS_VARINFO shown;
    int id;       /* among all groups */
    list_t owned; /* all that `shown` leads to */
} info_t;

/* Zeroed memory that is freed with the info. */
void *info_take(info_t *info, size_t count, size_t size);
/* Fails if the info is not of this file's step. */
int info_entry(const file_t *file, const ADIOS_VARINFO *info, const entry_t **entry);

int info_make(file_t *file, const entry_t *entry, ADIOS_VARINFO **info);

/* *attribute lasts until the file is next read. */
int attribute_find(file_t *file, const char *name, const weir_attribute_t **attribute);

#endif
