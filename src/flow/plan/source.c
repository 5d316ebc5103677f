/* Prepares a file's text for libconfig, keeping every line where it is.
 *
 * libconfig 1.5 wraps large integers silently, forgets how a number was typed, and refuses an array
 * of 1 and 2.5. So numbers are put in quotes, and arrays become lists. It also accepts a file that
 * ends within a string or comment, compares each name in a group with all the others, and leaks a
 * string that its grammar did not expect. */
#include <string.h>

#include "flow/plan/build.h"

enum { DEPTH_MAX = 16, MEMBERS_MAX = 10000 };

#define DIGITS "0123456789"
#define NAME_START "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ*"

typedef struct source {
    workflow_t *flow;
    const char *at;
    int line, string_line; /* on which the last string ended */
    size_t comma;          /* one past the last token, if that was a comma */
    bool after_value;      /* so that a missing comma does not join a number to it */
    bool after_number;
    bool wants_value;
    int depth;
    struct {
        char closer;
        int line, members;
    } open[DEPTH_MAX + 1];
} source_t;

static bool starts(const source_t *source, const char *text)
{
    return strncmp(source->at, text, strlen(text)) == 0;
}

static bool refuse(source_t *source, int line, const char *why)
{
    problem_at(source->flow, line, "", "%s", why);
    return false;
}

static void pass(source_t *source, size_t length)
{
    for (const char *end = source->at + length; source->at < end; source->at++) {
        if (source->at[0] == '\r' && source->at[1] == '\n')
            continue;
        char next = (char)(*source->at == '\r' ? '\n' : *source->at);
        source->line += next == '\n';
        weir_buffer_u8(&source->flow->work, (uint8_t)next);
    }
}

static bool pass_string(source_t *source)
{
    const char *end = source->at + 1;
    while (*end && *end != '"')
        end += end[0] == '\\' && end[1] ? 2 : 1;
    if (!*end)
        return refuse(source, source->line, "a quotation mark is never closed");
    pass(source, (size_t)(end + 1 - source->at));
    source->string_line = source->line;
    return true;
}

static void pass_number(source_t *source)
{
    size_t length = strspn(source->at, "+-." DIGITS "abcdefABCDEFxXL");
    size_t suffix = 0;
    while (source->at[length - suffix - 1] == 'L')
        suffix++;
    weir_buffer_u8(&source->flow->work, '"');
    pass(source, length - suffix);
    weir_buffer_u8(&source->flow->work, '"');
    source->at += suffix;
}

static bool pass_opener(source_t *source)
{
    if (source->depth == DEPTH_MAX)
        return refuse(source, source->line, "brackets are nested more than 16 deep");
    char opener = *source->at++;
    source->depth++;
    source->open[source->depth].closer = (char)(opener == '(' ? ')' : opener + 2);
    source->open[source->depth].line = source->line;
    source->open[source->depth].members = 0;
    weir_buffer_u8(&source->flow->work, opener == '{' ? '{' : '(');
    return true;
}

static bool pass_closer(source_t *source, size_t comma)
{
    char closer = *source->at++;
    if (source->depth == 0)
        return refuse(source, source->line, "this bracket closes nothing");
    if (closer != source->open[source->depth].closer) {
        problem_at(source->flow, source->line, "", "expected '%c', to close the bracket of line %d",
                   source->open[source->depth].closer, source->open[source->depth].line);
        return false;
    }
    source->depth--;
    if (comma && !source->flow->work.failed)
        source->flow->work.data[comma - 1] = ' ';
    weir_buffer_u8(&source->flow->work, closer == '}' ? '}' : ')');
    return true;
}

static bool is_in_list(const source_t *source)
{
    return source->depth > 0 && source->open[source->depth].closer != '}';
}

static bool pass_token(source_t *source)
{
    char first = *source->at;
    bool is_number = strchr("+-." DIGITS, first);
    /* libconfig joins two strings. That is meant only where a long one goes on in the next line. */
    bool joins = source->after_value && is_in_list(source) && source->line == source->string_line;
    if (is_number ? source->after_value : first == '"' && (source->after_number || joins))
        return refuse(source, source->line, "a comma is missing between two values");
    bool is_value = is_number || first == '"';
    if (is_value && !source->wants_value && !source->after_value)
        return refuse(source, source->line,
                      is_in_list(source) ? "a comma is missing between two values"
                                         : "expected key = value, with no quotes around the key, "
                                           "and with brackets around several values");
    source->wants_value = strchr("=:([", first) || (first == ',' && is_in_list(source));
    size_t comma = source->comma;
    source->comma = 0;
    source->after_number = is_number;
    source->after_value = is_value;

    if (first == '"')
        return pass_string(source);
    if (strchr("([{", first))
        return pass_opener(source);
    if (strchr(")]}", first))
        return pass_closer(source, comma);
    if (first == '@')
        return refuse(source, source->line, "@include is not supported: a run keeps one file");
    if (first == '\'' || is_curly_quote(source->at))
        return refuse(source, source->line, "text goes between plain double quotes: \"text\"");
    if (strchr("=:", first) && ++source->open[source->depth].members > MEMBERS_MAX)
        return refuse(source, source->line, "over 10000 settings in one pair of braces");
    if (is_number)
        pass_number(source);
    else
        pass(source, strchr(NAME_START, first) ? strspn(source->at, NAME_START DIGITS "-_") : 1);
    if (first == ',')
        source->comma = source->flow->work.size;
    return true;
}

static bool pass_next(source_t *source)
{
    if (false_blank_length(source->at)) {
        source->at += false_blank_length(source->at);
        weir_buffer_u8(&source->flow->work, ' ');
    } else if (strchr(BLANKS, *source->at)) {
        pass(source, 1);
    } else if (starts(source, "#") || starts(source, "//")) {
        source->at += strcspn(source->at, "\r\n");
    } else if (starts(source, "/*")) {
        const char *end = strstr(source->at + 2, "*/");
        if (!end)
            return refuse(source, source->line, "a comment is never closed");
        pass(source, (size_t)(end + 2 - source->at));
    } else {
        return pass_token(source);
    }
    return true;
}

void source_prepare(workflow_t *flow, const char *text)
{
    source_t source = {.flow = flow, .at = text, .line = 1};
    while (*source.at)
        if (!pass_next(&source))
            return;
    if (source.depth > 0)
        refuse(&source, source.open[source.depth].line, "this bracket is never closed");
}
