/* Attributes come back as set, and hold until they are set again. */
#include "scenario.h"

static char long_text[100000];
static const char *const texts[] = {"", "°C ≥ 温度", long_text};
static const double reals[] = {-0.0, NAN, INFINITY, 1e-310};

static const weir_attribute_t samples[] = {
    {"scalar", WEIR_I32, false, 1, INTS(7)},    {"list of one", WEIR_I32, true, 1, INTS(7)},
    {"empty list", WEIR_I32, true, 0, NULL},    {"reals", WEIR_F64, true, 4, reals},
    {"complex", WEIR_C128, true, 2, reals},     {"chars", WEIR_CHAR, true, 3, "a\0b"},
    {"byte", WEIR_U8, false, 1, "\xff"},        {"wide", WEIR_U64, false, 1, reals + 1},
    {"no text", WEIR_STRING, false, 1, texts},  {"enhet °", WEIR_STRING, false, 1, texts + 1},
    {"long", WEIR_STRING, false, 1, texts + 2}, {"one text", WEIR_STRING, true, 1, texts + 1},
    {"texts", WEIR_STRING, true, 3, texts},     {"no texts", WEIR_STRING, true, 0, NULL},
};

static void require_same(const weir_attribute_t *got, const weir_attribute_t *set)
{
    REQUIRE_TEXT(got->name, set->name);
    REQUIRE(got->type == set->type && got->is_list == set->is_list && got->count == set->count);
    size_t size = weir_type_size(set->type);
    if (set->type == WEIR_STRING)
        for (size_t i = 0; i < set->count; i++)
            REQUIRE_TEXT(((const char *const *)got->data)[i], ((const char *const *)set->data)[i]);
    else if (set->count > 0)
        REQUIRE(memcmp(got->data, set->data, set->count * size) == 0 &&
                (uintptr_t)got->data % (size < 8 ? size : 8) == 0);
}

static void set_samples(weir_writer_t *writer)
{
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        REQUIRE_OK(weir_set_attribute(writer, NULL, &samples[i]));
        REQUIRE_OK(weir_set_attribute(writer, "a", &samples[i]));
    }
    WRITE_INTS(writer, "a", NULL, 0);
    REQUIRE_OK(weir_commit(writer));
}

static void find_samples(weir_reader_t *reader)
{
    const weir_step_t *step = enter_step(reader, 0);
    const weir_variable_t *a = variable_of(reader, "a");
    REQUIRE_EQUAL(step->attribute_count, COUNT_OF(samples));
    REQUIRE_EQUAL(a->attribute_count, COUNT_OF(samples));
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        const weir_attribute_t *found;
        require_same(step->attributes[i], &samples[i]);
        require_same(a->attributes[i], &samples[i]);
        REQUIRE_OK(weir_find_attribute(reader, "a", samples[i].name, &found));
        require_same(found, &samples[i]);
    }
}

static const char *text_of(weir_reader_t *reader, const char *variable, const char *name)
{
    const weir_attribute_t *attribute;
    REQUIRE_OK(weir_find_attribute(reader, variable, name, &attribute));
    REQUIRE(attribute->type == WEIR_STRING && !attribute->is_list && attribute->count == 1);
    return *(const char *const *)attribute->data;
}

static void set_in_turn(weir_writer_t *writer)
{
    char text[] = "rank ?";
    text[5] = (char)('0' + self.rank);
    if (self.rank > 0)
        REQUIRE_OK(weir_set_text(writer, NULL, "owner", text));
    REQUIRE_OK(weir_set_text(writer, NULL, "second", "unchanged"));
    memset(text, '!', 6);
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_commit(writer));
    if (self.rank == 2)
        REQUIRE_OK(weir_set_text(writer, NULL, "owner", "rank 2"));
    REQUIRE_OK(weir_commit(writer));
    /* Rank 1 repeats what it said before, which is by now a change. */
    if (self.rank == 1) {
        REQUIRE_OK(weir_set_text(writer, NULL, "owner", "a slip"));
        REQUIRE_OK(weir_set_text(writer, NULL, "owner", "rank 1"));
    }
    REQUIRE_OK(weir_commit(writer));
}

static void find_in_turn(weir_reader_t *reader)
{
    const char *const owners[] = {"rank 1", "rank 1", "rank 2", "rank 1"};
    for (size_t step = 0; step < COUNT_OF(owners); step++) {
        REQUIRE_EQUAL(enter_step(reader, step)->attribute_count, 2);
        REQUIRE_TEXT(text_of(reader, NULL, "owner"), owners[step]);
        REQUIRE_TEXT(text_of(reader, NULL, "second"), "unchanged");
    }
}

static void set_before_the_variable(weir_writer_t *writer)
{
    REQUIRE_OK(weir_set_text(writer, "a", "units", "K"));
    for (int step = 0; step < 4; step++) {
        if (step % 2)
            WRITE_INTS(writer, "a", NULL, step);
        WRITE_INTS(writer, "b", NULL, step);
        REQUIRE_OK(weir_commit(writer));
    }
}

static void find_with_the_variable(weir_reader_t *reader)
{
    const weir_attribute_t *units;
    for (int step = 0; step < 4; step++) {
        enter_step(reader, step);
        if (step % 2)
            REQUIRE_TEXT(text_of(reader, "a", "units"), "K");
        else
            REQUIRE_STATUS(weir_find_attribute(reader, "a", "units", &units), WEIR_NOT_FOUND);
        REQUIRE_ERROR(weir_find_attribute(reader, "b", "units", &units), WEIR_NOT_FOUND, "units");
        REQUIRE_ERROR(weir_find_attribute(reader, NULL, "units", &units), WEIR_NOT_FOUND, "units");
    }
}

enum { REPEATS = 10 };

static void set_everywhere_always(weir_writer_t *writer)
{
    for (int step = 0; step < REPEATS; step++) {
        REQUIRE_OK(weir_set_text(writer, NULL, "input deck", long_text));
        WRITE_INTS(writer, "grows", LINE(step + 1, 0, 1), step);
        REQUIRE_OK(weir_commit(writer));
    }
}

static void find_once(weir_reader_t *reader)
{
    for (int step = 0; step < REPEATS; step++) {
        REQUIRE_EQUAL(enter_step(reader, step)->attribute_count, 1);
        REQUIRE_TEXT(text_of(reader, NULL, "input deck"), long_text);
    }
    size_t copies = self.medium == &bp_file ? 2 : 1; /* BP has each attribute in its index too */
    if (!self.medium->live && !is_staged(self.medium))
        REQUIRE(bytes_under(self.medium->from) < (copies + 1) * sizeof long_text);
}

int main(void)
{
    static const scenario_t scenarios[] = {
        {"every form comes back as set", 1, set_samples, 2, find_samples},
        {"the latest step wins, then the lowest rank", 3, set_in_turn, 2, find_in_turn},
        {"they are seen with their variable", 1, set_before_the_variable, 1,
         find_with_the_variable},
        {"what every rank sets is stored once", 4, set_everywhere_always, 1, find_once},
    };
    uint64_t seed = 1;
    for (size_t i = 0; i + 1 < sizeof long_text; i++)
        long_text[i] = (char)(' ' + random_below(&seed, 95));
    return PLAY_ALL(scenarios);
}
