/* What reading and writing cost, counted in system calls and bytes. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "series.h"

typedef struct cost {
    uint64_t calls, bytes;
} cost_t;

static cost_t read_since(cost_t start)
{
    return (cost_t){io_counter("syscr") - start.calls, io_counter("rchar") - start.bytes};
}

static cost_t cost_of_last_step(uint64_t steps, bool closed)
{
    weir_writer_t *writer = series_begin(&(series_t){"run.weir", 'a', .end = steps});
    if (closed)
        REQUIRE_OK(weir_writer_close(writer));
    else
        weir_writer_abort(writer);
    cost_t start = read_since((cost_t){0});
    weir_reader_t *reader = open_reader("run.weir");
    uint64_t count;
    REQUIRE_OK(weir_step_count(reader, &count));
    REQUIRE_EQUAL(count, steps);
    REQUIRE_OK(weir_seek(reader, count - 1));
    REQUIRE_EQUAL(check_step(reader), 'a');
    weir_reader_close(reader);
    return read_since(start);
}

static void the_last_of_100000_steps_costs_what_the_last_of_100_does(void **state)
{
    (void)state;
    for (int closed = 0; closed < 2; closed++) {
        cost_t few = cost_of_last_step(100, closed);
        cost_t many = cost_of_last_step(100000, closed);
        REQUIRE_AT_MOST(many.calls, few.calls);
        REQUIRE_AT_MOST(many.bytes, 1.1 * (double)few.bytes);
    }
}

/* Bytes written and then read, for each step. */
static double cost_of_changing_steps(int steps)
{
    char name[32];
    int32_t values[8];
    weir_writer_t *writer;
    uint64_t start = io_counter("wchar") + io_counter("rchar");
    REQUIRE_OK(weir_writer_open(&writer, "run.weir", NULL));
    for (int step = 0; step < steps; step++) {
        weir_box_t box = {1, {1 + (uint64_t)step % 8}, {0}, {1}};
        snprintf(name, sizeof name, "variable %05d", step);
        REQUIRE_OK(weir_set_text(writer, name, "units", "K"));
        REQUIRE_OK(weir_write(writer, name, WEIR_I32, &box, &step));
        REQUIRE_OK(weir_commit(writer));
    }
    REQUIRE_OK(weir_writer_close(writer));
    weir_reader_t *reader = open_reader("run.weir");
    for (int step = 0; step < steps; step++) {
        snprintf(name, sizeof name, "variable %05d", step);
        REQUIRE_OK(weir_next_step(reader, 0));
        REQUIRE_OK(weir_read_block(reader, name, WEIR_I32, 0, values, sizeof values));
        REQUIRE_EQUAL(values[0], step);
    }
    weir_reader_close(reader);
    return (double)(io_counter("wchar") + io_counter("rchar") - start) / steps;
}

static void a_new_name_and_shape_in_each_step_cost_no_more_as_they_go_on(void **state)
{
    (void)state;
    double few = cost_of_changing_steps(200);
    REQUIRE_AT_MOST(cost_of_changing_steps(2000), 1.1 * few);
}

enum { SIDE = 2048, ARRAY_BYTES = SIDE * SIDE * sizeof(float), CHUNK = 65536 };

static cost_t cost_of_box(uint64_t row, uint64_t column, uint64_t rows, uint64_t columns)
{
    static float values[SIDE * SIDE];
    weir_reader_t *reader = open_reader("run.weir");
    REQUIRE_OK(weir_next_step(reader, 0));
    cost_t start = read_since((cost_t){0});
    weir_box_t box = {2, {0}, {row, column}, {rows, columns}};
    REQUIRE_OK(weir_read(reader, "A", WEIR_F32, &box, values, sizeof values));
    cost_t cost = read_since(start);
    weir_reader_close(reader);
    return cost;
}

static void write_square(void)
{
    weir_writer_t *writer = series_open(&(series_t){.location = "run.weir"});
    weir_box_t box = {2, {SIDE, SIDE}, {0}, {SIDE, SIDE}};
    void *values;
    REQUIRE_OK(weir_reserve(writer, "A", WEIR_F32, &box, &values));
    memset(values, 0, ARRAY_BYTES);
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
}

static void a_small_read_verifies_little(void **state)
{
    (void)state;
    write_square();
    REQUIRE_AT_MOST(cost_of_box(1000, 1000, 1, 1).bytes, 1.2 * CHUNK);
    REQUIRE_AT_MOST(cost_of_box(1001, 1000, 10, 10).bytes, 2.2 * CHUNK);
}

static void a_strided_read_is_not_a_call_for_each_row(void **state)
{
    (void)state;
    write_square();
    for (uint64_t columns = 1; columns <= SIDE; columns *= 32) {
        cost_t cost = cost_of_box(0, 0, SIDE, columns);
        REQUIRE_AT_MOST(cost.calls, SIDE / 20.0);
        REQUIRE_AT_MOST(cost.bytes, 1.01 * ARRAY_BYTES);
    }
}

enum { VARIABLES = 1000 };

static const char *name_of(int variable)
{
    static char name[64];
    snprintf(name, sizeof name, "a_rather_long_name_for_variable_%d", variable);
    return name;
}

static void write_small_blocks(weir_writer_t *writer)
{
    weir_box_t box = {1, {8}, {0}, {8}};
    for (int i = 0; i < VARIABLES; i++)
        REQUIRE_OK(weir_write(writer, name_of(i), WEIR_I64, &box, (int64_t[8]){i}));
    REQUIRE_OK(weir_commit(writer));
}

static void small_blocks_are_batched_and_described_once(void **state)
{
    (void)state;
    weir_writer_t *writer = series_open(&(series_t){.location = "run.weir?stats=off"});
    write_small_blocks(writer);
    uint64_t calls = io_counter("syscw");
    uint64_t size = bytes_under("run.weir");
    write_small_blocks(writer);
    REQUIRE_AT_MOST(io_counter("syscw") - calls, 20);
    REQUIRE_AT_MOST(bytes_under("run.weir") - size, VARIABLES * (64 + 16));
    REQUIRE_OK(weir_writer_close(writer));

    weir_reader_t *reader = open_reader("run.weir");
    REQUIRE_OK(weir_seek(reader, 1));
    cost_t start = read_since((cost_t){0});
    for (int i = VARIABLES - 1; i >= 0; i--) {
        int64_t values[8];
        REQUIRE_OK(weir_read(reader, name_of(i), WEIR_I64, NULL, values, sizeof values));
        REQUIRE_EQUAL(values[0], i);
    }
    REQUIRE_AT_MOST(read_since(start).calls, 20);
    weir_reader_close(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_last_of_100000_steps_costs_what_the_last_of_100_does),
        TEST(a_new_name_and_shape_in_each_step_cost_no_more_as_they_go_on),
        TEST(a_small_read_verifies_little),
        TEST(a_strided_read_is_not_a_call_for_each_row),
        TEST(small_blocks_are_batched_and_described_once),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
