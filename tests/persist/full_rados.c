/* The conformance suite on a real Ceph, in both layouts, and what is particular to it. */
#include "persist/conformance.h"
#include "support/servers.h"

#define INDEXED "rados://weir"
#define FLAT "rados://weir?layout=flat"

static void run_shell(void *command)
{
    execl("/bin/bash", "bash", "-euo", "pipefail", "-c", (char *)command, NULL);
    fail_msg("cannot run bash");
}

/* In the command, `$R` is Ceph's own tool, pointed at the pool's namespace. */
static void shell(const char *pool, const char *command)
{
    char name[WEIR_POOL_NAME_SIZE], tool[160];
    label_pool(pool, name);
    snprintf(tool, sizeof tool, "rados --pool weir --namespace weir.%s", name);
    setenv("R", tool, 1);
    child_t child = spawn(run_shell, (void *)command);
    join_child(&child);
}

static uint64_t usage(const char *url, const char *pool, size_t *pieces)
{
    (void)url;
    shell(pool, "$R ls | wc -l >count; for o in $($R ls); do $R get $o -; done | wc -c >>count");
    char *counts = read_whole_file("count", NULL);
    char *rest;
    *pieces = strtoul(counts, &rest, 10);
    uint64_t bytes = strtoull(rest, NULL, 10);
    free(counts);
    return bytes;
}

static void objects_of_version_1_open_whole(void **state)
{
    (void)state;
    const char *layouts[][2] = {{INDEXED, "indexed"}, {FLAT, "flat"}};
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        setenv("FIXTURE", SOURCE_DIR "/tests/persist/version-1", 1);
        setenv("LAYOUT", layouts[i][1], 1);
        shell(FIXTURE_POOL,
              "for o in $($R ls); do $R rm $o; done; cd \"$FIXTURE/rados-$LAYOUT\"\n"
              "for f in $(find * -type f); do case $f in\n"
              "*/*) $R setomapval ${f%/*} ${f#*/} <$f;; *) $R put $f $f;; esac; done");
        backend_t backend = open_backend(layouts[i][0], FIXTURE_POOL);
        require_fixture(&backend);
        backend_close(&backend);
    }
}

static void a_row_is_one_object_or_one_a_column(void **state)
{
    (void)state;
    const char *urls[] = {INDEXED, FLAT};
    const char *pools[] = {"/by-row", "/by-key"};
    for (size_t i = 0; i < 2; i++) {
        backend_t backend = open_backend(urls[i], pools[i]);
        REQUIRE_OK(store_pattern(&backend, key_of("row", "a"), 10, 1));
        REQUIRE_OK(store_pattern(&backend, key_of("row", "b"), 10, 1));
        REQUIRE_OK(flush(&backend));
        backend_close(&backend);
        size_t objects;
        usage(NULL, pools[i], &objects);
        REQUIRE_EQUAL(objects, 2 + i);
        REQUIRE_ERROR(backend_open(&backend, urls[1 - i], pools[i], NULL, NULL), WEIR_INVALID,
                      i ? "layout=flat" : "layout=indexed");
    }
}

static void a_value_may_be_larger_than_an_object_and_stray_parts_go(void **state)
{
    (void)state;
    backend_t backend = open_backend(INDEXED, "/large");
    REQUIRE_OK(store_pattern(&backend, key_of("kept", ""), 160 << 20, 1));
    REQUIRE_OK(flush(&backend));
    REQUIRE_OK(store_pattern(&backend, key_of("unflushed", ""), 1 << 20, 2));
    backend_close(&backend);
    backend = open_backend(INDEXED, "/large");
    size_t count;
    REQUIRE_OK(count_keys(&backend, &count));
    shell("/large", "[[ $($R ls | grep -c part) == 40 ]]");
    REQUIRE_OK(load_pattern(&backend, key_of("kept", ""), 160 << 20, 1));
    shell("/large", "$R rm $($R ls | grep '[.]7$')");
    REQUIRE_ERROR(load_pattern(&backend, key_of("kept", ""), 160 << 20, 1), WEIR_CORRUPT, ".7 in");
    backend_close(&backend);
}

static void damage_costs_only_its_own_value(void **state)
{
    (void)state;
    backend_t backend = open_backend(INDEXED, "/damaged");
    weir_stored_key_t key = key_of("row", "victim");
    REQUIRE_OK(store_pattern(&backend, key, 5, 1));
    REQUIRE_OK(store_pattern(&backend, key_of("row", "bystander"), 5, 2));
    REQUIRE_OK(flush(&backend));
    char digest[WEIR_DIGEST_SIZE];
    label_digest(&key, digest);
    setenv("DIGEST", digest, 1);
    shell("/damaged", "$R setomapval $($R ls | grep -v format) v$DIGEST wrong");
    REQUIRE_ERROR(load_pattern(&backend, key, 5, 1), WEIR_CORRUPT, "checksum");
    shell("/damaged", "$R setomapval $($R ls | grep -v format) l$DIGEST wrong");
    size_t count;
    REQUIRE_ERROR(count_keys(&backend, &count), WEIR_CORRUPT, "1 label(s)");
    REQUIRE_EQUAL(count, 1);
    REQUIRE_OK(load_pattern(&backend, key_of("row", "bystander"), 5, 2));
    backend_close(&backend);
}

static void what_is_missing_is_named(void **state)
{
    (void)state;
    backend_t backend;
    REQUIRE_ERROR(backend_open(&backend, "rados://absent", "/a", NULL, NULL), WEIR_NOT_FOUND,
                  "no pool 'absent'");
    REQUIRE_ERROR(backend_open(&backend, INDEXED "?conf=absent", "/a", NULL, NULL), WEIR_INVALID,
                  "conf=FILE");
    REQUIRE_ERROR(backend_open(&backend, INDEXED "?layot=flat", "/a", NULL, NULL), WEIR_INVALID,
                  "layout");
    write_text_file("dead.conf", "[global]\nmon host = v2:127.0.0.1:3301\nkeyring = /dev/null\n"
                                 "auth client required = none\n");
    REQUIRE_ERROR(backend_open(&backend, INDEXED "?conf=dead.conf&timeout=1s", "/a", NULL, NULL),
                  WEIR_TIMEOUT, "cannot connect");
}

static void a_silent_ceph_is_an_error_and_not_a_hang(void **state)
{
    (void)state;
    backend_t backend = open_backend(INDEXED "?timeout=3s", "/silent");
    shell("/silent", "kill -STOP $CEPH_OSD_PID");
    REQUIRE_OK(store_pattern(&backend, key_of("row", ""), 5, 1));
    weir_status_t status = flush(&backend);
    shell("/silent", "kill -CONT $CEPH_OSD_PID");
    REQUIRE_STATUS(status, WEIR_TIMEOUT);
    REQUIRE_OK(store_pattern(&backend, key_of("row", ""), 5, 2));
    REQUIRE_OK(flush(&backend));
    REQUIRE_OK(load_pattern(&backend, key_of("row", ""), 5, 2));
    backend_close(&backend);
}

static void servers_evict_to_ceph_and_reload_after_a_kill(void **state)
{
    (void)state;
    enum { COLUMNS = 60, STEP = 5000 };
    static unsigned char expected[COLUMNS * STEP], found[COLUMNS * STEP];
    const char *urls[] = {INDEXED, FLAT};
    for (size_t layout = 0; layout < COUNT_OF(urls); layout++) {
        shell(TEST_POOL, "for o in $($R ls); do $R rm $o; done");
        for (int restarted = 0; restarted < 2; restarted++) {
            child_t server = server_start("--memory 2MiB --persist %s", urls[layout]);
            weir_pool_t *pool = test_pool(NULL);
            for (size_t i = 0, size; i < COLUMNS; i++) {
                weir_key_t key = weir_key_bytes(i % 2 ? "a" : "b", 1, &i, sizeof i);
                memset(expected, (int)i, i * STEP);
                if (!restarted)
                    REQUIRE_OK(weir_put(pool, key, expected, i * STEP));
                REQUIRE_OK(weir_get(pool, key, found, sizeof found, &size));
                REQUIRE(size == i * STEP && memcmp(found, expected, size) == 0);
            }
            weir_pool_close(pool);
            signal_child(&server, SIGKILL);
        }
    }
}

static void ceph_is_installed(void **state)
{
    (void)state;
    skip_without("ceph-mon, ceph-osd and librados-dev");
}

/* Each suite has a process of its own, since librados does not survive a fork. */
static int run_suite(const char *name)
{
    const struct CMUnitTest tests[] = {
        TEST(servers_evict_to_ceph_and_reload_after_a_kill),
        TEST(objects_of_version_1_open_whole),
        TEST(a_row_is_one_object_or_one_a_column),
        TEST(a_value_may_be_larger_than_an_object_and_stray_parts_go),
        TEST(damage_costs_only_its_own_value),
        TEST(what_is_missing_is_named),
        TEST(a_silent_ceph_is_an_error_and_not_a_hang),
    };
    if (strcmp(name, "indexed") == 0)
        return run_conformance(&(variant_t){INDEXED, usage, .wide_row = 1100, .whole_rows = true});
    if (strcmp(name, "flat") == 0)
        return run_conformance(&(variant_t){FLAT, usage, .wide_row = 200, .whole_rows = false});
    return run_chosen_tests(tests, COUNT_OF(tests));
}

int main(int count, char **arguments)
{
    if (count > 1)
        return run_suite(arguments[1]);
    if (access("/usr/bin/ceph-osd", X_OK) != 0 || !plugin_exists("persist", "rados"))
        return run_chosen_tests(&(struct CMUnitTest)TEST(ceph_is_installed), 1);
    execl(SOURCE_DIR "/tests/persist/with_ceph", "with_ceph", "bash", "-c",
          "\"$0\" indexed && \"$0\" flat && \"$0\" rest", arguments[0], NULL);
    return 1;
}
