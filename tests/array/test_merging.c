/* Enough ranks that their reports are merged on the way to rank 0: by ranks 16 and 32. */
#include "scenario.h"

enum { RANKS = 35, STEPS = 12, NAMES = 4 };

static const char *const names[NAMES] = {"a", "b", "c", "d"};

/* Which names a rank writes. In most steps only a few ranks change, and in some none. */
static unsigned choice_of(int rank, int step)
{
    uint64_t seed = (uint64_t)rank;
    unsigned choice = 0;
    for (int earlier = 0; earlier <= step; earlier++)
        if (earlier == 0 || (earlier % 3 && random_below(&seed, 12) == 0))
            choice = (unsigned)random_below(&seed, 1 << NAMES);
    return choice;
}

static int32_t value_of(int rank, int step, int name)
{
    return 10000 * name + 100 * step + rank;
}

/* The names are of a joined array, a local one and two global ones. */
static void write_choice(weir_writer_t *writer, int step)
{
    const weir_box_t *boxes[NAMES] = {LINE(WEIR_JOINED, 0, 1), SPAN(0, 1),
                                      LINE(RANKS, self.rank, 1), LINE(RANKS, self.rank, 1)};
    for (int i = 0; i < NAMES; i++) {
        int name = (i + self.rank) % NAMES;
        if (choice_of(self.rank, step) >> name & 1)
            WRITE_INTS(writer, names[name], boxes[name], value_of(self.rank, step, name));
    }
}

static void disagree(weir_writer_t *writer, int step)
{
    write_choice(writer, step);
    int rival = step % 2 ? 18 : 34;
    if (self.rank == 17 || self.rank == rival)
        WRITE_INTS(writer, "e", LINE(self.rank, 0, 1), 0);
    REQUIRE_AGREED(weir_commit(writer), WEIR_INVALID,
                   step % 2 ? "weir: rank 18 disagrees" : "weir: rank 34 disagrees");
}

static void write_the_constant_again(weir_writer_t *writer, int step)
{
    write_choice(writer, step);
    if (self.rank == 3)
        WRITE_INTS(writer, "mesh", NULL, 0);
    REQUIRE_AGREED(weir_commit(writer), WEIR_INVALID, "is constant");
}

static void write_steps(void)
{
    weir_writer_t *writer;
    REQUIRE_OK(weir_writer_open(&writer, "run.weir", &self.options));
    if (self.rank >= 15) {
        REQUIRE_OK(weir_set_constant(writer, "mesh"));
        WRITE_INTS(writer, "mesh", LINE(RANKS - 15, self.rank - 15, 1), -self.rank);
    }
    for (int step = 0; step < STEPS; step++) {
        if (step == 2)
            write_the_constant_again(writer, step);
        if (step == 3 || step == 6)
            disagree(writer, step);
        write_choice(writer, step);
        /* This makes one report too long to be sent unasked. */
        for (int i = 0; step == 8 && self.rank == 19 && i < 500; i++)
            WRITE_INTS(writer, "many", LINE(500, i, 1), i);
        REQUIRE_OK(weir_commit(writer));
    }
    REQUIRE_OK(weir_writer_close(writer));
}

static void check_name(weir_reader_t *reader, int step, int name)
{
    const weir_variable_t *variable = variable_of(reader, names[name]);
    size_t block = 0;
    for (int rank = 0; rank < RANKS; rank++) {
        if (!(choice_of(rank, step) >> name & 1))
            continue;
        int32_t value;
        weir_statistics_t statistics = {.size = sizeof statistics};
        REQUIRE_EQUAL(variable->blocks[block]->rank, rank);
        REQUIRE_EQUAL(variable->blocks[block]->start[0], name == 0   ? (int)block
                                                         : name == 1 ? 0
                                                                     : rank);
        REQUIRE_OK(weir_read_block(reader, names[name], WEIR_I32, block, &value, sizeof value));
        REQUIRE_EQUAL(value, value_of(rank, step, name));
        REQUIRE_OK(weir_statistics(reader, names[name], block++, &statistics));
        REQUIRE(statistics.mean == value);
    }
    REQUIRE_EQUAL(variable->block_count, block);
}

static void each_step_has_what_each_rank_wrote(void **state)
{
    (void)state;
    child_t children[RANKS];
    start_program(children, RANKS, &plain_file, write_steps);
    join_children(children, RANKS);
    weir_reader_t *reader;
    REQUIRE_OK(weir_reader_open(&reader, "run.weir", NULL));
    for (int step = 0; step < STEPS; step++) {
        REQUIRE_EQUAL(enter_step(reader, step)->variable_count, NAMES + 1 + (step == 8));
        REQUIRE_INTS(reader, "mesh", SPAN(0, 3), -15, -16, -17);
        for (int name = 0; name < NAMES; name++)
            check_name(reader, step, name);
        if (step == 8)
            REQUIRE_INTS(reader, "many", SPAN(498, 2), 498, 499);
    }
    REQUIRE_STATUS(weir_next_step(reader, 0), WEIR_END);
    REQUIRE_OK(weir_reader_close(reader));
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(each_step_has_what_each_rank_wrote)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
