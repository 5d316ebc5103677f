/* weir tier: the service, and what drives it. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include <weir/tier.h>

#include "cli/command.h"
#include "cli/interrupt.h"
#include "cli/json.h"
#include "cli/message.h"
#include "cli/support.h"
#include "cli/text.h"

static int serve(const arguments_t *arguments, const char *state)
{
    weir_tier_service_t *service;
    interrupt_catch();
    weir_status_t status = weir_tier_open(&service, arguments->operands.items[1], state);
    if (status != WEIR_OK)
        return conclude(status);
    say("serving the tiers of %s", arguments->operands.items[1]);
    while (interrupt_check() == WEIR_OK)
        weir_tier_serve(service, 0.1);
    weir_tier_close(service);
    const weir_tier_report_t *report;
    if (weir_tier_report(state, &report) == WEIR_OK && report->file_count)
        say("%zu file%s still to drain; run `weir tier flush`", report->file_count,
            plural(report->file_count));
    weir_tier_report_free(report);
    return EXIT_SUCCESS;
}

static int check(const arguments_t *arguments, const char *state)
{
    (void)state;
    weir_buffer_t text = {0};
    weir_status_t status = weir_tier_check(arguments->operands.items[1], &text);
    if (status == WEIR_OK)
        fwrite(text.data, 1, text.size, stdout);
    weir_buffer_free(&text);
    return conclude(status);
}

static int run_program(const arguments_t *arguments, const char *state)
{
    const char *job = flag_value(arguments, "job");
    weir_status_t status = weir_tier_preload(state);
    if (status != WEIR_OK)
        return conclude(status);
    if (job)
        setenv("WEIR_TIER_JOB", job, 1);
    words_t words = arguments->operands;
    char **command = must(calloc(words.count, sizeof *command));
    memcpy(command, words.items + 1, (words.count - 1) * sizeof *command);
    execvp(command[0], command);
    int error = errno;
    say("cannot run %s: %s", command[0], strerror(error));
    free(command);
    return error == ENOENT ? 127 : 126;
}

static int flush(const arguments_t *arguments, const char *state)
{
    double timeout = WEIR_FOREVER;
    if (flag_parse(arguments, "timeout", WEIR_OPTION_SECONDS, &timeout) != WEIR_OK)
        return misuse(arguments->command, "%s", weir_last_error());
    return conclude(weir_tier_flush(state, timeout));
}

static int stage(const arguments_t *arguments, const char *state)
{
    weir_status_t status = WEIR_OK;
    for (size_t i = 1; status == WEIR_OK && i < arguments->operands.count; i++)
        status = weir_tier_stage(state, arguments->operands.items[i]);
    return conclude(status);
}

static void emit_report(const weir_tier_report_t *report)
{
    emit_open(NULL, '{');
    emit_text("node", report->node);
    emit_switch("serving", report->serving);
    emit_text("load", weir_level_name(report->load));
    emit_count("rate", report->rate);
    emit_count("drained", report->drained);
    emit_count("spills", report->spills);
    emit_count("cache_hits", report->cache_hits);
    emit_open("tiers", '[');
    for (size_t i = 0; i < report->tier_count; i++) {
        emit_open(NULL, '{');
        emit_text("name", report->tiers[i]->name);
        emit_count("used", report->tiers[i]->used);
        emit_count("capacity", report->tiers[i]->capacity);
        emit_close('}');
    }
    emit_close(']');
    emit_open("files", '[');
    for (size_t i = 0; i < report->file_count; i++) {
        const weir_tier_file_t *file = report->files[i];
        emit_open(NULL, '{');
        emit_text("path", file->path);
        emit_text("job", file->job);
        emit_text("tier", file->tier);
        emit_count("bytes", file->bytes);
        emit_switch("open", file->open);
        emit_text("error", file->error);
        emit_close('}');
    }
    emit_close(']');
    emit_close('}');
}

static void print_report(const weir_tier_report_t *report)
{
    print_line("node %s: %s; the slow tier's load is %s", report->node,
               report->serving ? "serving" : "no service is running",
               weir_level_name(report->load));
    print_line("%s drained, %" PRIu64 " spill%s, %" PRIu64 " cache hit%s",
               size_text(report->drained).s, report->spills, plural(report->spills),
               report->cache_hits, plural(report->cache_hits));
    if (report->rate)
        print_line("draining at up to %s/s", size_text(report->rate).s);
    for (size_t i = 0; i < report->tier_count; i++)
        print_line("tier %s: %s of %s", report->tiers[i]->name, size_text(report->tiers[i]->used).s,
                   size_text(report->tiers[i]->capacity).s);
    for (size_t i = 0; i < report->file_count; i++) {
        const weir_tier_file_t *file = report->files[i];
        const char *doing = file->open ? "open" : "to drain";
        print_line("  %s: %s on %s, %s", file->path, size_text(file->bytes).s,
                   file->tier ? file->tier : "no tier", file->error ? file->error : doing);
    }
}

static int show(const arguments_t *arguments, const char *state)
{
    const weir_tier_report_t *report;
    weir_status_t status = weir_tier_report(state, &report);
    if (status == WEIR_OK)
        (flag_value(arguments, "json") ? emit_report : print_report)(report);
    weir_tier_report_free(report);
    return conclude(status);
}

typedef struct task {
    action_t action;
    int (*run)(const arguments_t *arguments, const char *state);
} task_t;

static const task_t tasks[] = {
    {{"serve", "FILE", 1, 1, "state",
      .help = "be this node's service, with the tiers that FILE describes"},
     serve},
    {{"check", "FILE", 1, 1, "", .help = "read the file, and start nothing"}, check},
    {{"run", "-- PROGRAM...", 1, SIZE_MAX, "state job",
      .help = "run a program with its files in the managed folders on the tiers"},
     run_program},
    {{"status", "", 0, 0, "state json",
      .help = "show the tiers, and the files that have yet to drain"},
     show},
    {{"flush", "", 0, 0, "state timeout", .help = "wait until all files are on the slow tier"},
     flush},
    {{"stage", "PATH...", 1, SIZE_MAX, "state",
      .help = "copy files or folders to the tiers, for reading"},
     stage},
};

static int run(const arguments_t *arguments)
{
    const task_t *task = (const task_t *)arguments->command->action;
    return task->run(arguments, flag_value(arguments, "state"));
}

const command_t tier_command = {
    .name = "tier",
    .summary = "Put fast local storage in front of a slow file system",
    .actions = ACTIONS(tasks),
    .flags =
        {
            {"state", "DIR", "the node's journal ($WEIR_TIER_STATE, /var/tmp/weir-tier-UID)",
             false},
            {"job", "NAME", "whose share its drains take ($SLURM_JOB_ID)", false},
            {"json", NULL, "print it as JSON", false},
            {"timeout", "TIME", "how long to wait (never)", false},
        },
    .run = run,
};
