/* Splits Fortran into statements, without their comments, blanks, labels and continuation marks.
 * Each character remembers its place, so that it can be changed where it stands. */
#ifndef WEIR_CLI_STATEMENTS_H
#define WEIR_CLI_STATEMENTS_H

#include "cli/modmaker/modmaker.h"

typedef struct form {
    bool fixed;
    size_t columns; /* that count, in fixed form */
    bool openmp;    /* its conditional lines, as after "!$ ", are code */
} form_t;

typedef struct statement {
    /* In lower case. What is between quotes is all question marks. A preprocessor's line is a
     * statement too, and starts with '#'. */
    const char *text;
    char *const *places;
    size_t size;

    int first_line, last_line;
    const char *line_end; /* of its last line, after the line break */
} statement_t;

typedef weir_status_t statement_fn(const statement_t *statement, void *context);

weir_status_t statements_visit(char *text, form_t form, statement_fn *visit, void *context);

#endif
