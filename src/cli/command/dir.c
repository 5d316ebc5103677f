#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include <weir/dir.h>

#include "cli/command.h"
#include "cli/interrupt.h"
#include "cli/json.h"
#include "cli/message.h"
#include "cli/support.h"
#include "cli/table.h"
#include "cli/text.h"

typedef struct job {
    weir_dir_t *dir;
    const char *path, *second; /* the operands after the action; `second` may be NULL */
    bool json;
    bool begun;
} job_t;

/* Only once there is an answer, so that a failure prints nothing. */
static void begin_array(job_t *job)
{
    if (!job->begun)
        emit_open(NULL, '[');
    job->begun = true;
}

static void print_item(const weir_dir_item_t *item, void *context)
{
    job_t *job = context;
    if (job->json) {
        begin_array(job);
        emit_open(NULL, '{');
        emit_text("path", item->path);
        emit_count("epoch", item->epoch);
        emit_count("members", item->member_count);
        emit_text("delegate", item->delegate);
        emit_close('}');
    } else if (item->delegate) {
        print_line("%s -> %s", item->path, item->delegate);
    } else {
        print_line("%s  %zu member%s", item->path, item->member_count, plural(item->member_count));
    }
}

static weir_status_t list(job_t *job)
{
    TRY(weir_dir_list(job->dir, job->path, print_item, job));
    if (job->json) {
        begin_array(job);
        emit_close(']');
    }
    return WEIR_OK;
}

/* Members' secrets are never printed. */
static void emit_entry(const weir_dir_entry_t *entry)
{
    emit_open(NULL, '{');
    emit_text("path", entry->path);
    emit_count("epoch", entry->epoch);
    emit_characters("metadata", entry->metadata.data, entry->metadata.size);
    emit_open("members", '[');
    for (size_t i = 0; i < entry->member_count; i++) {
        const weir_dir_member_t *member = entry->members[i];
        emit_open(NULL, '{');
        emit_text("name", member->name);
        emit_count("incarnation", member->incarnation);
        emit_text("address", member->contact.address);
        emit_characters("metadata", member->metadata.data, member->metadata.size);
        emit_close('}');
    }
    emit_close(']');
    emit_close('}');
}

static void print_entry(const weir_dir_entry_t *entry)
{
    print_line("path      %s", entry->path);
    print_line("epoch     %" PRIu64, entry->epoch);
    fputs("metadata  ", stdout);
    put_characters(stdout, entry->metadata.data, entry->metadata.size);
    putchar('\n');
    print_line("members   %zu", entry->member_count);
    table_t table = {.columns = 3};
    for (size_t i = 0; i < entry->member_count; i++) {
        table_cell(&table, "%s", entry->members[i]->name);
        table_cell(&table, "since epoch %" PRIu64, entry->members[i]->incarnation);
        table_cell(&table, "%s", entry->members[i]->contact.address);
    }
    table_print(&table);
}

static weir_status_t show(job_t *job)
{
    const weir_dir_entry_t *entry;
    TRY(weir_dir_fetch(job->dir, job->path, &entry));
    (job->json ? emit_entry : print_entry)(entry);
    weir_dir_entry_release(entry);
    return WEIR_OK;
}

static weir_status_t create(job_t *job)
{
    const char *metadata = job->second ? job->second : "";
    return weir_dir_create(job->dir, job->path, (weir_bytes_t){metadata, strlen(metadata)}, NULL);
}

static weir_status_t remove_entry(job_t *job)
{
    return weir_dir_remove(job->dir, job->path);
}

static weir_status_t delegate(job_t *job)
{
    return weir_dir_delegate(job->dir, job->path, job->second);
}

static void print_change(const weir_dir_entry_t *entry, void *context)
{
    const job_t *job = context;
    if (!entry) {
        print_line("%s", job->json ? "null" : "absent");
    } else if (job->json) {
        emit_entry(entry);
    } else {
        printf("epoch %" PRIu64 ", %zu member%s", entry->epoch, entry->member_count,
               plural(entry->member_count));
        for (size_t i = 0; i < entry->member_count; i++) {
            fputs(i ? ", " : ": ", stdout);
            put_text(stdout, entry->members[i]->name);
        }
        putchar('\n');
    }
    if (fflush(stdout) != 0) /* main() reports it */
        kill(getpid(), SIGTERM);
}

static weir_status_t watch(job_t *job)
{
    weir_status_t status = weir_dir_fetch(job->dir, job->path, NULL);
    if (status != WEIR_NOT_FOUND)
        TRY(status);
    interrupt_block();
    weir_dir_watch_t *handle;
    TRY(weir_dir_watch(job->dir, job->path, print_change, job, &handle));
    interrupt_await();
    return WEIR_OK;
}

static weir_status_t host(job_t *job)
{
    const char *location = weir_dir_location(job->dir);
    if (*location != '/')
        return weir_fail(WEIR_INVALID, "%s is not a state folder, and needs no host", location);
    allow_descriptors(UINT64_MAX); /* for its clients */
    interrupt_block();
    say(weir_dir_hosting(job->dir) ? "hosting %s" : "standing by for %s", location);
    interrupt_await();
    return WEIR_OK;
}

typedef struct task {
    action_t action;
    weir_status_t (*run)(job_t *job);
} task_t;

#define REACH "directory timeout "

static const task_t tasks[] = {
    {{"list", "[PATH]", 0, 1, REACH "json",
      .help = "list the entries and delegations at or below PATH"},
     list},
    {{"show", "PATH", 1, 1, REACH "json", .help = "show an entry's epoch, metadata and members"},
     show},
    {{"create", "PATH [METADATA]", 1, 2, REACH, .help = "add an entry"}, create},
    {{"remove", "PATH", 1, 1, REACH, .help = "remove an entry that has no members"}, remove_entry},
    {{"delegate", "PATH PLACE", 2, 2, REACH, .help = "hand a subtree to another directory"},
     delegate},
    {{"reclaim", "PATH", 1, 1, REACH, .help = "take a subtree back"}, delegate},
    {{"watch", "PATH", 1, 1, REACH "json",
      .help = "print a line at each change, until interrupted"},
     watch},
    {{"host", "", 0, 0, REACH "listen ports group",
      .help = "host the state folder, or stand by, until interrupted"},
     host},
};

static int run(const arguments_t *arguments)
{
    const task_t *task = (const task_t *)arguments->command->action;
    const words_t *words = &arguments->operands;
    job_t job = {.path = words->count > 1 ? words->items[1] : "/",
                 .second = words->count > 2 ? words->items[2] : NULL,
                 .json = flag_value(arguments, "json")};
    weir_dir_options_t options = WEIR_DIR_OPTIONS_INIT;
    options.host = task->run == host;
    options.listen = flag_value(arguments, "listen");
    options.contact_group = flag_value(arguments, "group");
    if (flag_parse(arguments, "timeout", WEIR_OPTION_SECONDS, &options.timeout) != WEIR_OK ||
        flag_ports(arguments, &options.port_first, &options.port_last) != WEIR_OK)
        return misuse(arguments->command, "%s", weir_last_error());
    weir_status_t status = weir_dir_open(&job.dir, flag_value(arguments, "directory"), &options);
    if (status == WEIR_OK)
        status = task->run(&job);
    weir_dir_close(job.dir);
    return conclude(status);
}

const command_t dir_command = {
    .name = "dir",
    .summary = "Show or change the directory, where pools and streams find their members",
    .actions = ACTIONS(tasks),
    .flags = {{"json", NULL, "print it as JSON", false},
              DIRECTORY_FLAG,
              {"timeout", "TIME", "how long to wait for the directory (30s)", false},
              LISTENING_FLAGS},
    .run = run,
};
