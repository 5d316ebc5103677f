/* Blocks over 4 GiB, and a million steps. */
#include <stdlib.h>
#include <unistd.h>

#include "series.h"

static uint64_t value_at(uint64_t element)
{
    return element / 3;
}

static void round_trip_huge_block(const char *location)
{
    const uint64_t count = ((uint64_t)1 << 29) + 100003;
    uint64_t *values = malloc(count * sizeof *values);
    REQUIRE(values);
    for (uint64_t i = 0; i < count; i++)
        values[i] = value_at(i);
    weir_writer_t *writer = series_open(&(series_t){.location = location});
    weir_box_t box = {1, {count}, {0}, {count}};
    REQUIRE_OK(weir_write(writer, "huge", WEIR_U64, &box, values));
    REQUIRE_OK(weir_write(writer, "after", WEIR_U64, NULL, &count));
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));

    weir_reader_t *reader = open_reader("run.weir");
    REQUIRE_OK(weir_next_step(reader, 0));
    for (uint64_t start = 0; start < 2; start++) { /* the second pass must change every place */
        box = (weir_box_t){1, {count}, {3 - 3 * start}, {count - 3 + 3 * start}};
        REQUIRE_OK(weir_read(reader, "huge", WEIR_U64, &box, values, count * sizeof *values));
        for (uint64_t i = 0; i < box.count[0]; i++)
            REQUIRE(values[i] == value_at(box.start[0] + i));
    }
    REQUIRE_OK(weir_read(reader, "after", WEIR_U64, NULL, values, sizeof *values));
    REQUIRE_EQUAL(values[0], count);
    weir_reader_close(reader);
    free(values);
}

static void a_block_may_exceed_4_gib(void **state)
{
    (void)state;
    round_trip_huge_block("run.weir");
}

static void a_packed_block_may_exceed_4_gib(void **state)
{
    (void)state;
    round_trip_huge_block("run.weir?codec=lz4");
}

enum { STEPS = 1000000, WARM = 1000 };

static void require_flat(uint64_t step)
{
    static uint64_t warm;
    if (step == WARM)
        warm = process_memory(getpid(), "VmRSS");
    if (step == STEPS - 1 && memory_is_measurable())
        REQUIRE_AT_MOST(process_memory(getpid(), "VmRSS"), warm + (1 << 20));
}

static void memory_is_flat_over_a_million_steps(void **state)
{
    (void)state;
    series_t series = {.location = "run.weir", .run = 'a'};
    weir_writer_t *writer = series_open(&series);
    for (uint64_t step = 0; step < STEPS; step++) {
        REQUIRE_OK(series_put(writer, &series, step));
        REQUIRE_OK(weir_commit(writer));
        require_flat(step);
    }
    REQUIRE_OK(weir_writer_close(writer));
    weir_reader_t *reader = open_reader("run.weir");
    for (uint64_t step = 0; step < STEPS; step++) {
        REQUIRE_OK(weir_next_step(reader, 0));
        REQUIRE_EQUAL(check_step(reader), 'a');
        require_flat(step);
    }
    weir_reader_close(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(memory_is_flat_over_a_million_steps),
        TEST(a_block_may_exceed_4_gib),
        TEST(a_packed_block_may_exceed_4_gib),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
