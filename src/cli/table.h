/* Text in aligned columns. */
#ifndef WEIR_CLI_TABLE_H
#define WEIR_CLI_TABLE_H

#include <weir/base.h>

enum { MAX_COLUMNS = 8 };

/* Start with `columns` set and the rest zero. */
typedef struct table {
    int columns;
    int next_column;
    int widths[MAX_COLUMNS];
    weir_buffer_t cells;
} table_t;

/* Adds the next cell, row by row. */
void table_cell(table_t *table, const char *format, ...) WEIR_PRINTF(2, 3);

/* Adds a row of as many headings as there are columns, in capitals. */
void table_headings(table_t *table, const char *const *headings);

/* Prints the rows, indented, and frees them. */
void table_print(table_t *table);

#endif
