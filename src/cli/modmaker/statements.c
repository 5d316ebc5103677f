#include "cli/modmaker/statements.h"

#include <ctype.h>
#include <string.h>

typedef struct splitter {
    form_t form;
    statement_fn *visit;
    void *context;

    int line;
    const char *line_end;
    weir_buffer_t text, places;
    statement_t statement;
    char quote;
    bool continues; /* in free form */
} splitter_t;

static void add(splitter_t *splitter, char *place, char character)
{
    if (splitter->text.size == 0 && isdigit((unsigned char)character))
        return;
    if (splitter->text.size == 0)
        splitter->statement.first_line = splitter->line;
    splitter->statement.last_line = splitter->line;
    splitter->statement.line_end = splitter->line_end;
    weir_buffer_u8(&splitter->text, (uint8_t)tolower((unsigned char)character));
    weir_buffer_raw(&splitter->places, &place, sizeof place);
}

static weir_status_t end_statement(splitter_t *splitter)
{
    statement_t *statement = &splitter->statement;
    splitter->quote = 0;
    if ((statement->size = splitter->text.size) == 0)
        return WEIR_OK;
    weir_buffer_u8(&splitter->text, 0);
    TRY(weir_buffer_status(&splitter->text));
    TRY(weir_buffer_status(&splitter->places));
    statement->text = (const char *)splitter->text.data;
    statement->places = (char *const *)splitter->places.data;
    splitter->text.size = splitter->places.size = 0;
    return splitter->visit(statement, splitter->context);
}

static char *skip_blanks(char *at, const char *end)
{
    while (at < end && isspace((unsigned char)*at))
        at++;
    return at;
}

static bool is_continuation_mark(const splitter_t *splitter, char *at, const char *end)
{
    if (*at != '&' || splitter->form.fixed)
        return false;
    at = skip_blanks(at + 1, end);
    return at == end || (*at == '!' && !splitter->quote);
}

static weir_status_t take_code(splitter_t *splitter, char *at, const char *end)
{
    for (; at < end && !(splitter->continues = is_continuation_mark(splitter, at, end)); at++) {
        if (splitter->quote) {
            add(splitter, at, (char)(*at == splitter->quote ? *at : '?'));
            splitter->quote = (char)(*at == splitter->quote ? 0 : splitter->quote);
        } else if (*at == '!') {
            break;
        } else if (*at == ';') {
            TRY(end_statement(splitter));
        } else if (!isspace((unsigned char)*at)) {
            add(splitter, at, *at);
            splitter->quote = (char)(*at == '\'' || *at == '"' ? *at : 0);
        }
    }
    return WEIR_OK;
}

static weir_status_t take_free_line(splitter_t *splitter, char *at, const char *end)
{
    at = skip_blanks(at, end);
    if (splitter->form.openmp && strncmp(at, "!$ ", 3) == 0)
        at = skip_blanks(at + 2, end);
    if (at == end || *at == '!')
        return WEIR_OK;
    at += splitter->continues && *at == '&';
    splitter->continues = false;
    TRY(take_code(splitter, at, end));
    return splitter->continues ? WEIR_OK : end_statement(splitter);
}

static weir_status_t take_fixed_line(splitter_t *splitter, char *line, const char *end)
{
    enum { MARK = 5, CODE = 6 }; /* columns, from 0 */
    char *at = line;
    if (splitter->form.openmp && at < end && strchr("!cC*", *at) && strncmp(at + 1, "$ ", 2) == 0)
        at += 2;
    else if (at == end || strchr("cCdD*", *at))
        return WEIR_OK;
    char *tab = memchr(line, '\t', (size_t)MIN(end - line, CODE)), *first = skip_blanks(at, end);
    bool continued =
        tab ? tab[1] >= '1' && tab[1] <= '9' : end - line > MARK && !strchr(" 0\r", line[MARK]);
    char *code = tab ? tab + 1 + continued : line + MIN(end - line, CODE);
    if ((size_t)(end - code) + CODE > splitter->form.columns)
        end = code + splitter->form.columns - CODE;
    if (first >= end || (*first == '!' && first != line + MARK))
        return WEIR_OK;
    if (!continued)
        TRY(end_statement(splitter));
    return take_code(splitter, code, end);
}

/* It may stand between the lines of a statement, so it has a splitter of its own. */
static weir_status_t take_directive(splitter_t *outer, char *line, const char *end)
{
    if (strncmp(skip_blanks(line + 1, end), "include", strlen("include")) == 0)
        TRY(end_statement(outer));
    splitter_t inner = {{.fixed = true},
                        outer->visit,
                        outer->context,
                        .line = outer->line,
                        .line_end = outer->line_end};
    weir_status_t status = take_code(&inner, line, end);
    if (status == WEIR_OK)
        status = end_statement(&inner);
    weir_buffer_free(&inner.text);
    weir_buffer_free(&inner.places);
    return status;
}

weir_status_t statements_visit(char *text, form_t form, statement_fn *visit, void *context)
{
    splitter_t splitter = {form, visit, context, .line = 1};
    weir_status_t status = WEIR_OK;
    for (char *next; *text && status == WEIR_OK; text = next, splitter.line++) {
        char *end = strchrnul(text, '\n');
        splitter.line_end = next = end + (*end == '\n');
        status = (*text == '#' ? take_directive
                  : form.fixed ? take_fixed_line
                               : take_free_line)(&splitter, text, end);
    }
    if (status == WEIR_OK)
        status = end_statement(&splitter);
    weir_buffer_free(&splitter.text);
    weir_buffer_free(&splitter.places);
    return status;
}
