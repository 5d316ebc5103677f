#include "cli/numbers.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool take_number(const char **text, uint64_t *number)
{
    const char *first = *text + strspn(*text, " ");
    if (!isdigit((unsigned char)*first))
        return false;
    char *end;
    errno = 0;
    *number = strtoull(first, &end, 10);
    *text = end + strspn(end, " ");
    return errno == 0;
}

bool parse_extents(const char *text, uint64_t *extents, int *ndim)
{
    for (; text; text++) {
        if (*ndim == WEIR_MAX_DIMS || !take_number(&text, &extents[(*ndim)++]))
            return false;
        if (*text != ',')
            return *text == '\0';
    }
    return true;
}

size_t parse_reals(const char *text, char separator, double *numbers, size_t most)
{
    for (size_t count = 0; count < most; text++) {
        char *end;
        numbers[count++] = strtod(text, &end);
        if (end == text)
            break;
        text = end + strspn(end, " ");
        if (*text != separator)
            return *text ? 0 : count;
    }
    return 0;
}
