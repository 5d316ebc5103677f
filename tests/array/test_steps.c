/* What changes from step to step, and what stays. */
#include <unistd.h>

#include "scenario.h"

enum { CHANGES = 150 };

static const char *numbered(int step)
{
    static char name[32];
    snprintf(name, sizeof name, "only in %d", step);
    return name;
}

static void write_changes(weir_writer_t *writer)
{
    for (int step = 0; step < CHANGES; step++) {
        WRITE_INTS(writer, numbered(step), LINE(2, self.rank, 1), step + self.rank);
        WRITE_INTS(writer, "grows", LINE(step + 2, step + self.rank, 1), -step);
        if (step % 3 == 0)
            WRITE_INTS(writer, "sometimes", NULL, step);
        REQUIRE_OK(weir_commit(writer));
    }
}

static void read_changes(weir_reader_t *reader)
{
    for (int step = 0; step < CHANGES; step++) {
        REQUIRE_EQUAL(enter_step(reader, step)->variable_count, step % 3 ? 2 : 3);
        REQUIRE_INTS(reader, numbered(step), NULL, step, step + 1);
        REQUIRE(!has_variable(reader, numbered(step - 1)));
        REQUIRE_EQUAL(variable_of(reader, "grows")->shape[0], step + 2);
        REQUIRE_INTS(reader, "grows", SPAN(step, 2), -step, -step);
        if (step % 3 == 0)
            REQUIRE_INTS(reader, "sometimes", NULL, step);
    }
}

/* Each step differs from the one before in a single respect, which a cache could miss. */
static void write_small_differences(weir_writer_t *writer)
{
    const float real = 1.5F;
    WRITE_INTS(writer, "a", LINE(2, self.rank, 1), self.rank);
    REQUIRE_OK(weir_commit(writer));
    WRITE_INTS(writer, "a", LINE(2, 1 - self.rank, 1), self.rank);
    REQUIRE_OK(weir_commit(writer));
    WRITE_INTS(writer, "b", LINE(2, 1 - self.rank, 1), self.rank);
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_write(writer, "b", WEIR_F32, LINE(2, 1 - self.rank, 1), &real));
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_write(writer, "b", WEIR_F32, SPAN(0, 1), &real));
    REQUIRE_OK(weir_commit(writer));
    if (self.rank == 0)
        REQUIRE_OK(weir_write(writer, "b", WEIR_F32, SPAN(0, 1), &real));
    REQUIRE_OK(weir_commit(writer));
}

static void read_small_differences(weir_reader_t *reader)
{
    const float reals[] = {1.5F, 1.5F};
    enter_step(reader, 0);
    REQUIRE_INTS(reader, "a", NULL, 0, 1);
    enter_step(reader, 1);
    REQUIRE_INTS(reader, "a", NULL, 1, 0);
    enter_step(reader, 2);
    REQUIRE(!has_variable(reader, "a"));
    REQUIRE_INTS(reader, "b", NULL, 1, 0);
    enter_step(reader, 3);
    REQUIRE_VALUES(reader, "b", WEIR_F32, NULL, reals, sizeof reals);
    enter_step(reader, 4);
    REQUIRE(variable_of(reader, "b")->kind == WEIR_LOCAL);
    enter_step(reader, 5);
    REQUIRE_EQUAL(variable_of(reader, "b")->block_count, 1);
}

static void write_constants(weir_writer_t *writer)
{
    for (int step = 0; step < 6; step++) {
        WRITE_INTS(writer, "field", LINE(2, self.rank, 1), step);
        if (step == 1) {
            REQUIRE_OK(weir_set_constant(writer, "mesh"));
            WRITE_INTS(writer, "mesh", LINE(4, 2 * self.rank, 2), self.rank, 5);
        }
        if (step == 3 && self.rank == 1) {
            REQUIRE_OK(weir_set_constant(writer, "case"));
            REQUIRE_OK(weir_write(writer, "case", WEIR_STRING, NULL, "cavity"));
        }
        REQUIRE_OK(weir_commit(writer));
    }
}

/* The constants are first read after the steps that wrote them have been released. */
static void read_constants(weir_reader_t *reader)
{
    for (int index = 0; index < 6; index++) {
        const weir_step_t *step = enter_step(reader, index);
        REQUIRE_EQUAL(step->variable_count, 1 + (index >= 1) + (index >= 3));
        REQUIRE_TEXT(step->variables[step->variable_count - 1]->name, "field");
        REQUIRE_INTS(reader, "field", NULL, index, index);
        if (index >= 2)
            REQUIRE_INTS(reader, "mesh", NULL, 0, 5, 1, 5);
        if (index < 4)
            continue;
        REQUIRE(step->variables[0]->constant);
        REQUIRE(!keeps_blocks() || step->variables[0]->blocks[1]->origin == 1);
        REQUIRE_VALUES(reader, "case", WEIR_STRING, NULL, "cavity", sizeof "cavity");
    }
}

static void write_times(weir_writer_t *writer)
{
    REQUIRE_OK(weir_set_time(writer, self.rank));
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_commit(writer));
    if (self.rank > 0)
        REQUIRE_OK(weir_set_time(writer, -0.1 * self.rank));
    REQUIRE_OK(weir_commit(writer));
}

static void read_times(weir_reader_t *reader)
{
    const weir_step_t *step = enter_step(reader, 0);
    REQUIRE(step->has_time && step->time == 0);
    REQUIRE(!enter_step(reader, 1)->has_time);
    step = enter_step(reader, 2);
    REQUIRE(step->has_time && step->time == -0.1);
}

static void write_dimension_names(weir_writer_t *writer)
{
    const weir_box_t *boxes[] = {PLANE(1, 1, 0, 0, 1, 1), LINE(1, 0, 1), PLANE(1, 1, 0, 0, 1, 1)};
    if (self.rank > 0) {
        const char *names[] = {"latitude", self.rank == 1 ? "längd" : "loses"};
        REQUIRE_OK(weir_set_dimensions(writer, "a", 2, names));
        REQUIRE_OK(weir_set_dimensions(writer, NULL, 1, (const char *[]){"month"}));
    }
    for (size_t step = 0; step < COUNT_OF(boxes); step++) {
        WRITE_INTS(writer, "a", boxes[step], 1);
        REQUIRE_OK(weir_commit(writer));
    }
}

static void read_dimension_names(weir_reader_t *reader)
{
    for (size_t step = 0; step < 3; step++) {
        REQUIRE_TEXT(enter_step(reader, step)->dimension, "month");
        const char *const *names = variable_of(reader, "a")->dimensions;
        REQUIRE((names == NULL) == (step == 1));
        if (names) {
            REQUIRE_TEXT(names[0], "latitude");
            REQUIRE_TEXT(names[1], "längd");
        }
    }
}

static void seek_or_be_refused(weir_reader_t *reader)
{
    uint64_t count = 0;
    if (!keeps_steps()) {
        REQUIRE_AGREED(weir_seek(reader, 0), WEIR_UNSUPPORTED, "stream");
        REQUIRE_AGREED(weir_step_count(reader, &count), WEIR_UNSUPPORTED, "stream");
        read_constants(reader);
        return;
    }
    REQUIRE_OK(weir_step_count(reader, &count));
    REQUIRE_EQUAL(count, 6);
    REQUIRE_AGREED(weir_seek(reader, 6), WEIR_NOT_FOUND, "6");
    REQUIRE_OK(weir_seek(reader, 5));
    REQUIRE_INTS(reader, "mesh", NULL, 0, 5, 1, 5);
    REQUIRE_OK(weir_seek(reader, 0));
    REQUIRE(!has_variable(reader, "mesh"));
    REQUIRE_OK(weir_seek(reader, 4));
    enter_step(reader, 5);
}

/* A stream that has no steps waits at its close only for a reader that is looking already. */
static void write_no_steps(weir_writer_t *writer)
{
    (void)writer;
    AWAIT(keeps_steps() || access("opened", F_OK) == 0);
}

static void read_no_steps(weir_reader_t *reader)
{
    write_text_file("opened", "");
    REQUIRE_STATUS(weir_next_step(reader, WEIR_FOREVER), WEIR_END);
}

int main(void)
{
    static const scenario_t scenarios[] = {
        {"variables come, go and change shape", 2, write_changes, 2, read_changes},
        {"the smallest change is noticed", 2, write_small_differences, 1, read_small_differences},
        {"a constant is in every later step", 2, write_constants, 2, read_constants},
        {"the lowest rank gives the time", 3, write_times, 2, read_times},
        {"dimension names apply while they fit", 3, write_dimension_names, 1, read_dimension_names},
        {"files have random access", 2, write_constants, 2, seek_or_be_refused},
        {"a run may have no steps", 2, write_no_steps, 2, read_no_steps},
    };
    return PLAY_ALL(scenarios);
}
