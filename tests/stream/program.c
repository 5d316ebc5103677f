/* The test's side of a steered program. */
#include "program.h"

#include <poll.h>

enum { MOST_PROGRAMS = 32, MOST_TESTS = 64, LONGEST_LINE = 2048 };

setting_t setting;

static program_t programs[MOST_PROGRAMS];
static int program_count;
static weir_stream_status_t *last_status;

program_t *start_program(int ranks)
{
    REQUIRE(program_count < MOST_PROGRAMS && ranks <= MOST_RANKS);
    program_t *program = &programs[program_count++];
    *program = (program_t){.ranks = ranks};
    spawn_ranks(program->children, ranks, obey, NULL);
    return program;
}

const char *live_stream(const char *options)
{
    static char location[256];
    snprintf(location, sizeof location, "stream:live?transport=%s%s%s", setting.transport,
             *options ? "&" : "", options);
    return location;
}

program_t *start_writer(const char *options)
{
    program_t *writer = start_program(setting.writers);
    DO(writer, "open-writer %s", live_stream(options));
    return writer;
}

program_t *start_reader(const char *options)
{
    program_t *reader = start_program(setting.readers);
    DO(reader, "open-reader %s", live_stream(options));
    return reader;
}

program_t *start_attached_reader(const char *options)
{
    size_t before = live_status()->reader_count;
    program_t *reader = start_reader(options);
    AWAIT(live_status()->reader_count > before);
    return reader;
}

program_t *order(program_t *program, const char *command, ...)
{
    char line[LONGEST_LINE];
    va_list arguments;
    va_start(arguments, command);
    vsnprintf(line, sizeof line, command, arguments);
    va_end(arguments);
    for (int rank = 0; rank < program->ranks; rank++)
        tell_child(&program->children[rank], "%s", line);
    return program;
}

/* An answer is a letter that tells collective from local, the status, the report and the error. */
static weir_status_t parse_answer(char *answer, report_t *report)
{
    uint64_t *const fields[] = {
        &report->counters.committed,
        &report->counters.dropped,
        &report->counters.discarded,
        &report->counters.spilled,
        &report->step,
        &report->taken,
        &report->digest,
    };
    weir_status_t status = (weir_status_t)strtol(answer + 1, &answer, 10);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        *fields[i] = strtoull(answer, &answer, 10);
    return status == WEIR_OK ? WEIR_OK : weir_fail(status, "%s", answer + 1);
}

weir_status_t outcome(program_t *program)
{
    char kept[LONGEST_LINE] = "";
    for (int rank = 0; rank < program->ranks; rank++) {
        const char *answer = next_line(&program->children[rank]);
        if (!answer)
            fail_msg("rank %d of a program ended without an answer", rank);
        if (rank > 0 && answer[0] == 'C' && strcmp(answer, kept) != 0)
            fail_msg("rank %d answered \"%s\", but rank 0 \"%s\"", rank, answer, kept);
        if (rank == 0 || strncmp(kept, "L0 ", 3) == 0)
            snprintf(kept, sizeof kept, "%s", answer);
    }
    return parse_answer(kept, &program->report);
}

bool has_finished(const program_t *program)
{
    struct pollfd answer = {.fd = program->children[0].channel, .events = POLLIN};
    return poll(&answer, 1, 0) > 0;
}

void signal_program(program_t *program, int signal)
{
    /* Otherwise a rank could see another die, and act on it. */
    for (int rank = 0; signal == SIGKILL && rank < program->ranks; rank++)
        signal_child(&program->children[rank], SIGSTOP);
    for (int rank = 0; rank < program->ranks; rank++)
        signal_child(&program->children[rank], signal);
    program->killed = signal == SIGKILL;
}

void kill_one_rank(program_t *program)
{
    signal_child(&program->children[--program->ranks], SIGKILL);
    program->killed = true;
}

const weir_stream_status_t *live_status(void)
{
    free(last_status);
    last_status = NULL;
    REQUIRE_OK(weir_stream_status("stream:live", NULL, &last_status));
    return last_status;
}

bool writer_is_held(void)
{
    const weir_stream_status_t *status = live_status();
    bool held = false;
    for (size_t i = 0; i < status->reader_count; i++)
        held |= status->readers[i]->holds_writer;
    return held;
}

typedef struct trial {
    const stream_test_t *test;
    setting_t setting;
    char name[160];
} trial_t;

static void run_trial(void **state)
{
    const trial_t *trial = *state;
    setting = trial->setting;
    program_count = 0;
    trial->test->run();
    for (program_t *program = programs; program < programs + program_count; program++)
        if (!program->killed) {
            order(program, "exit");
            join_children(program->children, program->ranks);
        }
}

int run_stream_tests(const stream_test_t *tests, size_t count)
{
    const char *other = getenv("WEIR_TEST_STREAMS"); /* a transport, in place of tcp */
    const setting_t settings[] = {
        {"shm", 1, 1}, {other ? other : "tcp", 3, 2}, {"shm", 3, 2}, {"tcp", 1, 1}};
#ifdef __SANITIZE_THREAD__
    const bool all_are_slow = true;
#else
    const bool all_are_slow = false;
#endif
    static trial_t trials[MOST_TESTS];
    static struct CMUnitTest units[MOST_TESTS];
    size_t total = 0;
    for (const stream_test_t *test = tests; test < tests + count; test++)
        for (size_t i = 0; i < (test->slow || all_are_slow ? 2 : COUNT_OF(settings));
             i++, total++) {
            REQUIRE(total < MOST_TESTS);
            trial_t *trial = &trials[total];
            *trial = (trial_t){.test = test, .setting = settings[i]};
            snprintf(trial->name, sizeof trial->name, "%s %d to %d: %s", settings[i].transport,
                     settings[i].writers, settings[i].readers, test->name);
            units[total] =
                (struct CMUnitTest){trial->name, run_trial, harness_enter, harness_leave, trial};
        }
    return run_chosen_tests(units, total);
}
