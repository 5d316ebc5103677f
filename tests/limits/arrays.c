/* The limits of arrays, files and streams. */
#include <byteswap.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <weir/array.h>
#include <weir/mesh.h>
#include <weir/query.h>

#include "limit.h"

static weir_writer_t *writer;
static weir_reader_t *reader;

static void open_writer(void)
{
    REQUIRE_OK(weir_writer_open(&writer, "a.weir", NULL));
}

/* Gives up the writer if `status` is a failure. Otherwise opens what it wrote. */
static weir_status_t read_back(weir_status_t status, const char *location)
{
    if (status != WEIR_OK) {
        weir_writer_abort(writer);
        return status;
    }
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
    REQUIRE_OK(weir_reader_open(&reader, location, NULL));
    REQUIRE_OK(weir_next_step(reader, 0));
    return WEIR_OK;
}

static weir_status_t attribute_name(uint64_t length)
{
    const weir_attribute_t *attribute;
    const char *name = text_of_length("", length);
    open_writer();
    TRY(read_back(weir_set_text(writer, NULL, name, "text"), "a.weir"));
    REQUIRE_OK(weir_find_attribute(reader, NULL, name, &attribute));
    return weir_reader_close(reader);
}

static weir_status_t dimension_name(uint64_t length)
{
    const char *name = text_of_length("", length);
    open_writer();
    REQUIRE_OK(weir_write(writer, "v", WEIR_U8, &(weir_box_t){1, {1}, {0}, {1}}, ""));
    TRY(read_back(weir_set_dimensions(writer, "v", 1, &name), "a.weir"));
    REQUIRE_TEXT(weir_current_step(reader)->variables[0]->dimensions[0], name);
    return weir_reader_close(reader);
}

static weir_status_t attribute_value(uint64_t size)
{
    weir_attribute_t attribute = {"a", WEIR_U8, true, size, zeros(size)};
    open_writer();
    TRY(read_back(weir_set_attribute(writer, NULL, &attribute), "a.weir"));
    REQUIRE_EQUAL(weir_current_step(reader)->attributes[0]->count, size);
    return weir_reader_close(reader);
}

static weir_status_t mesh_name(uint64_t length)
{
    const char *name = text_of_length("", length);
    weir_mesh_t mesh = {.size = sizeof mesh};
    open_writer();
    TRY(read_back(weir_set_mesh(writer, WEIR_MESH(name, WEIR_UNIFORM, .points = {2})), "a.weir"));
    REQUIRE_OK(weir_get_mesh(weir_current_step(reader), 0, &mesh));
    REQUIRE_TEXT(mesh.name, name);
    return weir_reader_close(reader);
}

static void require_element(uint64_t index, char expected)
{
    char element;
    REQUIRE_OK(weir_read(reader, "v", WEIR_U8, &(weir_box_t){1, {0}, {index}, {1}}, &element, 1));
    REQUIRE_EQUAL(element, expected);
}

static weir_status_t variable_size(uint64_t size)
{
    weir_box_t last = {1, {size}, {size - 1}, {1}};
    open_writer();
    TRY(read_back(weir_write(writer, "v", WEIR_U8, &last, "z"), "a.weir"));
    require_element(size - 1, 'z');
    return weir_reader_close(reader);
}

static weir_status_t blocks(uint64_t count)
{
    weir_status_t status = WEIR_OK;
    open_writer();
    for (uint64_t i = 0; i < count && status == WEIR_OK; i++)
        status = weir_write(writer, "v", WEIR_U8, &(weir_box_t){1, {count}, {i}, {1}},
                            i + 1 < count ? "a" : "z");
    TRY(read_back(status, "a.weir"));
    require_element(count - 1, 'z');
    return weir_reader_close(reader);
}

static weir_status_t write_to(const char *path, const char *options)
{
    enum { SIZE = 1 << 18 };
    static char elements[SIZE];
    elements[SIZE - 1] = 'z';
    char *location;
    REQUIRE(asprintf(&location, "%s?%s", path, options) > 0);
    weir_status_t status = weir_writer_open(&writer, location, NULL);
    free(location);
    TRY(status);
    TRY(read_back(weir_write(writer, "v", WEIR_U8, &(weir_box_t){1, {SIZE}, {0}, {SIZE}}, elements),
                  path));
    require_element(SIZE - 1, 'z');
    return weir_reader_close(reader);
}

static weir_status_t write_with(const char *key, uint64_t value)
{
    char options[64];
    snprintf(options, sizeof options, "%s=%" PRIu64, key, value);
    return write_to("a.weir", options);
}

static weir_status_t tile(uint64_t elements)
{
    return write_with("tile", elements);
}

static weir_status_t threads(uint64_t count)
{
    return write_with("codec=lz4&threads", count);
}

/* On a mock of Lustre, which notes the layout that it is given. */
static weir_status_t write_striped(uint64_t count, uint64_t size)
{
    char options[64], ending[32];
    snprintf(options, sizeof options, "stripe_count=%" PRIu64 "&stripe_size=%" PRIu64, count, size);
    setenv("PRETENDED_LUSTRE", "layouts", 1);
    weir_status_t status = write_to("a.weir", options);
    unsetenv("PRETENDED_LUSTRE");
    TRY(status);
    snprintf(ending, sizeof ending, "%08x%04xffff\n", bswap_32((uint32_t)size),
             bswap_16((uint16_t)count));
    char *layouts = read_whole_file("layouts", NULL);
    REQUIRE(strstr(layouts, ending));
    free(layouts);
    return WEIR_OK;
}

static weir_status_t stripe_count(uint64_t count)
{
    return write_striped(count, MIB);
}

static weir_status_t stripe_size(uint64_t size)
{
    return write_striped(1, size);
}

/* One step of two variables, which take `size` bytes together. */
static weir_status_t commit_halves(const char *location, uint64_t size, const void *data)
{
    uint64_t first = size / 128 * 64;
    REQUIRE_OK(weir_writer_open(&writer, location, NULL));
    REQUIRE_OK(weir_write(writer, "a", WEIR_U8, &(weir_box_t){1, .count = {first}}, data));
    weir_status_t status =
        weir_write(writer, "b", WEIR_U8, &(weir_box_t){1, .count = {size - first}}, data);
    if (status != WEIR_OK) {
        weir_writer_abort(writer);
        return status;
    }
    REQUIRE_OK(weir_commit(writer));
    return weir_writer_close(writer);
}

/* No memory holds so much, but `null:` does not look at the elements. */
static weir_status_t share_of_a_step(uint64_t size)
{
    return commit_halves("null:", size, "");
}

static weir_status_t background_step(uint64_t size)
{
    return commit_halves("a.weir?async=on&budget=1MiB", size, zeros(size));
}

static weir_status_t blocking_step(uint64_t size)
{
    return commit_halves("stream:s?readers=0&full=block&budget=1MiB", size, zeros(size));
}

static weir_status_t dropping_step(uint64_t size)
{
    return commit_halves("stream:s?readers=0&full=drop&budget=1MiB", size, zeros(size));
}

static weir_status_t group_name(uint64_t length)
{
    return write_to("a.bp", text_of_length("group=", strlen("group=") + length));
}

static weir_status_t break_points(uint64_t count)
{
    static char options[1 << 19];
    char *end = stpcpy(options, "breaks=v:0");
    for (uint64_t i = 1; i < count; i++)
        end += sprintf(end, ";%" PRIu64, i);
    return write_to("a.bp", options);
}

static weir_status_t bins(uint64_t count)
{
    static uint64_t counts[WEIR_MAX_BINS];
    double value = (double)count - 0.5;
    TRY(weir_histogram_of(WEIR_F64, &value, 1, NULL,
                          WEIR_BINS(.max = (double)count, .count = count), counts, NULL));
    REQUIRE_EQUAL(counts[count - 1], 1);
    return WEIR_OK;
}

static weir_status_t description_of_a_step(uint64_t mebibytes)
{
    char name[32];
    weir_attribute_t attribute = {name, WEIR_U8, true, MIB, zeros(MIB)};
    REQUIRE_OK(weir_writer_open(&writer, "stream:s?readers=0", NULL));
    for (uint64_t i = 0; i < mebibytes; i++) {
        snprintf(name, sizeof name, "a%" PRIu64, i);
        REQUIRE_OK(weir_set_attribute(writer, NULL, &attribute));
    }
    weir_status_t status = weir_commit(writer);
    weir_writer_abort(writer);
    return status;
}

const limit_t array_limits[] = {
    {"name of an attribute", attribute_name, 4096, .words = "4096 bytes"},
    {"name of a dimension", dimension_name, 4096, .words = "4096 bytes"},
    {"name of a mesh", mesh_name, 200, .words = "200 bytes"},
    {"size of a variable", variable_size, 1ULL << 62, .words = "4 EiB"},
    {"smallest tile", tile, 64, 63, .words = "64 elements"},
    {"largest tile", tile, 64 * KIB, .words = "64 KiB"},
    {"threads", threads, 32, .words = "1 to 32"},
    {"stripe_count on a mock Lustre", stripe_count, 2000, .words = "at most 2000"},
    {"stripe_size on a mock Lustre", stripe_size, GIB, GIB + 64 * KIB, .words = "up to 1GiB"},
    {"a rank's share of a step", share_of_a_step, 1ULL << 62, .words = "4 EiB in a step"},
    {"a step in the background", background_step, MIB, .words = "budget is 1 MiB"},
    {"a step under full=block", blocking_step, MIB, .words = "budget is 1 MiB"},
    {"a step under full=drop", dropping_step, MIB, .words = "budget is 1 MiB"},
    {"name of a BP group", group_name, 4096, .words = "4096 bytes"},
    {"break points in BP", break_points, 65536, .words = "up to 65536"},
    {"bins of a histogram", bins, 1 << 20, .words = "1048576 bins"},
    {0},
};

const limit_t costly_array_limits[] = {
    {"value of an attribute", attribute_value, 64 * MIB, .words = "64 MiB"},
    {"blocks of a step", blocks, 1 << 24, .words = "16777216 blocks", .space = 16 * GIB},
    {"description of a stream's step", description_of_a_step, 1023, .words = "1 GiB",
     .space = 16 * GIB},
    {0},
};
