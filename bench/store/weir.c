/* A pool with one member. The way is "shm", "tcp", or "in-place", which is on shm. */
#include <weir/store.h>

#include "contender.h"

static const char path[] = "/bench";
static char directory[] = "state-XXXXXX";
static weir_pool_t *pool;
static weir_request_t *requests[DEPTH_MAX];
static size_t sizes[DEPTH_MAX];

static void check(weir_status_t status)
{
    if (status != WEIR_OK)
        errx(1, "%s", weir_last_error());
}

static void prepare(void)
{
    if (!mkdtemp(directory))
        err(1, "mkdtemp");
}

static void serve(void)
{
    weir_server_options_t options = WEIR_SERVER_OPTIONS_INIT;
    options.directory = directory;
    options.thread = false;
    weir_server_t *server;
    check(weir_server_open(&server, &options));
    check(weir_server_join(server, path, NULL));
    weir_server_run(server, WEIR_FOREVER);
}

static void open_pool(void)
{
    weir_pool_options_t options = WEIR_POOL_OPTIONS_INIT;
    options.directory = directory;
    options.transport = way_is("tcp") ? "tcp" : "shm";
    options.wait = 10;
    check(weir_pool_open(&pool, path, &options));
}

static weir_key_t key_of(const item_t *item)
{
    return weir_key_bytes(item->key, KEY_BYTES, NULL, 0);
}

static void finish(size_t count)
{
    check(weir_request_wait_all(requests, count, WEIR_FOREVER));
    for (size_t i = 0; i < count; i++)
        weir_request_free(requests[i]);
}

static void put(const item_t *items, size_t count)
{
    if (count == 1) {
        check(weir_put(pool, key_of(items), items->data, job.bytes));
        return;
    }
    for (size_t i = 0; i < count; i++)
        check(weir_put_start(pool, key_of(&items[i]), items[i].data, job.bytes, 0, NULL,
                             &requests[i]));
    finish(count);
}

static void get(item_t *items, size_t count)
{
    if (count == 1) {
        check(weir_get(pool, key_of(items), items->data, job.bytes, sizes));
    } else {
        for (size_t i = 0; i < count; i++)
            check(weir_get_start(pool, key_of(&items[i]), 0, items[i].data, job.bytes, &sizes[i],
                                 NULL, &requests[i]));
        finish(count);
    }
    for (size_t i = 0; i < count; i++)
        expect(sizes[i], job.bytes);
}

static void put_in_place(const item_t *item)
{
    weir_value_t *value;
    void *data;
    check(weir_value_reserve(pool, key_of(item), job.bytes, &value, &data));
    fill_value(data, item);
    check(weir_put_value(pool, key_of(item), value));
    weir_value_release(value);
}

static void get_in_place(const item_t *item)
{
    weir_value_t *value;
    check(weir_get_value(pool, key_of(item), 0, &value));
    expect(weir_value_size(value), job.bytes);
    verify_value(weir_value_data(value), item);
    weir_value_release(value);
}

const contender_t contender = {prepare, serve, open_pool, put, get, put_in_place, get_in_place};
