/* A parsed expression: instructions for a machine with a stack of vectors. */
#ifndef WEIR_FLOW_EXPRESSION_PROGRAM_H
#define WEIR_FLOW_EXPRESSION_PROGRAM_H

#include <weir/expression.h>

#include "base/support.h"

enum { EXPRESSION_MAX_BYTES = 4096, EXPRESSION_MAX_DEPTH = 64, OPERATION_LANES = 64 };

typedef double lanes_t[OPERATION_LANES];

/* An operator or a function. It leaves its result in place of its first argument. */
typedef struct operation {
    const char *name;
    int arity;
    void (*apply)(lanes_t *arguments, size_t count);
} operation_t;

/* In any letter case. NULL if there is none. */
const operation_t *operation_find(const char *name, size_t length);

typedef struct instruction {
    enum { PUSH_NUMBER, PUSH_TERM, APPLY } kind;
    union {
        double number;
        size_t term;
        const operation_t *operation;
    };
} instruction_t;

struct weir_expression {
    ARRAY_OF(instruction_t) code;
    ARRAY_OF(weir_term_t) terms;
    scratch_t names;
};

#endif
