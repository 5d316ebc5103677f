#include "launch/launcher.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define NAME_START "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static const launcher_t *const launchers[] = {&local_launcher, &ssh_launcher, &srun_launcher};

static weir_status_t find_launcher(const char *name, const launcher_t **launcher)
{
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        *launcher = launchers[i];
        if (!name || words_match(name, launchers[i]->name))
            return WEIR_OK;
    }
    return fail(WEIR_INVALID, "'%.100s' is not a launcher; there are local, ssh and srun", name);
}

weir_status_t weir_launcher_check(const char *name)
{
    const launcher_t *launcher;
    return find_launcher(name, &launcher);
}

static weir_status_t check_variable(const char *setting)
{
    if (strspn(setting, NAME_START) > 0 && setting[strspn(setting, NAME_START "0123456789")] == '=')
        return WEIR_OK;
    return fail(WEIR_INVALID, "'%.100s' does not set a variable; write NAME=VALUE", setting);
}

static weir_status_t check_options(const weir_launch_options_t *options, const launcher_t *launcher)
{
    if (!options->command || !options->command[0] || !*options->command[0])
        return fail(WEIR_INVALID, "there is no command to launch");
    if (*options->command[0] == '-')
        return fail(WEIR_INVALID, "'%.100s' is an option, not a program", options->command[0]);
    if ((unsigned)options->output > WEIR_OUTLET_KEEP ||
        (unsigned)options->errors > WEIR_OUTLET_KEEP)
        return fail(WEIR_INVALID, "output and errors must each be a weir_outlet_t");
    if (options->input.size > 0 && !options->input.data)
        return fail(WEIR_INVALID, "the input has a size but no data");
    for (const char *const *setting = options->environment; setting && *setting; setting++)
        TRY(check_variable(*setting));
    if (launcher->remote && !options->host)
        return fail(WEIR_INVALID, "%s needs a host", launcher->name);
    return launcher->remote ? weir_host_check(options->host) : WEIR_OK;
}

weir_status_t launcher_prepare(const weir_launch_options_t *options, const launcher_t **launcher,
                               invocation_t *invocation)
{
    TRY(find_launcher(options->launcher, launcher));
    TRY(check_options(options, *launcher));
    if (options->launcher_command && *options->launcher_command)
        invocation_add(invocation, options->launcher_command);
    else if ((*launcher)->remote)
        invocation_add(invocation, WORDS((*launcher)->name));
    (*launcher)->prepare(options, invocation);
    if (invocation->failed || !ARRAY_PUSH(invocation->words, NULL))
        return fail_memory();
    return weir_buffer_status(&invocation->preamble);
}

void invocation_add(invocation_t *invocation, const char *const *words)
{
    for (; *words; words++)
        invocation->failed |= !ARRAY_PUSH(invocation->words, *words);
}

void invocation_print(invocation_t *invocation, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    const char *word = NULL;
    if (vasprintf(&text, format, arguments) >= 0) {
        word = scratch_text(&invocation->memory, text);
        free(text);
    }
    va_end(arguments);
    invocation->failed |= !word || !ARRAY_PUSH(invocation->words, word);
}

void invocation_free(invocation_t *invocation)
{
    free(invocation->words.items);
    weir_buffer_free(&invocation->preamble);
    scratch_free(&invocation->memory);
}
