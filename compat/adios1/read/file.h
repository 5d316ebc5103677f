/* What stands behind an ADIOS_FILE. */
#ifndef WEIR_ADIOS1_READ_FILE_H
#define WEIR_ADIOS1_READ_FILE_H

#include "read/catalog.h"
#include "read/source.h"

typedef struct file {
    ADIOS_FILE shown;
    source_t *source;
    catalog_t catalog;
    bool is_fortran; /* the caller is, so dimensions are reversed for it */
    bool is_whole;   /* all steps, for this rank alone */
    bool parks;      /* its reader, on closing */
    list_t requests; /* scheduled reads */
    size_t checked;  /* of those, how many adios_check_reads() has done */
    weir_buffer_t chunk;
} file_t;

int file_of(const ADIOS_FILE *shown, file_t **file);

/* Defines `file` from what the program passed, or returns `failure`. */
#define TAKE_FILE(shown, failure)                                                                  \
    file_t *file;                                                                                  \
    if (report(file_of(shown, &file)))                                                             \
    return failure

/* As adios_read_open_file(), for this rank alone. */
int file_open_whole(const char *name, file_t **file);
/* Shows one group, or with -1 all. */
void file_view(file_t *file, int group);

/* Makes Weir's step `index` the reader's current one. */
int file_seek(file_t *file, uint64_t index);
/* The same for a variable's own step number. *variable lasts until the next of these calls. */
int file_enter(file_t *file, const entry_t *entry, int step, const weir_variable_t **variable);

/* Copies one number for each dimension, from C's order to the caller's or back. */
void file_order(const file_t *file, int ndim, const uint64_t *from, uint64_t *to);

#endif
