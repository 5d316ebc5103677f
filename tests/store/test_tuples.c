/* Tuple spaces: order, seats, stripes and checkpoints. */
#include <sys/stat.h>
#include <unistd.h>

#include <weir/tuples.h>

#include "base/kernel.h"
#include "values.h"

enum { ANY = WEIR_ANY_SEAT, STRIPED = WEIR_TUPLE_STRIPED, CRITICAL = WEIR_TUPLE_CRITICAL };

static weir_status_t put(weir_pool_t *pool, int seat, const char *tag, size_t size, uint64_t seed,
                         unsigned flags)
{
    void *data = malloc(size + 1);
    REQUIRE(data);
    fill_pattern(data, size, seed);
    weir_status_t status = weir_tuple_put(pool, seat, tag, data, size, flags);
    free(data);
    return status;
}

static void expect(weir_pool_t *pool, int seat, const char *tag, bool takes, size_t size,
                   uint64_t seed)
{
    weir_value_t *tuple;
    REQUIRE_OK((takes ? weir_tuple_take : weir_tuple_read)(pool, seat, tag, 60, &tuple));
    REQUIRE_EQUAL(weir_value_size(tuple), size);
    REQUIRE(has_pattern(weir_value_data(tuple), size, seed));
    weir_value_release(tuple);
}

static size_t size_of(uint64_t seed)
{
    static const size_t sizes[] = {0, 1, 2, 100, 9000, 40000, 200001};
    return sizes[seed % COUNT_OF(sizes)];
}

static void random_calls_match_a_naive_queue(void **state)
{
    (void)state;
    enum { CALLS = 1500 };
    child_t servers[3];
    servers_start(servers, 3, "");
    weir_pool_t *pool = test_pool(NULL);
    static const int seats[] = {ANY, ANY, 0, 2, 7};
    static const char *const tags[] = {"a", "b", "a", "a", "a"};
    static struct {
        uint64_t seeds[CALLS];
        size_t first, end;
    } model[COUNT_OF(seats)];
    uint64_t random = 1;
    for (uint64_t call = 0; call < CALLS; call++) {
        size_t q = random_below(&random, COUNT_OF(seats)), kind = random_below(&random, 5);
        uint64_t oldest = model[q].seeds[model[q].first];
        weir_value_t *none;
        if (kind < 2) {
            REQUIRE_OK(put(pool, seats[q], tags[q], size_of(call), call, kind ? STRIPED : 0));
            model[q].seeds[model[q].end++] = call;
        } else if (model[q].first == model[q].end) {
            REQUIRE_STATUS(weir_tuple_take(pool, seats[q], tags[q], 0, &none), WEIR_NOT_FOUND);
        } else {
            expect(pool, seats[q], tags[q], kind > 2, size_of(oldest), oldest);
            model[q].first += kind > 2;
        }
    }
    for (size_t q = 0; q < COUNT_OF(seats); q++)
        for (size_t i = model[q].first; i < model[q].end; i++)
            expect(pool, seats[q], tags[q], true, size_of(model[q].seeds[i]), model[q].seeds[i]);
    REQUIRE_EQUAL(pool_totals(pool).values, 0);
    weir_pool_close(pool);
}

static void take_until_empty(void *unused)
{
    (void)unused;
    weir_pool_t *pool = test_pool(NULL);
    for (size_t size = 1; size > 0;) {
        weir_value_t *tuple;
        REQUIRE_OK(weir_tuple_take(pool, ANY, "work", WEIR_FOREVER, &tuple));
        size = weir_value_size(tuple);
        REQUIRE(has_pattern(weir_value_data(tuple), size, size));
        weir_value_release(tuple);
        tell_parent("%zu", size);
    }
    weir_pool_close(pool);
}

static void waiting_takers_get_each_tuple_once(void **state)
{
    (void)state;
    enum { TAKERS = 3, TUPLES = 200 };
    child_t takers[TAKERS], servers[2];
    for (int i = 0; i < TAKERS; i++)
        takers[i] = spawn(take_until_empty, NULL);
    servers_start(servers, 2, "");
    weir_pool_t *pool = test_pool(NULL);
    for (size_t i = 1; i <= TUPLES + TAKERS; i++)
        REQUIRE_OK(put(pool, ANY, "work", i <= TUPLES ? i : 0, i, i % 2 ? STRIPED : 0));
    int taken[TUPLES + 1] = {0};
    for (int i = 0; i < TAKERS; i++) {
        for (long size = 1; size > 0; taken[size]++)
            size = strtol(next_line(&takers[i]), NULL, 10);
        join_child(&takers[i]);
    }
    for (int i = 1; i <= TUPLES; i++)
        REQUIRE_EQUAL(taken[i], 1);
    weir_value_t *none;
    REQUIRE_STATUS(weir_tuple_read(pool, ANY, "work", 0.01, &none), WEIR_TIMEOUT);
    weir_pool_close(pool);
}

/* Some only read, some give up while they wait, and some have gone by their turn. */
static void a_line_of_takers_is_served_in_order(void **state)
{
    (void)state;
    enum { CALLS = 600 };
    static weir_request_t *calls[CALLS];
    static weir_value_t *replies[CALLS];
    static const uint64_t reads[] = {true, false}, takes[] = {true, true};
    weir_pool_t *pool;
    REQUIRE_OK(weir_pool_open(&pool, NULL, NULL));
    for (int i = 0; i < CALLS; i++)
        REQUIRE_OK(weir_operate_start(pool, "weir.tuple.get", weir_key("tuple:line", NULL),
                                      i % 5 == 1 || i % 5 == 2 ? reads : takes, sizeof takes,
                                      i % 7 == 3 ? 0.001 : WEIR_FOREVER, &replies[i], NULL,
                                      &calls[i]));
    for (int i = 3; i < CALLS; i += 7)
        REQUIRE_STATUS(weir_request_wait(calls[i], 60), WEIR_TIMEOUT);

    uint64_t next = 0;
    bool is_there = false;
    for (int i = 0; i < CALLS; i++) {
        if (i % 7 == 3 || (i % 11 == 0 && !is_there)) {
            weir_request_free(calls[i]);
            continue;
        }
        if (!is_there) {
            /* A change that brings no tuple must leave the line as it is. */
            REQUIRE_OK(weir_put(pool, weir_key("tuple:line", "aside"), "", 0));
            REQUIRE(!weir_request_done(calls[i]));
            REQUIRE_OK(put(pool, ANY, "line", 8, ++next, 0));
        }
        REQUIRE_OK(weir_request_wait(calls[i], 60));
        REQUIRE(has_pattern(weir_value_data(replies[i]), 8, next));
        weir_value_release(replies[i]);
        is_there = i % 5 == 1 || i % 5 == 2;
    }
    weir_pool_close(pool);
}

static weir_pool_t *stripe_and_lose_a_server(const char *flags, uint64_t copies)
{
    child_t servers[3];
    servers_start(servers, 3, flags);
    weir_pool_t *pool = test_pool(NULL);
    REQUIRE_OK(put(pool, 0, "field", 3 << 20, 1, STRIPED));
    for (int seat = 0; seat < 3; seat++)
        REQUIRE_EQUAL(member_at(pool, seat).bytes >> 20, 1);
    REQUIRE_EQUAL(pool_totals(pool).replica_bytes >> 20, 3 * (copies - 1));
    signal_child(&servers[1], SIGKILL);
    return pool;
}

static void with_replicas_stripes_survive_a_loss(void **state)
{
    (void)state;
    weir_pool_t *pool = stripe_and_lose_a_server("--replicas 2", 2);
    expect(pool, 0, "field", true, 3 << 20, 1);
    weir_pool_close(pool);
}

static void without_them_the_loss_is_named(void **state)
{
    (void)state;
    weir_pool_t *pool = stripe_and_lose_a_server("", 1);
    weir_value_t *tuple;
    REQUIRE_OK(put(pool, 0, "field", 10, 2, 0));
    REQUIRE_ERROR(weir_tuple_read(pool, 0, "field", 0, &tuple), WEIR_PEER_LOST, "--replicas 2");
    REQUIRE_ERROR(weir_tuple_take(pool, 0, "field", 0, &tuple), WEIR_PEER_LOST, "--replicas 2");
    expect(pool, 0, "field", true, 10, 2);
    REQUIRE_EQUAL(pool_totals(pool).values, 0);
    weir_pool_close(pool);
}

static void a_refused_tuple_leaves_nothing(void **state)
{
    (void)state;
    server_start("--memory 64MiB");
    server_start("--memory 2MiB");
    weir_pool_t *pool = test_pool(NULL);
    await_members(pool, 2);
    REQUIRE_ERROR(put(pool, ANY, "a", 8 << 20, 1, STRIPED), WEIR_FULL, "no room");
    REQUIRE_ERROR(put(pool, -2, "a", 1, 1, CRITICAL), WEIR_INVALID, "no seat -2");
    REQUIRE_ERROR(put(pool, ANY, "", 1, 1, 0), WEIR_INVALID, "name");
    REQUIRE_ERROR(put(pool, ANY, "a", 1, 1, 4), WEIR_INVALID, "flags");
    REQUIRE_EQUAL(pool_totals(pool).values, 0);
    weir_pool_close(pool);
}

/* A member keeps the reply to a take for the sake of a retry, but only until the taker has it. */
static void a_taken_tuple_leaves_room_for_the_next(void **state)
{
    (void)state;
    enum { SIZE = 40 << 20 };
    child_t servers[2];
    servers_start(servers, 2, "--memory 64MiB --replicas 2");
    weir_pool_t *producer = test_pool(NULL), *takers[3];
    for (size_t i = 0; i < COUNT_OF(takers); i++) {
        takers[i] = test_pool(NULL);
        REQUIRE_OK(put(producer, ANY, "field", SIZE, i, 0));
        expect(takers[i], ANY, "field", true, SIZE, i);
    }
    for (size_t i = 0; memory_is_measurable() && i < COUNT_OF(servers); i++)
        AWAIT(process_memory(servers[i].pid, "RssAnon") < SIZE);
    for (size_t i = 0; i < COUNT_OF(takers); i++)
        weir_pool_close(takers[i]);
    weir_pool_close(producer);
}

static void put_some_that_are_critical(weir_pool_t *pool)
{
    REQUIRE_OK(put(pool, ANY, "a", 10, 1, CRITICAL));
    REQUIRE_OK(put(pool, ANY, "a", 10, 2, 0));
    REQUIRE_OK(put(pool, ANY, "a", 50, 3, CRITICAL | STRIPED));
    REQUIRE_OK(put(pool, 1, "a", 0, 4, CRITICAL));
}

static void restore_and_take(weir_pool_t *pool, const char *path)
{
    uint64_t count;
    REQUIRE_OK(weir_tuples_restore(pool, path, &count));
    REQUIRE_EQUAL(count, 3);
    REQUIRE_OK(weir_tuples_restore(pool, path, &count));
    REQUIRE_EQUAL(count, 0);
    expect(pool, ANY, "a", true, 10, 1);
    expect(pool, ANY, "a", true, 50, 3);
    expect(pool, 1, "a", true, 0, 4);
    REQUIRE_STATUS(weir_tuple_read(pool, ANY, "a", 0, &(weir_value_t *){0}), WEIR_NOT_FOUND);
}

static void critical_tuples_outlive_all_their_servers(void **state)
{
    (void)state;
    child_t servers[2];
    uint64_t count;
    servers_start(servers, 2, "");
    weir_pool_t *pool = test_pool(NULL);
    put_some_that_are_critical(pool);
    REQUIRE_ERROR(weir_tuples_checkpoint(pool, "absent/saved", NULL), WEIR_NOT_FOUND, "absent");
    mode_t mask = umask(027);
    REQUIRE_OK(weir_tuples_checkpoint(pool, "saved", &count));
    umask(mask);
    struct stat about;
    REQUIRE(stat("saved", &about) == 0 && (about.st_mode & 0777) == 0640);
    REQUIRE_EQUAL(count, 3);
    weir_pool_close(pool);
    signal_child(&servers[0], SIGKILL);
    signal_child(&servers[1], SIGKILL);

    enter_subfolder();
    servers_start(servers, 1, "");
    pool = test_pool(NULL);
    restore_and_take(pool, "../saved");
    weir_pool_close(pool);
}

static void a_checkpoint_of_format_1_is_restored(void **state)
{
    (void)state;
    weir_pool_t *pool;
    REQUIRE_OK(weir_pool_open(&pool, NULL, NULL));
    restore_and_take(pool, SOURCE_DIR "/tests/store/fixtures/tuples-1");

    struct {
        char magic[8];
        uint64_t version, tuples, checksum;
    } later = {{'W', 'E', 'I', 'R', 'T', 'U', 'P', 'L'}, .version = 2};
    later.checksum = kernel_checksum(&later, sizeof later - sizeof later.checksum);
    FILE *file = fopen("later", "w");
    REQUIRE(file && fwrite(&later, sizeof later, 1, file) == 1 && fclose(file) == 0);
    REQUIRE_ERROR(weir_tuples_restore(pool, "later", NULL), WEIR_UNSUPPORTED, "a later Weir");
    weir_pool_close(pool);
}

static void a_damaged_checkpoint_adds_nothing(void **state)
{
    (void)state;
    size_t size;
    char *bytes = read_whole_file(SOURCE_DIR "/tests/store/fixtures/tuples-1", &size);
    weir_pool_t *pool;
    REQUIRE_OK(weir_pool_open(&pool, NULL, NULL));
    for (size_t round = 0; round < 2 * size; round++) {
        size_t at = round / 2;
        bool cuts = round % 2;
        FILE *file = fopen("damaged", "w");
        bytes[at] ^= 4;
        REQUIRE(file && fwrite(bytes, 1, cuts ? at : size, file) >= at && fclose(file) == 0);
        bytes[at] ^= 4;
        REQUIRE_ERROR(weir_tuples_restore(pool, "damaged", NULL), WEIR_CORRUPT, "'damaged'");
    }
    REQUIRE_EQUAL(pool_totals(pool).values, 0);
    weir_pool_close(pool);
    free(bytes);
}

static void large_tuples_are_copied_or_lent_whole(void **state)
{
    (void)state;
    enum { SIZE = (17 << 20) + 13 };
    child_t servers[2];
    servers_start(servers, 2, "");
    weir_pool_t *pool = test_pool(NULL);
    for (uint64_t round = 0; round < 3; round++) {
        void *copy;
        size_t size;
        weir_value_t *taken;
        REQUIRE_OK(put(pool, 1, "a", SIZE, round, round == 1 ? 0 : STRIPED));
        REQUIRE_OK(weir_tuple_copy(pool, 1, "a", 60, false, &copy, &size));
        REQUIRE(size == SIZE && has_pattern(copy, SIZE, round));
        free(copy);
        REQUIRE_OK(weir_tuple_take(pool, 1, "a", 60, &taken));
        if (round == 1) { /* which must not be given the memory that is lent */
            REQUIRE_OK(put(pool, 1, "b", SIZE, 9, 0));
            expect(pool, 1, "b", true, SIZE, 9);
        }
        REQUIRE(weir_value_size(taken) == SIZE && has_pattern(weir_value_data(taken), SIZE, round));
        weir_value_release(taken);
    }
    REQUIRE_EQUAL(pool_totals(pool).values, 0);
    weir_pool_close(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(random_calls_match_a_naive_queue),
        TEST(waiting_takers_get_each_tuple_once),
        TEST(a_line_of_takers_is_served_in_order),
        TEST(with_replicas_stripes_survive_a_loss),
        TEST(without_them_the_loss_is_named),
        TEST(a_refused_tuple_leaves_nothing),
        TEST(critical_tuples_outlive_all_their_servers),
        TEST(a_checkpoint_of_format_1_is_restored),
        TEST(a_damaged_checkpoint_adds_nothing),
        TEST(a_taken_tuple_leaves_room_for_the_next),
        TEST(large_tuples_are_copied_or_lent_whole),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
