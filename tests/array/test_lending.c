/* Memory that the library lends: weir_reserve() and weir_borrow(). */
#include "scenario.h"

enum { STEPS = 5 };

/* They grow, so that a buffer which was extended by moving it would be caught. */
static const size_t lengths[] = {1, 63, 65, 4097, 300001, 1500007, 3};

static void *contents(size_t step, size_t block)
{
    return random_bytes(step * COUNT_OF(lengths) + block, lengths[block]);
}

static void fill_after_reserving_all(weir_writer_t *writer)
{
    for (size_t step = 0; step < STEPS; step++) {
        void *places[COUNT_OF(lengths)];
        for (size_t i = 0; i < COUNT_OF(lengths); i++) {
            REQUIRE_OK(weir_reserve(writer, "a", WEIR_U8, SPAN(0, lengths[i]), &places[i]));
            REQUIRE_EQUAL((uintptr_t)places[i] % 64, 0);
            WRITE_INTS(writer, "between", SPAN(0, 1), (int32_t)i);
        }
        for (size_t i = 0; i < COUNT_OF(lengths); i++) {
            void *bytes = contents(step, i);
            memcpy(places[i], bytes, lengths[i]);
            free(bytes);
        }
        REQUIRE_OK(weir_commit(writer));
    }
}

static void check_after_borrowing_all(weir_reader_t *reader)
{
    for (size_t step = 0; step < STEPS; step++) {
        const void *places[COUNT_OF(lengths)];
        enter_step(reader, step);
        for (size_t i = 0; i < COUNT_OF(lengths); i++)
            REQUIRE_OK(weir_borrow_block(reader, "a", WEIR_U8, i, &places[i]));
        REQUIRE_INTS(reader, "between", NULL, 0, 1, 2, 3, 4, 5, 6);
        for (size_t i = 0; i < COUNT_OF(lengths); i++) {
            void *bytes = contents(step, i);
            REQUIRE(memcmp(places[i], bytes, lengths[i]) == 0);
            free(bytes);
        }
    }
}

static void reserve_ints(weir_writer_t *writer, const char *name, const weir_box_t *box,
                         const int32_t *values, size_t count)
{
    void *place;
    REQUIRE_OK(weir_reserve(writer, name, WEIR_I32, box, &place));
    memcpy(place, values, count * sizeof *values);
}

static void mix_reserve_and_write(weir_writer_t *writer)
{
    reserve_ints(writer, "a", LINE(4, 0, 3), INTS(1, 2, 3), 3);
    WRITE_INTS(writer, "a", LINE(4, 1, 3), 4, 5, 6);
    reserve_ints(writer, "a", LINE(4, 2, 1), INTS(7), 1);
    reserve_ints(writer, "scalar", NULL, INTS(8), 1);
    REQUIRE_OK(weir_set_constant(writer, "mesh"));
    reserve_ints(writer, "mesh", LINE(2, 0, 2), INTS(9, 10), 2);
    REQUIRE_OK(weir_commit(writer));
    reserve_ints(writer, "a", LINE(2, 0, 2), INTS(0, 0), 2);
    REQUIRE_OK(weir_commit(writer));
}

static void read_mixture(weir_reader_t *reader)
{
    enter_step(reader, 0);
    REQUIRE_INTS(reader, "a", NULL, 1, 4, 7, 6);
    REQUIRE_INTS(reader, "scalar", NULL, 8);
    enter_step(reader, 1);
    REQUIRE_INTS(reader, "mesh", NULL, 9, 10);
}

static void write_rows(weir_writer_t *writer)
{
    int first = 3 * self.rank;
    WRITE_INTS(writer, "a", PLANE(2, 3, self.rank, 0, 1, 3), first, first + 1, first + 2);
    REQUIRE_OK(weir_commit(writer));
}

static void borrow_columns(weir_reader_t *reader)
{
    const void *columns[3];
    enter_step(reader, 0);
    for (int x = 0; x < 3; x++)
        REQUIRE_OK(weir_borrow(reader, "a", WEIR_I32, AREA(0, x, 2, 1), &columns[x]));
    for (int x = 0; x < 3; x++)
        REQUIRE(memcmp(columns[x], INTS(x, x + 3), 8) == 0);
}

int main(void)
{
    static const scenario_t scenarios[] = {
        {"lent blocks are aligned and stay put", 1, fill_after_reserving_all, 2,
         check_after_borrowing_all},
        {"a reserved block is a block like any other", 1, mix_reserve_and_write, 1, read_mixture},
        {"boxes that span blocks are lent as copies", 2, write_rows, 1, borrow_columns},
    };
    return PLAY_ALL(scenarios);
}
