/* Every operation, on a local pool and on served ones, against a naive model where there is one. */
#include <dlfcn.h>

#include "values.h"

static const size_t SIZES[] = {0, 1, 64, 1000, 8192, 8193, 32768, 32769, 300001};

static weir_pool_t *open_local(void)
{
    weir_pool_t *pool;
    REQUIRE_OK(weir_pool_open(&pool, NULL, NULL));
    void *address = dlsym(dlopen(PROBE_PLUGIN, RTLD_NOW), "weir_operator_plugin");
    weir_operator_plugin_fn *list;
    memcpy((void *)&list, (const void *)&address, sizeof address);
    for (const weir_operator_t *each = list(); each->name; each++)
        REQUIRE_OK(weir_pool_register(pool, each->name, each->run, NULL));
    return pool;
}

/* ---- The model ---- */

enum { ROWS = 5, COLUMNS = 5 };

static const char *const ROW_NAMES[ROWS] = {"a", "ab", "abc", "b", "c"};
static const char *const COLUMN_NAMES[COLUMNS] = {"", "x", "xy", "y", "z"};

typedef struct modelled {
    bool present;
    size_t size;
    uint64_t seed;
} modelled_t;

static size_t count_present(const modelled_t *row)
{
    size_t count = 0;
    for (int i = 0; i < COLUMNS; i++)
        count += row[i].present;
    return count;
}

static weir_range_t random_range(uint64_t *random, const char *const *names)
{
    const char *prefix = names[random_below(random, 5)];
    const char *after = names[random_below(random, 5)];
    return (weir_range_t){{prefix, random_below(random, 2) * strlen(prefix)},
                          {random_below(random, 2) ? after : NULL, strlen(after)},
                          random_below(random, 4)};
}

static bool is_in_range(const weir_range_t *range, const char *name, size_t taken)
{
    return strncmp(name, range->prefix.data, range->prefix.size) == 0 &&
           (!range->after.data || strcmp(name, range->after.data) > 0) &&
           (range->limit == 0 || taken < range->limit);
}

static void check_row(weir_pool_t *pool, weir_key_t key, const modelled_t *row, uint64_t *random)
{
    weir_range_t range = random_range(random, COLUMN_NAMES);
    bool with_values = random_below(random, 2);
    weir_cells_t *cells;
    REQUIRE_OK((with_values ? weir_get_row : weir_list_columns)(pool, key, &range, &cells));
    size_t taken = 0;
    for (int i = 0; i < COLUMNS; i++) {
        if (!row[i].present || !is_in_range(&range, COLUMN_NAMES[i], taken))
            continue;
        REQUIRE(taken < cells->count);
        const weir_cell_t *cell = &cells->items[taken++];
        REQUIRE_TEXT(cell->name.data, COLUMN_NAMES[i]);
        REQUIRE_EQUAL(cell->size, row[i].size);
        REQUIRE(with_values ? has_pattern(cell->data, cell->size, row[i].seed) : !cell->data);
    }
    REQUIRE_EQUAL(cells->count, taken);
    weir_cells_free(cells);
}

static void check_rows(weir_pool_t *pool, modelled_t model[ROWS][COLUMNS], uint64_t *random)
{
    weir_range_t range = random_range(random, ROW_NAMES);
    weir_cells_t *cells;
    REQUIRE_OK(weir_list_rows(pool, &range, &cells));
    size_t taken = 0;
    for (int i = 0; i < ROWS; i++) {
        if (count_present(model[i]) == 0 || !is_in_range(&range, ROW_NAMES[i], taken))
            continue;
        REQUIRE(taken < cells->count);
        REQUIRE_TEXT(cells->items[taken].name.data, ROW_NAMES[i]);
        REQUIRE_EQUAL(cells->items[taken++].size, count_present(model[i]));
    }
    REQUIRE_EQUAL(cells->count, taken);
    weir_cells_free(cells);
}

static void check_key(weir_pool_t *pool, weir_key_t key, const modelled_t *row,
                      const modelled_t *cell)
{
    weir_status_t expected = cell->present ? WEIR_OK : WEIR_NOT_FOUND;
    weir_key_info_t info;
    REQUIRE_STATUS(weir_key_info(pool, key, 0, &info), expected);
    REQUIRE_EQUAL(info.columns, count_present(row));
    REQUIRE_EQUAL(info.seat, primary_of(pool, key));
    weir_value_t *value;
    REQUIRE_STATUS(weir_get_value(pool, key, 0, &value), expected);
    if (!cell->present)
        return;
    REQUIRE_EQUAL(info.size, cell->size);
    REQUIRE_EQUAL(weir_value_size(value), cell->size);
    REQUIRE(has_pattern(weir_value_data(value), cell->size, cell->seed));
    weir_value_release(value);
    require_pattern(pool, key, cell->size, cell->seed);
}

static void put_somehow(weir_pool_t *pool, weir_key_t key, modelled_t *cell, uint64_t *random)
{
    modelled_t next = {true, SIZES[random_below(random, COUNT_OF(SIZES))], random_next(random)};
    weir_value_t *value;
    void *data;
    REQUIRE_OK(weir_value_reserve(pool, key, next.size, &value, &data));
    fill_pattern(data, next.size, next.seed);
    uint64_t way = random_below(random, 3);
    bool refused = way == 2 && cell->present;
    REQUIRE_STATUS(way == 0   ? weir_put_value(pool, key, value)
                   : way == 1 ? weir_put(pool, key, data, next.size)
                              : weir_put_if_absent(pool, key, data, next.size),
                   refused ? WEIR_BUSY : WEIR_OK);
    weir_value_release(value);
    if (!refused)
        *cell = next;
}

static void follow_the_model(weir_pool_t *pool)
{
    modelled_t model[ROWS][COLUMNS] = {0};
    uint64_t random = 7;
    for (int step = 0; step < 500; step++) {
        size_t r = random_below(&random, ROWS);
        size_t c = random_below(&random, COLUMNS);
        weir_key_t key = weir_key(ROW_NAMES[r], COLUMN_NAMES[c]);
        uint64_t choice = random_below(&random, 20);
        if (choice < 9) {
            put_somehow(pool, key, &model[r][c], &random);
        } else if (choice < 11) {
            REQUIRE_STATUS(weir_drop(pool, key), model[r][c].present ? WEIR_OK : WEIR_NOT_FOUND);
            model[r][c].present = false;
        } else if (choice < 12) {
            REQUIRE_STATUS(weir_drop_row(pool, key),
                           count_present(model[r]) ? WEIR_OK : WEIR_NOT_FOUND);
            memset(model[r], 0, sizeof model[r]);
        } else if (choice < 13) {
            REQUIRE_ERROR(weir_operate(pool, "wreck", key, NULL, 0, 0, NULL), WEIR_INVALID,
                          "wrecked, leaving 1");
        } else if (choice < 16) {
            check_key(pool, key, model[r], &model[r][c]);
        } else if (choice < 19) {
            check_row(pool, key, model[r], &random);
        } else {
            check_rows(pool, model, &random);
        }
    }
}

/* ---- Waiting ---- */

static void gets_wait_for_their_keys(weir_pool_t *pool)
{
    weir_key_t key = weir_key("awaited", "column");
    char text[8];
    size_t size;
    REQUIRE_ERROR(weir_get(pool, key, text, sizeof text, &size), WEIR_NOT_FOUND, "'awaited'");
    REQUIRE_ERROR(weir_get_wait(pool, key, 0.02, text, sizeof text, &size), WEIR_TIMEOUT, "0.02 s");
    weir_request_t *requests[2];
    weir_key_info_t info;
    REQUIRE_OK(weir_get_start(pool, key, WEIR_FOREVER, text, sizeof text, &size, NULL, requests));
    REQUIRE_OK(weir_key_info_start(pool, key, 100, &info, NULL, requests + 1));
    REQUIRE_OK(weir_put(pool, weir_key("awaited", "other"), "no", 3));
    REQUIRE(!weir_request_done(requests[0]) && !weir_request_done(requests[1]));
    REQUIRE_OK(weir_put(pool, key, "yes", 4));
    REQUIRE_OK(weir_request_wait_all(requests, 2, 60));
    REQUIRE_TEXT(text, "yes");
    REQUIRE_EQUAL(info.size, 4);
    weir_request_free(requests[0]);
    weir_request_free(requests[1]);
    REQUIRE_STATUS(weir_get(pool, key, text, 2, &size), WEIR_FULL);
    REQUIRE_EQUAL(size, 4);
}

static void operators_run_and_park(weir_pool_t *pool)
{
    weir_key_t queue = weir_key("queue", NULL);
    REQUIRE_ERROR(weir_operate(pool, "absent", queue, NULL, 0, 0, NULL), WEIR_UNSUPPORTED,
                  "absent");
    REQUIRE_STATUS(weir_operate(pool, "take", queue, NULL, 0, 0.01, NULL), WEIR_TIMEOUT);
    weir_request_t *takers[3];
    weir_value_t *taken[3];
    for (int i = 0; i < 3; i++)
        REQUIRE_OK(weir_operate_start(pool, "take", queue, NULL, 0, WEIR_FOREVER, &taken[i], NULL,
                                      &takers[i]));
    weir_request_free(takers[0]);
    for (int i = 1; i < 3; i++) {
        REQUIRE_OK(put_pattern(pool, weir_key("queue", "item"), 50000, (uint64_t)i));
        REQUIRE_OK(weir_request_wait(takers[i], 60));
        REQUIRE(has_pattern(weir_value_data(taken[i]), 50000, (uint64_t)i));
        weir_value_release(taken[i]);
        weir_request_free(takers[i]);
    }

    static char large[100000];
    fill_pattern(large, sizeof large, 2);
    weir_key_t key = weir_key("shifted", "c");
    REQUIRE_STATUS(weir_operate(pool, "shift", key, large, sizeof large, 0, NULL), WEIR_NOT_FOUND);
    REQUIRE_OK(put_pattern(pool, key, 20000, 1));
    REQUIRE_OK(weir_operate(pool, "shift", key, large, sizeof large, 0, NULL));
    require_pattern(pool, weir_key("shifted", "moved"), 20000, 1);
    require_pattern(pool, key, sizeof large, 2);
    for (uint64_t i = 1; i < 4; i++)
        REQUIRE_EQUAL(operate_for_number(pool, "count", weir_key("counter", NULL)), i);
}

/* ---- Order ---- */

static void a_rows_operations_keep_their_order(weir_pool_t *pool)
{
    enum { ROUNDS = 40, LARGE = 70000 };
    static char put[ROUNDS][LARGE];
    static char got[ROUNDS][LARGE];
    weir_request_t *requests[2 * ROUNDS];
    size_t sizes[ROUNDS];
    weir_key_t key = weir_key("ordered", NULL);
    for (size_t i = 0; i < ROUNDS; i++) {
        fill_pattern(put[i], LARGE, i);
        REQUIRE_OK(weir_put_start(pool, key, put[i], i % 3 ? 9 : LARGE, 0, NULL, &requests[2 * i]));
        REQUIRE_OK(
            weir_get_start(pool, key, 0, got[i], LARGE, &sizes[i], NULL, &requests[2 * i + 1]));
    }
    REQUIRE_OK(weir_request_wait_all(requests, 2 * ROUNDS, 60));
    for (size_t i = 0; i < ROUNDS; i++) {
        REQUIRE_EQUAL(sizes[i], i % 3 ? 9 : LARGE);
        REQUIRE(has_pattern(got[i], sizes[i], i));
        weir_request_free(requests[2 * i]);
        weir_request_free(requests[2 * i + 1]);
    }
}

static void note_change(const weir_change_t *change, void *log)
{
    size_t used = strlen(log);
    snprintf((char *)log + used, 200 - used, "%c%.*s=%.*s ", " SPD"[change->kind],
             (int)change -> key.column.size, (const char *)change->key.column.data,
             change->data ? (int)change->size : 0, change->data ? (const char *)change->data : "");
}

static void subscribers_hear_each_change(weir_pool_t *pool)
{
    char log[200] = "";
    weir_request_t *subscription;
    REQUIRE_OK(weir_subscribe(pool, weir_key("news", NULL), note_change, log, NULL, &subscription));
    REQUIRE_OK(weir_put(pool, weir_key("news", "a"), "1", 1));
    REQUIRE_OK(weir_put(pool, weir_key("olds", "a"), "2", 1));
    REQUIRE_OK(put_pattern(pool, weir_key("news", "b"), 9000, 0));
    REQUIRE_OK(weir_drop_row(pool, weir_key("news", NULL)));
    REQUIRE(!weir_request_done(subscription));
    weir_request_free(subscription);
    REQUIRE_OK(weir_put(pool, weir_key("news", "c"), "3", 1));
    REQUIRE_TEXT(log, "S= Pa=1 Pb= Da= Db= ");
}

static void exercise(weir_pool_t *pool)
{
    follow_the_model(pool);
    gets_wait_for_their_keys(pool);
    operators_run_and_park(pool);
    a_rows_operations_keep_their_order(pool);
    subscribers_hear_each_change(pool);
    put_numbered(pool, 5000, 64);
    require_numbered(pool, 5000, 64);
    weir_pool_close(pool);
}

static void exercise_servers(int count, const char *flags, const weir_pool_options_t *options)
{
    child_t servers[3];
    servers_start(servers, count, flags);
    exercise(test_pool(options));
    while (count-- > 0)
        server_terminate(&servers[count]);
}

static void on_a_local_pool(void **state)
{
    (void)state;
    exercise(open_local());
}

static void on_one_server(void **state)
{
    (void)state;
    exercise_servers(1, WITH_PROBES, NULL);
}

static void over_tcp_with_a_cache(void **state)
{
    (void)state;
    exercise_servers(2, WITH_PROBES, POOL_OPTIONS(.transport = "tcp", .cache = 1 << 20));
}

static void with_two_replicas_in_a_bucket(void **state)
{
    (void)state;
    exercise_servers(3, WITH_PROBES " --replicas 2", POOL_OPTIONS(.bucket = "ab"));
}

static void on_a_broadcast_pool_at_a_seat(void **state)
{
    (void)state;
    exercise_servers(3, WITH_PROBES " --replicas all",
                     POOL_OPTIONS(.seats = (int[]){1}, .seat_count = 1));
}

static void a_formatted_key_is_the_one_spelt_out(void **state)
{
    (void)state;
    weir_pool_t *pool = open_local();
    weir_key_room_t room;
    char got;
    size_t size;
    REQUIRE_OK(weir_put(pool, weir_key_format(&room, "%s-%03d|%d|x", "a|b", 7, 93), "1", 1));
    REQUIRE_OK(weir_get(pool, weir_key("a|b-007", "93|x"), &got, 1, &size));
    REQUIRE_OK(weir_put(pool, weir_key_format(&room, "row %.1f", 0.5), "2", 1));
    REQUIRE_OK(weir_get(pool, weir_key("row 0.5", NULL), &got, 1, &size));
    REQUIRE_OK(weir_put(pool, weir_key_format(&room, "%2$s|%1$.1f", 0.5, "later"), "2", 1));
    REQUIRE_OK(weir_get(pool, weir_key("later", "0.5"), &got, 1, &size));

    const int most = WEIR_KEY_MAX;
    REQUIRE_OK(weir_put(pool, weir_key_format(&room, "%*d|%*d", most, 1, most, 2), "3", 1));
    const int widths[][2] = {
        {most + 1, 1}, {1, most + 1}, {most, most + 1}, {9 * most, 1}, {1, 9 * most}};
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        weir_key_t key = weir_key_format(&room, "%*d|%*d", widths[i][0], 1, widths[i][1], 2);
        REQUIRE_ERROR(weir_put(pool, key, "4", 1), WEIR_INVALID,
                      widths[i][0] > most ? "row has" : "column has");
    }
    weir_pool_close(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_formatted_key_is_the_one_spelt_out),
        TEST(on_a_local_pool),
        TEST(on_one_server),
        TEST(over_tcp_with_a_cache),
        TEST(with_two_replicas_in_a_bucket),
        TEST(on_a_broadcast_pool_at_a_seat),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
