/* What the programs of a scenario call. */
#include "scenario.h"

static void require_bytes(const char *file, int line, const char *call, const char *name,
                          const unsigned char *got, const unsigned char *expected, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        if (got[i] != expected[i])
            harness_fail(file, line, "%s of '%.40s' on rank %d: byte %zu of %zu is %u, not %u",
                         call, name, self.rank, i, bytes, got[i], expected[i]);
}

void require_values(const char *file, int line, weir_reader_t *reader, const char *name,
                    weir_type_t type, const weir_box_t *box, const void *expected, size_t bytes)
{
    enum { UNTOUCHED = 0xa5 };
    unsigned char *out = malloc(bytes + 1);
    REQUIRE(out);
    memset(out, UNTOUCHED, bytes + 1);
    harness_expect(file, line, "weir_read", weir_read(reader, name, type, box, out, bytes), WEIR_OK,
                   NULL);
    require_bytes(file, line, "weir_read", name, out, expected, bytes);
    REQUIRE(out[bytes] == UNTOUCHED);
    free(out);

    const void *lent = NULL;
    harness_expect(file, line, "weir_borrow", weir_borrow(reader, name, type, box, &lent), WEIR_OK,
                   NULL);
    require_bytes(file, line, "weir_borrow", name, lent, expected, bytes);
}

void require_same_error_everywhere(void)
{
    char mine[2048] = "";
    char first[sizeof mine];
    snprintf(mine, sizeof mine, "%s", weir_last_error());
    memcpy(first, mine, sizeof mine);
    weir_group_t group = self.options.group;
    if (self.ranks > 1)
        REQUIRE_OK(group.collectives->broadcast(group.handle, first, sizeof first));
    if (strcmp(mine, first) != 0)
        fail_msg("rank %d was told \"%s\", but rank 0 \"%s\"", self.rank, mine, first);
}

const weir_step_t *enter_step(weir_reader_t *reader, uint64_t index)
{
    REQUIRE_OK(weir_next_step(reader, WEIR_FOREVER));
    const weir_step_t *step = weir_current_step(reader);
    REQUIRE(step);
    REQUIRE_EQUAL(step->index, index);
    return step;
}

const weir_variable_t *variable_of(weir_reader_t *reader, const char *name)
{
    const weir_variable_t *variable;
    REQUIRE_OK(weir_find_variable(reader, name, &variable));
    REQUIRE_TEXT(variable->name, name);
    return variable;
}

bool has_variable(weir_reader_t *reader, const char *name)
{
    const weir_variable_t *variable;
    weir_status_t status = weir_find_variable(reader, name, &variable);
    REQUIRE(status == WEIR_OK || status == WEIR_NOT_FOUND);
    return status == WEIR_OK;
}

void set_scalar(weir_writer_t *writer, const char *variable, const char *name, weir_type_t type,
                const void *value)
{
    weir_attribute_t attribute = {.name = name, .type = type, .count = 1, .data = value};
    REQUIRE_OK(weir_set_attribute(writer, variable, &attribute));
}

void *random_bytes(uint64_t seed, size_t size)
{
    size_t count = size / sizeof(uint64_t) + 1;
    uint64_t *words = calloc(count, sizeof *words);
    REQUIRE(words);
    for (size_t i = 0; i < count; i++)
        words[i] = random_next(&seed);
    return words;
}

char *repeated(char letter, size_t length)
{
    char *text = calloc(length + 1, 1);
    REQUIRE(text);
    return memset(text, letter, length);
}
