#include "base/options.h"

#include <string.h>
#include <strings.h>

#include "base/status.h"

weir_status_t weir_option_parse(const weir_option_t *option, const char *text, void *settings)
{
    const char *choice = option->choices;
    for (int position = 0; choice && *choice; position++) {
        size_t length = strcspn(choice, "|");
        if (strlen(text) == length && strncasecmp(choice, text, length) == 0) {
            memcpy((char *)settings + option->offset, &position, sizeof position);
            return WEIR_OK;
        }
        choice += length + (choice[length] == '|');
    }
    return fail(WEIR_INVALID, "%s='%s': expected one of %s", option->key, text, option->choices);
}
