/* The values of a command's flags. */
#include <inttypes.h>
#include <string.h>

#include "cli/command.h"
#include "cli/numbers.h"
#include "cli/support.h"

words_t flag_values(const arguments_t *arguments, const char *name)
{
    for (size_t i = 0; i < flag_count(arguments->command); i++)
        if (strcmp(arguments->command->flags[i].name, name) == 0)
            return arguments->values[i];
    return (words_t){0};
}

const char *flag_value(const arguments_t *arguments, const char *name)
{
    words_t values = flag_values(arguments, name);
    return values.count ? values.items[0] : NULL;
}

weir_status_t flag_parse(const arguments_t *arguments, const char *name, weir_option_kind_t kind,
                         void *field)
{
    const char *text = flag_value(arguments, name);
    weir_status_t status =
        text ? weir_option_parse(&(weir_option_t){.key = name, .kind = kind}, text, field)
             : WEIR_OK;
    return status == WEIR_OK ? status : weir_fail(status, "--%s", weir_last_error());
}

weir_status_t flag_within(const arguments_t *arguments, const char *name, uint64_t least,
                          uint64_t most, uint64_t *number)
{
    TRY(flag_parse(arguments, name, WEIR_OPTION_COUNT, number));
    if (!flag_value(arguments, name) || (*number >= least && *number <= most))
        return WEIR_OK;
    if (most == UINT64_MAX)
        return weir_fail(WEIR_INVALID, "--%s is at least %" PRIu64, name, least);
    return weir_fail(WEIR_INVALID, "--%s is from %" PRIu64 " to %" PRIu64, name, least, most);
}

weir_status_t flag_ports(const arguments_t *arguments, uint16_t *first, uint16_t *last)
{
    const char *text = flag_value(arguments, "ports");
    if (!text)
        return WEIR_OK;
    uint64_t low = 0;
    bool sound = take_number(&text, &low);
    uint64_t high = low;
    if (sound && *text == '-') {
        text++;
        sound = take_number(&text, &high);
    }
    if (!sound || *text || low == 0 || low > high || high > UINT16_MAX)
        return weir_fail(WEIR_INVALID, "--ports takes a range, such as 7000-7099");
    *first = (uint16_t)low;
    *last = (uint16_t)high;
    return WEIR_OK;
}
