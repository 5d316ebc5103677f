/* Usage lines and help, made from a command's tables. scripts/manpages and the completion read
 * them. */
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/compose.h"
#include "cli/message.h"
#include "cli/support.h"

enum { LINE_WIDTH = 100, FLAG_WIDTH = 21, MOST_TAKERS_NAMED = 3 };

/* Gives false if the flags were too many to be spelt out. */
static bool print_usage(FILE *out, const command_t *command)
{
    const action_t *action = command->action;
    const char *operands = action                   ? action->operands
                           : command->actions.count ? "ACTION [ARGUMENT]..."
                                                    : command->operands;
    weir_buffer_t flags = {0};
    text_add(&flags, "%s", "");
    for (size_t i = 0; i < flag_count(command); i++) {
        const flag_t *flag = &command->flags[i];
        if (action_takes(action, flag))
            text_add(&flags, " [--%s%s%s]%s", flag->name, flag->value ? " " : "",
                     flag->value ? flag->value : "", flag->repeats ? "..." : "");
    }
    int width = fprintf(out, "usage: weir %s%s%s", command->name, action ? " " : "",
                        action ? action->name : "");
    bool spells = (action || !command->actions.count) &&
                  (size_t)width + strlen(operands) + flags.size < LINE_WIDTH;
    const char *shown = spells ? (char *)flags.data : " [FLAG]...";
    if (strncmp(operands, "-- ", 3) == 0)
        fprintf(out, "%s %s\n", shown, operands);
    else
        fprintf(out, "%s%s%s\n", *operands ? " " : "", operands, shown);
    weir_buffer_free(&flags);
    return spells;
}

int misuse(const command_t *command, const char *format, ...)
{
    const action_t *action = command->action;
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
    if (!print_usage(stderr, command))
        fprintf(stderr, "`weir %s%s%s --help` says more.\n", command->name, action ? " " : "",
                action ? action->name : "");
    return action && action->misused ? action->misused : EXIT_USAGE;
}

static void print_actions(const command_t *command)
{
    size_t width = 0;
    for (size_t i = 0; i < command->actions.count; i++) {
        const action_t *action = action_at(command, i);
        width = MAX(width, strlen(action->name) + strlen(action->operands));
    }
    for (size_t i = 0; i < command->actions.count; i++) {
        const action_t *action = action_at(command, i);
        printf("  %s %-*s  %s\n", action->name, (int)(width - strlen(action->name)),
               action->operands, action->help);
    }
    printf("\n`weir %s ACTION --help` gives the flags of one action.\n\n", command->name);
}

/* Names the actions that take the flag, if they are few. */
static void print_takers(const command_t *command, const flag_t *flag)
{
    size_t left = 0;
    for (size_t i = 0; i < command->actions.count; i++)
        left += action_takes(action_at(command, i), flag);
    for (size_t i = 0; left <= MOST_TAKERS_NAMED && i < command->actions.count; i++)
        if (action_takes(action_at(command, i), flag))
            printf("%s%s ", action_at(command, i)->name, --left ? "," : ":");
}

void print_help(const command_t *command)
{
    const action_t *action = command->action;
    const char *summary = action ? action->help : command->summary;
    print_usage(stdout, command);
    printf("\n%c%s.\n\n", toupper((unsigned char)*summary), summary + 1);
    if (!action && command->actions.count)
        print_actions(command);
    if (command->details)
        printf("%s\n\n", command->details);
    for (size_t i = 0; i < flag_count(command); i++) {
        const flag_t *flag = &command->flags[i];
        if (!action_takes(action, flag))
            continue;
        int width = printf("  --%s %s", flag->name, flag->value ? flag->value : "");
        printf("%*s ", MAX(FLAG_WIDTH - width, 0), "");
        if (!action)
            print_takers(command, flag);
        puts(flag->help);
    }
    printf("%-*s %s\n", FLAG_WIDTH, "  --help", "show this text");
}
