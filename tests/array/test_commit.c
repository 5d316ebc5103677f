/* A step is committed for all ranks or none, and every rank is told the same. */
#include "scenario.h"

static void write_share(weir_writer_t *writer, int32_t value)
{
    WRITE_INTS(writer, "a", LINE(3, self.rank, 1), value);
}

static void require_committed(const weir_writer_t *writer, uint64_t count)
{
    weir_counters_t counters = {.size = sizeof counters};
    REQUIRE_OK(weir_writer_counters(writer, &counters));
    REQUIRE_EQUAL(counters.committed, count);
    REQUIRE(counters.dropped == 0 && counters.discarded == 0 && counters.spilled == 0);
}

static void spoil_on_each_rank(weir_writer_t *writer)
{
    for (int culprit = 0; culprit < 3; culprit++) {
        write_share(writer, -1);
        WRITE_INTS(writer, "spoiled", NULL, -1);
        REQUIRE_OK(weir_set_time(writer, 1));
        if (self.rank == culprit)
            REQUIRE_STATUS(weir_write(writer, "outside", WEIR_I32, LINE(1, 1, 1), INTS(0)),
                           WEIR_INVALID);
        REQUIRE_AGREED(weir_commit(writer), WEIR_INVALID, "'outside'");
        require_committed(writer, culprit);
        write_share(writer, culprit);
        REQUIRE_OK(weir_commit(writer));
    }
}

static void disagree(weir_writer_t *writer)
{
    const struct {
        weir_type_t type;
        const weir_box_t *box;
    } others[] = {{WEIR_U32, LINE(3, 2, 1)}, {WEIR_I32, LINE(4, 2, 1)}, {WEIR_I32, SPAN(0, 1)}};
    for (int i = 0; i < 3; i++) {
        if (self.rank == 2)
            REQUIRE_OK(weir_write(writer, "a", others[i].type, others[i].box, INTS(-1)));
        else
            write_share(writer, -1);
        REQUIRE_AGREED(weir_commit(writer), WEIR_INVALID, "'a'");
        write_share(writer, i);
        REQUIRE_OK(weir_commit(writer));
    }
}

/* The second attempt repeats the first exactly, so nothing new is there to be checked. */
static void disagree_twice(weir_writer_t *writer)
{
    for (int step = 0; step < 3; step++) {
        for (int attempt = 0; attempt < 2; attempt++) {
            WRITE_INTS(writer, "a", LINE(3 + self.rank, self.rank, 1), -1);
            REQUIRE_AGREED(weir_commit(writer), WEIR_INVALID, "'a'");
        }
        write_share(writer, step);
        REQUIRE_OK(weir_commit(writer));
    }
}

static void read_three_clean_steps(weir_reader_t *reader)
{
    for (int index = 0; index < 3; index++) {
        const weir_step_t *step = enter_step(reader, index);
        REQUIRE(step->variable_count == 1 && !step->has_time);
        REQUIRE_INTS(reader, "a", NULL, index, index, index);
    }
}

static void retry_a_constant(weir_writer_t *writer)
{
    REQUIRE_OK(weir_set_constant(writer, "a"));
    write_share(writer, -1);
    if (self.rank == 1)
        REQUIRE_STATUS(weir_write(writer, "", WEIR_I32, NULL, INTS(0)), WEIR_INVALID);
    REQUIRE_AGREED(weir_commit(writer), WEIR_INVALID, "rank 1");
    REQUIRE_OK(weir_set_constant(writer, "a"));
    write_share(writer, self.rank);
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_commit(writer));
}

static void read_the_retried_constant(weir_reader_t *reader)
{
    enter_step(reader, 0);
    enter_step(reader, 1);
    REQUIRE_EQUAL(variable_of(reader, "a")->block_count, keeps_blocks() || is_in_adios2() ? 3 : 1);
    REQUIRE_INTS(reader, "a", NULL, 0, 1, 2);
}

int main(void)
{
    static const scenario_t scenarios[] = {
        {"one rank's failure discards the step", 3, spoil_on_each_rank, 2, read_three_clean_steps},
        {"ranks must agree on type and shape", 3, disagree, 2, read_three_clean_steps},
        {"a repeated mistake fails again", 3, disagree_twice, 1, read_three_clean_steps},
        {"a discarded constant can be written again", 3, retry_a_constant, 1,
         read_the_retried_constant},
    };
    return PLAY_ALL(scenarios);
}
