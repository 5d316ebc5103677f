/* Opening, closing and aborting. */
#include "scenario.h"

enum { RANKS = 2 };

static void require_writer_refused(const char *name, weir_status_t status, const char *cause)
{
    weir_writer_t *writer = (weir_writer_t *)&self;
    REQUIRE_AGREED(weir_writer_open(&writer, name, &self.options), status, cause);
    REQUIRE(!writer);
}

static void require_reader_refused(const char *name, weir_status_t status, const char *cause)
{
    weir_reader_t *reader = (weir_reader_t *)&self;
    REQUIRE_AGREED(weir_reader_open(&reader, name, &self.options), status, cause);
    REQUIRE(!reader);
}

static void open_wrongly(void)
{
    require_writer_refused(NULL, WEIR_INVALID, "name");
    require_writer_refused("", WEIR_INVALID, "");
    require_writer_refused("run.weir?codex=zstd", WEIR_INVALID, "codex");
    require_writer_refused("absent/run.weir", WEIR_NOT_FOUND, "absent");
    require_writer_refused("stream:absent/live", WEIR_NOT_FOUND, "absent");
    require_writer_refused("pool:/absent/run", WEIR_NOT_FOUND, "weir serve --pool /absent");
    require_reader_refused("pool:/run", WEIR_INVALID, "pool:/job/pool/fields");
    require_reader_refused(NULL, WEIR_INVALID, "name");
    require_reader_refused("stream:live?timeout=soon", WEIR_INVALID, "soon");
    self.options.config = "absent.ini";
    require_writer_refused("fields", WEIR_NOT_FOUND, "absent.ini");
}

static void a_failed_open_fails_on_every_rank(void **state)
{
    (void)state;
    run_program(RANKS, NULL, open_wrongly);
    REQUIRE_EQUAL(entries_in("."), 0);
}

static void missing_handles_and_sizes_are_refused(void **state)
{
    (void)state;
    weir_writer_t *writer;
    weir_reader_t *reader;
    REQUIRE_ERROR(weir_writer_open(&writer, "null:", &(weir_options_t){0}), WEIR_INVALID,
                  "WEIR_OPTIONS_INIT");
    REQUIRE_ERROR(weir_reader_open(&reader, "run.weir", &(weir_options_t){0}), WEIR_INVALID,
                  "WEIR_OPTIONS_INIT");
    REQUIRE_STATUS(weir_write(writer, "a", WEIR_I32, NULL, INTS(0)), WEIR_INVALID);
    REQUIRE_STATUS(weir_commit(writer), WEIR_INVALID);
    REQUIRE_STATUS(weir_next_step(reader, 0), WEIR_INVALID);
    REQUIRE(!weir_current_step(reader));
    REQUIRE_OK(weir_writer_close(writer));
    REQUIRE_OK(weir_reader_close(reader));
    weir_writer_abort(writer);
}

/* How the writer ends, after one committed step and with another begun on its last rank. */
static void (*finish)(weir_writer_t *writer);
static weir_status_t ending;

static void write_one_and_a_half(void)
{
    weir_writer_t *writer;
    await_parent("start");
    REQUIRE_OK(weir_writer_open(&writer, self.medium->to, &self.options));
    require_writer_refused(self.medium->to, WEIR_BUSY, "writer");
    WRITE_INTS(writer, "a", LINE(RANKS, self.rank, 1), self.rank);
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_flush(writer));
    if (self.rank == RANKS - 1)
        WRITE_INTS(writer, "a", LINE(RANKS, 0, RANKS), -1, -1);
    await_parent("finish");
    finish(writer);
}

static void read_one(void)
{
    weir_reader_t *reader;
    REQUIRE_OK(weir_reader_open(&reader, self.medium->from, &self.options));
    REQUIRE_AGREED(weir_next_step(reader, 0), WEIR_TIMEOUT, "");
    REQUIRE_AGREED(weir_next_step(reader, 0.01), WEIR_TIMEOUT, "");
    tell_parent("waiting");
    enter_step(reader, 0);
    REQUIRE_INTS(reader, "a", NULL, 0, 1);
    REQUIRE_AGREED(weir_next_step(reader, 0.01), WEIR_TIMEOUT, "");
    tell_parent("waiting");
    REQUIRE_AGREED(weir_next_step(reader, WEIR_FOREVER), ending, "");
    REQUIRE_AGREED(weir_next_step(reader, WEIR_FOREVER), ending, "");
    REQUIRE_OK(weir_reader_close(reader));
}

static void follow_to_the_end(void)
{
    const char *const cues[] = {"start", "finish"};
    for (const medium_t *const *medium = usual_media; *medium; medium++) {
        child_t children[2 * RANKS];
        enter_subfolder();
        start_program(children, RANKS, *medium, read_one);
        start_program(children + RANKS, RANKS, *medium, write_one_and_a_half);
        for (size_t i = 0; i < COUNT_OF(cues); i++) {
            wait_for_line(&children[0], "waiting");
            for (int rank = 0; rank < RANKS; rank++)
                tell_child(&children[RANKS + rank], "%s", cues[i]);
        }
        join_children(children, 2 * RANKS);
    }
}

static void close_early(weir_writer_t *writer)
{
    REQUIRE_AGREED(weir_writer_close(writer), WEIR_INVALID, "discard");
}

static void closing_discards_an_uncommitted_step_and_says_so(void **state)
{
    (void)state;
    finish = close_early;
    ending = WEIR_END;
    follow_to_the_end();
}

static void abort_with_a_reason(weir_writer_t *writer)
{
    weir_fail(WEIR_IO, "the solver diverged");
    weir_writer_abort(writer);
    REQUIRE_TEXT(weir_last_error(), "the solver diverged");
}

static void only_a_close_produces_the_end(void **state)
{
    (void)state;
    finish = abort_with_a_reason;
    ending = WEIR_PEER_LOST;
    follow_to_the_end();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_failed_open_fails_on_every_rank),
        TEST(missing_handles_and_sizes_are_refused),
        TEST(closing_discards_an_uncommitted_step_and_says_so),
        TEST(only_a_close_produces_the_end),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
