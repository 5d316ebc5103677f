/* The limits of a pool, which has one member in this process. */
#include <stdlib.h>
#include <string.h>

#include <weir/array.h>
#include <weir/compute.h>
#include <weir/tuples.h>

#include "limit.h"

static weir_server_t *server;
static weir_pool_t *pool;

static weir_status_t serve(int seat, const char *place)
{
    weir_server_options_t options = WEIR_SERVER_OPTIONS_INIT;
    weir_serve_options_t serving = WEIR_SERVE_OPTIONS_INIT;
    options.memory = 3 * GIB;
    serving.seat = seat;
    serving.persist = place;
    pool = NULL;
    enter_subfolder();
    REQUIRE_OK(weir_server_open(&server, &options));
    TRY(weir_server_join(server, "/p", &serving));
    REQUIRE_OK(weir_pool_open(&pool, "/p", NULL));
    return WEIR_OK;
}

static weir_status_t closed(weir_status_t status)
{
    failure_t failure = {0};
    failure_keep(&failure, status);
    weir_pool_close(pool);
    weir_server_close(server);
    return failure_raise(&failure);
}

static void require_size(weir_value_t *value, uint64_t size)
{
    REQUIRE_EQUAL(weir_value_size(value), size);
    weir_value_release(value);
}

static weir_status_t answer(weir_operation_t *operation, void *size)
{
    return weir_operation_reply(operation, *(uint64_t *)size) ? WEIR_OK : WEIR_FULL;
}

static weir_status_t operate(const char *name, uint64_t size)
{
    weir_value_t *reply;
    REQUIRE_OK(serve(0, NULL));
    TRY(weir_server_register(server, name, answer, &size));
    TRY(weir_operate(pool, name, weir_key("k", NULL), NULL, 0, 0, &reply));
    require_size(reply, size);
    return WEIR_OK;
}

static weir_status_t operator_name(uint64_t length)
{
    return closed(operate(text_of_length("", length), 1));
}

static weir_status_t operator_reply(uint64_t size)
{
    return closed(operate("answer", size));
}

static weir_status_t pass_item(const char *queue, uint64_t size)
{
    weir_work_t work;
    REQUIRE_OK(serve(0, NULL));
    TRY(weir_queue_add(pool, queue, zeros(size), size));
    REQUIRE_OK(weir_queue_take(pool, queue, 0, &work));
    require_size(work.item, size);
    return WEIR_OK;
}

static weir_status_t queue_name(uint64_t length)
{
    return closed(pass_item(text_of_length("", length), 1));
}

static weir_status_t item_size(uint64_t size)
{
    return closed(pass_item("q", size));
}

static weir_status_t pass_tuple(const char *tag, uint64_t size)
{
    weir_value_t *tuple;
    REQUIRE_OK(serve(0, NULL));
    TRY(weir_tuple_put(pool, WEIR_ANY_SEAT, tag, zeros(size), size, 0));
    REQUIRE_OK(weir_tuple_take(pool, WEIR_ANY_SEAT, tag, 0, &tuple));
    require_size(tuple, size);
    return WEIR_OK;
}

static weir_status_t tag(uint64_t length)
{
    return closed(pass_tuple(text_of_length("", length), 1));
}

static weir_status_t tuple_size(uint64_t size)
{
    return closed(pass_tuple("t", size));
}

static weir_status_t form_group(const char *name, uint64_t ranks)
{
    weir_group_t group;
    REQUIRE_OK(serve(0, NULL));
    TRY(weir_group_join(&group, pool, name, 0, (int)ranks, PATIENCE));
    REQUIRE_OK(weir_barrier(group));
    weir_group_leave(group);
    return WEIR_OK;
}

static weir_status_t group_name(uint64_t length)
{
    return closed(form_group(text_of_length("", length), 1));
}

static weir_status_t group_ranks(uint64_t count)
{
    return closed(form_group("g", count));
}

static weir_status_t stage(const char *location)
{
    weir_writer_t *writer;
    weir_reader_t *reader;
    REQUIRE_OK(serve(0, NULL));
    TRY(weir_writer_open(&writer, location, NULL));
    REQUIRE_OK(weir_write(writer, "v", WEIR_U8, NULL, "z"));
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
    char element;
    REQUIRE_OK(weir_reader_open(&reader, location, NULL));
    REQUIRE_OK(weir_next_step(reader, 0));
    REQUIRE_OK(weir_read(reader, "v", WEIR_U8, NULL, &element, 1));
    REQUIRE_EQUAL(element, 'z');
    return weir_reader_close(reader);
}

static weir_status_t array_name(uint64_t length)
{
    return closed(stage(text_of_length("pool:/p/", strlen("pool:/p/") + length)));
}

static weir_status_t put_at(int seat, const char *place)
{
    TRY(serve(seat, place));
    return weir_put(pool, weir_key("k", NULL), "v", 1);
}

static weir_status_t seats(uint64_t count)
{
    return closed(put_at((int)count - 1, NULL));
}

/* Blanks fill it out, since the system's limit on paths would come first. */
static weir_status_t place_url(uint64_t length)
{
    char url[8192] = "saved";
    memset(url + strlen(url), ' ', length - strlen(url));
    return closed(put_at(0, url));
}

static weir_status_t value_size(uint64_t size)
{
    weir_value_t *value;
    void *data;
    REQUIRE_OK(serve(0, NULL));
    return closed(weir_value_reserve(pool, weir_key("k", NULL), size, &value, &data));
}

/* Each column takes a little more than its value. */
static weir_status_t row_answer(uint64_t mebibytes)
{
    enum { SIZE = 8 << 10 };
    const void *value = zeros(SIZE);
    uint64_t count = mebibytes * MIB / SIZE;
    REQUIRE_OK(serve(0, NULL));
    for (uint64_t i = 0; i < count; i++)
        REQUIRE_OK(weir_put(pool, weir_key_bytes("r", 1, &i, sizeof i), value, SIZE));
    weir_cells_t *cells;
    weir_status_t status = weir_get_row(pool, weir_key("r", NULL), NULL, &cells);
    if (status == WEIR_OK) {
        REQUIRE_EQUAL(cells->count, count);
        weir_cells_free(cells);
    }
    return closed(status);
}

#define ROOMY .space = (16 * GIB)

const limit_t store_limits[] = {
    {"name of an operator", operator_name, 255, .words = "255 bytes", ROOMY},
    {"name of a queue", queue_name, 1018, .words = "1018 bytes", ROOMY},
    {"a tag", tag, 1018, .words = "1018 bytes", ROOMY},
    {"name of a group", group_name, 1018, .words = "1018 bytes", ROOMY},
    {"ranks of a group", group_ranks, 0, 65537, .words = "at most 65536", ROOMY},
    {"name of an array in a pool", array_name, 900, .words = "900 bytes", ROOMY},
    {"seats", seats, 1024, .words = "0 to 1023", ROOMY},
    {"a place's URL", place_url, 4095, .words = "4095 bytes", ROOMY},
    {"a value", value_size, 0, 1024 * GIB + 1, .words = "1 TiB", ROOMY},
    {0},
};

const limit_t costly_store_limits[] = {
    {"an operator's reply", operator_reply, GIB, .words = "1 GiB", ROOMY},
    {"an item of a queue", item_size, 1023 * MIB, .words = "1023 MiB", ROOMY},
    {"a tuple", tuple_size, 1023 * MIB, .words = "1023 MiB", ROOMY},
    {"the answer for a row", row_answer, 1020, 1024, .words = "1 GiB", ROOMY},
    {0},
};
