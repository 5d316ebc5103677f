#include <inttypes.h>

#include <weir/dir.h>

#include "cli/client.h"
#include "cli/json.h"
#include "cli/message.h"
#include "cli/support.h"
#include "cli/table.h"
#include "cli/text.h"

typedef struct job {
    weir_pool_options_t options;
    const char *path, *row; /* the operands after the action; `row` may be NULL */
    uint64_t members;
    double timeout;
    bool json;
    weir_pool_t *pool;
} job_t;

static weir_status_t open_pool(job_t *job, const char *path)
{
    weir_pool_close(job->pool);
    return weir_pool_open(&job->pool, path, &job->options);
}

/* ---- status ---- */

static void emit_status(const char *path, const weir_pool_status_t *status)
{
    emit_open(NULL, '{');
    emit_text("path", path);
    emit_count("epoch", status->epoch);
    if (status->replicas == WEIR_EVERY_MEMBER)
        emit_text("replicas", "all");
    else
        emit_count("replicas", status->replicas);
    emit_switch("moving", status->moving);
    emit_open("members", '[');
    for (size_t i = 0; i < status->member_count; i++) {
        const weir_member_t *member = &status->members[i];
        emit_open(NULL, '{');
        emit_count("seat", (uint64_t)member->seat);
        emit_text("name", member->name);
        emit_switch("joining", member->joining);
        emit_switch("leaving", member->leaving);
        emit_switch("answered", member->answered);
        emit_count("values", member->values);
        emit_count("bytes", member->bytes);
        emit_count("replica_values", member->replica_values);
        emit_count("replica_bytes", member->replica_bytes);
        emit_count("memory_used", member->memory_used);
        emit_count("memory", member->memory);
        emit_count("clients", member->clients);
        emit_count("unpersisted", member->unpersisted);
        emit_close('}');
    }
    emit_close(']');
    emit_close('}');
}

static size_t count_silent(const weir_pool_status_t *status)
{
    size_t silent = 0;
    for (size_t i = 0; i < status->member_count; i++)
        silent += !status->members[i].answered;
    return silent;
}

static void print_summary(const char *path, const weir_pool_status_t *status)
{
    uint64_t values = 0;
    uint64_t bytes = 0;
    for (size_t i = 0; i < status->member_count; i++) {
        values += status->members[i].values;
        bytes += status->members[i].bytes;
    }
    char replicas[32] = "a replica on each";
    if (status->replicas != WEIR_EVERY_MEMBER)
        snprintf(replicas, sizeof replicas, "%u replica%s", status->replicas,
                 plural(status->replicas));
    print_line("%s: %zu member%s, %s, %s%" PRIu64 " value%s in %s%s", path, status->member_count,
               plural(status->member_count), replicas, count_silent(status) ? "at least " : "",
               values, plural(values), size_text(bytes).s, status->moving ? ", moving rows" : "");
}

static void print_members(const weir_pool_status_t *status)
{
    static const char *const headings[] = {"SEAT",     "MEMBER", "VALUES",  "BYTES",
                                           "REPLICAS", "MEMORY", "CLIENTS", ""};
    table_t table = {.columns = COUNT_OF(headings)};
    table_headings(&table, headings);
    for (size_t i = 0; i < status->member_count; i++) {
        const weir_member_t *member = &status->members[i];
        table_cell(&table, "%d", member->seat);
        table_cell(&table, "%s", member->name);
        if (!member->answered) {
            while (table.next_column < table.columns - 1)
                table_cell(&table, "?");
            table_cell(&table, "silent");
            continue;
        }
        table_cell(&table, "%" PRIu64, member->values);
        table_cell(&table, "%s", size_text(member->bytes).s);
        table_cell(&table, "%s", size_text(member->replica_bytes).s);
        table_cell(&table, "%s of %s", size_text(member->memory_used).s,
                   size_text(member->memory).s);
        table_cell(&table, "%" PRIu64, member->clients);
        table_cell(&table, "%s%s", member->joining ? "joining" : "",
                   member->leaving ? "leaving" : "");
    }
    table_print(&table);
}

static weir_status_t show_status(job_t *job)
{
    TRY(open_pool(job, job->path));
    weir_pool_status_t *status;
    TRY(weir_pool_status(job->pool, job->timeout, &status));
    if (job->json) {
        emit_status(job->path, status);
    } else {
        print_summary(job->path, status);
        print_members(status);
    }
    size_t silent = count_silent(status);
    free(status);
    return silent == 0 ? WEIR_OK
                       : weir_fail(WEIR_TIMEOUT, "%zu member%s did not answer in %g s", silent,
                                   plural(silent), job->timeout);
}

/* ---- list ---- */

static void note_path(const weir_dir_item_t *item, void *paths)
{
    if (item->member_count > 0)
        weir_buffer_text(paths, item->path);
}

static weir_status_t find_paths(const job_t *job, weir_buffer_t *paths)
{
    weir_dir_t *dir;
    TRY(weir_dir_open(&dir, job->options.directory, NULL));
    weir_status_t status = weir_dir_list(dir, job->path, note_path, paths);
    weir_dir_close(dir);
    return status == WEIR_OK ? weir_buffer_status(paths) : status;
}

/* Passes over an entry that is something else, or has just lost its members. */
static weir_status_t list_if_pool(job_t *job, const char *path)
{
    weir_status_t opened = open_pool(job, path);
    if (opened == WEIR_INVALID || opened == WEIR_NOT_FOUND)
        return WEIR_OK;
    TRY(opened);
    weir_pool_status_t *status;
    TRY(weir_pool_status(job->pool, job->timeout, &status));
    if (status->member_count > 0)
        (job->json ? emit_status : print_summary)(path, status);
    free(status);
    return WEIR_OK;
}

static weir_status_t list_pools(job_t *job)
{
    weir_buffer_t paths = {0};
    weir_status_t status = find_paths(job, &paths);
    if (status == WEIR_OK && job->json)
        emit_open(NULL, '[');
    for (weir_cursor_t in = weir_cursor(paths.data, paths.size); status == WEIR_OK && in.left;)
        status = list_if_pool(job, weir_cursor_text(&in));
    if (status == WEIR_OK && job->json)
        emit_close(']');
    weir_buffer_free(&paths);
    return status;
}

/* ---- keys ---- */

static weir_status_t list_keys(job_t *job)
{
    job->options.timeout = job->timeout;
    TRY(open_pool(job, job->path));
    weir_cells_t *cells;
    TRY(job->row ? weir_list_columns(job->pool, weir_key(job->row, NULL), NULL, &cells)
                 : weir_list_rows(job->pool, NULL, &cells));
    if (job->json)
        emit_open(NULL, '[');
    for (size_t i = 0; i < cells->count; i++) {
        const weir_cell_t *cell = &cells->items[i];
        if (job->json) {
            emit_open(NULL, '{');
            emit_characters("name", cell->name.data, cell->name.size);
            emit_count(job->row ? "bytes" : "columns", cell->size);
            emit_close('}');
        } else {
            put_characters(stdout, cell->name.data, cell->name.size);
            putchar('\n');
        }
    }
    if (job->json)
        emit_close(']');
    weir_cells_free(cells);
    return WEIR_OK;
}

/* ---- wait ---- */

static weir_status_t await_members(job_t *job)
{
    double began = seconds_now();
    job->options.wait = job->timeout;
    TRY(open_pool(job, job->path));
    double left = job->timeout > 0 ? MAX(job->timeout - (seconds_now() - began), 0) : job->timeout;
    return weir_pool_wait(job->pool, job->members, left);
}

/* ---- The command ---- */

typedef struct task {
    action_t action;
    double timeout;
    weir_status_t (*run)(job_t *job);
} task_t;

#define REACH "directory timeout "

static const task_t tasks[] = {
    {{"list", "[PATH]", 0, 1, REACH "json",
      .help = "list the pools that are served at or below PATH"},
     5,
     list_pools},
    {{"status", "/POOL", 1, 1, REACH "json", .help = "show a pool's members, with what they hold"},
     5,
     show_status},
    {{"keys", "/POOL [KEY]", 1, 2, REACH "json bucket",
      .help = "list its rows, or the columns of the row KEY"},
     60,
     list_keys},
    {{"wait", "/POOL", 1, 1, REACH "members",
      .help = "return once it has --members and no rows are moving"},
     60,
     await_members},
};

static weir_status_t parse(job_t *job, const arguments_t *arguments)
{
    const words_t *words = &arguments->operands;
    job->path = words->count > 1 ? words->items[1] : "/";
    job->row = words->count > 2 ? words->items[2] : NULL;
    job->json = flag_value(arguments, "json");
    job->options.directory = flag_value(arguments, "directory");
    job->options.bucket = flag_value(arguments, "bucket");
    TRY(flag_parse(arguments, "timeout", WEIR_OPTION_SECONDS, &job->timeout));
    return flag_within(arguments, "members", 1, WEIR_SEATS, &job->members);
}

static int run(const arguments_t *arguments)
{
    const task_t *task = (const task_t *)arguments->command->action;
    job_t job = {.options = WEIR_POOL_OPTIONS_INIT, .members = 1, .timeout = task->timeout};
    if (parse(&job, arguments) != WEIR_OK)
        return misuse(arguments->command, "%s", weir_last_error());
    weir_status_t status = task->run(&job);
    weir_pool_close(job.pool);
    return conclude(status);
}

const command_t pool_command = {
    .name = "pool",
    .summary = "List pools, show their members and keys, or wait for them",
    .actions = ACTIONS(tasks),
    .flags = {{"members", "N", "how many to wait for (1)", false},
              {"json", NULL, "print it as JSON", false},
              BUCKET_FLAG,
              DIRECTORY_FLAG,
              {"timeout", "TIME",
               "how long to wait (5s for list and status, 60s for keys and wait)", false}},
    .run = run,
};
