/* Reductions of a row, and work queues. */
#include <math.h>
#include <unistd.h>

#include <weir/compute.h>

#include "values.h"

static weir_pool_t *local_pool(void)
{
    weir_pool_t *pool;
    REQUIRE_OK(weir_pool_open(&pool, NULL, NULL));
    return pool;
}

static weir_key_t cell(uint8_t *column)
{
    return weir_key_bytes("row", 3, column, 1);
}

static void random_rows_reduce_as_a_loop_does(void **state)
{
    (void)state;
    weir_pool_t *pool = local_pool();
    for (uint64_t seed = 0; seed < 200; seed++) {
        uint64_t random = seed;
        size_t count = 1 + random_below(&random, 5), all = 0;
        uint8_t columns = (uint8_t)(1 + random_below(&random, 6));
        int16_t values[6 * 4 * 5], sum[5] = {0}, least[5], most[5], got[5];
        for (uint8_t column = 0; column < columns; column++) {
            size_t first = all, length = count * (random_below(&random, 4) + (column == 0));
            for (; all < first + length; all++) {
                int16_t value = values[all] = (int16_t)random_next(&random);
                size_t i = all % count;
                sum[i] = (int16_t)(sum[i] + value);
                least[i] = (int16_t)(all < count || value < least[i] ? value : least[i]);
                most[i] = (int16_t)(all < count || value > most[i] ? value : most[i]);
            }
            REQUIRE_OK(weir_put(pool, cell(&column), values + first, length * sizeof *values));
        }
        const int16_t *expected[] = {[WEIR_SUM] = sum, [WEIR_MIN] = least, [WEIR_MAX] = most};
        for (weir_reduction_t how = WEIR_SUM; how <= WEIR_MAX; how++) {
            REQUIRE_OK(
                weir_reduce_row(pool, cell(&columns), columns, 0, how, WEIR_I16, got, count));
            REQUIRE(memcmp(got, expected[how], count * sizeof *got) == 0);
        }
        weir_value_t *joined;
        REQUIRE_OK(weir_concatenate_row(pool, cell(&columns), 0, 0, &joined));
        REQUIRE_EQUAL(weir_value_size(joined), all * sizeof *values);
        REQUIRE(memcmp(weir_value_data(joined), values, all * sizeof *values) == 0);
        weir_value_release(joined);
        REQUIRE_OK(weir_drop_row(pool, cell(&columns)));
    }
    weir_pool_close(pool);
}

static void odd_values_and_wrong_calls(void **state)
{
    (void)state;
    weir_pool_t *pool = local_pool();
    weir_key_t key = weir_key("row", "a");
    double got[2];
    REQUIRE_ERROR(weir_reduce_row(pool, key, 0, 0, WEIR_SUM, WEIR_F64, got, 1), WEIR_NOT_FOUND,
                  "0 of the 1 columns");
    REQUIRE_OK(weir_put(pool, key, (double[]){NAN, 2, -INFINITY, 5}, 4 * sizeof(double)));
    REQUIRE_OK(weir_reduce_row(pool, key, 0, 0, WEIR_MAX, WEIR_F64, got, 2));
    REQUIRE(got[0] == -INFINITY && got[1] == 5);
    REQUIRE_OK(weir_reduce_row(pool, key, 0, 0, WEIR_SUM, WEIR_C128, got, 1));
    REQUIRE(isnan(got[0]) && got[1] == 7);
    REQUIRE_ERROR(weir_reduce_row(pool, key, 2, 0.01, WEIR_SUM, WEIR_F64, got, 1), WEIR_TIMEOUT,
                  "1 of the 2 columns");
    REQUIRE_ERROR(weir_reduce_row(pool, key, 0, 0, WEIR_SUM, WEIR_I32, got, 3), WEIR_INVALID,
                  "'row', 'a' has 32 bytes");
    REQUIRE_ERROR(weir_reduce_row(pool, key, 0, 0, WEIR_MIN, WEIR_C64, got, 1), WEIR_INVALID,
                  "complex");
    REQUIRE_ERROR(weir_reduce_row(pool, key, 0, 0, WEIR_MIN, WEIR_CHAR, got, 1), WEIR_INVALID,
                  "numbers");
    REQUIRE_ERROR(weir_reduce_row(pool, key, 0, 0, WEIR_MIN, WEIR_F64, got, 0), WEIR_INVALID,
                  "element");
    weir_pool_close(pool);
}

static weir_work_t take_text(weir_pool_t *pool, const char *text, uint64_t returns)
{
    weir_work_t work;
    REQUIRE_OK(weir_queue_take(pool, "jobs", 60, &work));
    REQUIRE_EQUAL(weir_value_size(work.item), strlen(text) + 1);
    REQUIRE_TEXT(weir_value_data(work.item), text);
    REQUIRE_EQUAL(work.returns, returns);
    weir_value_release(work.item);
    return work;
}

static void a_queue_ends_when_it_is_sealed_and_finished(void **state)
{
    (void)state;
    weir_pool_t *pool = local_pool();
    weir_work_t work;
    REQUIRE_STATUS(weir_queue_take(pool, "jobs", 0, &work), WEIR_NOT_FOUND);
    REQUIRE_OK(weir_queue_add(pool, "jobs", "a", 2));
    REQUIRE_OK(weir_queue_add(pool, "jobs", "b", 2));
    REQUIRE_OK(weir_queue_seal(pool, "jobs"));
    REQUIRE_OK(weir_queue_return(pool, "jobs", take_text(pool, "a", 0).number));
    REQUIRE_OK(weir_queue_finish(pool, "jobs", take_text(pool, "a", 1).number));
    REQUIRE_ERROR(weir_queue_finish(pool, "jobs", 0), WEIR_NOT_FOUND, "does not hold item 0");
    uint64_t held = take_text(pool, "b", 0).number;
    REQUIRE_STATUS(weir_queue_take(pool, "jobs", 0.01, &work), WEIR_TIMEOUT);
    REQUIRE_OK(weir_queue_add(pool, "jobs", "c", 2));
    REQUIRE_OK(weir_queue_finish(pool, "jobs", held));
    REQUIRE_OK(weir_queue_finish(pool, "jobs", take_text(pool, "c", 0).number));
    REQUIRE_STATUS(weir_queue_take(pool, "jobs", WEIR_FOREVER, &work), WEIR_END);
    REQUIRE_ERROR(weir_queue_add(pool, "jobs", "d", 2), WEIR_END, "sealed");
    REQUIRE_OK(weir_queue_remove(pool, "jobs"));
    REQUIRE_EQUAL(pool_totals(pool).values, 0);
    REQUIRE_ERROR(weir_queue_add(pool, "", "d", 2), WEIR_INVALID, "1 to 1018 bytes");
    weir_pool_close(pool);
}

static void hold_an_item(void *text)
{
    await_parent("take");
    weir_pool_t *pool = test_pool(NULL);
    uint64_t number = take_text(pool, text, 0).number;
    tell_parent("holding");
    await_parent("finish");
    REQUIRE_OK(weir_queue_finish(pool, "jobs", number));
    weir_pool_close(pool);
}

/* The queue's primary dies too, and its successor must tell the living taker from the dead one. */
static void an_item_returns_only_if_its_taker_dies(void **state)
{
    (void)state;
    child_t servers[3],
        takers[] = {spawn(hold_an_item, "a"), spawn(hold_an_item, "b"), spawn(hold_an_item, "c")};
    servers_start(servers, 3, "--replicas 2 --lease 2");
    weir_pool_t *pool = test_pool(NULL);
    for (int i = 0; i < 3; i++) {
        REQUIRE_OK(weir_queue_add(pool, "jobs", (char[]){(char)('a' + i), 0}, 2));
        tell_child(&takers[i], "take");
        wait_for_line(&takers[i], "holding");
    }
    REQUIRE_OK(weir_queue_seal(pool, "jobs"));
    REQUIRE_STATUS(weir_queue_finish(pool, "jobs", 0), WEIR_NOT_FOUND);
    signal_child(&takers[0], SIGKILL);
    REQUIRE_OK(weir_queue_finish(pool, "jobs", take_text(pool, "a", 1).number));

    signal_child(&servers[primary_of(pool, weir_key("queue:jobs", NULL))], SIGKILL);
    signal_child(&takers[2], SIGKILL);
    REQUIRE_OK(weir_queue_finish(pool, "jobs", take_text(pool, "c", 1).number));
    weir_work_t work;
    REQUIRE_STATUS(weir_queue_take(pool, "jobs", 0, &work), WEIR_NOT_FOUND);
    tell_child(&takers[1], "finish");
    REQUIRE_STATUS(weir_queue_take(pool, "jobs", 60, &work), WEIR_END);
    join_child(&takers[1]);
    weir_pool_close(pool);
}

/* Its takers hold every item at once, and one dies holding them, before anything is finished. */
static void a_queue_that_fills_its_pool_is_worked_off(void **state)
{
    (void)state;
    static const char item[100000];
    const size_t sizes[] = {180, 5000, sizeof item};
    servers_start((child_t[2]){0}, 2, "--memory 1MiB --replicas 2");
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        weir_pool_t *pool = test_pool(NULL), *quitter = test_pool(NULL);
        uint64_t added = 0;
        weir_status_t status;
        while ((status = weir_queue_add(pool, "jobs", item, sizes[i])) == WEIR_OK)
            added++;
        REQUIRE(status == WEIR_FULL && added > 0);
        weir_work_t work;
        for (uint64_t number = 0; number < added; number++) {
            REQUIRE_OK(weir_queue_take(quitter, "jobs", 0, &work));
            weir_value_release(work.item);
        }
        weir_pool_close(quitter);
        for (uint64_t number = 0; number < added; number++) {
            REQUIRE_OK(weir_queue_take(pool, "jobs", 60, &work));
            REQUIRE(work.number == number && work.returns == 1);
            weir_value_release(work.item);
            REQUIRE_OK(weir_queue_finish(pool, "jobs", number));
        }
        REQUIRE_OK(weir_queue_remove(pool, "jobs"));
        weir_pool_close(pool);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(random_rows_reduce_as_a_loop_does),
        TEST(odd_values_and_wrong_calls),
        TEST(a_queue_ends_when_it_is_sealed_and_finished),
        TEST(an_item_returns_only_if_its_taker_dies),
        TEST(a_queue_that_fills_its_pool_is_worked_off),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
