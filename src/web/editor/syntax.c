#include "web/editor/syntax.h"

#include <errno.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ*"
#define HEXADECIMAL "0123456789abcdefABCDEF"

typedef struct scanner {
    const char *text, *at;
    int depth;
} scanner_t;

static weir_status_t refuse(const scanner_t *scanner, const char *why)
{
    int line = 1;
    for (const char *at = scanner->text; at < scanner->at; at++)
        line += *at == '\n';
    return fail(WEIR_INVALID, "line %d: %s", line, why);
}

static bool starts_comment(const char *at)
{
    return *at == '#' || after_prefix(at, "//");
}

static const char *past_trivia(const char *at)
{
    for (const char *next;; at = next) {
        at += strspn(at, BLANKS);
        if (starts_comment(at))
            next = at + strcspn(at, "\r\n");
        else if (after_prefix(at, "/*") && strstr(at + 2, "*/"))
            next = strstr(at + 2, "*/") + 2;
        else if (!(next = after_prefix(at, "\xEF\xBB\xBF")) &&
                 !(next = after_prefix(at, "\xC2\xA0")))
            return at;
    }
}

size_t syntax_name_length(const char *text)
{
    return strspn(text, LETTERS) ? strspn(text, LETTERS "0123456789-_") : 0;
}

/* A backslash before anything else stands for itself. */
static char take_character(const char **text)
{
    static const char letters[] = "nrtf\\\"", meanings[] = "\n\r\t\f\\\"";
    const char *at = *text, *known = *at == '\\' && at[1] ? strchr(letters, at[1]) : NULL;
    bool is_coded = *at == '\\' && ascii_lower(at[1]) == 'x' && strspn(at + 2, HEXADECIMAL) >= 2;
    *text += is_coded ? 4 : known ? 2 : 1;
    if (is_coded)
        return (char)strtol((char[]){at[2], at[3], '\0'}, NULL, 16);
    return *(known ? &meanings[known - letters] : at);
}

/* Strings that follow each other are one. */
static weir_status_t parse_string(scanner_t *scanner, node_t *node)
{
    weir_buffer_t text = {0};
    put_bytes(&text, "", 0);
    const char *at = scanner->at;
    for (const char *next = at; *next == '"'; next = past_trivia(++at)) {
        for (at = next + 1; *at && *at != '"';) {
            char character = take_character(&at);
            put_bytes(&text, &character, character != '\0');
        }
        if (!*at) {
            weir_buffer_free(&text);
            return refuse(scanner, "a quotation mark is never closed");
        }
    }
    scanner->at = at;
    node->value = text.failed ? NULL : bytes_json((char *)text.data, text.size);
    weir_buffer_free(&text);
    return WEIR_OK;
}

static weir_status_t parse_plain(scanner_t *scanner, node_t *node)
{
    const char *at = scanner->at;
    size_t length = syntax_name_length(at);
    if (word_is(at, length, "true") || word_is(at, length, "false")) {
        node->value = json_boolean(length == 4);
        scanner->at += length;
        return WEIR_OK;
    }
    char *whole_end, *real_end;
    double real = strtod(at, &real_end);
    errno = 0;
    long long whole = strtoll(at, &whole_end, at[0] == '0' && ascii_lower(at[1]) == 'x' ? 16 : 10);
    if (length > 0 || real_end == at || !isfinite(real))
        return refuse(scanner, "expected a value");
    node->value = whole_end == real_end && !errno ? json_integer(whole) : json_real(real);
    scanner->at = real_end + strspn(real_end, "L");
    return WEIR_OK;
}

static weir_status_t parse_items(scanner_t *scanner, node_t *node, char closer);

static weir_status_t parse_value(scanner_t *scanner, node_t *node)
{
    char first = *scanner->at;
    if (first == '"')
        return parse_string(scanner, node);
    if (first != '{' && first != '(' && first != '[')
        return parse_plain(scanner, node);
    if (++scanner->depth > SYNTAX_DEPTH)
        return refuse(scanner, "brackets are nested too deep");
    node->inside = ++scanner->at;
    TRY(parse_items(scanner, node, (char)(first == '(' ? ')' : first + 2)));
    scanner->at++;
    scanner->depth--;
    return WEIR_OK;
}

static weir_status_t parse_item(scanner_t *scanner, node_t *item, bool is_named)
{
    item->start = scanner->at;
    if (is_named) {
        size_t length = syntax_name_length(scanner->at);
        const char *sign = past_trivia(scanner->at + length);
        if (length == 0 || (*sign != '=' && *sign != ':'))
            return refuse(scanner, "expected NAME = VALUE");
        if (!(item->name = strndup(scanner->at, length)))
            return fail_memory();
        scanner->at = past_trivia(sign + 1);
    }
    item->value_start = scanner->at;
    TRY(parse_value(scanner, item));
    item->value_end = scanner->at;
    const char *next = past_trivia(scanner->at);
    if (*next == ',' || (is_named && *next == ';'))
        scanner->at = (item->separator = next) + 1;
    next = scanner->at + strspn(scanner->at, " \t");
    item->is_commented = starts_comment(next);
    item->end = scanner->at = item->is_commented ? next + strcspn(next, "\r\n") : scanner->at;
    return item->value ? WEIR_OK : fail_memory();
}

/* Stops at the closer, which for the whole file is its end. */
static weir_status_t parse_items(scanner_t *scanner, node_t *node, char closer)
{
    bool is_group = closer == '}' || closer == '\0';
    node->value = is_group ? json_object() : json_array();
    for (bool may_go_on = true;;) {
        node->tail = scanner->at;
        scanner->at = past_trivia(scanner->at);
        if (*scanner->at == closer)
            return WEIR_OK;
        if (!may_go_on)
            return refuse(scanner, "expected a comma or a closing bracket");
        if (!ARRAY_PUSH(node->items, (node_t){.lead = node->tail}))
            return fail_memory();
        node_t *item = &node->items.items[node->items.count - 1];
        TRY(parse_item(scanner, item, is_group));
        if (is_group && json_object_get(node->value, item->name))
            return refuse(scanner, "a name is given twice");
        if (is_group ? json_object_set(node->value, item->name, item->value)
                     : json_array_append(node->value, item->value))
            return fail_memory();
        may_go_on = is_group || item->separator;
    }
}

/* The comments at the top, up to their last empty line, belong to the file and not to a setting. */
static const char *past_heading(const char *text)
{
    const char *heading = after_prefix(text, "\xEF\xBB\xBF") ? text + 3 : text;
    const char *end = past_trivia(text);
    for (const char *at = heading; *end && at < end; at++) {
        if (starts_comment(at))
            at += strcspn(at, "\r\n") - 1;
        else if (after_prefix(at, "/*"))
            at = strstr(at + 2, "*/") + 1;
        else if (*at == '\n' && at[1 + strspn(at + 1, " \t\r")] == '\n')
            heading = strchr(at + 1, '\n') + 1;
    }
    return *end ? heading : end;
}

weir_status_t syntax_parse(const char *text, node_t *root)
{
    *root = (node_t){
        .value_start = text, .inside = past_heading(text), .value_end = text + strlen(text)};
    return parse_items(&(scanner_t){text, root->inside, 0}, root, '\0');
}

void syntax_free(node_t *node)
{
    for (size_t i = 0; i < node->items.count; i++)
        syntax_free(&node->items.items[i]);
    free(node->items.items);
    free(node->name);
    json_decref(node->value);
}
