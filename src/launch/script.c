#include "launch/script.h"

#include <string.h>

void script_add(weir_buffer_t *script, const char *syntax)
{
    weir_buffer_raw(script, syntax, strlen(syntax));
}

/* Between single quotation marks nothing is special but the closing one. */
void script_add_word(weir_buffer_t *script, const char *before, const char *word)
{
    script_add(script, before);
    script_add(script, "'");
    for (; *word; word++) {
        if (*word == '\'')
            script_add(script, "'\\''");
        else
            weir_buffer_u8(script, (uint8_t)*word);
    }
    script_add(script, "'");
}

void script_add_setting(weir_buffer_t *script, const weir_launch_options_t *options)
{
    if (options->folder) {
        /* With ./ before it, a name is no option, and is not looked up in $CDPATH. */
        script_add_word(script, *options->folder == '/' ? "cd -P " : "cd -P ./", options->folder);
        script_add(script, " && ");
    }
    for (const char *const *setting = options->environment; setting && *setting; setting++) {
        script_add_word(script, "export ", *setting);
        script_add(script, " && ");
    }
}

void script_add_program(weir_buffer_t *script, const weir_launch_options_t *options)
{
    script_add_setting(script, options);
    script_add(script, "exec");
    for (const char *const *word = options->command; *word; word++)
        script_add_word(script, " ", *word);
}
