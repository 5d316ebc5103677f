/* The limits of a pool, which has one member in this process. */
#include <ftw.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <weir/array.h>
#include <weir/compute.h>
#include <weir/tuples.h>

#include "limit.h"
#include "store/layout.h"

#define TIB (1024 * GIB)

static weir_server_t *server;
static weir_pool_t *pool;

static weir_status_t serve_as(uint64_t budget, const weir_serve_options_t *serving)
{
    weir_server_options_t options = WEIR_SERVER_OPTIONS_INIT;
    options.memory = budget;
    pool = NULL;
    REQUIRE_OK(weir_server_open(&server, &options));
    TRY(weir_server_join(server, "/p", serving));
    REQUIRE_OK(weir_pool_open(&pool, "/p", NULL));
    return WEIR_OK;
}

static weir_status_t serve_within(uint64_t budget, int seat, const char *place)
{
    weir_serve_options_t serving = WEIR_SERVE_OPTIONS_INIT;
    serving.seat = seat;
    serving.persist = place;
    enter_subfolder();
    return serve_as(budget, &serving);
}

static weir_status_t serve(int seat, const char *place)
{
    return serve_within(3 * GIB, seat, place);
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

static weir_status_t form_group(const char *name)
{
    weir_group_t group;
    REQUIRE_OK(serve(0, NULL));
    TRY(weir_group_join(&group, pool, name, 0, 1, PATIENCE));
    REQUIRE_OK(weir_barrier(group));
    weir_group_leave(group);
    return WEIR_OK;
}

static weir_status_t group_name(uint64_t length)
{
    return closed(form_group(text_of_length("", length)));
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

/* Only the layout by which members agree on their shards. store/full_crowd.c runs so many. */
static weir_status_t simulated_members(uint64_t count)
{
    static applicant_t applicants[WEIR_SEATS + 1];
    static layout_t made, told;
    for (uint64_t i = 0; i < count; i++)
        applicants[i] = (applicant_t){.id = i + 1, .seat = WEIR_ANY_SEAT, .replicas = 2};
    made = (layout_t){.epoch = 1};
    REQUIRE(layout_admit(&made, applicants, count, 1));
    if (layout_find(&made, count) < 0)
        return layout_check_applicant(&made, &applicants[count - 1]);

    weir_buffer_t bytes = {0};
    pool_layout_encode(&made, &bytes);
    REQUIRE_OK(pool_layout_decode(&told, buffer_contents(&bytes)));
    weir_buffer_free(&bytes);
    REQUIRE_EQUAL(told.count, count);
    for (unsigned shard = 0; shard < SHARDS; shard++) {
        uint16_t holders[WEIR_SEATS];
        bool is_orphaned;
        REQUIRE_EQUAL(layout_holders(&told, shard, holders, &is_orphaned), 2);
        REQUIRE(!is_orphaned && holders[0] != holders[1]);
        REQUIRE(shard < HASHED_SHARDS || told.members[holders[0]].seat == shard - HASHED_SHARDS);
    }
    return WEIR_OK;
}

/* Blanks fill it out, since the system's limit on paths would come first. */
static weir_status_t place_url(uint64_t length)
{
    char url[8192] = "saved";
    memset(url + strlen(url), ' ', length - strlen(url));
    return closed(put_at(0, url));
}

/* Only its first and last pages are touched, and so no others take memory. */
static weir_status_t pass_sparse_value(uint64_t budget, uint64_t size)
{
    weir_key_t key = weir_key("k", NULL);
    weir_value_t *value;
    char *data;
    REQUIRE_OK(serve_within(budget, 0, NULL));
    TRY(weir_value_reserve(pool, key, size, &value, (void **)&data));
    data[0] = 'a';
    data[size - 1] = 'z';
    REQUIRE_OK(weir_put_value(pool, key, value));
    weir_value_release(value);
    REQUIRE_OK(weir_get_value(pool, key, 0, &value));
    const char *got = weir_value_data(value);
    REQUIRE(got[0] == 'a' && got[size - 1] == 'z');
    require_size(value, size);
    return weir_drop(pool, key);
}

static weir_status_t value_size(uint64_t size)
{
    return closed(pass_sparse_value(2 * TIB, size));
}

static weir_status_t value_in_a_budget(uint64_t size)
{
    return closed(pass_sparse_value(32 * GIB, size));
}

/* ---- A persisted pool, of whose 32 MiB new data may take 31 ---- */

static weir_status_t put_column(const char *row, uint64_t column, uint64_t size)
{
    return weir_put(pool, weir_key_bytes(row, strlen(row), &column, sizeof column), zeros(size),
                    size);
}

/* Each of the two values pushes the other out. */
static weir_status_t reload_value(uint64_t size)
{
    weir_value_t *value;
    REQUIRE_OK(serve_within(32 * MIB, 0, "saved"));
    TRY(weir_put(pool, weir_key("a", NULL), zeros(size), size));
    REQUIRE_OK(weir_put(pool, weir_key("b", NULL), zeros(size), size));
    REQUIRE_OK(weir_get_value(pool, weir_key("a", NULL), 0, &value));
    require_size(value, size);
    return WEIR_OK;
}

static weir_status_t persisted_value(uint64_t size)
{
    return closed(reload_value(size));
}

static weir_status_t persisted_row(uint64_t mebibytes)
{
    weir_cells_t *cells;
    REQUIRE_OK(serve_within(32 * MIB, 0, "saved"));
    for (uint64_t i = 0; i < 2 * mebibytes; i++)
        REQUIRE_OK(put_column(i < mebibytes ? "old" : "new", i, MIB));
    weir_status_t status = weir_get_row(pool, weir_key("old", NULL), NULL, &cells);
    if (status == WEIR_OK) {
        REQUIRE_EQUAL(cells->count, mebibytes);
        weir_cells_free(cells);
    }
    return closed(status);
}

static uint64_t inodes;

static int count_inode(const char *path, const struct stat *info, int type)
{
    (void)path, (void)info, (void)type;
    inodes++;
    return 0;
}

/* A simulation of a disk of 100 inodes. Five are for the place, the pool's folder, its mark, its
 * batches and the row's shard. Values that are replaced or dropped must give theirs back. */
static weir_status_t values_in_100_inodes(uint64_t count)
{
    REQUIRE_OK(serve_within(32 * MIB, 0, "saved"));
    for (uint64_t i = 0; i < 2 * count; i++)
        REQUIRE_OK(put_column("r", i % count, 1 + i));
    REQUIRE_OK(put_column("r", count, 1));
    REQUIRE_OK(weir_drop(pool, weir_key_bytes("r", 1, &count, sizeof count)));
    REQUIRE_OK(closed(WEIR_OK));
    inodes = 0;
    REQUIRE(ftw("saved", count_inode, 16) == 0);
    return inodes > 100 ? weir_fail(WEIR_FULL, "too many inodes") : WEIR_OK;
}

/* ---- The keys of a persisted pool, whose values are four times its memory ---- */

/* Of 4 MiB, new data may take 3.75. At 30 bytes and its length for each key, that is 17,096. Slabs
 * and indexes that are partly empty take a few hundredths. */
enum { KEY_LENGTH = 200, KEY_BUDGET = 4 << 20, KEYS_THAT_FIT = 16000, KEYS_TOO_MANY = 17500 };

typedef struct numbered {
    uint64_t number;
    char filling[1000];
} numbered_t;

static weir_key_t long_key(uint64_t number)
{
    return weir_key(text_of_length(path_of("%" PRIu64, number).s, KEY_LENGTH), NULL);
}

static void serve_keys(uint64_t budget)
{
    weir_serve_options_t serving = WEIR_SERVE_OPTIONS_INIT;
    serving.persist = "saved";
    serving.write_behind = true;
    REQUIRE_OK(serve_as(budget, &serving));
}

/* Stops at the first that is refused. */
static weir_status_t put_keys(uint64_t count, uint64_t *kept)
{
    for (*kept = 0; *kept < count; ++*kept)
        TRY(weir_put(pool, long_key(*kept), &(numbered_t){.number = *kept}, sizeof(numbered_t)));
    return WEIR_OK;
}

/* Only some values are read, since each load must look for room among all the keys. */
static void require_keys(uint64_t count)
{
    numbered_t value;
    for (uint64_t number = 0; number < count; number++) {
        REQUIRE_OK(weir_key_info(pool, long_key(number), 0, &(weir_key_info_t){0}));
        if (number % 200 == 0 || number + 1 == count) {
            REQUIRE_OK(weir_get(pool, long_key(number), &value, sizeof value, NULL));
            REQUIRE_EQUAL(value.number, number);
        }
    }
    REQUIRE_STATUS(weir_get(pool, long_key(count), NULL, 0, NULL), WEIR_NOT_FOUND);
}

static weir_status_t persisted_keys(uint64_t count)
{
    failure_t refusal = {0};
    uint64_t kept;
    enter_subfolder();
    serve_keys(KEY_BUDGET);
    failure_keep(&refusal, put_keys(count, &kept));
    require_keys(kept);
    return closed(failure_raise(&refusal));
}

static weir_status_t reloaded_keys(uint64_t count)
{
    uint64_t kept;
    enter_subfolder();
    serve_keys(GIB);
    REQUIRE_OK(put_keys(count, &kept));
    REQUIRE_OK(closed(weir_server_drain(server, NULL, PATIENCE)));

    serve_keys(KEY_BUDGET);
    weir_key_info_t info = {0};
    weir_status_t status = weir_key_info(pool, long_key(0), 0, &info);
    REQUIRE_EQUAL(info.size, status == WEIR_OK ? sizeof(numbered_t) : 0);
    if (status == WEIR_OK)
        require_keys(count);
    return closed(status);
}

/* ---- Operations under way, and answers ---- */

typedef struct crowd {
    uint64_t left;
    failure_t failure;
    bool has_started;
} crowd_t;

static weir_status_t await_for_ever(void)
{
    return weir_get_start(pool, weir_key("never", NULL), WEIR_FOREVER, NULL, 0, NULL, NULL, NULL);
}

static void start_crowd(void *context)
{
    crowd_t *crowd = context;
    while (crowd->left-- && failure_keep(&crowd->failure, await_for_ever()) == WEIR_OK)
        continue;
    crowd->has_started = true;
}

static bool has_started(void *crowd)
{
    return ((crowd_t *)crowd)->has_started;
}

static weir_status_t operations_in_a_callback(uint64_t count)
{
    crowd_t crowd = {.left = count};
    weir_timer_t *timer;
    REQUIRE_OK(serve(0, NULL));
    REQUIRE_OK(weir_timer_create(weir_pool_endpoint(pool), start_crowd, &crowd, &timer));
    weir_timer_set(timer, 0);
    REQUIRE_OK(weir_endpoint_wait(weir_pool_endpoint(pool), has_started, &crowd, PATIENCE));
    weir_timer_free(timer);
    return closed(failure_raise(&crowd.failure));
}

static void cancel(void *request)
{
    weir_request_cancel(request);
}

/* The refusal is that the last start returns only once the first has been cancelled. */
static weir_status_t start_operations(bool reference, uint64_t count)
{
    weir_pool_options_t options = WEIR_POOL_OPTIONS_INIT;
    weir_request_t *first;
    weir_timer_t *timer;
    options.reference = reference;
    REQUIRE_OK(serve(0, NULL));
    weir_pool_close(pool);
    REQUIRE_OK(weir_pool_open(&pool, "/p", &options));
    REQUIRE_OK(
        weir_get_start(pool, weir_key("never", NULL), WEIR_FOREVER, NULL, 0, NULL, NULL, &first));
    for (uint64_t i = 2; i < count; i++)
        REQUIRE_OK(await_for_ever());

    weir_endpoint_t *endpoint = weir_pool_endpoint(pool);
    REQUIRE_OK(weir_timer_create(endpoint, cancel, first, &timer));
    weir_endpoint_lock(endpoint);
    weir_timer_set(timer, patience_unless_past());
    REQUIRE_OK(await_for_ever());
    bool has_waited = weir_request_done(first);
    weir_timer_free(timer);
    weir_endpoint_unlock(endpoint);
    weir_request_free(first);
    return closed(has_waited ? weir_fail(WEIR_BUSY, "it waited") : WEIR_OK);
}

static weir_status_t operations(uint64_t count)
{
    return start_operations(false, count);
}

static weir_status_t operations_with_references(uint64_t count)
{
    return start_operations(true, count);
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
    {"name of an array in a pool", array_name, 900, .words = "900 bytes", ROOMY},
    {"seats", seats, 1024, .words = "0 to 1023", ROOMY},
    {"simulated members", simulated_members, 1024, .words = "1024 members"},
    {"a place's URL", place_url, 4095, .words = "4095 bytes", ROOMY},
    {"a sparse value", value_size, TIB, .words = "at most 1 TiB", .space = 5 * TIB},
    {"a sparse value in a budget", value_in_a_budget, 31 * GIB - MIB, 31 * GIB,
     .words = "of its 32 GiB", .space = TIB},
    {0},
};

const limit_t costly_store_limits[] = {
    {"an operator's reply", operator_reply, GIB, .words = "1 GiB", ROOMY},
    {"an item of a queue", item_size, 1023 * MIB, .words = "1023 MiB", ROOMY},
    {"a tuple", tuple_size, 1023 * MIB, .words = "1023 MiB", ROOMY},
    {"operations in a callback", operations_in_a_callback, 65536, .words = "65536 operations",
     ROOMY},
    {"operations", operations, 65536, .words = "waited", ROOMY},
    {"operations with references", operations_with_references, 32768, .words = "waited", ROOMY},
    {"a persisted value", persisted_value, 31 * MIB - 128 * KIB, 31 * MIB, .words = "no room",
     ROOMY},
    {"a persisted row", persisted_row, 30, .words = "at once", ROOMY},
    {"keys of a persisted pool", persisted_keys, KEYS_THAT_FIT, KEYS_TOO_MANY,
     .words = "of its 4 MiB", ROOMY},
    {"keys of a pool that restarts", reloaded_keys, KEYS_THAT_FIT, KEYS_TOO_MANY,
     .words = "keys alone do not fit in its 4 MiB", ROOMY},
    {"inodes of a folder", values_in_100_inodes, 95, .words = "inodes", ROOMY},
    {"the answer for a row", row_answer, 1020, 1024, .words = "1 GiB", ROOMY},
    {0},
};
