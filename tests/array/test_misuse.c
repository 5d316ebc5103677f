/* A wrong call is refused with its cause, and costs no more than the step that it was made in. */
#include "scenario.h"

static const int32_t values[8];

/* Between good steps, each wrong write is refused, and its step discarded. */
static void write_wrongly(weir_writer_t *writer)
{
    const uint64_t big = (uint64_t)1 << 32;
    char *too_long = repeated('n', WEIR_MAX_NAME + 1);
    const struct {
        const char *name;
        weir_type_t type;
        const weir_box_t *box;
        const void *data;
        const char *cause;
    } wrong[] = {
        {NULL, WEIR_I32, NULL, values, "name"},
        {"", WEIR_I32, NULL, values, "name"},
        {too_long, WEIR_I32, NULL, values, "4096"},
        {"x", 0, NULL, values, "type"},
        {"x", WEIR_CHAR + 1, NULL, values, "type"},
        {"x", WEIR_I32, NULL, NULL, "'x'"},
        {"x", WEIR_STRING, NULL, NULL, "'x'"},
        {"x", WEIR_STRING, LINE(1, 0, 1), "text", "'x'"},
        {"x", WEIR_I32, &(weir_box_t){.ndim = -1}, values, "dimensions"},
        {"x", WEIR_I32, &(weir_box_t){.ndim = WEIR_MAX_DIMS + 1}, values, "16"},
        {"x", WEIR_I32, LINE(4, 3, 2), values, "'x'"},
        {"x", WEIR_I32, LINE(4, UINT64_MAX, 2), values, "'x'"},
        {"x", WEIR_I32, SPAN(1, 2), values, "'x'"},
        {"x", WEIR_I32, AREA(0, 0, big, big), values, "'x'"},
        {"x", WEIR_I32, PLANE(big, big, 0, 0, 1, 1), values, "'x'"},
        {"good", WEIR_F32, LINE(2, 0, 1), values, "'good'"},
        {"good", WEIR_I32, LINE(3, 0, 1), values, "'good'"},
        {"good", WEIR_I32, SPAN(0, 1), values, "'good'"},
        {"good", WEIR_I32, NULL, values, "'good'"},
    };
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        WRITE_INTS(writer, "good", LINE(2, 0, 2), -1, -1);
        REQUIRE_ERROR(weir_write(writer, wrong[i].name, wrong[i].type, wrong[i].box, wrong[i].data),
                      WEIR_INVALID, wrong[i].cause);
        REQUIRE_ERROR(weir_commit(writer), WEIR_INVALID, wrong[i].cause);
    }
    free(too_long);
    WRITE_INTS(writer, "good", LINE(2, 0, 2), 1, 2);
    REQUIRE_OK(weir_commit(writer));
}

static void read_the_good_step(weir_reader_t *reader)
{
    const weir_step_t *step = enter_step(reader, 0);
    REQUIRE(step->variable_count == 1 && step->attribute_count == 0 && !step->has_time);
    REQUIRE_INTS(reader, "good", NULL, 1, 2);
}

static void describe_wrongly(weir_writer_t *writer)
{
    const char *const names[WEIR_MAX_DIMS + 1] = {"y", "x"};
    const weir_attribute_t wrong[] = {
        {NULL, WEIR_I32, false, 1, values}, {"", WEIR_I32, false, 1, values},
        {"x", 0, false, 1, values},         {"x", WEIR_I32, false, 2, values},
        {"x", WEIR_I32, false, 0, values},  {"x", WEIR_I32, true, 1, NULL},
        {"x", WEIR_STRING, true, 3, names}, {"x", WEIR_I32, true, SIZE_MAX / 2, values},
    };
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        REQUIRE_STATUS(weir_set_attribute(writer, NULL, &wrong[i]), WEIR_INVALID);
    REQUIRE_STATUS(weir_set_attribute(writer, NULL, NULL), WEIR_INVALID);
    REQUIRE_STATUS(weir_set_text(writer, NULL, "x", NULL), WEIR_INVALID);
    REQUIRE_STATUS(weir_set_dimensions(writer, NULL, 2, names), WEIR_INVALID);
    REQUIRE_STATUS(weir_set_dimensions(writer, "good", 3, names), WEIR_INVALID);
    REQUIRE_STATUS(weir_set_dimensions(writer, "good", WEIR_MAX_DIMS + 1, names), WEIR_INVALID);
    REQUIRE_STATUS(weir_set_dimensions(writer, "good", 1, NULL), WEIR_INVALID);
    REQUIRE_STATUS(weir_set_constant(writer, NULL), WEIR_INVALID);
    REQUIRE_ERROR(weir_set_time(writer, NAN), WEIR_INVALID, "finite");
    REQUIRE_ERROR(weir_set_time(writer, -INFINITY), WEIR_INVALID, "finite");
    REQUIRE_ERROR(weir_writer_counters(writer, &(weir_counters_t){0}), WEIR_INVALID, "size");

    void *place;
    REQUIRE_STATUS(weir_reserve(writer, "x", WEIR_I32, NULL, NULL), WEIR_INVALID);
    REQUIRE_ERROR(weir_reserve(writer, "x", WEIR_STRING, NULL, &place), WEIR_INVALID, "string");
    REQUIRE_STATUS(weir_commit(writer), WEIR_INVALID);
    WRITE_INTS(writer, "good", LINE(2, 0, 2), 1, 2);
    REQUIRE_OK(weir_commit(writer));
}

static void write_each_kind(weir_writer_t *writer)
{
    WRITE_INTS(writer, "a", PLANE(2, 2, 0, 0, 2, 2), 1, 2, 3, 4);
    WRITE_INTS(writer, "local", SPAN(0, 2), 1, 2);
    WRITE_INTS(writer, "scalar", NULL, 1);
    REQUIRE_OK(weir_write(writer, "text", WEIR_STRING, NULL, "four"));
    REQUIRE_OK(weir_write(writer, "chars", WEIR_CHAR, LINE(4, 0, 4), "four"));
    REQUIRE_OK(weir_commit(writer));
}

static void read_wrongly(weir_reader_t *reader)
{
    const struct {
        const char *name;
        weir_type_t type;
        const weir_box_t *box;
        weir_status_t status;
        const char *cause;
    } wrong[] = {
        {"absent", WEIR_I32, NULL, WEIR_NOT_FOUND, "'absent'"},
        {NULL, WEIR_I32, NULL, WEIR_INVALID, "name"},
        {"a", WEIR_CHAR, NULL, WEIR_INVALID, "int32"},
        {"a", 0, NULL, WEIR_INVALID, "int32"},
        {"a", WEIR_I32, SPAN(0, 2), WEIR_INVALID, "'a'"},
        {"a", WEIR_I32, &(weir_box_t){.ndim = WEIR_MAX_DIMS + 1}, WEIR_INVALID, "'a'"},
        {"a", WEIR_I32, AREA(1, 1, 1, 2), WEIR_INVALID, "'a'"},
        {"a", WEIR_I32, AREA(UINT64_MAX, 0, 2, 1), WEIR_INVALID, "'a'"},
        {"local", WEIR_I32, SPAN(0, 1), WEIR_INVALID, "'local'"},
        {"scalar", WEIR_I32, SPAN(0, 1), WEIR_INVALID, "'scalar'"},
    };
    int32_t out[8];
    const void *lent;
    enter_step(reader, 0);
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        REQUIRE_ERROR(
            weir_read(reader, wrong[i].name, wrong[i].type, wrong[i].box, out, sizeof out),
            wrong[i].status, wrong[i].cause);
        REQUIRE_ERROR(weir_borrow(reader, wrong[i].name, wrong[i].type, wrong[i].box, &lent),
                      wrong[i].status, wrong[i].cause);
    }
    REQUIRE_INTS(reader, "a", PLANE(77, 1, 1, 0, 1, 2), 3, 4); /* the shape is ignored */
}

static void give_wrong_places(weir_reader_t *reader)
{
    int32_t out[4];
    const void *lent;
    weir_statistics_t summary = {.size = sizeof summary};
    enter_step(reader, 0);
    REQUIRE_ERROR(weir_read(reader, "a", WEIR_I32, NULL, out, 15), WEIR_INVALID, "16");
    REQUIRE_STATUS(weir_read(reader, "text", WEIR_STRING, NULL, out, 4), WEIR_INVALID);
    REQUIRE_STATUS(weir_read(reader, "a", WEIR_I32, NULL, NULL, 16), WEIR_INVALID);
    REQUIRE_STATUS(weir_borrow(reader, "a", WEIR_I32, NULL, NULL), WEIR_INVALID);
    REQUIRE_STATUS(weir_read_block(reader, "a", WEIR_I32, 0, out, 15), WEIR_INVALID);
    REQUIRE_STATUS(weir_read_block(reader, "a", WEIR_F64, 0, out, 16), WEIR_INVALID);
    REQUIRE_ERROR(weir_read_block(reader, "a", WEIR_I32, 1, out, 16), WEIR_NOT_FOUND, "block");
    REQUIRE_ERROR(weir_borrow_block(reader, "a", WEIR_I32, 1, &lent), WEIR_NOT_FOUND, "block");
    REQUIRE_ERROR(weir_statistics(reader, "a", 1, &summary), WEIR_NOT_FOUND, "block");
    REQUIRE_STATUS(weir_statistics(reader, "absent", 0, &summary), WEIR_NOT_FOUND);
    REQUIRE_STATUS(weir_statistics(reader, "text", 0, &summary), WEIR_INVALID);
    REQUIRE_STATUS(weir_statistics(reader, "chars", 0, &summary), WEIR_INVALID);
    REQUIRE_ERROR(weir_statistics(reader, "a", 0, &(weir_statistics_t){0}), WEIR_INVALID, "size");
}

static void require_no_step(weir_reader_t *reader)
{
    int32_t out;
    const void *lent;
    const weir_variable_t *variable;
    const weir_attribute_t *attribute;
    weir_statistics_t summary = {.size = sizeof summary};
    REQUIRE(!weir_current_step(reader));
    REQUIRE_ERROR(weir_read(reader, "scalar", WEIR_I32, NULL, &out, 4), WEIR_INVALID, "step");
    REQUIRE_STATUS(weir_borrow(reader, "scalar", WEIR_I32, NULL, &lent), WEIR_INVALID);
    REQUIRE_STATUS(weir_find_variable(reader, "scalar", &variable), WEIR_INVALID);
    REQUIRE_STATUS(weir_find_attribute(reader, NULL, "x", &attribute), WEIR_INVALID);
    REQUIRE_STATUS(weir_statistics(reader, "scalar", 0, &summary), WEIR_INVALID);
}

static void read_outside_a_step(weir_reader_t *reader)
{
    require_no_step(reader);
    enter_step(reader, 0);
    REQUIRE_OK(weir_release_step(reader));
    require_no_step(reader);
    REQUIRE_STATUS(weir_next_step(reader, WEIR_FOREVER), WEIR_END);
    require_no_step(reader);
}

static void rewrite_a_constant(weir_writer_t *writer)
{
    REQUIRE_OK(weir_set_constant(writer, "mesh"));
    if (self.rank == 0)
        WRITE_INTS(writer, "mesh", NULL, 1);
    REQUIRE_OK(weir_commit(writer));
    /* A rank that did not write it may learn only at the commit that another did. */
    for (int rank = 0; rank < self.ranks; rank++) {
        weir_status_t status =
            self.rank == rank ? weir_write(writer, "mesh", WEIR_I32, NULL, values) : WEIR_INVALID;
        REQUIRE(status == WEIR_INVALID || (rank > 0 && status == WEIR_OK));
        REQUIRE_AGREED(weir_commit(writer), WEIR_INVALID, "constant");
    }
    REQUIRE_OK(weir_commit(writer));
}

static void read_the_first_constant(weir_reader_t *reader)
{
    enter_step(reader, 0);
    enter_step(reader, 1);
    REQUIRE_INTS(reader, "mesh", NULL, 1);
}

int main(void)
{
    static const scenario_t scenarios[] = {
        {"a wrong write spoils its step", 1, write_wrongly, 1, read_the_good_step},
        {"a wrong description leaves no trace", 1, describe_wrongly, 1, read_the_good_step},
        {"a wrong read names its cause", 1, write_each_kind, 1, read_wrongly},
        {"wrong buffers and blocks are refused", 1, write_each_kind, 1, give_wrong_places},
        {"nothing is read outside a step", 1, write_each_kind, 2, read_outside_a_step},
        {"a constant is written once", 2, rewrite_a_constant, 1, read_the_first_constant},
    };
    return PLAY_ALL(scenarios);
}
