/* What Fortran's external procedures look like from C: a name that ends in an underscore, arguments
 * by address, and after them the length of each text. A handle is an integer*8. */
#ifndef WEIR_ADIOS1_FORTRAN_TEXT_H
#define WEIR_ADIOS1_FORTRAN_TEXT_H

#include <string.h>

#include "config/support.h"

_Static_assert(sizeof(void *) == 8, "a pointer must fill a handle");

#define FORTRAN(name, ...)                                                                         \
    WEIR_API void name##_(__VA_ARGS__);                                                            \
    void name##_(__VA_ARGS__)

/* Less the blanks that pad it, and anything after a zero byte. */
static inline size_t fortran_length(const char *text, size_t length)
{
    length = length ? strnlen(text, length) : 0;
    while (length && text[length - 1] == ' ')
        length--;
    return length;
}

/* One more than any name or path may have, so that a longer one is refused and not cut. */
enum { NAME_ROOM = 4096 + 2 };

typedef struct name {
    char text[NAME_ROOM];
} name_t;

static inline name_t fortran_name(const char *text, size_t length)
{
    name_t name;
    length = fortran_length(text, length);
    length = length < NAME_ROOM ? length : NAME_ROOM - 1;
    memcpy(name.text, length ? text : "", length);
    name.text[length] = '\0';
    return name;
}

/* As C text, until the end of the statement. */
#define NAME(data, length) (fortran_name(data, length).text)

/* For what may be longer than a name. The caller frees it. */
static inline char *text_from(const char *text, size_t length)
{
    length = fortran_length(text, length);
    return must(strndup(length ? text : "", length));
}

static inline void fortran_give(char *to, size_t length, const char *text)
{
    memset(to, ' ', length);
    memcpy(to, text, strnlen(text, length));
}

static inline void fortran_give_all(char *to, size_t length, char *const *texts, int count)
{
    for (int i = 0; i < count; i++)
        fortran_give(to + (size_t)i * length, length, texts[i]);
}

#endif
