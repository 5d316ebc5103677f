#include "cli/compose.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/support.h"

char *text_of_list(const char *format, va_list arguments)
{
    char *text;
    return must(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *text_of(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_of_list(format, arguments);
    va_end(arguments);
    return text;
}

void text_add(weir_buffer_t *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *more = text_of_list(format, arguments);
    va_end(arguments);
    size_t size = strlen(more) + 1;
    memcpy(must(weir_buffer_extend(text, size)), more, size);
    text->size--;
    free(more);
}

void text_add_word(weir_buffer_t *text, const char *before, const char *word)
{
    text_add(text, "%s'", before);
    for (size_t plain; word[plain = strcspn(word, "'")]; word += plain + 1)
        text_add(text, "%.*s'\\''", (int)plain, word);
    text_add(text, "%s'", word);
}

void text_add_escaped(weir_buffer_t *text, const char *word)
{
    for (; *word; word++)
        text_add(text, strchr("?&,:;#\"'\\ ", *word) ? "\\%c" : "%c", *word);
}

bool ends_with(const char *text, const char *ending)
{
    size_t length = strlen(text), wanted = strlen(ending);
    return length >= wanted && strcasecmp(text + length - wanted, ending) == 0;
}
