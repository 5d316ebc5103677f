/* Every kind of variable comes back as it was written. */
#include "scenario.h"

static const weir_type_t types[] = {WEIR_I8,  WEIR_I16,  WEIR_I32, WEIR_I64, WEIR_U8,
                                    WEIR_U16, WEIR_U32,  WEIR_U64, WEIR_F32, WEIR_F64,
                                    WEIR_C64, WEIR_C128, WEIR_CHAR};
static const size_t sizes[] = {1, 2, 4, 8, 1, 2, 4, 8, 4, 8, 8, 16, 1};

enum { SHARE = 1001 };

static void write_arrays(weir_writer_t *writer)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        char *all = random_bytes(i, 2 * SHARE * sizes[i]);
        size_t start = (size_t)self.rank * SHARE;
        REQUIRE_OK(weir_write(writer, weir_type_name(types[i]), types[i],
                              LINE(2 * SHARE, start, SHARE), all + start * sizes[i]));
        memset(all, 0, 2 * SHARE * sizes[i]); /* the buffer may be reused on return */
        free(all);
    }
    REQUIRE_OK(weir_commit(writer));
}

static void read_arrays(weir_reader_t *reader)
{
    const weir_step_t *step = enter_step(reader, 0);
    REQUIRE_EQUAL(step->variable_count, COUNT_OF(types));
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const weir_variable_t *variable = step->variables[i];
        REQUIRE_TEXT(variable->name, weir_type_name(types[i]));
        REQUIRE(variable->type == types[i] && variable->kind == WEIR_GLOBAL && !variable->constant);
        REQUIRE(variable->ndim == 1 && variable->shape[0] == 2 * SHARE && !variable->dimensions);
        REQUIRE_EQUAL(variable->bytes, 2 * SHARE * sizes[i]);
        char *all = random_bytes(i, variable->bytes);
        REQUIRE_VALUES(reader, variable->name, types[i], NULL, all, variable->bytes);
        REQUIRE_VALUES(reader, variable->name, types[i], SPAN(SHARE - 3, 7),
                       all + (SHARE - 3) * sizes[i], 7 * sizes[i]);
        free(all);
    }
}

static void write_scalars(weir_writer_t *writer)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        void *value = random_bytes(i, sizes[i]);
        REQUIRE_OK(weir_write(writer, weir_type_name(types[i]), types[i], NULL, value));
        free(value);
    }
    REQUIRE_OK(weir_commit(writer));
}

static void read_scalars(weir_reader_t *reader)
{
    enter_step(reader, 0);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const weir_variable_t *variable = variable_of(reader, weir_type_name(types[i]));
        REQUIRE(variable->kind == WEIR_SCALAR && variable->ndim == 0);
        REQUIRE_EQUAL(variable->bytes, sizes[i]);
        void *value = random_bytes(i, sizes[i]);
        REQUIRE_VALUES(reader, variable->name, types[i], NULL, value, sizes[i]);
        free(value);
    }
}

static const char *text_of(size_t step)
{
    static char long_text[3 << 20];
    static const char *const texts[] = {"",         "plain",   "plaid", "Å 温度 🌊\n\t\"%s\"",
                                        "\xff\xfe", long_text, "x"};
    if (!long_text[0])
        memset(long_text, 'w', sizeof long_text - 1);
    return step < COUNT_OF(texts) ? texts[step] : NULL;
}

static void write_strings(weir_writer_t *writer)
{
    for (size_t step = 0; text_of(step); step++) {
        REQUIRE_OK(weir_write(writer, "note", WEIR_STRING, NULL, text_of(step)));
        WRITE_INTS(writer, "after", NULL, (int32_t)step);
        REQUIRE_OK(weir_commit(writer));
    }
}

static void read_strings(weir_reader_t *reader)
{
    for (size_t step = 0; text_of(step); step++) {
        size_t bytes = strlen(text_of(step)) + 1;
        enter_step(reader, step);
        const weir_variable_t *note = variable_of(reader, "note");
        REQUIRE(note->type == WEIR_STRING && note->kind == WEIR_SCALAR);
        REQUIRE(note->bytes == bytes && note->blocks[0]->bytes == bytes);
        REQUIRE_VALUES(reader, "note", WEIR_STRING, NULL, text_of(step), bytes);
        REQUIRE_INTS(reader, "after", NULL, (int32_t)step);
    }
}

static void write_local_arrays(weir_writer_t *writer)
{
    if (self.rank == 0)
        WRITE_INTS(writer, "particles", AREA(0, 0, 1, 2), 1, 2);
    if (self.rank == 2) {
        WRITE_INTS(writer, "particles", AREA(0, 0, 2, 3), 3, 4, 5, 6, 7, 8);
        REQUIRE_OK(weir_write(writer, "particles", WEIR_I32, AREA(0, 0, 0, 3), NULL));
        WRITE_INTS(writer, "particles", AREA(0, 0, 1, 1), 9);
    }
    REQUIRE_OK(weir_commit(writer));
}

static void read_local_arrays(weir_reader_t *reader)
{
    enter_step(reader, 0);
    const weir_variable_t *particles = variable_of(reader, "particles");
    REQUIRE(particles->kind == WEIR_LOCAL && particles->ndim == 2 && particles->block_count == 4);
    REQUIRE(particles->shape[0] == 0 && particles->shape[1] == 0 && particles->bytes == 36);
    const weir_block_t *second = particles->blocks[1];
    REQUIRE(second->rank == 2 || !keeps_blocks());
    REQUIRE(second->count[0] == 2 && second->count[1] == 3);
    REQUIRE(second->bytes == 24 && particles->blocks[2]->bytes == 0);
    REQUIRE_INTS(reader, "particles", NULL, 1, 2, 3, 4, 5, 6, 7, 8, 9);

    int32_t values[6];
    const void *lent;
    REQUIRE_OK(weir_read_block(reader, "particles", WEIR_I32, 1, values, sizeof values));
    REQUIRE(memcmp(values, INTS(3, 4, 5, 6, 7, 8), sizeof values) == 0);
    REQUIRE_OK(weir_read_block(reader, "particles", WEIR_I32, 2, values, 0));
    REQUIRE_OK(weir_borrow_block(reader, "particles", WEIR_I32, 3, &lent));
    REQUIRE_EQUAL(*(const int32_t *)lent, 9);
}

/* One side of a hypercube of 2^16 cells, cut across `axis`. A cell holds its own position. */
static weir_box_t half_cube(int axis, int side, uint16_t *values)
{
    weir_box_t box = {.ndim = WEIR_MAX_DIMS};
    for (int i = 0; i < box.ndim; i++)
        box.shape[i] = box.count[i] = 2;
    box.start[axis] = (uint64_t)side;
    box.count[axis] = 1;
    for (int cell = 0; cell <= UINT16_MAX; cell++)
        if ((cell >> (WEIR_MAX_DIMS - 1 - axis) & 1) == side)
            *values++ = (uint16_t)cell;
    return box;
}

static uint16_t half[1 << (WEIR_MAX_DIMS - 1)];

static void write_hypercube(weir_writer_t *writer)
{
    weir_box_t box = half_cube(9, self.rank, half);
    REQUIRE_OK(weir_write(writer, "cube", WEIR_U16, &box, half));
    REQUIRE_OK(weir_commit(writer));
}

static void read_hypercube(weir_reader_t *reader)
{
    enter_step(reader, 0);
    for (int axis = 0; axis < WEIR_MAX_DIMS; axis += 3) {
        weir_box_t box = half_cube(axis, self.rank, half);
        REQUIRE_VALUES(reader, "cube", WEIR_U16, &box, half, sizeof half);
    }
}

static const char *name_of(size_t index)
{
    static char longest[WEIR_MAX_NAME + 1];
    static const char *const names[] = {"T", "t",    " T",       "a/b",  "../up",
                                        "/", "温度", "%s%n?x=&", "a\nb", longest};
    memset(longest, 'n', WEIR_MAX_NAME);
    return index < COUNT_OF(names) ? names[index] : NULL;
}

static void write_names(weir_writer_t *writer)
{
    for (size_t i = 0; name_of(i); i++)
        WRITE_INTS(writer, name_of(i), NULL, (int32_t)i);
    REQUIRE_OK(weir_commit(writer));
}

static void read_names(weir_reader_t *reader)
{
    enter_step(reader, 0);
    for (size_t i = 0; name_of(i); i++)
        REQUIRE_INTS(reader, name_of(i), NULL, (int32_t)i);
}

/* Each rank has a block at the far end of a shape that could never be held whole. */
static const uint64_t far = (uint64_t)1 << 40;

static void write_far_corner(weir_writer_t *writer)
{
    WRITE_INTS(writer, "sparse", PLANE(far, 4, far - 2 + self.rank, 2, 1, 2), self.rank, 7);
    REQUIRE_OK(weir_commit(writer));
}

static void read_far_corner(weir_reader_t *reader)
{
    enter_step(reader, 0);
    REQUIRE_EQUAL(variable_of(reader, "sparse")->bytes, far * 16);
    REQUIRE_INTS(reader, "sparse", AREA(far - 2, 2, 2, 2), 0, 7, 1, 7);
}

int main(void)
{
    static const scenario_t scenarios[] = {
        {"arrays of every type", 2, write_arrays, 1, read_arrays},
        {"scalars of every type", 1, write_scalars, 2, read_scalars},
        {"empty, long and non-ASCII strings", 1, write_strings, 2, read_strings},
        {"local arrays", 3, write_local_arrays, 2, read_local_arrays},
        {"sixteen dimensions", 2, write_hypercube, 2, read_hypercube},
        {"any text is a name", 1, write_names, 1, read_names},
        {"extents beyond 32 bits", 2, write_far_corner, 1, read_far_corner},
    };
    return PLAY_ALL(scenarios);
}
