/* Arithmetic and logic over named values, for a workflow's conditions and the dashboard's
 * calculator. Link with -lweir-flow. docs/workflows/expressions.md gives the grammar. */
#ifndef WEIR_EXPRESSION_H
#define WEIR_EXPRESSION_H

#include <weir/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Any number of threads may evaluate one at once. */
typedef struct weir_expression weir_expression_t;

typedef enum weir_summary {
    WEIR_SUMMARY_NONE = 0, /* T */
    WEIR_SUMMARY_MIN = 1,  /* min(T) */
    WEIR_SUMMARY_MAX = 2,
    WEIR_SUMMARY_MEAN = 3
} weir_summary_t;

/* A value that the caller supplies. Weir may add fields at the end. */
typedef struct weir_term {
    const char *source; /* of `source:name`, or NULL */
    const char *name;
    weir_summary_t summary;
    size_t column; /* where it first stands, from 1 */
} weir_term_t;

/* Fails with WEIR_INVALID, naming the column and the cause. */
WEIR_API weir_status_t weir_expression_parse(weir_expression_t **expression, const char *text);
WEIR_API void weir_expression_free(weir_expression_t *expression);

/* Its distinct terms, in the order of their first use. */
WEIR_API size_t weir_expression_term_count(const weir_expression_t *expression);
WEIR_API const weir_term_t *weir_expression_term(const weir_expression_t *expression, size_t index);

typedef struct weir_operand {
    const double *values;
    bool single; /* one value stands for all the elements */
} weir_operand_t;

/* Computes `count` results from an operand for each term. True is 1, and false 0. NaN is false, as
 * is every comparison with it. */
WEIR_API void weir_expression_evaluate(const weir_expression_t *expression,
                                       const weir_operand_t *operands, size_t count,
                                       double *results);

#ifdef __cplusplus
}
#endif

#endif
