#include "launch/launcher.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define NAME_START "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { TAG_MAX = 128 };

static const launcher_t *const launchers[] = {&local_launcher, &mpi_launcher, &ssh_launcher,
                                              &srun_launcher, &sbatch_launcher};

static weir_status_t find_launcher(const char *name, const launcher_t **launcher)
{
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        *launcher = launchers[i];
        if (!name || words_match(name, launchers[i]->name))
            return WEIR_OK;
    }
    return fail(WEIR_INVALID,
                "'%.100s' is not a launcher; there are local, mpi, ssh, srun and sbatch", name);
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

static weir_status_t check_program(const weir_launch_options_t *options)
{
    if (!options->command || !options->command[0] || !*options->command[0])
        return fail(WEIR_INVALID, "there is no command to launch");
    if (*options->command[0] == '-')
        return fail(WEIR_INVALID, "'%.100s' is an option, not a program", options->command[0]);
    if (options->ranks < 0 || options->cores < 0)
        return fail(WEIR_INVALID, "ranks and cores cannot be negative");
    for (const char *const *setting = options->environment; setting && *setting; setting++)
        TRY(check_variable(*setting));
    return WEIR_OK;
}

weir_launch_options_t options_adopt(const weir_launch_options_t *given)
{
    weir_launch_options_t options = {0};
    memcpy(&options, given, MIN(given->size, sizeof options));
    return options;
}

short_text_t unique_word(void)
{
    uint64_t number = (uint64_t)(clock_now() * 1e9); /* stands if the kernel has no better */
    io_random(&number, sizeof number);
    short_text_t word;
    snprintf(word.s, sizeof word.s, "weir-%016" PRIx64, number);
    return word;
}

static weir_status_t check_tag(const char *tag)
{
    if (*tag && strlen(tag) <= TAG_MAX && !strpbrk(tag, " ,/") && !has_control_character(tag))
        return WEIR_OK;
    return fail(WEIR_INVALID,
                "'%.200s' is no tag: one has up to %d bytes, and no blank, comma or slash", tag,
                TAG_MAX);
}

static weir_status_t check_batch(const weir_launch_options_t *options)
{
    if (options->input.size > 0)
        return fail(WEIR_INVALID, "a batch job takes no input");
    if (!options->log &&
        (options->output == WEIR_OUTLET_KEEP || options->errors == WEIR_OUTLET_KEEP))
        return fail(WEIR_INVALID, "a batch job's output cannot be kept; give it a log");
    for (size_t i = 0; options->companions && options->companions[i]; i++) {
        weir_launch_options_t companion = {0};
        TRY(sized_adopt(&companion, sizeof companion, options->companions[i], "WEIR_LAUNCH()"));
        TRY(status_context(check_program(&companion), "companion %zu", i));
    }
    return WEIR_OK;
}

static weir_status_t check_tunnel(const weir_launch_options_t *options, const launcher_t *launcher)
{
    const char *folder = options->private_folder;
    if ((options->far_port || folder) && launcher != &ssh_launcher)
        return fail(WEIR_INVALID, "only ssh forwards a port or makes a private folder");
    if (!options->far_port != !options->near_port)
        return fail(WEIR_INVALID, "forwarding needs both a far port and a near one");
    if (folder && (*folder != '/' || options->detach))
        return fail(WEIR_INVALID,
                    "a private folder needs an absolute path, and a program that is not detached");
    for (const char *const *file = options->private_files; file && *file; file++) {
        size_t length = strcspn(*file, "/=");
        if (!folder || length == 0 || (*file)[length] != '=')
            return fail(
                WEIR_INVALID,
                "a private file needs a private folder, and is NAME=TEXT with no slash in NAME");
    }
    return WEIR_OK;
}

static weir_status_t check_options(const weir_launch_options_t *options, const launcher_t *launcher)
{
    TRY(check_program(options));
    if ((unsigned)options->output > WEIR_OUTLET_KEEP ||
        (unsigned)options->errors > WEIR_OUTLET_KEEP)
        return fail(WEIR_INVALID, "output and errors must each be a weir_outlet_t");
    if (options->input.size > 0 && !options->input.data)
        return fail(WEIR_INVALID, "the input has a size but no data");
    if (options->tag)
        TRY(check_tag(options->tag));
    TRY(check_tunnel(options, launcher));
    if (launcher->batch)
        TRY(check_batch(options));
    else if (options->companions && *options->companions)
        return fail(WEIR_INVALID, "only sbatch starts companions");
    if (!launcher->program && options->ranks > 1)
        return fail(WEIR_INVALID, "a local program has one rank; launch %d by mpi", options->ranks);
    if (launcher->needs_host && !options->host)
        return fail(WEIR_INVALID, "%s needs a host", launcher->name);
    return launcher->program && options->host ? weir_host_check(options->host) : WEIR_OK;
}

static void add_launcher_command(const weir_launch_options_t *options, const launcher_t *launcher,
                                 invocation_t *invocation)
{
    const char *line = launcher->variable ? secure_getenv(launcher->variable) : NULL;
    if (options->launcher_command && *options->launcher_command)
        invocation_add(invocation, options->launcher_command);
    else if (line && *line)
        invocation_add(
            invocation,
            WORDS("/bin/sh", "-c", invocation_text(invocation, "exec %s \"$@\"", line), "sh"));
    else if (launcher->program)
        invocation_add(invocation, WORDS(launcher->program));
}

weir_status_t launcher_prepare(const weir_launch_options_t *options, const launcher_t **launcher,
                               invocation_t *invocation)
{
    TRY(find_launcher(options->launcher, launcher));
    TRY(check_options(options, *launcher));
    add_launcher_command(options, *launcher, invocation);
    (*launcher)->prepare(options, invocation);
    if (invocation->settings.count > 0) {
        invocation_set(invocation, NULL);
        invocation->environment = invocation->settings.items;
    }
    if (invocation->failed || !ARRAY_PUSH(invocation->words, NULL))
        return fail_memory();
    return weir_buffer_status(&invocation->preamble);
}

weir_status_t weir_launch_cancel(const weir_launch_options_t *given)
{
    weir_launch_options_t options = {0};
    const launcher_t *launcher;
    TRY(sized_adopt(&options, sizeof options, given, "WEIR_LAUNCH()"));
    TRY(find_launcher(options.launcher, &launcher));
    if (!launcher->cancel)
        return WEIR_OK;
    if (!options.tag)
        return fail(WEIR_INVALID, "what %s started can be found only by its tag", launcher->name);
    TRY(check_tag(options.tag));
    return launcher->cancel(&options);
}

void invocation_add(invocation_t *invocation, const char *const *words)
{
    for (; *words; words++)
        invocation->failed |= !ARRAY_PUSH(invocation->words, *words);
}

void invocation_add_script(invocation_t *invocation, weir_buffer_t *script)
{
    weir_buffer_u8(script, 0);
    invocation->failed |= script->failed;
    if (!script->failed)
        invocation_add(
            invocation,
            WORDS("/bin/sh", "-c", invocation_text(invocation, "%s", (const char *)script->data)));
    weir_buffer_free(script);
}

void invocation_set(invocation_t *invocation, const char *setting)
{
    invocation->failed |= !ARRAY_PUSH(invocation->settings, setting);
}

const char *invocation_text(invocation_t *invocation, const char *format, ...)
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
    invocation->failed |= !word;
    return word ? word : "";
}

void invocation_free(invocation_t *invocation)
{
    free(invocation->words.items);
    free(invocation->settings.items);
    weir_buffer_free(&invocation->preamble);
    scratch_free(&invocation->memory);
}
