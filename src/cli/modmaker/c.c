/* A C or C++ source is included where it is, and a stand-in for mpi.h does the rest. But that makes
 * MPI_COMM_WORLD a call, with which C cannot initialise a global variable. A file that has one is
 * copied, with the variable set when the library is loaded. */
#include <regex.h>
#include <string.h>

#include "cli/modmaker/modmaker.h"

#define GAP "[[:space:]]*"

/* Where the comment or literal at `text` ends, or `text` if none starts there. */
static char *skip_inert(char *text)
{
    if (text[0] == '/' && text[1] == '*') {
        char *end = strstr(text + 2, "*/");
        return end ? end + 2 : strchr(text, '\0');
    }
    bool is_comment = text[0] == '/' && text[1] == '/';
    if (!is_comment && text[0] != '"' && text[0] != '\'')
        return text;
    char *at = text + 1;
    for (; *at && *at != '\n' && (is_comment || *at != text[0]); at++)
        at += at[0] == '\\' && at[1];
    return at + (*at && *at != '\n');
}

/* Blanks all but the code outside braces. */
static void keep_file_scope(char *text)
{
    for (int depth = 0; *text;) {
        char *end = skip_inert(text);
        if (end == text) {
            depth += (*text == '{') - (*text == '}');
            end = text + (depth > 0);
            text += depth <= 0;
        }
        for (; text < end; text++)
            *text = ' ';
    }
}

static void blank(char *text, regmatch_t part)
{
    for (regoff_t at = part.rm_so; at < part.rm_eo; at++)
        text[at] = text[at] == '\n' ? '\n' : ' ';
}

/* A source that another includes is not compiled alone. */
static void note_included(job_t *job, const unit_t *unit, char *text)
{
    for (char *end; *text; text = end > text ? end : text + 1) {
        end = skip_inert(text);
        if (*text != '#')
            continue;
        char line[256], name[sizeof line];
        snprintf(line, sizeof line, "%.*s", (int)MIN(strcspn(text, "\n"), sizeof line - 1), text);
        char *path = sscanf(line, "# include \"%255[^\"]", name) == 1
                         ? sources_find(job, unit->path, name)
                         : NULL;
        if (path && strcmp(path, unit->path) != 0 && !texts_have(&job->included, path))
            texts_add(&job->included, path);
        else
            free(path);
    }
}

weir_status_t convert_c(job_t *job, const unit_t *unit, weir_buffer_t *out)
{
    enum { ALL, CONST, CONST_AFTER, NAME, VALUE, PARTS };
    weir_buffer_t file = {0};
    weir_status_t status = load_file(unit->path, &file);
    if (status != WEIR_OK) {
        weir_buffer_free(&file);
        return status;
    }
    char *text = (char *)file.data, *scope = must(strdup(text));
    note_included(job, unit, text);
    keep_file_scope(scope);
    regex_t pattern;
    regcomp(&pattern,
            "(\\<const" GAP ")?\\<MPI_Comm\\>" GAP "(const\\>)?" GAP "([[:alnum:]_]+)" GAP "(=" GAP
            "MPI_COMM_WORLD)" GAP ";",
            REG_EXTENDED);
    size_t done = 0;
    for (regmatch_t parts[PARTS];
         unit->language == LANGUAGE_C && regexec(&pattern, scope + done, PARTS, parts, 0) == 0;
         done += (size_t)parts[ALL].rm_eo) {
        if (done == 0)
            text_add(out, "#line 1 \"%s\"\n", unit->path);
        blank(text + done, parts[CONST]);
        blank(text + done, parts[CONST_AFTER]);
        blank(text + done, parts[VALUE]);
        text_add(out, "%.*s IEL_STARTS_AS_WORLD(%.*s)", parts[ALL].rm_eo, text + done,
                 parts[NAME].rm_eo - parts[NAME].rm_so, text + done + parts[NAME].rm_so);
    }
    if (done > 0)
        text_add(out, "%s", text + done);
    else
        text_add(out, "#include \"%s\"\n", unit->path);
    regfree(&pattern);
    free(scope);
    weir_buffer_free(&file);
    return WEIR_OK;
}
