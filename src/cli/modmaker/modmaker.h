/* weir modmaker writes a folder from which make builds a program as a module's library.
 *
 * main(), exit(), STOP and MPI's start and end are replaced when it is linked, by what is in
 * compat/iel/program. So the sources change only where they name MPI_COMM_WORLD. */
#ifndef WEIR_CLI_MODMAKER_H
#define WEIR_CLI_MODMAKER_H

#include <stdio.h>

#include "cli/command.h"
#include "cli/compose.h"
#include "cli/support.h"

typedef enum language { LANGUAGE_C, LANGUAGE_CXX, LANGUAGE_FORTRAN } language_t;

/* It owns them. All zeros is empty. */
typedef struct texts {
    char **items;
    size_t count;
} texts_t;

typedef struct unit {
    char *path; /* absolute */
    language_t language;
    bool fixed_form;
    char *copy;            /* its name in the module's folder */
    texts_t defines, uses; /* Fortran's modules */
} unit_t;

typedef struct job {
    char *name, *folder;
    char *libraries; /* where Weir's are */
    texts_t compile_flags, link_flags;

    unit_t *units;
    size_t unit_count;
    texts_t header_folders;
    texts_t included; /* files that a source includes, and so are not compiled alone */
} job_t;

/* Marks a folder as one that modmaker made. */
#define EXPORTS_FILE "iel-exports.map"

/* ---- files.c ---- */

/* Takes the text over. */
void texts_add(texts_t *texts, char *text);
bool texts_have(const texts_t *texts, const char *text);
void texts_free(texts_t *texts);

/* Without a byte order mark. A zero byte follows it. */
weir_status_t load_file(const char *path, weir_buffer_t *text);
weir_status_t save_file(const job_t *job, const char *name, const weir_buffer_t *text);

/* ---- sources.c ---- */

/* Adds a source, or those in and below a folder. */
weir_status_t sources_add(job_t *job, const char *path);
/* The path, for the caller to free, of a file that is included by this name; or NULL. */
char *sources_find(const job_t *job, const char *includer, const char *name);
/* Whether the folder has a header with the name of one of the system's, such as time.h. */
bool sources_hide_the_systems(const char *folder);

/* ---- c.c and fortran.c append what is compiled in place of a source ---- */

weir_status_t convert_c(job_t *job, const unit_t *unit, weir_buffer_t *out);
weir_status_t convert_fortran(job_t *job, unit_t *unit, weir_buffer_t *out);

/* ---- makefile.c ---- */

/* Copies in the files of Weir's that the Makefile needs. */
weir_status_t makefile_prepare(const job_t *job);
weir_status_t makefile_write(const job_t *job);

#endif
