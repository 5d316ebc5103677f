#include <inttypes.h>

#include <weir/array.h>

#include "cli/command.h"
#include "cli/json.h"
#include "cli/message.h"
#include "cli/progress.h"
#include "cli/support.h"
#include "cli/table.h"

static void emit_reader(const weir_stream_reader_t *reader)
{
    emit_open(NULL, '{');
    emit_text("name", reader->name);
    emit_count("ranks", (uint64_t)reader->ranks);
    emit_text("transport", reader->transport);
    emit_count("next_step", reader->next_step);
    emit_switch("observer", reader->observer);
    emit_switch("holds_writer", reader->holds_writer);
    emit_close('}');
}

static void emit_status(const weir_stream_status_t *status)
{
    emit_open(NULL, '{');
    emit_text("writer", status->writer);
    emit_count("ranks", (uint64_t)status->ranks);
    emit_switch("closing", status->closing);
    emit_text("full", status->full);
    emit_count("budget", status->budget);
    emit_count("held_bytes", status->held_bytes);
    emit_count("held_steps", status->held_steps);
    emit_count("committed", status->committed);
    emit_count("dropped", status->dropped);
    emit_count("discarded", status->discarded);
    emit_count("spilled", status->spilled);
    emit_count("awaited_readers", status->awaited_readers);
    emit_open("readers", '[');
    for (size_t i = 0; i < status->reader_count; i++)
        emit_reader(status->readers[i]);
    emit_close(']');
    emit_close('}');
}

static void print_status(const weir_stream_status_t *status)
{
    print_line("writer   %s, %d rank%s%s", status->writer, status->ranks,
               plural((uint64_t)status->ranks), status->closing ? ", closing" : "");
    print_line("steps    %" PRIu64 " committed, %" PRIu64 " dropped, %" PRIu64
               " discarded, %" PRIu64 " spilled",
               status->committed, status->dropped, status->discarded, status->spilled);
    print_line("held     %" PRIu64 " step%s, %s of a budget of %s, full=%s", status->held_steps,
               plural(status->held_steps), size_text(status->held_bytes).s,
               size_text(status->budget).s, status->full);
    print_line("readers  %zu attached, %" PRIu64 " awaited", status->reader_count,
               status->awaited_readers);

    table_t table = {.columns = 5};
    for (size_t i = 0; i < status->reader_count; i++) {
        const weir_stream_reader_t *reader = status->readers[i];
        table_cell(&table, "%s", reader->name);
        table_cell(&table, "%d rank%s", reader->ranks, plural((uint64_t)reader->ranks));
        table_cell(&table, "%s", reader->transport);
        table_cell(&table, "at step %" PRIu64, reader->next_step);
        table_cell(&table, "%s%s", reader->observer ? "observer" : "",
                   reader->holds_writer ? "holds the writer back" : "");
    }
    table_print(&table);
}

static int run(const arguments_t *arguments)
{
    peer_t writer = {.role = "the writer", .location = arguments->operands.items[0]};
    weir_stream_status_t *status = NULL;
    progress_start(0, false);
    progress_await(&writer);
    weir_status_t outcome = weir_stream_status(writer.location, NULL, &status);
    progress_stop();
    if (outcome == WEIR_OK)
        (flag_value(arguments, "json") ? emit_status : print_status)(status);
    free(status);
    return conclude(outcome);
}

const command_t status_command = {
    .name = "status",
    .operands = "stream:NAME",
    .least = 1,
    .most = 1,
    .summary = "Show who reads a stream, who holds its writer back, and what was dropped",
    .details = "It asks the writer, without attaching, and fails if there is none.",
    .flags = {{.name = "json", .help = "print it as JSON"}},
    .run = run,
};
