/* Expressions give what C gives, and their errors say where and why. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weir/expression.h>

#include "support/checks.h"

enum { ELEMENTS = 150 };

static weir_expression_t *parsed(const char *text)
{
    weir_expression_t *expression;
    if (weir_expression_parse(&expression, text) != WEIR_OK)
        fail_msg("%s: %s", text, weir_last_error());
    return expression;
}

static void assert_same(const char *text, double got, double expected)
{
    if (got != expected && !(isnan(got) && isnan(expected)))
        fail_msg("%s gives %.17g, not %.17g", text, got, expected);
}

static void constants_have_their_values(void **state)
{
    (void)state;
    const struct {
        const char *text;
        double value;
    } cases[] = {
        {"1 + 2 * 3", 7},   {"-2^2", -4},
        {"2^3^2", 512},     {"2 ** -1 * 4", 2},
        {"7 - 2 - 1", 4},   {"-7 % 3", 2},
        {".5e1", 5},        {"not 1 > 2", 1},
        {"!0 + 1", 2},      {"1 OR 0 and 0", 1},
        {"nan != 1", 0},    {"nan == nan", 0},
        {"nan || 0", 0},    {"max(nan, 1)", NAN},
        {"nan^0", NAN},     {"MIN(3, 2)", 2},
        {"Sqrt(16)", 4},    {"where(0, 1, 2)", 2},
        {"round(2.5)", 2},  {"degrees(pi)", 180},
        {"sign(-3)", -1},   {"log10(1000) > 2.9", 1},
        {"hypot(3, 4)", 5}, {"pi÷pi÷4", 0.25},
        {"1 + 6 ÷ 3", 3},   {"\xEF\xBB\xBF 1\xC2\xA0+\t1\r\n", 2},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        weir_expression_t *expression = parsed(cases[i].text);
        double result;
        weir_expression_evaluate(expression, NULL, 1, &result);
        assert_same(cases[i].text, result, cases[i].value);
        weir_expression_free(expression);
    }
}

static void terms_are_listed_once_each(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"sqrt(u^2+v^2)+u", "-|u|0|6 -|v|0|10 "},
        {"T/max(T)", "-|T|0|1 -|T|2|3 "},
        {"grid/T.x/2 / /a/b", "-|grid/T.x|0|1 -|/a/b|0|14 "},
        {"a:T/b:T/pi", "a|T|0|1 b|T|0|5 "},
        {"θ - mean('my sim':\"a \\\"b\\\"\")", "-|θ|0|1 my sim|a \"b\"|3|5 "},
        {"order or notes and min", "-|order|0|1 -|notes|0|10 -|min|0|20 "},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        weir_expression_t *expression = parsed(cases[i][0]);
        char list[200] = "";
        for (size_t k = 0; k < weir_expression_term_count(expression); k++) {
            const weir_term_t *term = weir_expression_term(expression, k);
            sprintf(list + strlen(list), "%s|%s|%d|%zu ", term->source ? term->source : "-",
                    term->name, term->summary, term->column);
        }
        assert_string_equal(list, cases[i][1]);
        weir_expression_free(expression);
    }
}

static void errors_give_column_and_cause(void **state)
{
    (void)state;
    static char deep[200], lengthy[5000];
    const char *const cases[][2] = {
        {"", "column 1: expected a number or a name, but the expression ends"},
        {"sqrt(u", "column 7: expected ')'"},
        {"θ v", "column 3: expected an operator, not 'v'"},
        {"a = 1", "the operator is '=='"},
        {"1 < a < 3", "column 7: comparisons do not chain"},
        {"2 * sqr(u)", "column 5: there is no function 'sqr'"},
        {"atan2(1)", "takes 2 arguments, not 1"},
        {"max(a + b)", "one variable, or two values"},
        {"mean(a, b)", "the name of one variable"},
        {"1 + 'a\\'", "column 5: this quote is never closed"},
        {"“a”", "not '“'"},
        {"1,5", "column 2"},
        {"1e999", "too large"},
        {memset(deep, '(', sizeof deep - 1), "more than 64 deep"},
        {memset(lengthy, 'a', sizeof lengthy - 1), "at most 4096 bytes"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        weir_expression_t *expression;
        assert_int_equal(weir_expression_parse(&expression, cases[i][0]), WEIR_INVALID);
        if (!strstr(weir_last_error(), cases[i][1]))
            fail_msg("%s: %s", cases[i][0], weir_last_error());
        assert_null(expression);
    }
}

/* ---- Random trees, printed with as few brackets as their meaning allows ---- */

static double inputs[3][ELEMENTS]; /* a, b, and c, which is one value */

static double model(int operator, double x, double y)
{
    bool p = !isnan(x) && x != 0, q = !isnan(y) && y != 0;
    double results[] = {p || q, p && q, x < y, x + y, x - y, x * y, x / y};
    return results[operator];
}

static void grow(unsigned *seed, int depth, int least, FILE *text, double *values)
{
    static const char *const spellings[] = {" or ", "&&", "<", "+", " - ", "*", " / "};
    static const int levels[] = {1, 2, 3, 4, 4, 5, 5};
    int choice = rand_r(seed) % (depth ? 11 : 3);
    if (choice < 3) {
        fputc('a' + choice, text);
        for (int i = 0; i < ELEMENTS; i++)
            values[i] = inputs[choice][choice == 2 ? 0 : i];
    } else if (choice == 10) {
        fputc('-', text);
        grow(seed, depth - 1, 6, text, values);
        for (int i = 0; i < ELEMENTS; i++)
            values[i] = -values[i];
    } else {
        int level = levels[choice - 3];
        double right[ELEMENTS];
        fputs(level < least ? "(" : "", text);
        grow(seed, depth - 1, level + (level == 3), text, values);
        fputs(spellings[choice - 3], text);
        grow(seed, depth - 1, level + 1, text, right);
        fputs(level < least ? ")" : "", text);
        for (int i = 0; i < ELEMENTS; i++)
            values[i] = model(choice - 3, values[i], right[i]);
    }
}

static void random_trees_match_the_model(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int round = 0; round < 1000; round++) {
        for (int i = 0; i < 3 * ELEMENTS; i++)
            inputs[i % 3][i / 3] = rand_r(&seed) % 20 ? (rand_r(&seed) % 15 - 7) / 3.0 : NAN;
        char text[2000] = "";
        double expected[ELEMENTS], got[ELEMENTS];
        FILE *out = fmemopen(text, sizeof text, "w");
        grow(&seed, 6, 0, out, expected);
        fclose(out);

        weir_expression_t *expression = parsed(text);
        weir_operand_t operands[3];
        for (size_t k = 0; k < weir_expression_term_count(expression); k++) {
            int input = weir_expression_term(expression, k)->name[0] - 'a';
            operands[k] = (weir_operand_t){inputs[input], input == 2};
        }
        weir_expression_evaluate(expression, operands, ELEMENTS, got);
        for (int i = 0; i < ELEMENTS; i++)
            assert_same(text, got[i], expected[i]);
        weir_expression_free(expression);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_have_their_values),
        cmocka_unit_test(terms_are_listed_once_each),
        cmocka_unit_test(errors_give_column_and_cause),
        cmocka_unit_test(random_trees_match_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
