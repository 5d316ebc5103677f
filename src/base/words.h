/* Text that users type: locations, options and their keys. Nothing here depends on the locale.
 *
 * A backslash takes the special meaning from one of  ? & , : ; # " ' \  or a space. Before any
 * other character it stands for itself. */
#ifndef WEIR_BASE_WORDS_H
#define WEIR_BASE_WORDS_H

#include <weir/base.h>

#define BLANKS " \t\r\n\f\v"
#define SPECIAL_MARKS "?&,:;#\"' "

static inline char ascii_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* Whether the `length` bytes at `text` are `word`, whatever the case of their ASCII letters. */
bool word_is(const char *text, size_t length, const char *word);
bool words_match(const char *a, const char *b);

bool has_control_character(const char *text);

/* The offset of the first of `marks` that is not escaped, or else of the end. */
size_t words_find(const char *text, const char *marks);

/* Cuts the blanks from both ends, in place. */
char *words_trim(char *text);

/* Cuts off and trims what stands before the first `mark` that is not escaped. *rest is left after
 * the mark, or NULL if there was none. */
char *words_cut(char **rest, char mark);

/* Cuts off a pair of quotation marks that encloses all the text. */
char *words_unquote(char *text);

char *words_unescape(char *text);

/* Appends `text`, without its zero byte, escaping backslashes and each of `marks`. */
void words_escape(weir_buffer_t *out, const char *text, const char *marks);

/* Finds the known word that is fewest typing errors away. Start from {.typed = word}. */
typedef struct nearest {
    const char *typed;
    const char *word; /* NULL until one has been offered */
    size_t distance;
} nearest_t;

void nearest_offer(nearest_t *nearest, const char *word);

/* What editors and web pages put into text. The first gives the bytes of a no-break space, a space
 * of no width or a byte order mark at its start, or 0. */
size_t false_blank_length(const char *text);
bool is_curly_quote(const char *text);

#endif
