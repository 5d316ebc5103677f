#include "cli/tree/tree.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/text.h"

weir_status_t tree_open(tree_job_t *job, const char *name)
{
    weir_tree_options_t options = WEIR_TREE_OPTIONS_INIT;
    options.state = flag_value(job->arguments, "state");
    return weir_session_open(&job->session, name, &options);
}

weir_status_t tree_start(tree_job_t *job, const char *file, const char *name, double timeout)
{
    char program[PATH_MAX] = "";
    bool found = readlink("/proc/self/exe", program, sizeof program - 1) > 0;
    return weir_session_start(
        &job->session,
        WEIR_SESSION(.file = file, .name = name, .leaves = (uint32_t)job->leaves,
                     .fanout = (uint32_t)job->fanout, .program = found ? program : NULL,
                     .via = flag_value(job->arguments, "via"), .timeout = timeout));
}

static int up(tree_job_t *job)
{
    const char *word = job->operands.items[0];
    weir_status_t status = job->leaves ? tree_start(job, NULL, word, job->timeout)
                                       : tree_start(job, word, NULL, job->timeout);
    if (status == WEIR_OK)
        say("session '%s' is up", weir_session_name(job->session));
    return conclude(status);
}

static int down(tree_job_t *job)
{
    weir_status_t status = tree_open(job, job->operands.count ? job->operands.items[0] : NULL);
    return conclude(status == WEIR_OK ? weir_session_stop(job->session, job->timeout) : status);
}

static int check(tree_job_t *job)
{
    const char *file = job->operands.items[0];
    weir_buffer_t dot = {0};
    bool draws = flag_value(job->arguments, "dot");
    weir_status_t status = weir_session_check(file, draws ? &dot : NULL);
    if (status == WEIR_OK && draws)
        fwrite(dot.data, 1, dot.size, stdout);
    else if (status == WEIR_OK)
        print_line("%s is sound", file);
    weir_buffer_free(&dot);
    return conclude(status);
}

typedef struct task {
    action_t action;
    const char *flags; /* that it takes, each between blanks */
    double timeout;
    int (*run)(tree_job_t *job);
} task_t;

static const task_t tasks[] = {
    {{"up", "FILE, or NAME --local N", 1, 1}, " local fanout via timeout ", 60, up},
    {{"down", "[SESSION]", 0, 1}, " state timeout ", 60, down},
    {{"status", "[SESSION]", 0, 1}, " state timeout dot json ", 60, tree_status},
    {{"check", "FILE", 1, 1}, " dot ", 0, check},
    {{"exec", "-- COMMAND...", 1, SIZE_MAX},
     " session state local fanout reduce timeout domain hosts all detach ",
     WEIR_FOREVER,
     tree_exec},
    {{"daemon", "[FILE]", 0, 1}, " domain rank ", 0, tree_daemon},
};

static weir_status_t parse(tree_job_t *job, const task_t *task)
{
    const uint64_t most = 1 << 19;
    const arguments_t *arguments = job->arguments;
    TRY(check_action_flags(arguments, &task->action, task->flags));
    TRY(flag_parse(arguments, "timeout", WEIR_OPTION_SECONDS, &job->timeout));
    TRY(flag_parse(arguments, "local", WEIR_OPTION_COUNT, &job->leaves));
    TRY(flag_parse(arguments, "fanout", WEIR_OPTION_COUNT, &job->fanout));
    if (job->timeout == 0 && flag_value(arguments, "timeout"))
        return weir_fail(WEIR_INVALID, "--timeout is more than 0, or never");
    if (flag_value(arguments, "local") && (job->leaves < 1 || job->leaves > most))
        return weir_fail(WEIR_INVALID, "--local is from 1 to %llu", (unsigned long long)most);
    if (flag_value(arguments, "fanout") && (!job->leaves || job->fanout < 2 || job->fanout > most))
        return weir_fail(WEIR_INVALID, "--fanout goes with --local, and is from 2 to %llu",
                         (unsigned long long)most);
    return WEIR_OK;
}

static int run(const arguments_t *arguments)
{
    const task_t *task = find_action(arguments, tasks, COUNT_OF(tasks), sizeof *tasks);
    if (!task)
        return EXIT_USAGE;
    tree_job_t job = {arguments,
                      {arguments->operands.items + 1, arguments->operands.count - 1},
                      .timeout = task->timeout};
    if (parse(&job, task) != WEIR_OK)
        return misuse(arguments->command, "%s", weir_last_error());
    int exit_status = task->run(&job);
    weir_session_close(job.session);
    return exit_status;
}

const command_t tree_command = {
    .name = "tree",
    .operands = "ACTION [ARGUMENT]...",
    .least = 1,
    .most = INT_MAX,
    .terse = true,
    .summary = "Start, inspect or stop an overlay, or run a command on its leaves",
    .details =
        "  up FILE           start the session that FILE describes; with --local, FILE is\n"
        "                    just its name\n"
        "  down [SESSION]    end it\n"
        "  status [SESSION]  its daemons, and those that are lost\n"
        "  check FILE        read the file, and start nothing\n"
        "  exec -- COMMAND   run it on each leaf of --session, or of a tree of --local\n"
        "                    leaves that lasts as long. It sets $WEIR_LEAF and $WEIR_DOMAIN\n"
        "  daemon FILE       be this host's daemon, as a system service is\n"
        "Where no session is named, it is $WEIR_TREE_SESSION.",
    .flags =
        {
            {"session", "NAME", "exec: on this session", false},
            {"local", "N", "up, exec: one tree of N leaves on this host", false},
            {"fanout", "K", "with --local: the most children of a daemon (32)", false},
            {"reduce", "HOW", "exec: group (like outputs), concat, sum, min, max or mean", false},
            {"domain", "NAME", "exec, daemon: in this domain only", false},
            {"hosts", "LIST", "exec: on these only, such as node[01-16]", false},
            {"all", NULL, "exec: on every daemon, not only the leaves", false},
            {"detach", NULL, "exec: leave it running, as a service's back ends are", false},
            {"via", "SESSION", "up: have that session start the daemons, and not ssh", false},
            {"rank", "N", "daemon: which one, where the host's name does not tell", false},
            {"state", "FOLDER", "where the session is found ($WEIR_TREE_STATE, /tmp/weir-UID)",
             false},
            {"dot", NULL, "status or check as a DOT graph", false},
            {"json", NULL, "status as JSON", false},
            {"timeout", "TIME", "when to give up (60s); for exec, to kill the command (never)",
             false},
        },
    .run = run,
};
