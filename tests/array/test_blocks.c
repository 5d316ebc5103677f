/* How blocks make up an array: overlaps, holes and blocks with nothing in them. */
#include "scenario.h"

static void write_overlaps(weir_writer_t *writer)
{
    if (self.rank == 0)
        WRITE_INTS(writer, "a", LINE(8, 3, 2), 1, 2);
    if (self.rank == 1) {
        WRITE_INTS(writer, "a", LINE(8, 1, 5), 11, 12, 13, 14, 15);
        WRITE_INTS(writer, "a", LINE(8, 2, 2), 16, 17);
    }
    if (self.rank == 2)
        WRITE_INTS(writer, "a", LINE(8, 0, 8), 21, 22, 23, 24, 25, 26, 27, 28);
    REQUIRE_OK(weir_commit(writer));
}

static void read_overlaps(weir_reader_t *reader)
{
    enter_step(reader, 0);
    REQUIRE_INTS(reader, "a", NULL, 21, 11, 16, 1, 2, 15, 27, 28);
    /* This box is exactly one block, which must not be lent as it stands. */
    REQUIRE_INTS(reader, "a", SPAN(1, 5), 11, 16, 1, 2, 15);
    if (!keeps_blocks())
        return;

    const weir_variable_t *a = variable_of(reader, "a");
    REQUIRE_EQUAL(a->block_count, 4);
    for (size_t i = 0; i < 4; i++) {
        REQUIRE_EQUAL(a->blocks[i]->rank, INTS(0, 1, 1, 2)[i]);
        REQUIRE_EQUAL(a->blocks[i]->start[0], INTS(3, 1, 2, 0)[i]);
    }
    int32_t covered[5];
    REQUIRE_OK(weir_read_block(reader, "a", WEIR_I32, 1, covered, sizeof covered));
    REQUIRE(memcmp(covered, INTS(11, 12, 13, 14, 15), sizeof covered) == 0);
}

static void write_rival_scalars(weir_writer_t *writer)
{
    const char *const texts[] = {NULL, "short", "a much longer text"};
    if (self.rank > 0) {
        WRITE_INTS(writer, "n", NULL, -1);
        WRITE_INTS(writer, "n", NULL, self.rank);
        REQUIRE_OK(weir_write(writer, "s", WEIR_STRING, NULL, "replaced by the next"));
        REQUIRE_OK(weir_write(writer, "s", WEIR_STRING, NULL, texts[self.rank]));
    }
    REQUIRE_OK(weir_commit(writer));
}

static void read_rival_scalars(weir_reader_t *reader)
{
    enter_step(reader, 0);
    REQUIRE_INTS(reader, "n", NULL, 1);
    REQUIRE_EQUAL(variable_of(reader, "s")->bytes, sizeof "short");
    REQUIRE_VALUES(reader, "s", WEIR_STRING, NULL, "short", sizeof "short");
}

/* In each step one rank has the data, one an empty block, and one makes no call. */
static void write_in_turn(weir_writer_t *writer)
{
    for (int step = 0; step < 6; step++) {
        if (self.rank == step % 3)
            WRITE_INTS(writer, "a", LINE(2, 0, 2), step, -step);
        if (self.rank == (step + 1) % 3)
            REQUIRE_OK(weir_write(writer, "a", WEIR_I32, LINE(2, 2, 0), NULL));
        REQUIRE_OK(weir_commit(writer));
    }
}

static void read_in_turn(weir_reader_t *reader)
{
    for (int step = 0; step < 6; step++) {
        enter_step(reader, step);
        if (self.rank == step % 2)
            REQUIRE_INTS(reader, "a", NULL, step, -step);
    }
}

static void write_nothing_at_all(weir_writer_t *writer)
{
    void *reserved;
    REQUIRE_OK(weir_write(writer, "no rows", WEIR_I32, PLANE(0, 3, 0, 0, 0, 3), NULL));
    REQUIRE_OK(weir_write(writer, "no particles", WEIR_I32, SPAN(0, 0), NULL));
    REQUIRE_OK(weir_reserve(writer, "unwritten", WEIR_I32, LINE(4, 0, 0), &reserved));
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_commit(writer));
}

static void read_nothing_at_all(weir_reader_t *reader)
{
    int32_t out[4];
    REQUIRE_EQUAL(enter_step(reader, 0)->variable_count, 3);
    REQUIRE(variable_of(reader, "no rows")->kind == WEIR_GLOBAL);
    REQUIRE(variable_of(reader, "no particles")->kind == WEIR_LOCAL);
    REQUIRE_VALUES(reader, "no rows", WEIR_I32, NULL, NULL, 0);
    REQUIRE_VALUES(reader, "no particles", WEIR_I32, NULL, NULL, 0);
    REQUIRE_OK(weir_read(reader, "unwritten", WEIR_I32, SPAN(4, 0), NULL, 0));
    REQUIRE_STATUS(weir_read(reader, "unwritten", WEIR_I32, NULL, out, sizeof out), WEIR_NOT_FOUND);
    REQUIRE_EQUAL(enter_step(reader, 1)->variable_count, 0);
}

/* The first step leaves values in any buffer that the later ones, which have a hole, reuse. */
static void write_holes(weir_writer_t *writer)
{
    WRITE_INTS(writer, "a", PLANE(2, 3, self.rank, 0, 1, 3), 9, 9, 9);
    REQUIRE_OK(weir_commit(writer));
    for (int step = 1; step <= 3; step++) {
        WRITE_INTS(writer, "a", PLANE(2, 3, self.rank, self.rank, 1, 2), 1, 2);
        if (step == 2 && self.rank == 1)
            set_scalar(writer, "a", "missing_value", WEIR_I32, INTS(-2));
        if (step == 3 && self.rank == 1)
            set_scalar(writer, "a", "_FillValue", WEIR_I32, INTS(-3));
        REQUIRE_OK(weir_commit(writer));
    }
}

static void read_holes(weir_reader_t *reader)
{
    int32_t out[6];
    const void *lent;
    enter_step(reader, 0);
    REQUIRE_INTS(reader, "a", NULL, 9, 9, 9, 9, 9, 9);
    enter_step(reader, 1);
    REQUIRE_ERROR(weir_read(reader, "a", WEIR_I32, NULL, out, sizeof out), WEIR_NOT_FOUND, "'a'");
    REQUIRE_STATUS(weir_borrow(reader, "a", WEIR_I32, AREA(1, 0, 1, 1), &lent), WEIR_NOT_FOUND);
    REQUIRE_INTS(reader, "a", AREA(0, 1, 2, 1), 2, 1);
    enter_step(reader, 2);
    REQUIRE_INTS(reader, "a", NULL, 1, 2, -2, -2, 1, 2);
    enter_step(reader, 3);
    REQUIRE_INTS(reader, "a", NULL, 1, 2, -3, -3, 1, 2);
    REQUIRE_INTS(reader, "a", AREA(0, 2, 1, 1), -3);
}

/* The blocks add up to the size of the array, so only their places show the hole. */
static void write_overlap_and_hole(weir_writer_t *writer)
{
    WRITE_INTS(writer, "a", LINE(4, self.rank, 2), 1, 2);
    REQUIRE_OK(weir_commit(writer));
}

static void read_overlap_and_hole(weir_reader_t *reader)
{
    int32_t out[4];
    enter_step(reader, 0);
    REQUIRE_STATUS(weir_read(reader, "a", WEIR_I32, NULL, out, sizeof out), WEIR_NOT_FOUND);
    REQUIRE_INTS(reader, "a", SPAN(0, 3), 1, 2, 2);
}

enum { CELLS = 20000 };

static void write_cell_by_cell(weir_writer_t *writer)
{
    for (int cell = CELLS - 1 - self.rank; cell >= 0; cell -= self.ranks)
        WRITE_INTS(writer, "a", LINE(CELLS, cell, 1), cell);
    REQUIRE_OK(weir_commit(writer));
}

static void read_cell_by_cell(weir_reader_t *reader)
{
    static int32_t cells[CELLS];
    for (int cell = 0; cell < CELLS; cell++)
        cells[cell] = cell;
    enter_step(reader, 0);
    REQUIRE_VALUES(reader, "a", WEIR_I32, NULL, cells, sizeof cells);
}

int main(void)
{
    static const scenario_t scenarios[] = {
        {"the lowest rank wins, then its last block", 3, write_overlaps, 2, read_overlaps},
        {"scalars and strings overlap too", 3, write_rival_scalars, 1, read_rival_scalars},
        {"ranks may have nothing to write or read", 3, write_in_turn, 2, read_in_turn},
        {"arrays and steps may be empty", 2, write_nothing_at_all, 1, read_nothing_at_all},
        {"a hole is an error or the fill value", 2, write_holes, 1, read_holes},
        {"an overlap does not hide a hole", 2, write_overlap_and_hole, 1, read_overlap_and_hole},
        {"thousands of blocks", 2, write_cell_by_cell, 1, read_cell_by_cell},
    };
    return PLAY_ALL(scenarios);
}
