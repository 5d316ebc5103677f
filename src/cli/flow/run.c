/* weir run */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/flow/board.h"
#include "cli/interrupt.h"
#include "cli/message.h"
#include "cli/support.h"

static bool watch(const weir_run_status_t *status, void *context)
{
    board_update(context, status);
    return interrupt_check() == WEIR_OK;
}

static void tell(const char *line, bool trouble, void *context)
{
    board_t *board = context;
    if (!trouble && board->quiet)
        return;
    board_erase(board);
    say("%s", line);
}

static int run_workflow(const arguments_t *arguments, const weir_workflow_t *workflow)
{
    board_t board;
    board_open(&board, workflow, flag_value(arguments, "quiet"));
    char *program = realpath("/proc/self/exe", NULL);
    interrupt_catch();
    signal(SIGPIPE, SIG_IGN); /* Ctrl-C ends a `tee` first */
    weir_status_t status = weir_workflow_run(
        workflow, WEIR_RUN(.resume = flag_value(arguments, "resume"), .program = program,
                           .watch = watch, .tell = tell, .context = &board));
    bool has_begun = board.has_begun;
    board_close(&board);
    free(program);
    int exit_status = conclude(status);
    if (status != WEIR_OK && has_begun)
        say("to go on from here, run it again with --resume");
    return exit_status;
}

static weir_status_t print_plan(const arguments_t *arguments, const weir_workflow_t *workflow)
{
    weir_plan_format_t format = flag_value(arguments, "dot")    ? WEIR_PLAN_DOT
                                : flag_value(arguments, "json") ? WEIR_PLAN_JSON
                                                                : WEIR_PLAN_TEXT;
    weir_buffer_t plan = {0};
    weir_status_t status = weir_workflow_plan(workflow, format, &plan);
    if (status == WEIR_OK)
        fwrite(plan.data, 1, plan.size, stdout);
    weir_buffer_free(&plan);
    return status;
}

static weir_status_t stop(const char *path)
{
    char *folder;
    TRY(weir_last_run(path, &folder));
    weir_status_t status = weir_run_stop(folder);
    free(folder);
    return status;
}

static int report_problems(const weir_workflow_t *workflow)
{
    for (size_t i = 0; i < workflow->problem_count; i++) {
        const weir_problem_t *problem = workflow->problems[i];
        if (problem->line > 0)
            say("%s:%d: %s", workflow->path, problem->line, problem->text);
        else
            say("%s: %s", workflow->path, problem->text);
    }
    return EXIT_FAILURE;
}

static int run(const arguments_t *arguments)
{
    const char *path = arguments->operands.items[0];
    bool dot = flag_value(arguments, "dot"), json = flag_value(arguments, "json");
    bool plans = flag_value(arguments, "dry-run") || dot || json;
    bool stops = flag_value(arguments, "stop");
    uint64_t cores = 0;
    if (flag_parse(arguments, "cores", WEIR_OPTION_COUNT, &cores) != WEIR_OK)
        return misuse(arguments->command, "%s", weir_last_error());
    if (flag_value(arguments, "cores") && (cores == 0 || cores > INT32_MAX || stops))
        return misuse(arguments->command, "--cores takes a number from 1 up, and no --stop");
    if (plans + stops + (flag_value(arguments, "resume") != NULL) > 1 || (dot && json))
        return misuse(arguments->command,
                      "give only one of --resume, --stop and --dry-run, and of --dot and --json");
    if (stops)
        return conclude(stop(path));

    weir_workflow_t *workflow;
    weir_status_t status =
        weir_workflow_read(&workflow, path, WEIR_WORKFLOW(.cores = (unsigned)cores));
    int exit_status = !workflow           ? conclude(status)
                      : status != WEIR_OK ? report_problems(workflow)
                      : plans             ? conclude(print_plan(arguments, workflow))
                                          : run_workflow(arguments, workflow);
    weir_workflow_free(workflow);
    return exit_status;
}

const command_t run_command = {
    .name = "run",
    .operands = "WORKFLOW.cfg",
    .least = 1,
    .most = 1,
    .summary = "Run the programs of a workflow",
    .details =
        "Modules run in the file's folder. Each run keeps its journal, logs and provenance\n"
        "in " WEIR_RUNS_FOLDER "/ there. Ctrl-C stops all its tasks. If this command is killed\n"
        "they go on, and --resume finds them.",
    .flags =
        {
            {"resume", NULL, "go on with the last run, repeating nothing that is done", false},
            {"cores", "N", "the most cores to use at once, whatever the file says", false},
            {"quiet", NULL, "tell only of trouble", false},
            {"dry-run", NULL, "check the file, and print its tasks in order", false},
            {"dot", NULL, "check it, and print the graph of its modules for Graphviz", false},
            {"json", NULL, "check it, and print that graph as JSON", false},
            {"stop", NULL, "stop the last run, from anywhere that sees its folder", false},
        },
    .run = run,
};
