#include "web/handover.h"

const char *handed_value(char *const *words, const char *name)
{
    for (; *words; words++) {
        const char *rest = after_prefix(*words, name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

int handed_exit(weir_status_t status, int failure)
{
    if (status == WEIR_OK)
        return EXIT_SUCCESS;
    path_t text = path_of("%s", weir_last_error());
    for (char *at = text.s; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7F')
            *at = '?';
    fprintf(stderr, "weir: %s\n", text.s);
    return failure;
}
