/* Reading as another type, joined arrays, ranges of steps, and selections that are refused. */
#include <float.h>

#include "scenario.h"

static void write_extremes(weir_writer_t *writer)
{
    REQUIRE_OK(weir_write(writer, "big", WEIR_U64, NULL, &(uint64_t){UINT64_MAX}));
    REQUIRE_OK(weir_write(writer, "odd", WEIR_I64, NULL, &(int64_t){((int64_t)1 << 62) + 1}));
    REQUIRE_OK(weir_write(writer, "real", WEIR_F64, LINE(6, 0, 6),
                          (double[]){-128, 127, 0.1, DBL_MAX, NAN, -INFINITY}));
    REQUIRE_OK(weir_write(writer, "wave", WEIR_C64, NULL, (float[]){1.5F, -2}));
    REQUIRE_OK(weir_write(writer, "text", WEIR_STRING, NULL, "12"));
    WRITE_INTS(writer, "local", SPAN(0, 2), 1, 2);
    WRITE_INTS(writer, "local", SPAN(0, 1), 3);
    REQUIRE_OK(weir_commit(writer));
}

static void require_refusal(weir_reader_t *reader, const char *name, weir_type_t type,
                            const weir_box_t *box, const char *text)
{
    double out[8];
    REQUIRE_ERROR(weir_read(reader, name, type, box, out, sizeof out), WEIR_INVALID, text);
}

static void read_extremes(weir_reader_t *reader)
{
    enter_step(reader, 0);
    REQUIRE_VALUES(reader, "big", WEIR_F64, NULL, &(double){0x1p64}, 8);
    REQUIRE_VALUES(reader, "odd", WEIR_U64, NULL, &(uint64_t){((uint64_t)1 << 62) + 1}, 8);
    REQUIRE_VALUES(reader, "real", WEIR_I8, SPAN(0, 2), (int8_t[]){-128, 127}, 2);
    REQUIRE_VALUES(reader, "real", WEIR_F32, SPAN(2, 1), &(float){0.1F}, 4);
    REQUIRE_VALUES(reader, "real", WEIR_F32, SPAN(5, 1), &(float){-INFINITY}, 4);
    REQUIRE_VALUES(reader, "real", WEIR_C128, SPAN(1, 1), (double[]){127, 0}, 16);
    REQUIRE_VALUES(reader, "wave", WEIR_C128, NULL, (double[]){1.5, -2}, 16);
    REQUIRE_VALUES(reader, "local", WEIR_F64, NULL, (double[]){1, 2, 3}, 24);
    require_refusal(reader, "big", WEIR_I64, NULL, "18446744073709551615 does not fit in int64");
    require_refusal(reader, "real", WEIR_U8, SPAN(0, 1), "'real': the value -128 does not fit");
    require_refusal(reader, "real", WEIR_I32, SPAN(2, 1), "does not fit in int32");
    require_refusal(reader, "real", WEIR_F32, SPAN(3, 1), "does not fit in float32");
    require_refusal(reader, "real", WEIR_I64, SPAN(4, 1), "nan does not fit");
    require_refusal(reader, "wave", WEIR_F64, NULL, "cannot be read as float64");
    require_refusal(reader, "text", WEIR_I32, NULL, "cannot be read as int32");
    require_refusal(reader, "odd", WEIR_STRING, NULL, "cannot be read as string");
}

static void write_particles(weir_writer_t *writer)
{
    for (int step = 0; step < 3; step++) {
        uint64_t rows = (uint64_t)(self.rank + step) % 3;
        int r = self.rank;
        WRITE_INTS(writer, "p", PLANE(WEIR_JOINED, 2, 0, 0, rows, 2), r, -r, r + 10, -r - 10);
        REQUIRE_OK(weir_commit(writer));
    }
    uint64_t columns = self.rank == 1 ? 1 : 2;
    WRITE_INTS(writer, "p", PLANE(WEIR_JOINED, columns, 0, 0, 1, columns), 1, 2);
    REQUIRE_AGREED(weir_commit(writer), WEIR_INVALID, "cannot join blocks of [1, 2] and [1, 1]");
    WRITE_INTS(writer, "p", LINE(self.rank ? WEIR_JOINED : 0, 0, 1), 1);
    REQUIRE_AGREED(weir_commit(writer), WEIR_INVALID, "joined in only some");
    REQUIRE_ERROR(weir_write(writer, "p", WEIR_I32, LINE(WEIR_JOINED, 1, 1), INTS(1)), WEIR_INVALID,
                  "no start");
    REQUIRE_STATUS(weir_commit(writer), WEIR_INVALID);
}

static void read_particles(weir_reader_t *reader)
{
    enter_step(reader, 0);
    REQUIRE_EQUAL(variable_of(reader, "p")->kind, WEIR_GLOBAL);
    REQUIRE_INTS(reader, "p", NULL, 1, -1, 2, -2, 12, -12);
    enter_step(reader, 1);
    REQUIRE_INTS(reader, "p", NULL, 0, 0, 1, -1, 11, -11);
    enter_step(reader, 2);
    REQUIRE_INTS(reader, "p", AREA(1, 0, 2, 1), 10, 2);
}

static void write_series(weir_writer_t *writer)
{
    for (int step = 0; step < 5; step++) {
        WRITE_INTS(writer, "a", LINE(step < 4 ? 3 : 4, 0, 3), step, 10 + step, 20 + step);
        REQUIRE_OK(weir_commit(writer));
    }
}

static int32_t out[16];
#define SELECT(...)                                                                                \
    weir_read_selections(reader, &WEIR_SELECTION("a", WEIR_I32, out, sizeof out, __VA_ARGS__), 1)

static void read_ranges(weir_reader_t *reader)
{
    REQUIRE_OK(SELECT(.box = SPAN(1, 1), .step_count = 5));
    REQUIRE(memcmp(out, INTS(10, 11, 12, 13, 14), 5 * sizeof *out) == 0);
    enter_step(reader, 0);
    REQUIRE_OK(SELECT(.first_step = 2, .step_count = 2));
    REQUIRE(memcmp(out, INTS(2, 12, 22, 3, 13, 23), 6 * sizeof *out) == 0);
    REQUIRE_ERROR(SELECT(.first_step = 3, .step_count = 2), WEIR_INVALID, "shape in step 4");
    REQUIRE_STATUS(SELECT(.box = SPAN(0, 1), .first_step = 4, .step_count = 2), WEIR_NOT_FOUND);
    REQUIRE_ERROR(SELECT(.step_count = 6), WEIR_INVALID, "72 bytes, not 64");
}

static void read_series(weir_reader_t *reader)
{
    if (!keeps_steps()) {
        enter_step(reader, 0);
        REQUIRE_ERROR(SELECT(.step_count = 1), WEIR_UNSUPPORTED, "in order");
    } else {
        read_ranges(reader);
    }
    REQUIRE_INTS(reader, "a", NULL, 0, 10, 20);
    const uint64_t zero = 0, two = 2, three = 3;
    REQUIRE_ERROR(SELECT(.stride = &zero), WEIR_INVALID, "1 or more");
    REQUIRE_ERROR(SELECT(.box = SPAN(1, 2), .stride = &two), WEIR_INVALID, "outside the shape");
    REQUIRE_ERROR(SELECT(.points = &three, .point_count = 1), WEIR_INVALID, "point 0, [3]");
    REQUIRE_ERROR(SELECT(.points = &two, .stride = &two), WEIR_INVALID, "or else");
    REQUIRE_ERROR(SELECT(.memory = WEIR_MEMORY(.shape = {4}, .start = {2})), WEIR_INVALID,
                  "outside the buffer's shape");
    REQUIRE_ERROR(SELECT(.memory = WEIR_MEMORY(.shape = {17})), WEIR_INVALID, "68 bytes");
    REQUIRE_ERROR(SELECT(.in_block = true, .block = 1), WEIR_NOT_FOUND, "1 blocks");
    REQUIRE_ERROR(weir_read_selections(reader, &(weir_selection_t){0}, 1), WEIR_INVALID, "size");
    for (uint64_t step = 1; step < 5; step++)
        enter_step(reader, step);
    /* Nobody wrote the last element, which matters only if it is selected. */
    REQUIRE_OK(SELECT(.stride = &two));
    REQUIRE(out[0] == 4 && out[1] == 24);
    REQUIRE_ERROR(SELECT(.stride = &three), WEIR_NOT_FOUND, "nobody wrote");
}

int main(void)
{
    static const scenario_t scenarios[] = {
        {"a value is converted, or refused if it does not fit", 1, write_extremes, 1,
         read_extremes},
        {"the blocks of a joined array lie end to end", 3, write_particles, 1, read_particles},
        {"ranges of steps are read, and wrong selections refused", 1, write_series, 2, read_series},
    };
    return PLAY_ALL(scenarios);
}
