/* What a command is, and what it is given. Each has a file in command/ and a row in main.c. */
#ifndef WEIR_CLI_COMMAND_H
#define WEIR_CLI_COMMAND_H

#include <stdlib.h>

#include <weir/base.h>

enum { EXIT_USAGE = 2, MAX_FLAGS = 16 };

typedef struct flag {
    const char *name;  /* without the dashes */
    const char *value; /* what --help calls its value, or NULL if it takes none */
    const char *help;
    bool repeats;
} flag_t;

typedef struct arguments arguments_t;

typedef struct command {
    const char *name;
    const char *operands; /* as --help shows them */
    int least, most;      /* operands */
    const char *summary;
    const char *details;
    flag_t flags[MAX_FLAGS];
    bool terse;                               /* its flags are too many for the usage line */
    int failure;                              /* the exit status of a failure, if that is not 1 */
    int (*run)(const arguments_t *arguments); /* gives the exit status */
    int (*misused)(char *const *words);       /* that of a misuse, if it may not be EXIT_USAGE */
} command_t;

typedef struct words {
    const char **items;
    size_t count;
} words_t;

struct arguments {
    const command_t *command;
    bool help;
    int misused; /* the exit status of a misuse */
    words_t operands;
    words_t values[MAX_FLAGS]; /* of each of the command's flags */
};

/* Sorts the words after the command's name. Gives 0, or reports a misuse and gives `misused`.
 * The caller frees the arguments in either case. */
int arguments_parse(arguments_t *arguments, const command_t *command, int argc, char **argv);
void arguments_free(arguments_t *arguments);

words_t flag_values(const arguments_t *arguments, const char *name);
/* NULL if the flag was not given, and "" if it takes no value. */
const char *flag_value(const arguments_t *arguments, const char *name);

/* Reads the flag's value into *field, as an option of that kind is read, if the flag was given. */
weir_status_t flag_parse(const arguments_t *arguments, const char *name, weir_option_kind_t kind,
                         void *field);

/* Reports a misuse of the command, and gives EXIT_USAGE. */
int misuse(const command_t *command, const char *format, ...) WEIR_PRINTF(2, 3);
void print_help(const command_t *command);

/* What the first operand of a command such as `pool` names. It starts each row of their tables. */
typedef struct action {
    const char *name;
    const char *operands; /* after the name */
    size_t least, most;
} action_t;

/* The row that the operands ask for. If there is none, or they do not fit it, this reports the
 * misuse and gives NULL. */
const void *find_action(const arguments_t *arguments, const void *rows, size_t count,
                        size_t row_size);

/* Fails for a flag that was given and is not in `taken`, where each stands between blanks. */
weir_status_t check_action_flags(const arguments_t *arguments, const action_t *action,
                                 const char *taken);

/* Reads the digits at *text, and moves past them. False if there are none, or too many. */
bool take_number(const char **text, uint64_t *number);

extern const command_t check_command, cp_command, diff_command, dir_command, dump_command,
    info_command, ls_command, perf_command, ping_command, serve_command, status_command;
extern const command_t plot_command, web_command;
extern const command_t mon_command, prov_command, run_command, tier_command, tree_command;
extern const command_t modmaker_command;
extern const command_t drop_command, get_command, pool_command, put_command, query_command;

#endif
