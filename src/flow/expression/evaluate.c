/* The operations, and the machine that applies them. */
#include <math.h>
#include <string.h>
#include <strings.h>

#include "flow/expression/program.h"

static bool holds(double x)
{
    return x < 0 || x > 0;
}

/* With the sign of the divisor, as in NumPy. */
static double modulo(double x, double y)
{
    double rest = fmod(x, y);
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

/* Those whose names start with a blank cannot be typed as functions. */
#define OPERATIONS(X)                                                                              \
    X(add, "+", 2, (A) + (B))                                                                      \
    X(subtract, "-", 2, (A) - (B))                                                                 \
    X(multiply, "*", 2, (A) * (B))                                                                 \
    X(divide, "/", 2, (A) / (B))                                                                   \
    X(modulo, "%", 2, modulo(A, B))                                                                \
    X(less, "<", 2, A < B)                                                                         \
    X(at_most, "<=", 2, A <= B)                                                                    \
    X(greater, ">", 2, A > B)                                                                      \
    X(at_least, ">=", 2, A >= B)                                                                   \
    X(equal, "==", 2, A == B)                                                                      \
    X(unequal, "!=", 2, islessgreater(A, B))                                                       \
    X(both, "&&", 2, holds(A) && holds(B))                                                         \
    X(either, "||", 2, holds(A) || holds(B))                                                       \
    X(deny, "!", 1, !holds(A))                                                                     \
    X(negate, " negate", 1, -A)                                                                    \
    X(square, " square", 1, (A) * (A))                                                             \
    X(pow, "pow", 2, isunordered(A, B) ? NAN : pow(A, B))                                          \
    X(min, "min", 2, isunordered(A, B) ? NAN : fmin(A, B))                                         \
    X(max, "max", 2, isunordered(A, B) ? NAN : fmax(A, B))                                         \
    X(atan2, "atan2", 2, atan2(A, B))                                                              \
    X(hypot, "hypot", 2, hypot(A, B))                                                              \
    X(where, "where", 3, holds(A) ? B : C)                                                         \
    X(abs, "abs", 1, fabs(A))                                                                      \
    X(sign, "sign", 1, holds(A) ? copysign(1, A) : A)                                              \
    X(sqrt, "sqrt", 1, sqrt(A))                                                                    \
    X(cbrt, "cbrt", 1, cbrt(A))                                                                    \
    X(exp, "exp", 1, exp(A))                                                                       \
    X(log, "log", 1, log(A))                                                                       \
    X(ln, "ln", 1, log(A))                                                                         \
    X(log2, "log2", 1, log2(A))                                                                    \
    X(log10, "log10", 1, log10(A))                                                                 \
    X(sin, "sin", 1, sin(A))                                                                       \
    X(cos, "cos", 1, cos(A))                                                                       \
    X(tan, "tan", 1, tan(A))                                                                       \
    X(asin, "asin", 1, asin(A))                                                                    \
    X(acos, "acos", 1, acos(A))                                                                    \
    X(atan, "atan", 1, atan(A))                                                                    \
    X(sinh, "sinh", 1, sinh(A))                                                                    \
    X(cosh, "cosh", 1, cosh(A))                                                                    \
    X(tanh, "tanh", 1, tanh(A))                                                                    \
    X(floor, "floor", 1, floor(A))                                                                 \
    X(ceil, "ceil", 1, ceil(A))                                                                    \
    X(round, "round", 1, nearbyint(A))                                                             \
    X(degrees, "degrees", 1, (180 / M_PI) * (A))                                                   \
    X(radians, "radians", 1, (M_PI / 180) * (A))                                                   \
    X(isnan, "isnan", 1, isnan(A) != 0)                                                            \
    X(isfinite, "isfinite", 1, isfinite(A) != 0)

#define A arguments[0][i]
#define B arguments[1][i]
#define C arguments[2][i]

#define DEFINE(id, name, arity, result)                                                            \
    static void apply_##id(lanes_t *arguments, size_t count)                                       \
    {                                                                                              \
        for (size_t i = 0; i < count; i++)                                                         \
            A = (result);                                                                          \
    }
OPERATIONS(DEFINE)

#define ROW(id, name, arity, result) {name, arity, apply_##id},
static const operation_t operations[] = {OPERATIONS(ROW)};

const operation_t *operation_find(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        if (strlen(operations[i].name) == length &&
            strncasecmp(operations[i].name, name, length) == 0)
            return &operations[i];
    return NULL;
}

static void repeat(double *lanes, double value, size_t count)
{
    for (size_t i = 0; i < count; i++)
        lanes[i] = value;
}

void weir_expression_evaluate(const weir_expression_t *expression, const weir_operand_t *operands,
                              size_t count, double *results)
{
    lanes_t stack[EXPRESSION_MAX_DEPTH];
    for (size_t first = 0; first < count; first += OPERATION_LANES) {
        size_t width = MIN(count - first, OPERATION_LANES);
        lanes_t *top = stack;
        for (size_t i = 0; i < expression->code.count; i++, top++) {
            const instruction_t *next = &expression->code.items[i];
            if (next->kind == APPLY) {
                top -= next->operation->arity;
                next->operation->apply(top, width);
            } else if (next->kind == PUSH_NUMBER) {
                repeat(*top, next->number, width);
            } else if (operands[next->term].single) {
                repeat(*top, operands[next->term].values[0], width);
            } else {
                memcpy(*top, operands[next->term].values + first, width * sizeof(double));
            }
        }
        memcpy(results + first, stack[0], width * sizeof(double));
    }
}
