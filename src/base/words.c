#include "base/words.h"

#include <string.h>

#include "base/memory.h"

enum { COMPARED_MAX = 32 };

bool word_is(const char *text, size_t length, const char *word)
{
    size_t i = 0;
    while (i < length && word[i] && ascii_lower(text[i]) == ascii_lower(word[i]))
        i++;
    return i == length && !word[i];
}

bool words_match(const char *a, const char *b)
{
    return word_is(a, strlen(a), b);
}

static bool is_escape(const char *text)
{
    return text[0] == '\\' && text[1] && strchr(SPECIAL_MARKS "\\", text[1]);
}

size_t words_find(const char *text, const char *marks)
{
    size_t i = 0;
    while (text[i] && !strchr(marks, text[i]))
        i += is_escape(text + i) ? 2 : 1;
    return i;
}

char *words_trim(char *text)
{
    text += strspn(text, BLANKS);
    char *end = text;
    for (char *at = text; *at;) {
        bool blank = strchr(BLANKS, *at) != NULL;
        at += is_escape(at) ? 2 : 1;
        if (!blank)
            end = at;
    }
    *end = '\0';
    return text;
}

char *words_cut(char **rest, char mark)
{
    char *text = *rest;
    char *end = text + words_find(text, (char[]){mark, '\0'});
    *rest = *end ? end + 1 : NULL;
    *end = '\0';
    return words_trim(text);
}

char *words_unquote(char *text)
{
    if (*text != '"' && *text != '\'')
        return text;
    char *end = text + 1 + words_find(text + 1, (char[]){*text, '\0'});
    if (!*end || end[1])
        return text;
    *end = '\0';
    return words_trim(text + 1);
}

char *words_unescape(char *text)
{
    char *to = text;
    for (const char *from = text; *from;) {
        from += is_escape(from);
        *to++ = *from++;
    }
    *to = '\0';
    return text;
}

void words_escape(weir_buffer_t *out, const char *text, const char *marks)
{
    for (const char *at = text; *at; at++) {
        bool outer_space = *at == ' ' && (at == text || !at[1]);
        if (*at == '\\' || outer_space || strchr(marks, *at))
            weir_buffer_u8(out, '\\');
        weir_buffer_u8(out, (uint8_t)*at);
    }
}

/* Counts insertions, deletions, substitutions and swaps of neighbours. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, COMPARED_MAX), columns = strnlen(b, COMPARED_MAX);
    size_t cost[COMPARED_MAX + 1][COMPARED_MAX + 1];
    for (size_t i = 0; i <= COMPARED_MAX; i++)
        cost[i][0] = cost[0][i] = i;
    for (size_t i = 1; i <= rows; i++) {
        for (size_t j = 1; j <= columns; j++) {
            char letter = ascii_lower(a[i - 1]);
            size_t least = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            least = MIN(least, cost[i - 1][j - 1] + (letter != b[j - 1]));
            if (i > 1 && j > 1 && letter == b[j - 2] && ascii_lower(a[i - 2]) == b[j - 1])
                least = MIN(least, cost[i - 2][j - 2] + 1);
            cost[i][j] = least;
        }
    }
    return cost[rows][columns];
}

void nearest_offer(nearest_t *nearest, const char *word)
{
    size_t distance = edit_distance(nearest->typed, word);
    if (!nearest->word || distance < nearest->distance) {
        nearest->word = word;
        nearest->distance = distance;
    }
}

bool has_control_character(const char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == '\x7f')
            return true;
    return false;
}

size_t false_blank_length(const char *text)
{
    if (strncmp(text, "\u00A0", 2) == 0)
        return 2;
    return strncmp(text, "\u200B", 3) == 0 || strncmp(text, "\uFEFF", 3) == 0 ? 3 : 0;
}

bool is_curly_quote(const char *text)
{
    return strncmp(text, "\u201C", 2) == 0 && text[2] >= "\u2018"[2] && text[2] <= "\u201E"[2];
}
