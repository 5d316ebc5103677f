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
    return weir_session_open(&job->session, name ? name : flag_value(job->arguments, "session"),
                             &options);
}

weir_status_t tree_start(tree_job_t *job, const char *file, const char *name, double timeout)
{
    char program[PATH_MAX] = "";
    bool found = readlink("/proc/self/exe", program, sizeof program - 1) > 0;
    return weir_session_start(
        &job->session,
        WEIR_SESSION(.file = file, .name = name, .leaves = (uint32_t)job->leaves,
                     .fanout = (uint32_t)job->fanout, .program = found ? program : NULL,
                     .via = flag_value(job->arguments, "via"), .timeout = timeout,
                     .state = flag_value(job->arguments, "state")));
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
    double timeout;
    int (*run)(tree_job_t *job);
} task_t;

static const task_t tasks[] = {
    {{"up", "FILE", 1, 1, "local fanout via state timeout",
      .help = "start the session that FILE describes; with --local, FILE is its name"},
     60,
     up},
    {{"down", "[SESSION]", 0, 1, "session state timeout", .help = "end a session"}, 60, down},
    {{"status", "[SESSION]", 0, 1, "session state timeout dot json",
      .help = "show a session's daemons, and those that are lost"},
     60,
     tree_status},
    {{"check", "FILE", 1, 1, "dot", .help = "read the file, and start nothing"}, 0, check},
    {{"exec", "-- COMMAND...", 1, SIZE_MAX,
      "session state local fanout reduce timeout domain hosts all detach",
      .help = "run a command on each leaf of --session, or of a tree of --local leaves"},
     WEIR_FOREVER,
     tree_exec},
    {{"daemon", "[FILE]", 0, 1, "domain rank",
      .help = "be this host's daemon, as a system service is"},
     0,
     tree_daemon},
};

static weir_status_t parse(tree_job_t *job, const task_t *task)
{
    const uint64_t most = 1 << 19;
    const arguments_t *arguments = job->arguments;
    TRY(flag_parse(arguments, "timeout", WEIR_OPTION_SECONDS, &job->timeout));
    TRY(flag_within(arguments, "local", 1, most, &job->leaves));
    TRY(flag_within(arguments, "fanout", 2, most, &job->fanout));
    if (job->timeout == 0 && flag_value(arguments, "timeout"))
        return weir_fail(WEIR_INVALID, "--timeout is more than 0, or never");
    if (flag_value(arguments, "fanout") && !job->leaves)
        return weir_fail(WEIR_INVALID, "--fanout goes with --local");
    if (flag_value(arguments, "session") && job->operands.count && task->run != tree_exec)
        return weir_fail(WEIR_INVALID, "give SESSION or --session, not both");
    return WEIR_OK;
}

static int run(const arguments_t *arguments)
{
    const task_t *task = (const task_t *)arguments->command->action;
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
    .summary = "Start, inspect or stop an overlay, or run a command on its leaves",
    .details = "A command that exec runs is given $WEIR_LEAF and $WEIR_TREE_DOMAIN.",
    .actions = ACTIONS(tasks),
    .flags =
        {
            {"session", "NAME", "the session ($WEIR_TREE_SESSION)", false},
            {"local", "N", "one tree of N leaves on this host", false},
            {"fanout", "K", "with --local, the most children of a daemon (32)", false},
            {"reduce", "HOW", "group (like outputs), concat, sum, min, max or mean", false},
            {"domain", "NAME", "in this domain only", false},
            {"hosts", "LIST", "on these only, such as node[01-16]", false},
            {"all", NULL, "on every daemon, not only the leaves", false},
            {"detach", NULL, "leave it running, as a service's back ends are", false},
            {"via", "SESSION", "have that session start the daemons, and not ssh", false},
            {"rank", "N", "which one, where the host's name does not tell", false},
            {"state", "DIR", "where sessions are ($WEIR_TREE_STATE, /tmp/weir-UID)", false},
            {"dot", NULL, "print it as a Graphviz graph", false},
            {"json", NULL, "print it as JSON", false},
            {"timeout", "TIME", "how long to wait (60s); exec then kills the command (never)",
             false},
        },
    .run = run,
};
