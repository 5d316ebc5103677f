#include "overlay/filter/spec.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

static weir_status_t cut_parameters(char *rest, spec_t *spec)
{
    size_t length = strlen(rest);
    if (length == 0 || rest[length - 1] != ')')
        return fail(WEIR_INVALID, "the parameters of %s must end with ')'", spec->name);
    rest[length - 1] = '\0';
    if (!*words_trim(rest))
        return WEIR_OK;
    while (rest) {
        if (spec->count == MOST_PARAMETERS)
            return fail(WEIR_INVALID, "%s is over the limit of %d parameters", spec->name,
                        MOST_PARAMETERS);
        spec->parameters[spec->count++] = words_unescape(words_unquote(words_cut(&rest, ',')));
    }
    return WEIR_OK;
}

weir_status_t spec_parse(const char *text, spec_t *spec)
{
    *spec = (spec_t){.name = ""};
    if (strlen(text) > SPEC_TEXT_MAX)
        return fail(WEIR_INVALID, "the filter is over the limit of %d bytes", SPEC_TEXT_MAX);
    memcpy(spec->text, text, strlen(text));
    char *rest = words_trim(spec->text);
    spec->name = words_cut(&rest, '(');
    if (!*spec->name || spec->name[strspn(spec->name, FILTER_NAME_LETTERS)])
        return fail(WEIR_INVALID, "'%s' is not a filter; expected NAME or NAME(a, b)", text);
    return rest ? cut_parameters(rest, spec) : WEIR_OK;
}

weir_status_t spec_count(const char *text, const char *what, uint64_t most, uint64_t *count)
{
    weir_option_t option = {.key = what, .kind = WEIR_OPTION_COUNT};
    if (weir_option_parse(&option, text, count) != WEIR_OK || *count < 1 || *count > most)
        return fail(WEIR_INVALID, "%s is '%s'; expected a whole number from 1 to %" PRIu64, what,
                    text, most);
    return WEIR_OK;
}

weir_status_t spec_real(const char *text, const char *what, double *real)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return fail_memory();
    char *end;
    *real = strtod_l(text, &end, plain);
    freelocale(plain);
    if (end == text || *end || !isfinite(*real))
        return fail(WEIR_INVALID, "%s is '%s'; expected a number", what, text);
    return WEIR_OK;
}
