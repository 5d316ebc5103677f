/* weir_stream_status() tells who is attached, who holds the writer back, and what was lost. */
#include "program.h"

static bool names(const char *name, const program_t *program)
{
    char pid[16];
    snprintf(pid, sizeof pid, "[%d]", (int)program->children[0].pid);
    return strstr(name, pid) && strstr(name, "stream_status");
}

static const weir_stream_reader_t *entry_of(const program_t *reader)
{
    const weir_stream_status_t *status = live_status();
    for (size_t i = 0; i < status->reader_count; i++)
        if (names(status->readers[i]->name, reader))
            return status->readers[i];
    fail_msg("the status does not name the reader");
}

static void it_describes_the_writer_without_attaching(void)
{
    program_t *writer = start_writer("readers=2&full=drop&" FOUR_STEPS);
    DO(writer, "write 7");
    live_status();
    const weir_stream_status_t *status = live_status();
    REQUIRE(names(status->writer, writer) && status->ranks == setting.writers && !status->closing);
    REQUIRE_TEXT(status->full, "drop");
    REQUIRE(status->awaited_readers == 2 && status->reader_count == 0);
    REQUIRE(status->budget == 4 * STEP_BYTES && status->held_bytes == 4 * STEP_BYTES);
    REQUIRE(status->held_steps == 4 && status->committed == 7 && status->dropped == 3);
    REQUIRE(status->discarded == 0 && status->spilled == 0);
}

static void it_tells_which_reader_holds_the_writer(void)
{
    program_t *writer = start_writer("readers=2&" FOUR_STEPS);
    program_t *ahead = start_attached_reader("");
    program_t *behind = start_attached_reader("");
    program_t *observer = start_attached_reader("observe=on");
    DO(writer, "write 4");
    REQUIRE(!writer_is_held());
    TAKE(behind, 0);
    for (int step = 0; step < 3; step++)
        TAKE(ahead, step);
    AWAIT(entry_of(ahead)->next_step == 2);
    order(writer, "write 1");
    AWAIT(entry_of(behind)->holds_writer);

    const weir_stream_reader_t *entry = entry_of(behind);
    REQUIRE(entry->next_step == 0 && entry->ranks == setting.readers && !entry->observer);
    REQUIRE_TEXT(entry->transport, setting.transport);
    REQUIRE(!entry_of(ahead)->holds_writer);
    REQUIRE(entry_of(observer)->observer && !entry_of(observer)->holds_writer);
    TAKE(behind, 1);
    REQUIRE_OK(outcome(writer));
    REQUIRE(!writer_is_held());
}

static void it_needs_a_live_writer(void)
{
    weir_stream_status_t *status;
    REQUIRE_ERROR(weir_stream_status("stream:live", NULL, &status), WEIR_NOT_FOUND, "live");
    DO(start_writer("readers=0"), "close-writer");
    REQUIRE_STATUS(weir_stream_status("stream:live", NULL, &status), WEIR_NOT_FOUND);
    signal_program(start_writer(""), SIGKILL);
    REQUIRE_STATUS(weir_stream_status("stream:live", NULL, &status), WEIR_NOT_FOUND);
    REQUIRE_ERROR(weir_stream_status("run.weir", NULL, &status), WEIR_INVALID, "stream");
}

int main(void)
{
    static const stream_test_t tests[] = {
        QUICK(it_describes_the_writer_without_attaching),
        QUICK(it_tells_which_reader_holds_the_writer),
        QUICK(it_needs_a_live_writer),
    };
    return run_stream_tests(tests, COUNT_OF(tests));
}
