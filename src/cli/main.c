/* The weir command: finds the command that is asked for, and runs it. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/interrupt.h"
#include "cli/message.h"
#include "cli/progress.h"
#include "cli/support.h"

static const command_t *const commands[] = {
    &cp_command,       &ls_command,     &dump_command,  &query_command, &diff_command,
    &check_command,    &status_command, &serve_command, &pool_command,  &put_command,
    &get_command,      &drop_command,   &dir_command,   &ping_command,  &perf_command,
#ifdef WEIR_HAS_OVERLAY
    &tree_command,
#endif
#ifdef WEIR_HAS_MONITOR
    &mon_command,
#endif
#ifdef WEIR_HAS_FLOW
    &run_command,      &prov_command,
#endif
#ifdef WEIR_HAS_IEL
    &modmaker_command,
#endif
#ifdef WEIR_HAS_TIER
    &tier_command,
#endif
    &web_command,      &plot_command,   &info_command,
};

static int print_overview(FILE *out, int exit_status)
{
    fputs("usage: weir COMMAND [ARGUMENT]...\n\n"
          "Moves data between the programs of a workflow, live or by file.\n\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nA location is a file (run.weir, run.nc, run.h5, run.bp), stream:NAME, "
          "pool:/POOL/NAME, null:\n"
          "or a name in weir.ini. "
          "Its options follow a question mark:\n'stream:live?budget=256MiB&full=drop'.\n\n"
          "`weir COMMAND --help` says more, and `weir --version` gives the version.\n",
          out);
    return exit_status;
}

static const command_t *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    return NULL;
}

static int invoke(const command_t *row, int argc, char **argv)
{
    command_t command = *row;
    arguments_t arguments;
    int exit_status = arguments_parse(&arguments, &command, argc, argv);
    if (exit_status == 0 && arguments.help)
        print_help(&command);
    else if (exit_status == 0)
        exit_status = command.run(&arguments);
    arguments_free(&arguments);
    return exit_status;
}

/* `next` may be NULL. */
static int run_other(const char *word, const char *next)
{
    if (strcmp(word, "help") == 0 && next && find_command(next)) {
        print_help(find_command(next));
        return EXIT_SUCCESS;
    }
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0)
        return print_overview(stdout, EXIT_SUCCESS);
    if (strcmp(word, "--version") == 0) {
        printf("weir %s\n", weir_version());
        return EXIT_SUCCESS;
    }
    say("'%s' is not a command; `weir --help` lists them", word);
    return EXIT_USAGE;
}

/* Were a standard descriptor closed, a file or socket would get its number, and our output. */
static void occupy_standard_descriptors(void)
{
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            (void)open("/dev/null", O_RDONLY);
}

int main(int argc, char **argv)
{
    occupy_standard_descriptors();
    setvbuf(stderr, NULL, _IOLBF, 0); /* so that the lines of two programs do not mix */
    signal(SIGXFSZ, SIG_IGN);         /* a limit on file size is then an error like a full disk */
    if (argc < 2)
        return print_overview(stderr, EXIT_USAGE);

    const command_t *command = find_command(argv[1]);
    if (command && command->failure)
        failure_status = command->failure;
    int exit_status = command ? invoke(command, argc - 1, argv + 1) : run_other(argv[1], argv[2]);
    progress_stop();
    if (exit_status != failure_status && flush_output() != WEIR_OK)
        exit_status = conclude(WEIR_IO);
    interrupt_deliver();
    return exit_status;
}
