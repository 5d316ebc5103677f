#include "cli/command.h"

#include <getopt.h>
#include <string.h>

#include "cli/compose.h"
#include "cli/support.h"

enum { OPERAND = 1, FIRST_FLAG = 256 }; /* as getopt_long() returns them */

size_t flag_count(const command_t *command)
{
    size_t count = 0;
    while (count < MAX_FLAGS && command->flags[count].name)
        count++;
    return count;
}

/* ---- Actions ---- */

const action_t *action_at(const command_t *command, size_t index)
{
    return (const void *)((const char *)command->actions.rows + index * command->actions.row_size);
}

bool action_takes(const action_t *action, const flag_t *flag)
{
    if (!action)
        return true;
    for (const char *word = action->flags; *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        if (length == strlen(flag->name) && memcmp(word, flag->name, length) == 0)
            return true;
        word += length;
    }
    return false;
}

static const action_t *action_named(const command_t *command, const char *name)
{
    for (size_t i = 0; name && i < command->actions.count; i++)
        if (strcmp(action_at(command, i)->name, name) == 0)
            return action_at(command, i);
    return NULL;
}

/* `word` is NULL if none was given. */
static int refuse_action(const command_t *command, const char *word)
{
    weir_buffer_t known = {0};
    for (size_t i = 0, count = command->actions.count; i < count; i++)
        text_add(&known, "%s%s",
                 i == 0          ? ""
                 : i + 1 < count ? ", "
                                 : " or ",
                 action_at(command, i)->name);
    int exit_status =
        word ? misuse(command, "'%s' is not an action; choose %s", word, (char *)known.data)
             : misuse(command, "%s needs an action: %s", command->name, (char *)known.data);
    weir_buffer_free(&known);
    return exit_status;
}

/* ---- Sorting the words ---- */

static void add_word(words_t *words, const char *word)
{
    words->items = must(realloc(words->items, (words->count + 1) * sizeof *words->items));
    words->items[words->count++] = word;
}

/* getopt_long() takes any unambiguous start of a name, which a later flag could make ambiguous. */
static bool is_abbreviated(const char *word, const char *name)
{
    return word[1] == '-' && strcspn(word + 2, "=") != strlen(name);
}

/* `word` is the one that getopt_long() has just looked at. */
static int take_option(arguments_t *arguments, int option, const char *word)
{
    const command_t *command = arguments->command;
    if (option == 'h' && !is_abbreviated(word, "help")) {
        arguments->help = true;
    } else if (option == OPERAND) {
        add_word(&arguments->operands, optarg);
    } else if (option == ':') {
        return misuse(command, "%s needs a value", word);
    } else if (option < FIRST_FLAG ||
               is_abbreviated(word, command->flags[option - FIRST_FLAG].name)) {
        return misuse(command, "%s has no flag '%s'", command->name, word);
    } else {
        const flag_t *flag = &command->flags[option - FIRST_FLAG];
        words_t *values = &arguments->values[option - FIRST_FLAG];
        if (values->count && flag->value && !flag->repeats)
            return misuse(command, "--%s is given twice", flag->name);
        add_word(values, flag->value ? optarg : "");
    }
    return 0;
}

static int take_words(arguments_t *arguments, int argc, char **argv)
{
    const command_t *command = arguments->command;
    struct option options[MAX_FLAGS + 2] = {{"help", no_argument, NULL, 'h'}};
    int output = 0; /* -o stands for --output */
    for (int i = 0; i < (int)flag_count(command); i++) {
        output = strcmp(command->flags[i].name, "output") == 0 ? FIRST_FLAG + i : output;
        int takes = command->flags[i].value ? required_argument : no_argument;
        options[i + 1] = (struct option){command->flags[i].name, takes, NULL, FIRST_FLAG + i};
    }
    const char *letters = output ? "-:ho:" : "-:h";
    for (int at = 1, option; (option = getopt_long(argc, argv, letters, options, NULL)) != -1;) {
        int exit_status = take_option(arguments, option == 'o' ? output : option, argv[at]);
        if (exit_status != 0)
            return exit_status;
        at = optind;
    }
    while (optind < argc)
        add_word(&arguments->operands, argv[optind++]);
    return 0;
}

static int check_words(const arguments_t *arguments)
{
    const command_t *command = arguments->command;
    const action_t *action = command->action;
    const char *name = action ? action->name : command->name;
    size_t given = arguments->operands.count - (action != NULL);
    size_t most = action ? action->most : command->most;
    if (given < (action ? action->least : command->least))
        return misuse(command, "%s needs %s", name, action ? action->operands : command->operands);
    if (given > most)
        return misuse(command, "'%s' is one argument too many",
                      arguments->operands.items[most + (action != NULL)]);
    for (size_t i = 0; i < flag_count(command); i++)
        if (arguments->values[i].count && !action_takes(action, &command->flags[i]))
            return misuse(command, "%s does not take --%s", name, command->flags[i].name);
    return 0;
}

int arguments_parse(arguments_t *arguments, command_t *command, int argc, char **argv)
{
    *arguments = (arguments_t){.command = command};
    /* After a wrong flag nobody can tell operands from values, so its report goes by a guess. */
    for (int i = 1; i < argc && !command->action; i++)
        command->action = action_named(command, argv[i]);
    int exit_status = take_words(arguments, argc, argv);
    if (exit_status != 0)
        return exit_status;
    const char *first = arguments->operands.count ? arguments->operands.items[0] : NULL;
    command->action = action_named(command, first);
    if (arguments->help)
        return 0;
    return command->actions.count && !command->action ? refuse_action(command, first)
                                                      : check_words(arguments);
}

void arguments_free(arguments_t *arguments)
{
    free(arguments->operands.items);
    for (int i = 0; i < MAX_FLAGS; i++)
        free(arguments->values[i].items);
}
