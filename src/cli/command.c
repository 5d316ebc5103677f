#include "cli/command.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cli/message.h"
#include "cli/support.h"

enum { OPERAND = 1, FIRST_FLAG = 256 }; /* as getopt_long() returns them */

static int flag_count(const command_t *command)
{
    int count = 0;
    while (count < MAX_FLAGS && command->flags[count].name)
        count++;
    return count;
}

static void print_usage(FILE *out, const command_t *command)
{
    fprintf(out, "usage: weir %s%s%s", command->name, *command->operands ? " " : "",
            command->operands);
    fputs(command->terse ? " [FLAG]..." : "", out);
    for (int i = 0; !command->terse && i < flag_count(command); i++) {
        const flag_t *flag = &command->flags[i];
        fprintf(out, " [--%s%s%s]%s", flag->name, flag->value ? " " : "",
                flag->value ? flag->value : "", flag->repeats ? "..." : "");
    }
    fputc('\n', out);
}

void print_help(const command_t *command)
{
    print_usage(stdout, command);
    printf("\n%s.\n\n%s\n\n", command->summary, command->details);
    for (int i = 0; i < flag_count(command); i++) {
        const flag_t *flag = &command->flags[i];
        int width = printf("  --%s %s", flag->name, flag->value ? flag->value : "");
        printf("%*s %s\n", MAX(21 - width, 0), "", flag->help);
    }
    printf("  %-19s %s\n", "--help", "show this text");
}

int misuse(const command_t *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
    print_usage(stderr, command);
    return EXIT_USAGE;
}

static void add_word(words_t *words, const char *word)
{
    words->items = must(realloc(words->items, (words->count + 1) * sizeof *words->items));
    words->items[words->count++] = word;
}

/* `word` is the one that getopt_long() has just looked at. */
static int take_option(arguments_t *arguments, int option, const char *word)
{
    const command_t *command = arguments->command;
    if (option == 'h') {
        arguments->help = true;
    } else if (option == OPERAND) {
        add_word(&arguments->operands, optarg);
    } else if (option == ':') {
        return misuse(command, "%s needs a value", word);
    } else if (option < FIRST_FLAG) {
        return misuse(command, "%s has no option '%s'", command->name, word);
    } else {
        const flag_t *flag = &command->flags[option - FIRST_FLAG];
        words_t *values = &arguments->values[option - FIRST_FLAG];
        if (values->count && flag->value && !flag->repeats)
            return misuse(command, "--%s is given twice", flag->name);
        add_word(values, flag->value ? optarg : "");
    }
    return 0;
}

static int check_operands(const arguments_t *arguments)
{
    const command_t *command = arguments->command;
    if (arguments->operands.count < (size_t)command->least)
        return misuse(command, "%s needs %s", command->name, command->operands);
    if (arguments->operands.count > (size_t)command->most)
        return misuse(command, "'%s' is one argument too many",
                      arguments->operands.items[command->most]);
    return 0;
}

int arguments_parse(arguments_t *arguments, const command_t *command, int argc, char **argv)
{
    *arguments = (arguments_t){
        .command = command, .misused = command->misused ? command->misused(argv + 1) : EXIT_USAGE};
    struct option options[MAX_FLAGS + 2] = {{"help", no_argument, NULL, 'h'}};
    int output = 0; /* -o stands for --output */
    for (int i = 0; i < flag_count(command); i++) {
        output = strcmp(command->flags[i].name, "output") == 0 ? FIRST_FLAG + i : output;
        int takes = command->flags[i].value ? required_argument : no_argument;
        options[i + 1] = (struct option){command->flags[i].name, takes, NULL, FIRST_FLAG + i};
    }
    const char *letters = output ? "-:ho:" : "-:h";
    for (int at = 1, option; (option = getopt_long(argc, argv, letters, options, NULL)) != -1;) {
        if (take_option(arguments, option == 'o' ? output : option, argv[at]) != 0)
            return arguments->misused;
        at = optind;
    }
    while (optind < argc)
        add_word(&arguments->operands, argv[optind++]);
    return arguments->help || check_operands(arguments) == 0 ? 0 : arguments->misused;
}

void arguments_free(arguments_t *arguments)
{
    free(arguments->operands.items);
    for (int i = 0; i < MAX_FLAGS; i++)
        free(arguments->values[i].items);
}

words_t flag_values(const arguments_t *arguments, const char *name)
{
    for (int i = 0; i < flag_count(arguments->command); i++)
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

const void *find_action(const arguments_t *arguments, const void *rows, size_t count,
                        size_t row_size)
{
    const char *name = arguments->operands.items[0];
    size_t given = arguments->operands.count - 1;
    for (size_t i = 0; i < count; i++) {
        const action_t *action = (const void *)((const char *)rows + i * row_size);
        if (strcmp(name, action->name) != 0)
            continue;
        if (given >= action->least && given <= action->most)
            return action;
        misuse(arguments->command, "%s takes %s", name, action->operands);
        return NULL;
    }
    misuse(arguments->command, "'%s' is not an action", name);
    return NULL;
}

weir_status_t check_action_flags(const arguments_t *arguments, const action_t *action,
                                 const char *taken)
{
    for (const flag_t *flag = arguments->command->flags; flag->name; flag++) {
        char word[32];
        snprintf(word, sizeof word, " %s ", flag->name);
        if (flag_value(arguments, flag->name) && !strstr(taken, word))
            return weir_fail(WEIR_INVALID, "%s does not take --%s", action->name, flag->name);
    }
    return WEIR_OK;
}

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
