/* What a command is, and what it is given. Each has a file in command/ and a row in main.c. */
#ifndef WEIR_CLI_COMMAND_H
#define WEIR_CLI_COMMAND_H

#include <stdlib.h>

#include <weir/base.h>

enum { EXIT_USAGE = 2, MAX_FLAGS = 24 };

typedef struct flag {
    const char *name;  /* without the dashes */
    const char *value; /* what --help calls its value, or NULL if it takes none */
    const char *help;
    bool repeats;
} flag_t;

/* What the first operand of a command such as `pool` names. It starts each row of their tables. */
typedef struct action {
    const char *name;
    const char *operands; /* after the name */
    size_t least, most;
    const char *flags; /* those of the command's that it takes, parted by blanks */
    const char *help;
    int misused; /* the exit status of a misuse, if that is not EXIT_USAGE */
} action_t;

typedef struct actions {
    const void *rows;
    size_t count, row_size;
} actions_t;

/* clang-format off */
#define ACTIONS(table) {table, sizeof(table) / sizeof *(table), sizeof *(table)}
/* clang-format on */

typedef struct arguments arguments_t;

typedef struct command {
    const char *name;
    const char *operands; /* as --help shows them; a command with actions leaves these to them */
    size_t least, most;   /* operands */
    const char *summary;
    const char *details;
    actions_t actions;
    flag_t flags[MAX_FLAGS];
    int failure;                              /* the exit status of a failure, if that is not 1 */
    int (*run)(const arguments_t *arguments); /* gives the exit status */
    const action_t *action; /* the row that was asked for, in the copy that run() is given */
} command_t;

typedef struct words {
    const char **items;
    size_t count;
} words_t;

struct arguments {
    const command_t *command;
    bool help;
    words_t operands;          /* an action's name is the first */
    words_t values[MAX_FLAGS]; /* of each of the command's flags */
};

/* ---- command.c ---- */

/* Sorts the words after the command's name, and sets its action. Gives 0, or reports a misuse and
 * gives its exit status. The caller frees the arguments in either case. */
int arguments_parse(arguments_t *arguments, command_t *command, int argc, char **argv);
void arguments_free(arguments_t *arguments);

size_t flag_count(const command_t *command);
const action_t *action_at(const command_t *command, size_t index);
/* With no action, every flag is taken. */
bool action_takes(const action_t *action, const flag_t *flag);

/* ---- help.c: of the command, or of its action if it has one ---- */

/* Reports a misuse, and gives its exit status. */
int misuse(const command_t *command, const char *format, ...) WEIR_PRINTF(2, 3);
void print_help(const command_t *command);

/* ---- flag.c ---- */

words_t flag_values(const arguments_t *arguments, const char *name);
/* NULL if the flag was not given, and "" if it takes no value. */
const char *flag_value(const arguments_t *arguments, const char *name);

/* These change nothing if the flag was not given. The first reads it as an option of that kind. */
weir_status_t flag_parse(const arguments_t *arguments, const char *name, weir_option_kind_t kind,
                         void *field);
weir_status_t flag_within(const arguments_t *arguments, const char *name, uint64_t least,
                          uint64_t most, uint64_t *number);
weir_status_t flag_ports(const arguments_t *arguments, uint16_t *first, uint16_t *last);

/* clang-format off */
#define DIRECTORY_FLAG                                                                             \
    {"directory", "PLACE", "a state folder or etcd://HOST:PORT ($WEIR_DIRECTORY, ./.weir)", false}
#define LISTENING_FLAGS                                                                            \
    {"listen", "WHERE", "an interface or address for other hosts to reach, or all", false},        \
    {"ports", "FIRST-LAST", "the ports to choose from (any)", false},                              \
    {"group", "NAME", "a Unix group that may connect", false}
#define TRANSPORT_FLAG {"transport", "NAME", "the one transport to use (the fastest)", false}
/* clang-format on */

/* ---- The commands ---- */

extern const command_t check_command, cp_command, diff_command, dir_command, dump_command,
    info_command, ls_command, perf_command, ping_command, serve_command, status_command;
extern const command_t plot_command, web_command;
extern const command_t mon_command, prov_command, run_command, tier_command, tree_command;
extern const command_t modmaker_command;
extern const command_t drop_command, get_command, pool_command, put_command, query_command;

#endif
