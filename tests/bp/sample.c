#include "sample.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

enum { MOST_BYTES = 1 << 16, MOST_OF_EACH = 16 };

static double value_at(uint64_t step, uint64_t position)
{
    return (double)(1000 * step + position);
}

void commit_sample(weir_writer_t *writer, uint64_t step, int rank, int ranks, uint64_t columns)
{
    weir_box_t box = {2, {(uint64_t)ranks, columns}, {(uint64_t)rank, 0}, {1, columns}};
    void *row;
    REQUIRE_OK(weir_reserve(writer, "T", WEIR_F64, &box, &row));
    for (uint64_t i = 0; i < columns; i++)
        ((double *)row)[i] = value_at(step, (uint64_t)rank * columns + i);
    REQUIRE_OK(weir_write(writer, "step", WEIR_U64, NULL, &step));
    REQUIRE_OK(weir_set_time(writer, (double)step / 2));
    REQUIRE_OK(weir_commit(writer));
}

weir_writer_t *begin_sample(const char *location, uint64_t steps)
{
    weir_writer_t *writer;
    REQUIRE_OK(weir_writer_open(&writer, location, NULL));
    REQUIRE_OK(weir_set_constant(writer, "mesh"));
    REQUIRE_OK(
        weir_write(writer, "mesh", WEIR_I16, &(weir_box_t){1, {2}, {0}, {2}}, (int16_t[]){7, 9}));
    REQUIRE_OK(
        weir_write(writer, "local", WEIR_C64, &(weir_box_t){1, {0}, {0}, {1}}, (float[]){1, 2}));
    REQUIRE_OK(weir_write(writer, "word", WEIR_STRING, NULL, "text"));
    REQUIRE_OK(weir_set_text(writer, "T", "units", "K"));
    REQUIRE_OK(weir_set_dimensions(writer, "T", 2, (const char *[]){"y", "x"}));
    for (uint64_t step = 0; step < steps; step++)
        commit_sample(writer, step, 0, 1, 12);
    return writer;
}

void check_step(weir_reader_t *reader, uint64_t step)
{
    const weir_variable_t *variable;
    const void *data;
    uint64_t stored;
    REQUIRE_OK(weir_read(reader, "step", WEIR_U64, NULL, &stored, sizeof stored));
    REQUIRE(stored == step && weir_current_step(reader)->time == (double)step / 2);
    REQUIRE_OK(weir_find_variable(reader, "T", &variable));
    REQUIRE_OK(weir_borrow(reader, "T", WEIR_F64, NULL, &data));
    for (uint64_t i = 0; i < variable->bytes / sizeof(double); i++)
        REQUIRE(((const double *)data)[i] == value_at(step, i));
}

uint64_t check_sample(const char *location, weir_status_t *ending)
{
    weir_reader_t *reader;
    uint64_t step = 0;
    REQUIRE_OK(weir_reader_open(&reader, location, NULL));
    for (; (*ending = weir_next_step(reader, 0)) == WEIR_OK; step++)
        check_step(reader, step);
    REQUIRE_OK(weir_reader_close(reader));
    return step;
}

void require_steps(const char *location, uint64_t steps, weir_status_t expected)
{
    weir_status_t ending;
    REQUIRE_EQUAL(check_sample(location, &ending), steps);
    REQUIRE_STATUS(ending, expected);
}

/* Into a buffer of exactly that size, so that AddressSanitizer guards its end. */
static weir_status_t read_box(weir_reader_t *reader, const weir_variable_t *variable,
                              const weir_box_t *box, uint64_t bytes)
{
    void *out = bytes <= MOST_BYTES ? malloc(bytes + !bytes) : NULL;
    weir_status_t status =
        out ? weir_read(reader, variable->name, variable->type, box, out, bytes) : WEIR_OK;
    free(out);
    return status;
}

static void keep_first(weir_status_t *first, weir_status_t status)
{
    *first = *first == WEIR_OK ? status : *first;
}

static void read_variable(weir_reader_t *reader, const weir_variable_t *variable,
                          weir_status_t *first)
{
    weir_box_t corner = {.ndim = variable->ndim};
    uint64_t bytes = weir_type_size(variable->type);
    for (int d = 0; d < corner.ndim; d++) {
        bytes *= corner.count[d] = MIN(variable->shape[d], 2);
        corner.start[d] = variable->shape[d] - corner.count[d];
    }
    if (variable->kind != WEIR_LOCAL)
        keep_first(first, read_box(reader, variable, NULL, variable->bytes));
    if (variable->kind == WEIR_GLOBAL)
        keep_first(first, read_box(reader, variable, &corner, bytes));
    for (size_t i = 0; i < MIN(variable->block_count, MOST_OF_EACH); i++) {
        const void *data;
        weir_statistics_t statistics = {.size = sizeof statistics};
        if (variable->blocks[i]->bytes > MOST_BYTES)
            continue;
        keep_first(first, weir_borrow_block(reader, variable->name, variable->type, i, &data));
        (void)weir_statistics(reader, variable->name, i, &statistics);
    }
}

weir_status_t read_blindly(const char *location)
{
    weir_reader_t *reader;
    weir_status_t first = WEIR_OK;
    REQUIRE_OK(weir_reader_open(&reader, location, NULL));
    for (int tries = 0; tries < MOST_OF_EACH; tries++) {
        weir_status_t status = weir_next_step(reader, 0);
        keep_first(&first, status);
        if (status != WEIR_OK && status != WEIR_CORRUPT)
            break;
        const weir_step_t *step = weir_current_step(reader);
        for (size_t i = 0; status == WEIR_OK && i < MIN(step->variable_count, MOST_OF_EACH); i++)
            read_variable(reader, step->variables[i], &first);
    }
    REQUIRE_OK(weir_reader_close(reader));
    return first;
}

/* Without O_TRUNC, after which ext4 would write the file out at its close. */
void write_bytes(const char *path, const void *data, size_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    REQUIRE(fd >= 0 && write(fd, data, size) == (ssize_t)size);
    REQUIRE(ftruncate(fd, (off_t)size) == 0 && close(fd) == 0);
}
