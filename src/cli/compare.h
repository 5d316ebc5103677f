/* Compares a variable in the current steps of two readers, however each was split into blocks. */
#ifndef WEIR_CLI_COMPARE_H
#define WEIR_CLI_COMPARE_H

#include <weir/array.h>

typedef struct comparison {
    weir_reader_t *readers[2];
    weir_buffer_t buffers[2];
    const weir_variable_t *variables[2];
    char difference[1024]; /* the first that was found, or "" */
} comparison_t;

/* Compares type, shape and values. A difference is no failure. */
weir_status_t compare_variables(comparison_t *comparison, const weir_variable_t *a,
                                const weir_variable_t *b);

void comparison_free(comparison_t *comparison);

#endif
