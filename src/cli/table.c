#include "cli/table.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>

#include "cli/compose.h"
#include "cli/support.h"
#include "cli/text.h"

enum { WIDEST = 48 }; /* a longer cell pushes its own row aside, not all rows */

void table_cell(table_t *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_of_list(format, arguments);
    va_end(arguments);

    weir_buffer_text(&table->cells, text);
    must(table->cells.failed ? NULL : table);
    int *width = &table->widths[table->next_column];
    *width = MAX(*width, MIN(text_width(text), WIDEST));
    table->next_column = (table->next_column + 1) % table->columns;
    free(text);
}

void table_headings(table_t *table, const char *const *headings)
{
    for (int column = 0; column < table->columns; column++) {
        char *text = text_of("%s", headings[column]);
        for (char *at = text; *at; at++)
            *at = (char)toupper((unsigned char)*at);
        table_cell(table, "%s", text);
        free(text);
    }
}

void table_print(table_t *table)
{
    weir_cursor_t cells = weir_cursor(table->cells.data, table->cells.size);
    while (cells.left > 0 && !cells.failed) {
        for (int column = 0, gap = 2; column < table->columns; column++) {
            const char *text = weir_cursor_text(&cells);
            if (*text) {
                printf("%*s", gap, "");
                put_text(stdout, text);
                gap = 0;
            }
            gap += MAX(table->widths[column] - text_width(text), 0) + 2;
        }
        putchar('\n');
    }
    weir_buffer_free(&table->cells);
}
