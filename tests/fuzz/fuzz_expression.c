/* Any text is refused with a column, or gives the same results in a vector as one at a time. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <weir/expression.h>

#include "fuzz.h"

enum { ELEMENTS = 70, MOST_TERMS = 4096 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static weir_operand_t operands[MOST_TERMS];
    double values[ELEMENTS], results[ELEMENTS], last;
    char *text = strndup((const char *)data, size);
    weir_expression_t *expression;
    weir_status_t status = weir_expression_parse(&expression, text);
    free(text);
    if (status != WEIR_OK && strncmp(weir_last_error(), "column ", 7) != 0)
        abort();
    if (status != WEIR_OK)
        return 0;

    for (int i = 0; i < ELEMENTS; i++)
        values[i] = i - 9.5;
    for (size_t k = 0; k < weir_expression_term_count(expression); k++)
        operands[k] = (weir_operand_t){values, false};
    weir_expression_evaluate(expression, operands, ELEMENTS, results);
    for (size_t k = 0; k < weir_expression_term_count(expression); k++)
        operands[k] = (weir_operand_t){&values[ELEMENTS - 1], true};
    weir_expression_evaluate(expression, operands, 1, &last);
    if (last != results[ELEMENTS - 1] && !(isnan(last) && isnan(results[ELEMENTS - 1])))
        abort();
    weir_expression_free(expression);
    return 0;
}
