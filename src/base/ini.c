/* inih cuts lines at 200 bytes and names at 49 without saying so, takes an indented line for more
 * of the value above, and keeps its settings in globals that belong to the program. So it is fed
 * unindented headings and keys of a checked length, and each value goes round it. */
#include "base/ini.h"

#include <fcntl.h>
#include <ini.h>
#include <string.h>
#include <unistd.h>

#include "base/support.h"

#define FILE_MAX (16 * MIB)

typedef struct parser {
    char *rest;
    char *ahead; /* the last line read, which starts the next statement */
    int lines_read;
    int line; /* on which the current statement starts */
    char *value;
    bool headings; /* are visited too */
    config_visitor_t *visit;
    void *self;
    weir_status_t status;
} parser_t;

static weir_status_t read_all(int fd, const char *path, weir_buffer_t *text)
{
    char chunk[4096];
    ssize_t got;
    while ((got = read(fd, chunk, sizeof chunk)) > 0) {
        if (memchr(chunk, '\0', (size_t)got))
            return fail(WEIR_INVALID, "%s is UTF-16 or not text; save it as UTF-8", path);
        weir_buffer_raw(text, chunk, (size_t)got);
        TRY(weir_buffer_status(text));
        if (text->size > FILE_MAX)
            return fail(WEIR_INVALID, "%s is over the limit of %s", path, size_text(FILE_MAX).s);
    }
    if (got < 0)
        return fail_errno("cannot read the configuration file %s", path);
    weir_buffer_u8(text, 0);
    return weir_buffer_status(text);
}

weir_status_t config_file_text(const char *path, weir_buffer_t *text)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno("cannot open the configuration file %s", path);
    weir_status_t status = read_all(fd, path, text);
    close(fd);
    return status;
}

static void plain_spaces(char *line)
{
    char *to = line;
    for (const char *from = line; *from;) {
        size_t length = false_blank_length(from);
        *to++ = (char)(length ? ' ' : *from);
        from += MAX(length, 1);
    }
    *to = '\0';
}

/* People who also write C end a line with a semicolon, and start a comment with two slashes. */
static void cut_comment(char *line)
{
    for (char *at = line; *(at += words_find(at, ";#/")); at++) {
        bool is_mark = *at != '/' || (at[1] == '/' && strchr(BLANKS, at[2]));
        bool ends = *at == ';' && !at[1 + strspn(at + 1, BLANKS)];
        if (ends || (is_mark && (at == line || strchr(BLANKS "]", at[-1])))) {
            *at = '\0';
            return;
        }
    }
}

/* The next line that says something, without its comment and outer blanks; or NULL. */
static char *next_line(parser_t *parser)
{
    while (*parser->rest) {
        char *line = parser->rest;
        char *end = line + strcspn(line, "\r\n");
        parser->rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        parser->lines_read++;
        *end = '\0';
        plain_spaces(line);
        cut_comment(line);
        line = words_trim(line);
        if (*line)
            return line;
    }
    return NULL;
}

static bool is_list_item(const char *line)
{
    return *line != '[' && line[strcspn(line, "=?")] != '=';
}

/* The next heading or setting. A list goes on in the next line after a comma, and may begin there.
 */
static char *next_statement(parser_t *parser)
{
    char *statement = parser->ahead;
    if (!statement)
        return NULL;
    parser->line = parser->lines_read;
    char *end = statement + strlen(statement);
    while ((parser->ahead = next_line(parser)) && strchr(",=", end[-1]) &&
           is_list_item(parser->ahead)) {
        size_t length = strlen(parser->ahead);
        memmove(end, parser->ahead, length + 1);
        end += length;
    }
    return statement;
}

static weir_status_t feed_heading(parser_t *parser, char *statement, char *out, size_t size)
{
    char *rest = statement + 1;
    char *name = words_unquote(words_cut(&rest, ']'));
    if (!rest || *rest || !*name)
        return fail(WEIR_INVALID, "expected a heading such as [fields], on a line of its own");
    if (strlen(name) > CONFIG_WORD_MAX)
        return fail(WEIR_INVALID, "the name of a section has at most %d bytes", CONFIG_WORD_MAX);
    snprintf(out, size, "[%s]", name);
    return parser->headings ? parser->visit(parser->self, parser->line, name, NULL, NULL) : WEIR_OK;
}

static weir_status_t feed_setting(parser_t *parser, char *statement, char *out, size_t size)
{
    size_t length = strcspn(statement, "=:?");
    if (length == 0 || !statement[length] || statement[length] == '?')
        return fail(WEIR_INVALID, "expected [section] or key = value, not '%.100s'", statement);
    parser->value = words_trim(statement + length + 1);
    statement[length] = '\0';
    const char *key = words_trim(statement);
    if (strlen(key) > CONFIG_WORD_MAX)
        return fail(WEIR_INVALID, "unknown key '%.100s'", key);
    if (is_curly_quote(parser->value))
        return fail(WEIR_INVALID,
                    "the value of '%s' is in curly quotation marks; use plain ones, or none", key);
    snprintf(out, size, "%s=", key);
    return WEIR_OK;
}

static char *feed(char *out, int size, void *self)
{
    parser_t *parser = self;
    char *statement = parser->status == WEIR_OK ? next_statement(parser) : NULL;
    if (!statement)
        return NULL;
    parser->status = *statement == '[' ? feed_heading(parser, statement, out, (size_t)size)
                                       : feed_setting(parser, statement, out, (size_t)size);
    return parser->status == WEIR_OK ? out : NULL;
}

static int take(void *self, const char *section, const char *key, const char *value)
{
    (void)value;
    parser_t *parser = self;
    char section_copy[CONFIG_WORD_MAX + 1], key_copy[CONFIG_WORD_MAX + 1];
    snprintf(section_copy, sizeof section_copy, "%s", section);
    snprintf(key_copy, sizeof key_copy, "%s", key);
    parser->status =
        parser->visit(parser->self, parser->line, section_copy, key_copy, parser->value);
    return 1;
}

static weir_status_t parse(parser_t *parser, const char *path)
{
    parser->ahead = next_line(parser);
    if (ini_parse_stream(feed, parser, take, parser) != 0 && parser->status == WEIR_OK)
        return fail(WEIR_INVALID, "%s is not an INI file", path);
    return status_context(parser->status, "%s:%d", path, parser->line);
}

static weir_status_t read_file(const char *path, parser_t parser)
{
    weir_buffer_t text = {0};
    weir_status_t status = config_file_text(path, &text);
    parser.rest = (char *)text.data;
    if (status == WEIR_OK)
        status = parse(&parser, path);
    weir_buffer_free(&text);
    return status;
}

weir_status_t config_file_read(const char *path, config_visitor_t *visit, void *self)
{
    return read_file(path, (parser_t){.visit = visit, .self = self});
}

weir_status_t config_file_read_all(const char *path, config_visitor_t *visit, void *self)
{
    return read_file(path, (parser_t){.headings = true, .visit = visit, .self = self});
}
