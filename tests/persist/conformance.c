#include "persist/conformance.h"

#include <inttypes.h>

static const variant_t *variant;
static char pool[32];

backend_t open_backend(const char *url, const char *name)
{
    backend_t backend;
    REQUIRE_OK(backend_open(&backend, url, name, NULL, NULL));
    return backend;
}

weir_stored_key_t key_of(const char *row, const char *column)
{
    return (weir_stored_key_t){
        (unsigned char)row[strlen(row) - 1], {0}, {row, strlen(row)}, {column, strlen(column)}};
}

static unsigned char *pattern(size_t size, uint64_t seed)
{
    uint64_t *words = malloc(size + 8);
    REQUIRE(words);
    for (size_t i = 0; i <= size / 8; i++)
        words[i] = random_next(&seed);
    return (unsigned char *)words;
}

weir_status_t store_pattern(backend_t *backend, weir_stored_key_t key, size_t size, uint64_t seed)
{
    unsigned char *value = pattern(size, seed);
    weir_status_t status = backend->calls.store(backend->state, &key, (weir_bytes_t){value, size});
    free(value);
    return status;
}

static bool is_pattern(const void *found, size_t size, uint64_t seed)
{
    unsigned char *expected = pattern(size, seed);
    bool same = memcmp(found, expected, size) == 0;
    free(expected);
    return same;
}

weir_status_t load_pattern(backend_t *backend, weir_stored_key_t key, size_t size, uint64_t seed)
{
    void *found = malloc(size + !size);
    weir_status_t status = backend->calls.load(backend->state, &key, found, size);
    REQUIRE(status != WEIR_OK || is_pattern(found, size, seed));
    free(found);
    return status;
}

weir_status_t flush(backend_t *backend)
{
    return backend->calls.flush(backend->state);
}

static weir_status_t visit_all(backend_t *backend, weir_stored_fn *visit, void *context)
{
    bool shards[WEIR_SHARDS];
    memset(shards, true, sizeof shards);
    return backend->calls.enumerate(backend->state, shards, visit, context);
}

static weir_status_t count_key(const weir_stored_key_t *key, uint64_t size, void *count)
{
    (void)key, (void)size;
    ++*(size_t *)count;
    return WEIR_OK;
}

weir_status_t count_keys(backend_t *backend, size_t *count)
{
    *count = 0;
    return visit_all(backend, count_key, count);
}

static void require_count(backend_t *backend, size_t expected)
{
    size_t count;
    REQUIRE_OK(count_keys(backend, &count));
    REQUIRE_EQUAL(count, expected);
}

void require_fixture(backend_t *backend)
{
    require_count(backend, 3);
    REQUIRE_OK(load_pattern(backend, key_of("row", ""), 100, 1));
    REQUIRE_OK(load_pattern(backend, key_of("row", "empty"), 0, 2));
    weir_stored_key_t odd = {WEIR_SHARDS - 1, {"app", 3}, {"../\0\xff", 5}, {"\0", 1}};
    REQUIRE_OK(load_pattern(backend, odd, 7, 3));
}

static void name_new_pool(void)
{
    static int count;
    snprintf(pool, sizeof pool, "/test/%d/%d", (int)getpid(), ++count);
}

static backend_t open_new_pool(void)
{
    name_new_pool();
    return open_backend(variant->url, pool);
}

void take_over(backend_t *backend)
{
    if (backend->calls.fence)
        REQUIRE_OK(backend->calls.fence(backend->state));
}

/* ---- Tests ---- */

static void values_of_any_size_reach_another_member(void **state)
{
    (void)state;
    const size_t sizes[] = {0, 1, 64 << 10, (64 << 10) + 1, 4 << 20, (4 << 20) + 1, 21 << 20};
    const char *columns[] = {"", "1", "2", "3", "4", "5", "6"};
    backend_t writer = open_new_pool();
    backend_t reader = open_backend(variant->url, pool);
    REQUIRE_OK(store_pattern(&writer, key_of("other", ""), 1, 1));
    writer.calls.cancel(writer.state);
    REQUIRE_OK(flush(&writer));
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        REQUIRE_OK(store_pattern(&writer, key_of("row", columns[i]), sizes[i], i));
    REQUIRE_OK(flush(&writer));
    take_over(&reader);
    require_count(&reader, COUNT_OF(sizes));
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        REQUIRE_OK(load_pattern(&reader, key_of("row", columns[i]), sizes[i], i));
    REQUIRE_STATUS(load_pattern(&reader, key_of("row", "1"), 2, 1), WEIR_CORRUPT);
    REQUIRE_STATUS(load_pattern(&reader, key_of("row", "9"), 1, 1), WEIR_NOT_FOUND);
    REQUIRE_STATUS(load_pattern(&reader, key_of("other", ""), 1, 1), WEIR_NOT_FOUND);
    backend_close(&writer);
    backend_close(&reader);
}

static weir_status_t load_by_size(const weir_stored_key_t *key, uint64_t size, void *backend)
{
    return load_pattern(backend, *key, size, size);
}

static void keys_are_any_bytes_and_pools_are_apart(void **state)
{
    (void)state;
    static char longest[1024];
    memset(longest, '/', sizeof longest);
    const weir_stored_key_t keys[] = {
        {1, {"a", 1}, {"b", 1}, {"c", 1}},
        {2, {"a", 1}, {"b", 1}, {"c", 1}},
        {1, {0}, {"ab", 2}, {"c", 1}},
        {1, {"a", 1}, {"bc", 2}, {0}},
        {1, {"a", 1}, {"b", 1}, {"c\0", 2}},
        {1, {"A", 1}, {"b", 1}, {"c", 1}},
        {0, {"..", 2}, {"../../out", 9}, {"\n\xff", 2}},
        {WEIR_SHARDS - 1, {longest, 255}, {longest, 1024}, {longest, 1024}}};
    backend_t backend = open_new_pool();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        REQUIRE_OK(store_pattern(&backend, keys[i], i, i));
    REQUIRE_OK(flush(&backend));
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        REQUIRE_OK(load_pattern(&backend, keys[i], i, i));
    require_count(&backend, COUNT_OF(keys));
    backend_t second = open_backend(variant->url, pool);
    REQUIRE_OK(visit_all(&backend, load_by_size, &second));
    backend_close(&second);

    bool shards[WEIR_SHARDS] = {[0] = true, [2] = true, [3] = true};
    size_t count = 0;
    REQUIRE_OK(backend.calls.enumerate(backend.state, shards, count_key, &count));
    REQUIRE_EQUAL(count, 2);
    backend_close(&backend);

    *strrchr(pool, '/') = '-';
    backend = open_backend(variant->url, pool);
    require_count(&backend, 0);
    backend_close(&backend);
    REQUIRE_AT_MOST(entries_in("."), 1);
}

static weir_status_t refuse_key(const weir_stored_key_t *key, uint64_t size, void *count)
{
    count_key(key, size, count);
    return weir_fail(WEIR_FULL, "no room for it");
}

static void a_wide_row_is_listed_whole_unless_the_visitor_stops(void **state)
{
    (void)state;
    backend_t backend = open_new_pool();
    for (int i = 0; i < variant->wide_row; i++) {
        char column[16];
        snprintf(column, sizeof column, "%d", i);
        REQUIRE_OK(store_pattern(&backend, key_of("row", column), 8, 0));
    }
    REQUIRE_OK(flush(&backend));
    require_count(&backend, variant->wide_row);
    size_t count = 0;
    REQUIRE_ERROR(visit_all(&backend, refuse_key, &count), WEIR_FULL, "no room for it");
    REQUIRE_EQUAL(count, 1);
    backend_close(&backend);
}

static void random_changes_match_a_model_and_give_their_space_back(void **state)
{
    (void)state;
    const char *rows[] = {"a", "b", "ab"};
    const char *columns[] = {"", "x", "y"};
    const size_t sizes[] = {0, 5, 3000, 70000};
    enum { KEYS = 9 };
    struct {
        uint64_t seed; /* 0 if the key is absent */
        size_t size;
    } model[KEYS] = {0};
    backend_t members[] = {open_new_pool(), open_backend(variant->url, pool)};
    size_t pieces_before, pieces;
    uint64_t before = variant->usage(variant->url, pool, &pieces_before);
    uint64_t random = 11;
    for (int round = 0; round <= 40; round++) {
        backend_t *backend = &members[random_below(&random, 2)];
        take_over(backend);
        bool is_last = round == 40;
        for (uint64_t left = is_last ? KEYS : 1 + random_below(&random, 8); left--;) {
            size_t i = is_last ? left : random_below(&random, KEYS);
            weir_stored_key_t key = key_of(rows[i / 3], columns[i % 3]);
            model[i].seed = is_last || random_below(&random, 3) == 0 ? 0 : random_next(&random);
            model[i].size = random_below(&random, 40) ? sizes[random_below(&random, 4)] : 5 << 20;
            REQUIRE_OK(model[i].seed ? store_pattern(backend, key, model[i].size, model[i].seed)
                                     : backend->calls.remove(backend->state, &key));
        }
        REQUIRE_OK(flush(backend));
        size_t present = 0;
        for (size_t i = 0; i < KEYS; i++) {
            weir_stored_key_t key = key_of(rows[i / 3], columns[i % 3]);
            REQUIRE_STATUS(load_pattern(backend, key, model[i].size, model[i].seed),
                           model[i].seed ? WEIR_OK : WEIR_NOT_FOUND);
            present += model[i].seed != 0;
        }
        if (round < 10) /* later, it would hide a leak by tidying up */
            require_count(backend, present);
    }
    REQUIRE_EQUAL(variant->usage(variant->url, pool, &pieces), before);
    REQUIRE_EQUAL(pieces, pieces_before);
    backend_close(&members[0]);
    backend_close(&members[1]);
}

static const struct {
    const char *column;
    size_t size;
} cells[] = {{"", 10}, {"a", 5000}, {"b", 100000}, {"c", 20}};

static void write_rounds(void *unused)
{
    (void)unused;
    backend_t backend = open_backend(variant->url, pool);
    for (uint64_t round = 1;; round++) {
        for (size_t i = 0; i < COUNT_OF(cells); i++)
            REQUIRE_OK(
                store_pattern(&backend, key_of("row", cells[i].column), cells[i].size, round));
        REQUIRE_OK(flush(&backend));
        tell_parent("%" PRIu64, round);
    }
}

static void check_rounds(void *argument)
{
    uint64_t acknowledged = *(uint64_t *)argument;
    backend_t backend = open_backend(variant->url, pool);
    take_over(&backend);
    size_t ahead = 0;
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        static unsigned char found[100000];
        weir_stored_key_t key = key_of("row", cells[i].column);
        REQUIRE_OK(backend.calls.load(backend.state, &key, found, cells[i].size));
        ahead += is_pattern(found, cells[i].size, acknowledged + 1);
        REQUIRE(is_pattern(found, cells[i].size, acknowledged) ||
                is_pattern(found, cells[i].size, acknowledged + 1));
    }
    REQUIRE(!variant->whole_rows || ahead == 0 || ahead == COUNT_OF(cells));
    require_count(&backend, COUNT_OF(cells));
    backend_close(&backend);
}

static void a_killed_writer_loses_nothing_flushed(void **state)
{
    (void)state;
    uint64_t random = 5;
    for (int trial = 0; trial < 12; trial++) {
        name_new_pool();
        child_t writer = spawn(write_rounds, NULL);
        wait_for_line(&writer, "1");
        double began = seconds_now();
        wait_for_line(&writer, "2");
        usleep((useconds_t)((seconds_now() - began) * (double)random_below(&random, 1000000)));
        kill(writer.pid, SIGKILL);
        uint64_t acknowledged = 2;
        while (next_line(&writer))
            acknowledged++;
        signal_child(&writer, SIGKILL);
        child_t checker = spawn(check_rounds, &acknowledged);
        join_child(&checker);
    }
}

int run_conformance(const variant_t *chosen)
{
    variant = chosen;
    const struct CMUnitTest tests[] = {
        TEST(a_killed_writer_loses_nothing_flushed),
        TEST(values_of_any_size_reach_another_member),
        TEST(keys_are_any_bytes_and_pools_are_apart),
        TEST(a_wide_row_is_listed_whole_unless_the_visitor_stops),
        TEST(random_changes_match_a_model_and_give_their_space_back),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
