/* Turns an expression's text into instructions, by precedence climbing. */
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "flow/expression/program.h"

typedef struct parser {
    weir_expression_t *expression;
    const char *text, *at;
    locale_t plain;
    int depth;  /* of the parser's own recursion */
    int height; /* of the machine's stack */
} parser_t;

enum level { EITHER = 1, BOTH, NOT, COMPARISON, SUM, PRODUCT, SIGN, POWER };

static const struct binary {
    const char *spelling, *operation;
    enum level level;
} binaries[] = {
    {"||", "||", EITHER},     {"or", "||", EITHER},     {"&&", "&&", BOTH},
    {"and", "&&", BOTH},      {"<=", "<=", COMPARISON}, {">=", ">=", COMPARISON},
    {"==", "==", COMPARISON}, {"!=", "!=", COMPARISON}, {"<", "<", COMPARISON},
    {">", ">", COMPARISON},   {"+", "+", SUM},          {"-", "-", SUM},
    {"**", "pow", POWER},     {"^", "pow", POWER},      {"*", "*", PRODUCT},
    {"/", "/", PRODUCT},      {"÷", "/", PRODUCT},      {"%", "%", PRODUCT},
};

static const struct constant {
    const char *name;
    double value;
} constants[] = {{"pi", M_PI}, {"true", 1}, {"false", 0}, {"nan", NAN}, {"inf", INFINITY}};

static const char *const summaries[] = {
    [WEIR_SUMMARY_MIN] = "min", [WEIR_SUMMARY_MAX] = "max", [WEIR_SUMMARY_MEAN] = "mean"};

/* ---- Characters and words ---- */

static size_t column_of(const parser_t *parser, const char *place)
{
    size_t column = 1;
    for (const char *at = parser->text; at < place; at++)
        column += (*at & 0xC0) != 0x80;
    return column;
}

#define refuse(parser, place, ...)                                                                 \
    failed_with(                                                                                   \
        status_context(fail(WEIR_INVALID, __VA_ARGS__), "column %zu", column_of(parser, place)))

/* Pasted text brings no-break spaces and byte order marks. */
static const char *past_blanks(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\r\n");
        size_t width = strncmp(at, "\xC2\xA0", 2) == 0 ? 2 : strncmp(at, "\xEF\xBB\xBF", 3) ? 0 : 3;
        if (width == 0)
            return at;
        at += width;
    }
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Beyond ASCII all is a letter, but for ÷ and U+2000 to U+2FFF, which are quotes and signs. */
static bool is_letter(const char *at)
{
    unsigned char c = (unsigned char)*at;
    return ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' ||
           (c >= 0x80 && c != 0xE2 && strncmp(at, "÷", 2) != 0 && past_blanks(at) == at);
}

static size_t word_length(const char *start)
{
    const char *at = start;
    while (is_letter(at) || (at > start && (is_digit(*at) || *at == '.')))
        at++;
    return (size_t)(at - start);
}

static bool is_word(const char *at, const char *word)
{
    return word_length(at) == strlen(word) && strncasecmp(at, word, strlen(word)) == 0;
}

/* A slash before a word joins it to a name, unless that word is plainly something else. */
static size_t name_length(const char *start)
{
    const char *at = start + word_length(start);
    while (*at == '/' && is_letter(at + 1) && !is_word(at + 1, "pi")) {
        const char *end = at + 1 + word_length(at + 1);
        if (*past_blanks(end) == '(' || *past_blanks(end) == ':')
            break;
        at = end;
    }
    return (size_t)(at - start);
}

static bool is_quote(char c)
{
    return c == '"' || c == '\'' || c == '`';
}

static bool starts(const char *at, const char *spelling)
{
    return is_letter(spelling) ? is_word(at, spelling)
                               : strncmp(at, spelling, strlen(spelling)) == 0;
}

static bool take(parser_t *parser, const char *spelling)
{
    parser->at = past_blanks(parser->at);
    if (!starts(parser->at, spelling))
        return false;
    parser->at = past_blanks(parser->at + strlen(spelling));
    return true;
}

static weir_status_t expected(const parser_t *parser, const char *what)
{
    const char *at = past_blanks(parser->at);
    if (!*at)
        return refuse(parser, at, "expected %s, but the expression ends", what);
    if (*at == '=' || *at == '&' || *at == '|')
        return refuse(parser, at, "expected %s, not '%c'; the operator is '%c%c'", what, *at, *at,
                      *at);
    int length = (int)MAX(word_length(at), 1);
    while ((at[length] & 0xC0) == 0x80)
        length++;
    return refuse(parser, at, "expected %s, not '%.*s'", what, length, at);
}

/* ---- Instructions ---- */

static weir_status_t too_deep(const parser_t *parser)
{
    return refuse(parser, parser->at, "the expression is nested more than %d deep",
                  EXPRESSION_MAX_DEPTH);
}

static weir_status_t emit(parser_t *parser, instruction_t instruction)
{
    parser->height += 1 - (instruction.kind == APPLY ? instruction.operation->arity : 0);
    if (parser->height > EXPRESSION_MAX_DEPTH)
        return too_deep(parser);
    return ARRAY_PUSH(parser->expression->code, instruction) ? WEIR_OK : fail_memory();
}

static weir_status_t emit_number(parser_t *parser, double number)
{
    return emit(parser, (instruction_t){PUSH_NUMBER, .number = number});
}

static weir_status_t emit_operation(parser_t *parser, const char *name)
{
    weir_expression_t *expression = parser->expression;
    const instruction_t *last = &expression->code.items[expression->code.count - 1];
    if (strcmp(name, "pow") == 0 && last->kind == PUSH_NUMBER && last->number == 2) {
        expression->code.count--;
        parser->height--;
        name = " square";
    }
    return emit(parser, (instruction_t){APPLY, .operation = operation_find(name, strlen(name))});
}

static bool same_term(const weir_term_t *a, const weir_term_t *b)
{
    return a->summary == b->summary && strcmp(a->name, b->name) == 0 &&
           (a->source && b->source ? strcmp(a->source, b->source) == 0 : a->source == b->source);
}

static weir_status_t emit_term(parser_t *parser, weir_term_t term)
{
    weir_expression_t *expression = parser->expression;
    size_t index = 0;
    while (index < expression->terms.count && !same_term(&expression->terms.items[index], &term))
        index++;
    if (index == expression->terms.count && !ARRAY_PUSH(expression->terms, term))
        return fail_memory();
    return emit(parser, (instruction_t){PUSH_TERM, .term = index});
}

/* ---- The grammar ---- */

static weir_status_t parse_level(parser_t *parser, int least);

static weir_status_t parse_name(parser_t *parser, const char **name)
{
    const char *start = parser->at;
    bool quoted = is_quote(*start);
    size_t length = quoted ? 1 : name_length(start);
    while (quoted && start[length] && start[length] != *start)
        length += start[length] == '\\' && start[length + 1] ? 2 : 1;
    if (length == 0)
        return expected(parser, "a number or a name");
    if (quoted && !start[length])
        return refuse(parser, start, "this quote is never closed");
    if (quoted && length == 1)
        return refuse(parser, start, "a name cannot be empty");

    char *copy = scratch_take(&parser->expression->names, length + 1);
    if (!copy)
        return fail_memory();
    *name = copy;
    for (size_t i = quoted; i < length; i++) {
        i += start[i] == '\\';
        *copy++ = start[i];
    }
    *copy = '\0';
    parser->at = start + length + quoted;
    return WEIR_OK;
}

static weir_status_t parse_term(parser_t *parser, weir_term_t *term)
{
    *term = (weir_term_t){.column = column_of(parser, parser->at)};
    TRY(parse_name(parser, &term->name));
    if (!take(parser, ":"))
        return WEIR_OK;
    term->source = term->name;
    return parse_name(parser, &term->name);
}

static weir_status_t parse_number(parser_t *parser)
{
    const char *start = parser->at;
    char *end;
    double number = strtod_l(start, &end, parser->plain);
    if (isinf(number))
        return refuse(parser, start, "this number is too large");
    parser->at = end;
    return emit_number(parser, number);
}

/* Takes `NAME)` if that comes next, and otherwise nothing. */
static bool take_sole_term(parser_t *parser, weir_term_t *term)
{
    const char *start = parser->at;
    if (parse_term(parser, term) == WEIR_OK && take(parser, ")"))
        return true;
    parser->at = start;
    return false;
}

static weir_status_t parse_call(parser_t *parser, size_t length)
{
    const char *name = parser->at;
    parser->at += length;
    take(parser, "(");
    weir_summary_t summary = WEIR_SUMMARY_NONE;
    for (weir_summary_t each = WEIR_SUMMARY_MIN; each <= WEIR_SUMMARY_MEAN; each++)
        if (is_word(name, summaries[each]))
            summary = each;
    weir_term_t term;
    if (summary && take_sole_term(parser, &term)) {
        term.summary = summary;
        term.column = column_of(parser, name);
        return emit_term(parser, term);
    }

    const operation_t *operation = operation_find(name, length);
    if (!operation && !summary)
        return refuse(parser, name, "there is no function '%.*s'", (int)length, name);
    int given = 0;
    do {
        TRY(parse_level(parser, EITHER));
        given++;
    } while (take(parser, ","));
    if (!take(parser, ")"))
        return expected(parser, "')'");
    if (!operation || (summary && given != 2))
        return refuse(parser, name, "%s takes the name of one variable%s", summaries[summary],
                      operation ? ", or two values" : "");
    if (given != operation->arity)
        return refuse(parser, name, "%s takes %d argument%s, not %d", operation->name,
                      operation->arity, operation->arity == 1 ? "" : "s", given);
    return emit_operation(parser, operation->name);
}

static weir_status_t parse_operand(parser_t *parser)
{
    if (take(parser, "(")) {
        TRY(parse_level(parser, EITHER));
        return take(parser, ")") ? WEIR_OK : expected(parser, "')'");
    }
    if (take(parser, "+"))
        return parse_level(parser, SIGN);
    const char *prefix = take(parser, "-") ? " negate" : take(parser, "!") ? "!" : NULL;
    if (prefix || take(parser, "not")) {
        TRY(parse_level(parser, prefix ? SIGN : NOT));
        return emit_operation(parser, prefix ? prefix : "!");
    }

    const char *at = parser->at;
    if (is_digit(at[0]) || (at[0] == '.' && is_digit(at[1])))
        return parse_number(parser);
    if (is_word(at, "and") || is_word(at, "or"))
        return expected(parser, "a number or a name");
    size_t length = word_length(at);
    if (length > 0 && *past_blanks(at + length) == '(')
        return parse_call(parser, length);
    /* Only in lower case, since variables are called Pi and PI. */
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        if (length == strlen(constants[i].name) && strncmp(at, constants[i].name, length) == 0) {
            parser->at += length;
            return emit_number(parser, constants[i].value);
        }
    weir_term_t term;
    TRY(parse_term(parser, &term));
    return emit_term(parser, term);
}

static const struct binary *next_binary(parser_t *parser)
{
    parser->at = past_blanks(parser->at);
    for (size_t i = 0; i < COUNT_OF(binaries); i++)
        if (starts(parser->at, binaries[i].spelling))
            return &binaries[i];
    return NULL;
}

/* An operand, and all that operators of at least this level join to it. */
static weir_status_t parse_level(parser_t *parser, int least)
{
    if (parser->depth++ > EXPRESSION_MAX_DEPTH)
        return too_deep(parser);
    TRY(parse_operand(parser));
    bool compared = false;
    for (const struct binary *next; (next = next_binary(parser)) && (int)next->level >= least;) {
        if (compared && next->level == COMPARISON)
            return refuse(parser, parser->at, "comparisons do not chain; join them with &&");
        compared = next->level == COMPARISON;
        take(parser, next->spelling);
        TRY(parse_level(parser, (int)next->level + (next->level != POWER)));
        TRY(emit_operation(parser, next->operation));
    }
    parser->depth--;
    return WEIR_OK;
}

weir_status_t weir_expression_parse(weir_expression_t **expression, const char *text)
{
    *expression = NULL;
    if (strnlen(text, EXPRESSION_MAX_BYTES + 1) > EXPRESSION_MAX_BYTES)
        return fail(WEIR_INVALID, "column 1: an expression may have at most %d bytes",
                    EXPRESSION_MAX_BYTES);
    parser_t parser = {.expression = calloc(1, sizeof **expression),
                       .text = text,
                       .at = text,
                       .plain = newlocale(LC_ALL_MASK, "C", (locale_t)0)};
    weir_status_t status =
        parser.expression && parser.plain ? parse_level(&parser, EITHER) : fail_memory();
    if (status == WEIR_OK && *parser.at)
        status = expected(&parser, "an operator");
    if (parser.plain)
        freelocale(parser.plain);
    if (status == WEIR_OK)
        *expression = parser.expression;
    else
        weir_expression_free(parser.expression);
    return status;
}

void weir_expression_free(weir_expression_t *expression)
{
    if (!expression)
        return;
    free(expression->code.items);
    free(expression->terms.items);
    scratch_free(&expression->names);
    free(expression);
}

size_t weir_expression_term_count(const weir_expression_t *expression)
{
    return expression->terms.count;
}

const weir_term_t *weir_expression_term(const weir_expression_t *expression, size_t index)
{
    return index < expression->terms.count ? &expression->terms.items[index] : NULL;
}
