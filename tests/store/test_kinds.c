/* The kinds of pool and of handle. */
#include "values.h"

#define AT_SEATS(...)                                                                              \
    POOL_OPTIONS(.seats = (int[]){__VA_ARGS__},                                                    \
                 .seat_count = sizeof((int[]){__VA_ARGS__}) / sizeof(int))

static void require_absent(weir_pool_t *pool, weir_key_t key)
{
    REQUIRE_STATUS(weir_get(pool, key, NULL, 0, NULL), WEIR_NOT_FOUND);
}

static size_t count_rows(weir_pool_t *pool)
{
    weir_cells_t *rows;
    REQUIRE_OK(weir_list_rows(pool, NULL, &rows));
    size_t count = rows->count;
    weir_cells_free(rows);
    return count;
}

static void buckets_keep_keys_apart(void **state)
{
    (void)state;
    server_start(" ");
    weir_pool_t *pools[] = {test_pool(NULL), test_pool(POOL_OPTIONS(.bucket = "a")),
                            test_pool(POOL_OPTIONS(.bucket = "ab"))};
    const char *rows[] = {"abc", "bc", "c"};
    for (size_t i = 0; i < 3; i++) {
        REQUIRE_OK(put_pattern(pools[i], weir_key(rows[i], NULL), 10, i));
        REQUIRE_OK(put_pattern(pools[i], weir_key("same", "key"), 10, i));
    }
    for (size_t i = 0; i < 3; i++) {
        require_pattern(pools[i], weir_key(rows[i], NULL), 10, i);
        require_pattern(pools[i], weir_key("same", "key"), 10, i);
        REQUIRE_EQUAL(count_rows(pools[i]), 2);
        weir_pool_close(pools[i]);
    }
}

static void peers_and_multicast_go_to_their_seats(void **state)
{
    (void)state;
    child_t servers[3];
    servers_start(servers, 3, "");
    weir_pool_t *hashed = test_pool(NULL);
    weir_pool_t *both = test_pool(AT_SEATS(2, 0));
    weir_pool_t *peers[] = {test_pool(AT_SEATS(0)), test_pool(AT_SEATS(1)), test_pool(AT_SEATS(2))};
    put_numbered(both, 20, 40000);
    for (int seat = 0; seat < 3; seat++) {
        REQUIRE_EQUAL(member_at(hashed, seat).values, seat == 1 ? 0 : 20);
        REQUIRE_EQUAL(count_rows(peers[seat]), seat == 1 ? 0 : 20);
    }
    require_numbered(peers[0], 20, 40000);
    require_absent(hashed, numbered(1));
    REQUIRE_STATUS(weir_put_if_absent(both, numbered(1), "x", 1), WEIR_BUSY);
    REQUIRE_OK(weir_drop(peers[2], numbered(1)));
    REQUIRE_OK(weir_drop(both, numbered(1)));
    require_absent(peers[0], numbered(1));
    REQUIRE_STATUS(weir_drop(both, numbered(1)), WEIR_NOT_FOUND);

    /* Another member keeps an empty seat's rows for whoever takes it next. */
    server_terminate(&servers[2]);
    require_pattern(peers[2], numbered(2), 40000, 2);
    server_start("--seat 2");
    await_members(hashed, 3);
    REQUIRE_EQUAL(member_at(hashed, 2).values, 19);
    for (int seat = 0; seat < 3; seat++)
        weir_pool_close(peers[seat]);
    weir_pool_close(both);
    weir_pool_close(hashed);
}

static int by_last_digit(weir_bytes_t row, void *seats)
{
    return (((const char *)row.data)[row.size - 1] - '0') % *(int *)seats;
}

static void the_user_places_rows(void **state)
{
    (void)state;
    child_t servers[2];
    servers_start(servers, 2, "");
    int seats = 2;
    weir_pool_t *pool = test_pool(POOL_OPTIONS(.place = by_last_digit, .place_context = &seats));
    for (uint64_t i = 0; i < 10; i++) {
        weir_key_info_t info;
        REQUIRE_OK(put_pattern(pool, numbered(i), 8, i));
        REQUIRE_OK(weir_key_info(pool, numbered(i), 0, &info));
        REQUIRE_EQUAL(info.seat, i % 2);
        REQUIRE_EQUAL(primary_of(pool, numbered(i)), i % 2);
    }
    seats = 100;
    REQUIRE_ERROR(weir_put(pool, weir_key("!", NULL), "", 0), WEIR_INVALID, "no seat -15");
    weir_pool_close(pool);
}

static void a_broadcast_pool_answers_on_the_callers_node(void **state)
{
    (void)state;
    child_t servers[3];
    servers_start(servers, 3, "--replicas all");
    weir_pool_t *writer = test_pool(NULL);
    put_numbered(writer, 60, 100);
    for (int seat = 0; seat < 3; seat++) {
        weir_member_t member = member_at(writer, seat);
        REQUIRE_EQUAL(member.values + member.replica_values, 60);
    }
    weir_pool_t *reader = test_pool(NULL);
    for (uint64_t i = 0; i < 60; i++)
        require_pattern(reader, numbered(i), 100, i);
    REQUIRE_EQUAL(pool_totals(writer).clients, 3 + 1);
    weir_pool_close(reader);
    weir_pool_close(writer);
}

static void references_stay_with_their_producer(void **state)
{
    (void)state;
    enum { SIZE = 3 << 20 };
    server_start("--memory 1MiB");
    weir_pool_t *producer = test_pool(POOL_OPTIONS(.reference = true, .memory = 8 << 20));
    weir_pool_t *near = test_pool(NULL);
    weir_pool_t *far = test_pool(POOL_OPTIONS(.transport = "tcp", .bucket = ""));
    weir_key_t key = weir_key("field", "0");
    /* The producer's budget holds only two, so each replaced one must be let go. */
    for (uint64_t round = 0; round < 4; round++) {
        REQUIRE_OK(put_pattern(producer, key, SIZE, round));
        REQUIRE_STATUS(weir_put_if_absent(producer, key, "x", 1), WEIR_BUSY);
        require_pattern(round % 2 ? near : far, key, SIZE, round);
    }
    require_pattern(producer, key, SIZE, 3);
    weir_key_info_t info;
    REQUIRE_OK(weir_key_info(near, key, 0, &info));
    REQUIRE(info.reference && info.size == SIZE);

    weir_value_t *value;
    REQUIRE_OK(weir_get_value(near, key, 0, &value));
    weir_pool_close(producer);
    REQUIRE(has_pattern(weir_value_data(value), SIZE, 3));
    weir_value_release(value);
    REQUIRE_ERROR(weir_get_value(near, key, 0, &value), WEIR_PEER_LOST, "producer");
    weir_pool_close(near);
    weir_pool_close(far);
}

static void produce_and_stay(void *unused)
{
    (void)unused;
    weir_pool_t *producer = test_pool(POOL_OPTIONS(.reference = true));
    REQUIRE_OK(put_pattern(producer, weir_key("field", NULL), 100, 1));
    tell_parent("put");
    parent_line();
}

static void a_get_finds_what_replaced_a_lost_reference(void **state)
{
    (void)state;
    server_start(" ");
    child_t producer = spawn(produce_and_stay, NULL);
    wait_for_line(&producer, "put");
    signal_child(&producer, SIGSTOP);
    weir_pool_t *pool = test_pool(NULL);
    weir_value_t *value;
    weir_request_t *get;
    REQUIRE_OK(weir_get_value_start(pool, weir_key("field", NULL), 0, &value, NULL, &get));
    REQUIRE_OK(put_pattern(pool, weir_key("field", NULL), 100, 2));
    REQUIRE(!weir_request_done(get));
    signal_child(&producer, SIGKILL);
    REQUIRE_OK(weir_request_wait(get, WEIR_FOREVER));
    REQUIRE(has_pattern(weir_value_data(value), 100, 2));
    weir_request_free(get);
    weir_value_release(value);
    weir_pool_close(pool);
}

static void the_cache_answers_first_and_is_bounded(void **state)
{
    (void)state;
    server_start(" ");
    weir_pool_t *other = test_pool(NULL);
    weir_pool_t *pool = test_pool(POOL_OPTIONS(.cache = 250000));
    put_numbered(other, 3, 100000);
    for (uint64_t i = 0; i < 3; i++) {
        require_pattern(pool, numbered(i), 100000, i);
        REQUIRE_OK(weir_drop(other, numbered(i)));
    }
    require_absent(pool, numbered(0));
    require_pattern(pool, numbered(1), 100000, 1);
    require_pattern(pool, numbered(2), 100000, 2);
    REQUIRE_OK(put_pattern(pool, numbered(1), 5, 9));
    require_pattern(pool, numbered(1), 5, 9);
    REQUIRE_STATUS(weir_drop_row(pool, numbered(2)), WEIR_NOT_FOUND);
    require_absent(pool, numbered(2));
    weir_pool_close(pool);
    weir_pool_close(other);
}

static void servers_in_a_program_share_overlapping_pools(void **state)
{
    (void)state;
    weir_server_t *servers[2];
    weir_serve_options_t twice = WEIR_SERVE_OPTIONS_INIT;
    twice.replicas = 2;
    for (int i = 0; i < 2; i++) {
        REQUIRE_OK(weir_server_open(&servers[i], NULL));
        REQUIRE_OK(weir_server_join(servers[i], TEST_POOL, &twice));
    }
    REQUIRE_OK(weir_server_join(servers[1], "/other", NULL));
    REQUIRE_ERROR(weir_server_join(servers[1], "//other/", NULL), WEIR_BUSY, "already");
    REQUIRE_ERROR(weir_server_join(servers[0], "/other", &twice), WEIR_INVALID, "1 replica");
    weir_serve_options_t first_seat = WEIR_SERVE_OPTIONS_INIT;
    first_seat.seat = 0;
    REQUIRE_ERROR(weir_server_join(servers[0], "/other", &first_seat), WEIR_BUSY, "seat 0");

    weir_pool_t *shared = test_pool(NULL);
    weir_pool_t *other;
    REQUIRE_OK(weir_pool_open(&other, "/other", NULL));
    put_numbered(shared, 100, 10);
    put_numbered(other, 7, 20);
    REQUIRE_OK(weir_server_drain(servers[1], TEST_POOL, 60));
    weir_member_t member;
    REQUIRE_STATUS(weir_server_status(servers[1], TEST_POOL, &member), WEIR_NOT_FOUND);
    REQUIRE_OK(weir_server_status(servers[0], TEST_POOL, &member));
    REQUIRE_EQUAL(member.values, 100);
    require_numbered(shared, 100, 10);
    require_numbered(other, 7, 20);

    weir_server_close(servers[1]);
    REQUIRE_STATUS(weir_get(other, numbered(0), NULL, 0, NULL), WEIR_PEER_LOST);
    weir_pool_close(other);
    weir_pool_close(shared);
    weir_server_close(servers[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(buckets_keep_keys_apart),
        TEST(peers_and_multicast_go_to_their_seats),
        TEST(the_user_places_rows),
        TEST(a_broadcast_pool_answers_on_the_callers_node),
        TEST(references_stay_with_their_producer),
        TEST(a_get_finds_what_replaced_a_lost_reference),
        TEST(the_cache_answers_first_and_is_bounded),
        TEST(servers_in_a_program_share_overlapping_pools),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
